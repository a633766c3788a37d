"""Errors in the gain, phase and place of each sample, which all components and snapshots share.

Sample m of an atom is (1 + γₘ)·exp(iψₘ)·φ(xₘ + δₘ), before any sensing matrix.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from basis_mismatch import checks
from basis_mismatch.observation.mismatch.errors import Coupling, KernelErrors
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.rows import Rows

TOLERANCES = ("gain_std", "phase_std", "sample_std")


def tolerances(model: Observation, *given: float | None) -> NDArray:
    """The checked standard deviations of γ, ψ and each coordinate of δ, with NaN for None."""
    values = np.full(3, np.nan)
    for index, (name, value) in enumerate(zip(TOLERANCES, given, strict=True)):
        if value is not None:
            values[index] = checks.non_negative(name, value, (0,))
    if values[1] > 0 and model.parts == 1:
        raise ValueError("phase_std is given, but real pulses in real data have no phase")
    if values[2] > 0 and not model.kernel.movable:
        name = type(model.kernel).__name__
        raise ValueError(f"sample_std is given, but the samples of a {name} cannot be moved")
    return values.repeat([1, 1, model.kernel.movable])


@dataclass(frozen=True, eq=False)
class SensorErrors(KernelErrors):
    """`values` (kinds, M) are γ, ψ and each coordinate of δ, with one spread for a row."""

    @property
    def gains(self) -> NDArray:
        gain, phase = self.values[:2]
        return (1 + gain) * np.exp(1j * phase) if phase.any() else 1 + gain

    def applied(self, model: Observation) -> Observation:
        model = copy(model)
        model.gains = self.gains
        if self.values[2:].any():
            model.kernel = model.kernel.moved(self.values[2:].T.reshape(model.kernel.samples.shape))
        return model

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        """Each error changes only its own sample, so all of a kind are given as one row."""
        kinds = np.flatnonzero(self.spreads[:, 0])
        return sensor_slopes(model, parameters, amplitudes, kinds) * self.spreads[kinds, :1, None]


def sensor_slopes(
    model: Observation, parameters: NDArray, amplitudes: NDArray, kinds: NDArray
) -> NDArray:
    """The derivatives of the signal in some `kinds` of error, as real (kinds, T, M·width)."""
    kernel, gains = model.kernel, 1.0 if model.gains is None else model.gains
    signal = gains * model.exact_signal(parameters, amplitudes)
    slopes = [signal / np.abs(gains), 1j * signal]
    h = max(1e-5 * kernel.step, 4 * np.spacing(np.abs(kernel.samples).max()))
    for shift in h * np.eye(kernel.movable)[: max(kinds) - 1 if max(kinds) > 1 else 0]:
        ahead, behind = (model.exact_signal(parameters, amplitudes, s) for s in (shift, -shift))
        steps = (kernel.samples + shift) - (kernel.samples - shift)
        slopes.append(gains * (ahead - behind) / steps.reshape(len(steps), -1).sum(1))
    chosen = np.array([slopes[kind] for kind in kinds], complex)
    return chosen.view(float) if model.is_complex else np.ascontiguousarray(chosen.real)


class SensorCoupling(Coupling):
    """A `Coupling` that never spells out a row for each sample.

    Args:
        slopes: Those of `SensorErrors`, before whitening.
        lift: What one unit at each real value of the kernel's samples becomes in whitened data.
        atoms, inverse: The whitened atoms, and the inverse of their Gram matrix.
    """

    def __init__(
        self, slopes: NDArray, width: int, lift: NDArray, atoms: Rows, inverse: NDArray
    ) -> None:
        self._slopes, self._width, self._lift = slopes.swapaxes(0, 1), width, lift
        self._seen = atoms.atoms_on(lift)
        self._leak = inverse @ self._seen

    def _folded(self, values: NDArray) -> NDArray:
        """(…, kinds, M·width) as (…, kinds·M)."""
        values = values if self._width == 1 else values[..., ::2] + values[..., 1::2]
        return values.reshape(*values.shape[:-2], values.shape[-2] * values.shape[-1])

    def hessian(self) -> NDArray:
        snapshots, kinds, length = self._slopes.shape
        flat = self._slopes.reshape(snapshots, -1)
        left = self._lift @ self._lift.T - self._seen.T @ self._leak
        products = (flat.T @ flat).reshape(kinds, length, kinds, length) * left[:, None]
        return self._folded(self._folded(products).transpose(2, 0, 1))

    def gradient(self, residual: NDArray) -> NDArray:
        return self._folded((self._slopes * (residual @ self._lift.T)[:, None]).sum(0))

    def cross(self, rows_on: Callable[[NDArray], NDArray], sizes: NDArray) -> NDArray:
        return self._folded(np.tensordot(sizes, self._slopes, 1) * rows_on(self._lift)[:, None])

    def response(self, probes: NDArray) -> NDArray:
        return self._folded(-(probes @ self._leak)[:, None, None] * self._slopes)

    def leak(self, weights: NDArray) -> NDArray:
        return self._folded(np.tensordot(weights, self._slopes, 1) * self._leak[:, None])
