"""The Cramér-Rao bound for sources with Gaussian amplitudes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.arguments import count
from basis_mismatch.bounds.information import MOST_ENTRIES, inverse_information
from basis_mismatch.bounds.unknowns import Unknowns
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Background, Observation
from basis_mismatch.observation.whitening import Whitening

# A covariance may miss symmetry, or have a negative eigenvalue, by this share of its largest entry.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class StochasticBound:
    """The least variances of unbiased estimates of L sources.

    Attributes:
        power_variance: Of each source's E|amplitude|², (L,).
        position_variance, shape_variance, shared_variance: As in `JointBound`.
    """

    power_variance: NDArray
    position_variance: NDArray
    shape_variance: NDArray | None
    shared_variance: dict[str, NDArray]


def stochastic_crb(
    kernel: Kernel,
    positions: ArrayLike,
    powers: ArrayLike,
    noise_variance: ArrayLike,
    snapshots: int,
    sensing: ArrayLike | None = None,
    *,
    uncorrelated: bool = False,
    errors: ArrayLike | None = None,
    background: Background = "none",
    shapes: ArrayLike | None = None,
    shared: Mapping[str, float] | None = None,
) -> StochasticBound:
    """The bound when each snapshot's amplitudes are drawn anew from a Gaussian of zero mean.

    The T snapshots have the covariance R = H·P·Hᴴ + σ²I. The positions, any free shapes, the
    sources' covariance P and σ² are unknown, and their Fisher information is

        T·Tr(R⁻¹·∂ᵢR·R⁻¹·∂ⱼR)

    for complex data, and half of that for real data. With one coordinate and complex data, the
    bound on the positions is that of Stoica and Nehorai (1990),

        (σ²/2T)·{Re[(H′ᴴ·Π⊥·H′) ⊙ (P·Hᴴ·R⁻¹·H·P)ᵀ]}⁻¹.

    It binds unbiased estimators that know the number of sources. Complex amplitudes are circular.

    Args:
        kernel: The atoms.
        positions: The L true positions, (L,) or (L, D).
        powers: Each source's E|amplitude|², (L,), or their covariance P, (L, L). A complex array
            with a real kernel means complex data.
        noise_variance: E|noise|² of a measurement, or an array of such values.
        snapshots: T.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        uncorrelated: P is known to be diagonal. The bound can then be finite for L ≥ N.
        errors: As for `joint_crb`.
        shapes: As for `joint_crb`.
        shared: As for `joint_crb`.
        background: As for `joint_crb`. Each snapshot has coefficients of its own.
    """
    complex_data = np.iscomplexobj(checks.finite("powers", powers, (0, 1, 2)))
    complex_data &= not getattr(kernel, "real_part", False)
    model = Observation(kernel, sensing, errors, background, complex_data)
    unknowns = Unknowns(model, positions, shapes, shared)
    L, parts = unknowns.count, model.parts
    root = _real(_root(powers, L, uncorrelated), parts) / np.sqrt(parts)
    levels = checks.positive("noise_variance", noise_variance) * model.unit**2 / model.width
    snapshots = count("snapshots", snapshots)

    # Outside the span of the atoms and their derivatives, the data tell only the noise variance.
    whitening = Whitening(unknowns.model, Noise(Samples(model)))
    rows, beside = whitening.dense(unknowns.parameters)[0], len(whitening.basis)
    columns = np.vstack([whitening.basis, *rows]).T
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))[beside:, beside:]
    size, outside = len(triangle), model.length - beside - len(triangle)
    entries = (unknowns.parameters.size + (L if uncorrelated else L * L)) * size**2
    if entries > MOST_ENTRIES:
        raise ValueError(
            f"{L} sources need a matrix of {entries:,} entries, above {MOST_ENTRIES:,}"
        )
    rows = triangle.T.reshape(len(rows), L * parts, size)
    axes, strengths, _ = np.linalg.svd(rows[0].T @ root)
    signal = np.pad(strengths**2, (0, size - len(strengths)))
    changes = _real(_covariance_changes(L, parts, uncorrelated), parts) / parts

    variances = np.empty((*levels.shape, L + len(unknowns.listed)))
    for index, level in np.ndenumerate(levels):
        whitened = rows @ axes / np.sqrt(signal + level)
        atoms, slopes = whitened[0], whitened[1:].reshape(-1, L, parts, size)
        moves = slopes.swapaxes(2, 3) @ (root @ (root.T @ atoms)).reshape(L, parts, size)
        moves = unknowns.ties.T @ (moves + moves.swapaxes(2, 3)).reshape(-1, size**2)
        jacobian = np.vstack([(atoms.T @ changes @ atoms).reshape(len(changes), -1), moves])
        # The change in log σ². All directions outside the span stand in one further entry.
        noise = np.r_[np.diag(level / (signal + level)).ravel(), np.sqrt(outside)]
        jacobian = np.vstack([np.pad(jacobian, [(0, 0), (0, 1)]), noise])
        inverse, undetermined, _ = inverse_information(jacobian.T, np.zeros(len(jacobian)))
        each = np.where(undetermined, np.inf, 2 / snapshots * inverse.diagonal())
        lead = len(changes) + unknowns.listed.argmax(1)
        variances[index] = np.r_[each[:L], each[lead] * unknowns.listed.max(1) ** 2]
    return StochasticBound(variances[..., :L], *unknowns.split(variances[..., L:]))


def _root(powers: ArrayLike, sources: int, uncorrelated: bool) -> NDArray:
    """A square root of the sources' covariance, once that is checked."""
    P = np.atleast_1d(checks.finite("powers", powers))
    if P.shape not in ((sources,), (sources, sources)):
        raise ValueError(f"powers has shape {P.shape}, but there are {sources} positions")
    P = np.diag(P) if P.ndim == 1 else P
    values, axes = np.linalg.eigh(P)
    slack = _ROUNDING * np.abs(P).max()
    if np.abs(P - P.conj().T).max() > slack or values[0] < -slack:
        raise ValueError("powers must not be negative, or must be Hermitian positive semidefinite")
    if uncorrelated and np.abs(P - np.diag(P.diagonal())).max() > slack:
        raise ValueError("uncorrelated is set, but powers holds correlations")
    return axes * np.sqrt(values.clip(0))


def _covariance_changes(sources: int, parts: int, uncorrelated: bool) -> NDArray:
    """The derivative of P in each of its real unknowns, the powers first."""
    unit = np.eye(sources)
    changes: list[NDArray] = [unit[:, :, None] * unit[:, None]]
    if not uncorrelated:
        first, second = np.triu_indices(sources, 1)
        upper = unit[first, :, None] * unit[second, None]
        changes += [upper + upper.mT, 1j * (upper - upper.mT)][:parts]
    return np.concatenate(changes)


def _real(matrices: NDArray, parts: int) -> NDArray:
    """Matrices as they act on amplitudes whose real and imaginary parts are neighbours."""
    if parts == 1:
        return matrices.real
    return np.kron(matrices.real, np.eye(2)) + np.kron(matrices.imag, [[0, -1], [1, 0]])
