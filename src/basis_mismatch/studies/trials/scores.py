"""Scoring estimates against the truth. An estimate that is not finite is scored as zero."""

import numpy as np

from basis_mismatch.solvers.fit import Fit
from basis_mismatch.studies.trials.batches import Batch, Work

NAMES = ("value", "position_error", "support_found", "failed")


class Scores:
    """The scores of one estimator, for every point and trial of a block."""

    def __init__(self, work: Work) -> None:
        self.tables = {name: work.table() for name in NAMES}

    def _store(self, batch: Batch, **by_column: np.ndarray) -> None:
        by_column["value"] = by_column["value"] / batch.point.divisor
        for name, values in by_column.items():
            batch.enter(self.tables[name], values)

    def on_grid(self, batch: Batch, fit: Fit, offsets: np.ndarray | None = None) -> np.ndarray:
        """Score ‖θ̂ − θ‖² over all K entries, and return the support of the L largest.

        `offsets`, in cells and in the shape of `fit.support`, move the estimated positions.
        """
        finite = np.isfinite(fit.values).all(axis=0)
        fit = Fit(fit.support, np.where(finite, fit.values, 0), fit.atoms, "", fit.solved)
        truth = batch.by_column(batch.support)
        largest = fit.largest((truth >= 0).sum(axis=0))
        largest = np.pad(largest, ((0, len(truth) - len(largest)), (0, 0)), constant_values=-1)
        scores = {
            "value": (np.abs(fit.coefficients - batch.by_column(batch.theta)) ** 2).sum(axis=0),
            "support_found": (largest == truth).all(axis=0),
            "failed": ~(finite & fit.solved),
        }
        if batch.axis:
            atoms = largest if offsets is None else np.where(finite, fit.support, -1)
            positions = np.where(atoms >= 0, batch.positions(true=False)[atoms], np.nan)
            positions += 0 if offsets is None else batch.axis.cell * offsets
            scores["position_error"] = _position_error(batch, _distances(batch, positions)[0])
        self._store(batch, **scores)
        return largest

    def off_grid(
        self, batch: Batch, positions: np.ndarray, amplitudes: np.ndarray, failed: np.ndarray
    ) -> None:
        """Score components, (S, columns) padded with NaN, after matching them by position.

        An estimate and a true component are a pair if each is the other's nearest, within half a
        cell. Whatever has no partner counts with its whole energy.
        """
        distances, turns = _distances(batch, positions)
        amplitudes = np.nan_to_num(np.pad(amplitudes, ((0, 1), (0, 0))))
        truth = batch.by_column(batch.amplitudes)
        nearest = distances.argmin(axis=1)
        columns, true = np.arange(truth.shape[1]), np.arange(len(truth))[:, None]
        paired = distances[true, nearest, columns] <= 0.5
        paired &= distances.argmin(axis=0)[nearest, columns] == true
        partners = (
            amplitudes[nearest, columns] * _phase_of_turn(batch) ** turns[true, nearest, columns]
        )
        spare = np.abs(amplitudes) ** 2
        spare[nearest[paired], np.nonzero(paired)[1]] = 0
        self._store(
            batch,
            value=(np.abs(truth - paired * partners) ** 2).sum(axis=0) + spare.sum(axis=0),
            position_error=_position_error(batch, distances),
            support_found=(paired == (truth != 0)).all(axis=0) & ~spare.any(axis=0),
            failed=failed,
        )


def _distances(batch: Batch, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells from each true component to each estimate, and the whole periods between them.

    The distance is infinite to and from padding, of which the estimates get one more row.
    """
    assert batch.axis
    support = batch.by_column(batch.support)
    true = np.where(support >= 0, batch.positions(true=True)[support], np.nan)
    gaps = np.pad(positions, ((0, 1), (0, 0)), constant_values=np.nan) - true[:, None]
    turns = np.zeros(gaps.shape, int)
    if period := batch.axis.kernel.period:
        turns = np.rint(np.nan_to_num(gaps) / period).astype(int)
        gaps -= period * turns
    return np.where(np.isnan(gaps), np.inf, np.abs(gaps) / batch.axis.cell), turns


def _phase_of_turn(batch: Batch) -> complex:
    """The factor by which an atom changes over one period of its position."""
    assert batch.axis
    kernel = batch.axis.kernel
    if not kernel.period:
        return 1.0
    here, there = kernel.atoms(batch.axis.grid[0] + np.array([0, kernel.period])).T
    return np.vdot(here, there) / np.vdot(here, here)


def _position_error(batch: Batch, distances: np.ndarray) -> np.ndarray:
    """The mean over the true components of the squared distance, in cells, to the nearest estimate.

    Without any estimate it is K²/12, as for a guess at the middle of the grid.
    """
    present = batch.by_column(batch.support) >= 0
    squares = distances.min(axis=1) ** 2
    squares[np.isinf(squares)] = batch.point.atoms**2 / 12
    return (squares * present).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
