"""The whitened derivatives of a signal in the `deviates` of some effects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from basis_mismatch.observation.noise.roles import Effects
from basis_mismatch.observation.product_rows import ProductRows, Separable
from basis_mismatch.observation.rows import Rows
from basis_mismatch.observation.whitening import Whitening


class EffectRows(NamedTuple):
    """What a fit needs of R derivatives in T snapshots.

    Attributes:
        gram: Their products with each other, summed over the snapshots.
        with_rows: (R, T, ·), their products with the atoms, and then with the atoms' derivatives.
        on: What gives their products (R,) with a residual (T, length).
        cost: About the multiplications that these took.
    """

    gram: NDArray
    with_rows: NDArray
    on: Callable[[NDArray], NDArray]
    cost: float


def effect_rows(
    terms: list[Effects], whitening: Whitening, parameters: NDArray, amplitudes: NDArray, rows: Rows
) -> EffectRows:
    """Those of components with the whitened `rows` and real coefficients (L·parts, T)."""
    model, noise = whitening.model, whitening.noise
    spreads = np.concatenate([term.spreads[term.used] for term in terms])
    if whitening.separable and len(model.kernel.factors) == 2 and amplitudes.shape[1] == 1:
        gains = [(term.axis, term.gain_slopes()) for term in terms]
        if all(axis is not None and slopes is not None for axis, slopes in gains):
            signal = model.received(model.emitted(parameters, amplitudes))
            return _of_gains(gains, spreads, signal, whitening, whitening.separable, rows)
    each = [term.slopes(model, parameters, amplitudes) for term in terms]
    slopes = model.to_rows(model.measure(np.concatenate(each) if len(each) > 1 else each[0]))
    slopes = whitening.split(noise.whiten(slopes.reshape(-1, model.length)))[0]
    products = np.concatenate([rows.atoms_on(slopes), rows.slopes_on(slopes)]).T
    flat = slopes.reshape(len(spreads), -1)
    return EffectRows(
        flat @ flat.T * np.outer(spreads, spreads),
        products.reshape(len(spreads), amplitudes.shape[1], -1) * spreads[:, None, None],
        lambda residual: flat @ residual.ravel() * spreads,
        slopes.size * (len(spreads) + 20 * parameters.shape[1] + noise.cost),
    )


def _of_gains(
    gains: list[tuple],
    spreads: NDArray,
    signal: NDArray,
    whitening: Whitening,
    noise: Separable,
    rows: Rows,
) -> EffectRows:
    """A gain along an axis of a frame weighs its lines, and each line is an outer product."""
    model, axes = whitening.model, sorted({axis for axis, _ in gains})
    frame = signal.reshape(model.kernel.data_shape)
    factors = [(np.eye(len(frame)), frame), (frame.T, np.eye(len(frame.T)))]
    raw = [np.concatenate([factors[axis][k] for axis in axes])[None] for k in (0, 1)]
    lines = ProductRows(model, noise, whitening.basis, raw)
    weights = np.concatenate(
        [
            block_diag(*(slopes if k == axis else np.empty((0, frame.shape[k])) for k in axes))
            for axis, slopes in gains
        ]
    )
    weights = (weights.view(float) if model.parts == 2 else weights.real) * spreads[:, None]
    return EffectRows(
        weights @ lines.gram() @ weights.T,
        (weights @ lines.products(rows))[:, None],
        lambda residual: weights @ lines.atoms_on(residual)[:, 0],
        lines.cost(0) + 2 * weights.size * sum(weights.shape),
    )
