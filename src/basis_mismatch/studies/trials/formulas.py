"""Each bound of the catalogue, on one batch.

A result is the total squared error, shaped (noise levels, signals), or (noise levels,) if it is the
same for every signal. A pair also holds the squared position error, in grid cells.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from basis_mismatch.bounds import bernoulli, grid, joint, moments, oracle, unstructured
from basis_mismatch.studies.trials.batches import Batch


def ecrb(b: Batch) -> np.ndarray:
    return oracle.ecrb(b.true_H, b.support, b.noise)


def expected_ecrb(b: Batch) -> np.ndarray:
    p: Any = b.point
    return b.noise * moments.inverse_gram_trace(p.measurements, p.sparsity, p.field)


def expected_ecrb_as_printed(b: Batch) -> np.ndarray:
    return b.noise * moments.inverse_gram_trace_as_printed(
        b.point.measurements, int(b.point.sparsity)
    )


def bcrb(b: Batch) -> np.ndarray:
    p = b.point
    return unstructured.bcrb(
        b.dictionary(true=False),
        b.support,
        b.noise,
        p.amplitude_variance,
        p.variance,
        entry_variance=1 / p.measurements if p.sensing in ("gaussian", "sign") else None,
        off_grid=p.off_grid,
    )


def bcrb_no_mismatch(b: Batch) -> np.ndarray:
    return unstructured.bcrb(b.true_H, b.support, b.noise, b.point.amplitude_variance)


def bcrb_as_printed(b: Batch) -> np.ndarray:
    p = b.point
    return unstructured.bcrb_as_printed(
        b.true_H, b.support, b.noise, p.amplitude_variance, p.variance
    )


def saturation(b: Batch) -> np.ndarray:
    p = b.point
    level = unstructured.saturation_level(
        p.measurements, int(p.sparsity), p.variance, p.signal_energy
    )
    return np.full(len(b.noise), level)


def calibration_floor(b: Batch) -> np.ndarray:
    p = b.point
    return oracle.calibration_floor(b.true_H, b.support, b.noise, p.variance, p.amplitude_variance)


def joint_crb(b: Batch) -> tuple[np.ndarray, np.ndarray]:
    assert b.axis
    amplitude, position = np.zeros((2, len(b.noise), b.support.shape[1]))
    positions = b.positions(true=True)
    for signal, (atoms, amplitudes) in enumerate(zip(b.support.T, b.amplitudes.T, strict=True)):
        if (used := atoms >= 0).any():
            bound = joint.joint_crb(
                b.axis.kernel,
                positions[atoms[used]],
                amplitudes[used],
                b.noise,
                sensing=b.sensing,
                grid_std=b.grid_std,
            )
            amplitude[:, signal] = bound.amplitude_variance.sum(axis=-1)
            in_cells = bound.position_variance / b.axis.cells[atoms[used]] ** 2
            position[:, signal] = in_cells.reshape(len(b.noise), -1).sum(axis=1) / used.sum()
    return amplitude, position


@lru_cache(maxsize=1)
def _grid_model(b: Batch) -> tuple[Any, ...]:
    """H, H′, H″ and the support."""
    return b.true_H, *(b.dictionary(True, order, b.support) for order in (1, 2)), b.support


def _iecrb(formula: Callable[..., np.ndarray]) -> Callable[[Batch], np.ndarray]:
    return lambda b: formula(*_grid_model(b), b.noise, b.point.amplitude_variance, b.point.variance)


def _bice_error(formula: Callable[..., np.ndarray]) -> Callable[[Batch], np.ndarray]:
    return lambda b: formula(
        *_grid_model(b), b.noise, b.point.amplitude_variance, b.point.variance, b.point.shape
    )


def _gap(formula: Callable[..., np.ndarray]) -> Callable[[Batch], np.ndarray]:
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
def global_ecrb(b: Batch) -> np.ndarray:
    p: Any = b.point
    N = p.measurements
    return N * bernoulli.global_ecrb(N, p.sparsity, b.noise, p.field, p.candidates)


def global_ecrb_as_printed(b: Batch) -> np.ndarray:
    N = b.point.measurements
    return N * bernoulli.global_ecrb_as_printed(N, b.point.sparsity, b.noise)


def lmmse_error(b: Batch) -> np.ndarray:
    p: Any = b.point
    N = p.measurements
    return N * bernoulli.lmmse_error(
        N, p.sparsity, b.noise, p.amplitude_variance, p.field, p.candidates
    )


def lmmse_error_as_printed(b: Batch) -> np.ndarray:
    p = b.point
    N = p.measurements
    return N * bernoulli.lmmse_error_as_printed(N, p.sparsity, b.noise, p.amplitude_variance)
