"""Errors in the gain, phase and place of each sample, which all components and snapshots share.

Sample m of an atom is (1 + γₘ)·exp(iψₘ)·φ(xₘ + δₘ), before any sensing matrix.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch import checks
from basis_mismatch.observation.observation import Observation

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


def place_slopes(model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
    """The derivative of the emitted signal in each coordinate of its sample's place, (d, T, M)."""
    kernel, slopes = model.kernel, []
    h = max(1e-5 * kernel.step, 4 * np.spacing(np.abs(kernel.samples).max()))
    for shift in h * np.eye(kernel.movable):
        ahead, behind = kernel.moved(shift), kernel.moved(-shift)
        steps = (ahead.samples - behind.samples).reshape(len(kernel.samples), -1).sum(1)
        after, before = (model.emitted(parameters, amplitudes, each) for each in (ahead, behind))
        slopes.append((after - before) / steps)
    return np.array(slopes)


def sensor_slopes(
    model: Observation, parameters: NDArray, amplitudes: NDArray, kinds: NDArray
) -> NDArray:
    """The derivatives of the signal in some `kinds` of error, as real (kinds, T, M·width)."""
    signal = model.emitted(parameters, amplitudes)
    places: Iterable[NDArray] = (
        place_slopes(model, parameters, amplitudes) if max(kinds) > 1 else []
    )
    return model.to_rows(model.received(np.array([signal, 1j * signal, *places])[kinds]))
