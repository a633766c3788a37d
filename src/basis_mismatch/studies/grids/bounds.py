"""Each bound of a grid study, on one batch.

A result is the total squared error, shaped (noise levels, signals), or (noise levels,) if it is the
same for every signal. A pair also holds the squared position error, in grid cells.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from basis_mismatch.bounds import bernoulli, grid, joint, moments, oracle, unstructured
from basis_mismatch.bounds.misspecified import misspecified_crb
from basis_mismatch.studies.grids.sampler import Realisation
from basis_mismatch.studies.trials.point import Description


def bound_on(b: Realisation, name: str, own: Description | None) -> dict[str, np.ndarray]:
    """A bound's measures, each of which broadcasts to (noise levels, signals)."""
    result = globals()[name.replace("-", "_")](b)
    value, *more = result if isinstance(result, tuple) else (result,)
    value = value.reshape(len(value), -1) / b.point.divisor
    return dict(zip(("value", "position_error"), (value, *more), strict=False))


def is_constant(name: str, b: Realisation) -> bool:
    """Whether a bound is the same in every trial of a point."""
    return name.startswith(("expected-ecrb", "saturation", "global-ecrb", "lmmse-error"))


def ecrb(b: Realisation) -> np.ndarray:
    return oracle.ecrb(b.true_H, b.support, b.noise)


def expected_ecrb(b: Realisation) -> np.ndarray:
    p: Any = b.point
    return b.noise * moments.inverse_gram_trace(p.measurements, p.sparsity, p.field)


def expected_ecrb_as_printed(b: Realisation) -> np.ndarray:
    return b.noise * moments.inverse_gram_trace_as_printed(
        b.point.measurements, int(b.point.sparsity)
    )


def bcrb(b: Realisation) -> np.ndarray:
    p = b.point
    return unstructured.bcrb(
        b.columns(0),
        b.support,
        b.noise,
        p.amplitude_variance,
        p.variance,
        entry_variance=1 / p.measurements if p.sensing in ("gaussian", "sign") else None,
        off_grid=p.off_grid,
    )


def bcrb_no_mismatch(b: Realisation) -> np.ndarray:
    return unstructured.bcrb(b.true_H, b.support, b.noise, b.point.amplitude_variance)


def bcrb_as_printed(b: Realisation) -> np.ndarray:
    p = b.point
    return unstructured.bcrb_as_printed(
        b.true_H, b.support, b.noise, p.amplitude_variance, p.variance
    )


def saturation(b: Realisation) -> np.ndarray:
    p = b.point
    level = unstructured.saturation_level(
        p.measurements, int(p.sparsity), p.variance, p.signal_energy
    )
    return np.full(len(b.noise), level)


def calibration_floor(b: Realisation) -> np.ndarray:
    p = b.point
    return oracle.calibration_floor(b.true_H, b.support, b.noise, p.variance, p.amplitude_variance)


def _by_signal(b: Realisation, bound_of: Callable[..., Any]) -> tuple[np.ndarray, np.ndarray]:
    """From a function of each signal's number, positions and amplitudes."""
    amplitude, position = np.zeros((2, len(b.noise), len(b.places)))
    for signal, (positions, amplitudes, cells) in enumerate(zip(*b.truth, strict=True)):
        if (used := np.isfinite(positions[:, 0])).any():
            bound = bound_of(signal, b.as_positions(positions[used]), amplitudes[used, 0])
            amplitude[:, signal] = bound.amplitude_variance.sum(axis=-1)
            in_cells = bound.position_variance.reshape(len(b.noise), -1) / cells[used].ravel() ** 2
            position[:, signal] = in_cells.sum(axis=1) / used.sum()
    return amplitude, position


def joint_crb(b: Any) -> tuple[np.ndarray, np.ndarray]:
    return _by_signal(
        b, lambda _, at, a: joint.joint_crb(b.kernel, at, a, b.noise, b.sensing, b.grid_std)
    )


def mismatched_error(b: Any) -> tuple[np.ndarray, np.ndarray]:
    def bound(signal: int, positions: np.ndarray, a: np.ndarray) -> Any:
        y = b.clean[:, signal]
        return misspecified_crb(b.kernel, y, positions, b.noise, b.sensing, amplitudes=a)

    return _by_signal(b, bound)


@lru_cache(maxsize=1)
def _grid_model(b: Realisation) -> tuple[Any, ...]:
    """H, H′, H″ and the support."""
    return b.true_H, *(b.dictionary(True, order, b.support) for order in (1, 2)), b.support


def _iecrb(formula: Callable[..., np.ndarray]) -> Callable[[Realisation], np.ndarray]:
    return lambda b: formula(*_grid_model(b), b.noise, b.point.amplitude_variance, b.point.variance)


def _bice_error(formula: Callable[..., np.ndarray]) -> Callable[[Realisation], np.ndarray]:
    return lambda b: formula(
        *_grid_model(b), b.noise, b.point.amplitude_variance, b.point.variance, b.point.shape
    )


def _gap(formula: Callable[..., np.ndarray]) -> Callable[[Realisation], np.ndarray]:
    return lambda b: formula(
        *_grid_model(b), b.point.amplitude_variance, b.point.variance, b.point.shape
    )[None]


i_ecrb = _iecrb(grid.iecrb)
i_ecrb_as_printed = _iecrb(grid.iecrb_as_printed)
bice_error = _bice_error(grid.bice_error)
bice_error_as_printed = _bice_error(grid.bice_error_as_printed)
bice_error_appendix_as_printed = _bice_error(grid.bice_error_appendix_as_printed)
efficiency_gap = _gap(grid.efficiency_gap)
efficiency_gap_as_printed = _gap(grid.efficiency_gap_as_printed)


# The formulas of Boyer et al. are errors over N.
def global_ecrb(b: Realisation) -> np.ndarray:
    p: Any = b.point
    N = p.measurements
    return N * bernoulli.global_ecrb(N, p.sparsity, b.noise, p.field, p.candidates)


def global_ecrb_as_printed(b: Realisation) -> np.ndarray:
    N = b.point.measurements
    return N * bernoulli.global_ecrb_as_printed(N, b.point.sparsity, b.noise)


def lmmse_error(b: Realisation) -> np.ndarray:
    p: Any = b.point
    N = p.measurements
    return N * bernoulli.lmmse_error(
        N, p.sparsity, b.noise, p.amplitude_variance, p.field, p.candidates
    )


def lmmse_error_as_printed(b: Realisation) -> np.ndarray:
    p = b.point
    N = p.measurements
    return N * bernoulli.lmmse_error_as_printed(N, p.sparsity, b.noise, p.amplitude_variance)
