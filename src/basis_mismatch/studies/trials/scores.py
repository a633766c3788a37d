"""Scoring estimates against the truth. An estimate that is not finite is scored as zero."""

import numpy as np

from basis_mismatch.solvers.fit import Fit
from basis_mismatch.studies.trials.batches import Batch, Work

NAMES = ("value", "position_error", "support_found", "failed", "seconds")


class Scores:
    """The scores of one estimator, for every point and trial of a block."""

    def __init__(self, work: Work) -> None:
        self.tables = {name: work.table() for name in NAMES}

    def _store(self, batch: Batch, **by_column: np.ndarray) -> None:
        by_column["value"] = by_column["value"] / batch.point.divisor
        for name, values in by_column.items():
            batch.enter(self.tables[name], values)

    def took(self, batch: Batch, seconds: float) -> None:
        """Share out the time of a batch among its vectors."""
        columns = batch.y.shape[1]
        batch.enter(self.tables["seconds"], np.full(columns, seconds / columns))

    def on_grid(self, batch: Batch, fit: Fit, offsets: np.ndarray | None = None) -> np.ndarray:
        """Score ‖θ̂ − θ‖² over all K entries, and return the support of the L largest.

        `offsets`, in cells and in the shape that BiCE gives them, move the estimated positions.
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
            positions = _at(batch.positions(true=False), atoms)
            if offsets is not None:
                positions += _at(batch.axis.cells, atoms) * offsets.reshape(positions.shape)
            scores["position_error"] = _position_error(batch, _gaps(batch, positions)[0])
        self._store(batch, **scores)
        return largest

    def off_grid(
        self, batch: Batch, positions: np.ndarray, amplitudes: np.ndarray, failed: np.ndarray
    ) -> None:
        """Score the components of a batch's `Recovery`, after matching them by position.

        An estimate and a true component are a pair if each is the other's nearest, within half a
        cell in every coordinate. Whatever has no partner counts with its whole energy.
        """
        positions = positions.swapaxes(1, 2) if positions.ndim == 3 else positions[..., None]
        gaps, turns = _gaps(batch, positions)
        distances = gaps.max(axis=-1)
        amplitudes = np.nan_to_num(np.pad(amplitudes, ((0, 1), (0, 0))))
        truth = batch.by_column(batch.amplitudes)
        nearest = distances.argmin(axis=1)
        columns, true = np.arange(truth.shape[1]), np.arange(len(truth))[:, None]
        paired = distances[true, nearest, columns] <= 0.5
        paired &= distances.argmin(axis=0)[nearest, columns] == true
        phases = _phases_of_turns(batch) ** turns[true, nearest, columns]
        partners = amplitudes[nearest, columns] * phases.prod(axis=-1)
        spare = np.abs(amplitudes) ** 2
        spare[nearest[paired], np.nonzero(paired)[1]] = 0
        self._store(
            batch,
            value=(np.abs(truth - paired * partners) ** 2).sum(axis=0) + spare.sum(axis=0),
            position_error=_position_error(batch, gaps),
            support_found=(paired == (truth != 0)).all(axis=0) & ~spare.any(axis=0),
            failed=failed,
        )


def _at(by_atom: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The positions or cells of some atoms, with a last axis of D, and NaN for padding."""
    return np.where(atoms[..., None] >= 0, by_atom.reshape(len(by_atom), -1)[atoms], np.nan)


def _gaps(batch: Batch, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells from each true component to each estimate, and the whole periods between them.

    Both are (true, estimates, columns, D). A gap is infinite to and from padding, of which the
    estimates get one more row.
    """
    assert batch.axis
    support, periods = batch.by_column(batch.support), batch.axis.periods
    gaps = np.pad(positions, ((0, 1), (0, 0), (0, 0)), constant_values=np.nan)
    gaps = gaps - _at(batch.positions(true=True), support)[:, None]
    turns = np.rint(np.nan_to_num(gaps) / np.where(periods, periods, np.inf)).astype(int)
    gaps = np.abs(gaps - periods * turns) / _at(batch.axis.cells, support)[:, None]
    return np.where(np.isnan(gaps), np.inf, gaps), turns


def _phases_of_turns(batch: Batch) -> np.ndarray:
    """The factor by which an atom changes over one period of each coordinate."""
    assert batch.axis
    kernel, periods = batch.axis.kernel, batch.axis.periods
    if not periods.any():
        return np.ones(len(periods))
    points = batch.axis.grid[0] + np.vstack([0 * periods, np.diag(periods)])
    here, *there = kernel.atoms(points).T
    return np.array([np.vdot(here, each) / np.vdot(here, here) for each in there])


def _position_error(batch: Batch, gaps: np.ndarray) -> np.ndarray:
    """The mean over the true components of the squared distance, in cells, to the nearest estimate.

    Without any estimate it is K²/12 for each coordinate's K cells, as for a guess at the middle.
    """
    present = batch.by_column(batch.support) >= 0
    squares = (gaps**2).sum(axis=-1).min(axis=1)
    squares[np.isinf(squares)] = sum(size**2 for size in batch.point.lattice) / 12
    return (squares * present).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
