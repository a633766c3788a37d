"""How a grid study's estimates are scored, for all records of a batch at once."""

from typing import Any

import numpy as np

from basis_mismatch.studies.grids.sampler import Realisation
from basis_mismatch.studies.scoring.matching import Gaps
from basis_mismatch.studies.trials.estimates import Found, field
from basis_mismatch.studies.trials.kernel import periods_of


def measures(batch: Realisation, estimates: np.ndarray, found: Found) -> dict[str, Any]:
    """‖θ̂ − θ‖², whether the support is right and, with a kernel, the errors of the positions.

    Those are the squared distances in cells from each true component to the nearest of the L
    strongest estimates. Without any they are K²/12 for each coordinate's K cells, as for a guess.
    """
    present, on_grid = batch.support.T >= 0, field(estimates, "on_grid", np.False_)
    strongest = found.strongest(present.sum(axis=1))
    value, right = _by_atom(batch, found, strongest)
    scores = {}
    if batch.kernel:
        periods = periods_of(batch.kernel)
        gaps = Gaps(batch.truth, found.positions, strongest, periods)
        squares = gaps.squares.min(axis=2)
        squares[np.isinf(squares)] = sum(size**2 for size in batch.point.lattice) / 12
        scores["position_error"] = (squares * present).sum(1) / np.maximum(present.sum(1), 1)
        if not on_grid.all():
            listed = np.where(np.reshape(on_grid, (-1, 1)), strongest, found.used)
            gaps = Gaps(batch.truth, found.positions, listed, periods)
            matched, complete = _by_position(batch, found, gaps)
            value, right = np.where(on_grid, value, matched), np.where(on_grid, right, complete)
        scores["ospa"] = gaps.ospa()
    return scores | {"value": value / batch.point.divisor, "support_found": right}


def _by_atom(batch: Realisation, found: Found, strongest: np.ndarray) -> tuple[np.ndarray, ...]:
    """The error over all K entries, and whether the L largest are the true support."""
    records = np.arange(len(strongest))[:, None]
    errors = np.pad(batch.theta.T, ((0, 0), (0, 1))).astype(
        np.result_type(batch.theta, found.amplitudes)
    )
    hits = strongest & (errors[records, found.support] != 0)
    errors[records, found.support] -= found.amplitudes[..., 0]
    return (np.abs(errors[:, :-1]) ** 2).sum(1), hits.sum(1) == (batch.support >= 0).sum(0)


def _by_position(batch: Realisation, found: Found, gaps: Gaps) -> tuple[np.ndarray, np.ndarray]:
    """The same for components off the grid.

    An estimate and a true component are a pair if each is the other's nearest, within half a cell
    in every coordinate. Whatever has no partner counts with its whole energy.
    """
    partners, truth = gaps.mutual(0.5), batch.truth.amplitudes[..., 0]
    records, paired = np.arange(len(truth))[:, None], partners >= 0
    amplitudes = np.pad(found.amplitudes[..., 0], ((0, 0), (0, 1)))
    places = np.where(paired, gaps.places[records, partners], -1)
    phases = _phases_of_turns(batch) ** np.nan_to_num(gaps.along(gaps.turns, partners))
    errors = np.abs(truth - amplitudes[records, places] * phases.prod(axis=-1)) ** 2
    spare = np.abs(amplitudes) ** 2
    spare[records, places] = 0
    return errors.sum(1) + spare.sum(1), (paired == (truth != 0)).all(1) & ~spare.any(1)


def _phases_of_turns(batch: Realisation) -> np.ndarray:
    """The factor by which an atom changes over one period of each coordinate."""
    assert batch.axis
    kernel, periods = batch.axis.kernel, periods_of(batch.axis.kernel)
    if not periods.any():
        return np.ones(len(periods))
    points = batch.axis.grid[0] + np.vstack([0 * periods, np.diag(periods)])
    here, *there = kernel.atoms(points).T
    return np.array([np.vdot(here, each) / np.vdot(here, here) for each in there])
