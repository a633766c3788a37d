"""Starting points: a quick one near a grid, and further ones where greedy selection may fail."""

from collections.abc import Iterator

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.kernels.base import ARC_PER_CELL
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.record import Record
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.scan import Scan, peaks
from basis_mismatch.pursuit.selection import Selector, is_better

# Greedy selection is reliable with this many real values for each unknown, and more than _FEW.
_AMPLE, _FEW = 8, 100
# The number of further starts, times the number of components.
_EFFORT = 48
# The data pull against the prior once they would gain this many noise variances a position.
_TENSE = 2.5


def _dictionary(scan: Scan) -> NDArray | None:
    """The grid's atoms without the background, if a solver on the grid can use them."""
    model, table = scan.model, scan.rungs[0].table
    if not scan.on_grid or table is None or model.parts * model.free > 1:
        return None
    return model.split(table.conj().T.astype(model.dtype))[0].T * scan.allowed


def first_positions(scan: Scan, vectors: NDArray, sparsity: NDArray) -> list[NDArray] | None:
    """For each of (B, N) vectors, the atoms that OMP finds before mismatch can mislead it."""
    dictionary = _dictionary(scan)
    if dictionary is None or not scan.region.grid_std:
        return None
    from basis_mismatch.solvers.omp import omp

    vectors = scan.model.split(vectors)[0]
    mismatch = ARC_PER_CELL * scan.region.grid_std / scan.rungs[0].cell
    floors = 2 * mismatch * np.linalg.norm(vectors, axis=1)
    fit = omp(dictionary, vectors.T, np.minimum(sparsity, min(dictionary.shape)), floors)
    return [scan.positions[support[support >= 0]] for support in fit.support.T]


def release(mixture: Mixture, selector: Selector) -> Mixture:
    """Let the data move the positions freely, then tie each to the grid point it has come to.

    On a fine grid a first choice is easily one point off, and a tight prior would hold it there.
    """
    record, region = mixture.record, mixture.record.region
    if not region.grid_std or not mixture.count or mixture.tension < _TENSE:
        return mixture
    if mixture.outlook[1] <= record.floor:
        return mixture
    free = Record(record.model, region.without_prior(), record.snapshots, record.precision)
    try:
        moved = refine(Mixture(free, mixture.positions, mixture.shapes), 0.05, steps=20)
        tied = region.wrap(region.nearest(moved.positions))
        other = selector.exchange(selector.settle(Mixture(record, tied, moved.shapes)))
    except LinAlgError:
        return mixture
    return other if is_better(other, mixture) else mixture


def restart(mixture: Mixture, selector: Selector) -> Mixture:
    """Start again elsewhere, for as long as the fit is doubtful, if the data are few."""
    record, count = mixture.record, mixture.count
    if record.dof > max(_AMPLE * count * (record.linear + record.model.free), _FEW):
        return mixture
    starts = _other_starts(record, selector, count)
    while selector.is_doubtful(mixture) and (positions := next(starts, None)) is not None:
        other = selector.fill(selector.settle(Mixture.at(record, positions)), count)
        other = release(other, selector)
        if selector.is_doubtful(other):
            more = max(min(2 * count + 1, 2 * record.capacity // 3), count)
            other = selector.shrink(selector.fill(other, more), count)
        if other.count == count and is_better(other, mixture):
            mixture = selector.exchange(other)
    return mixture


def _other_starts(record: Record, selector: Selector, count: int) -> Iterator[NDArray]:
    """The atoms that message passing favours, then each of the best few first choices."""
    scan = selector.scan
    if len(record.data) == 1 and (dictionary := _dictionary(scan)) is not None:
        from basis_mismatch.solvers.message_passing import message_passing

        posterior = message_passing(dictionary, record.data[0], count)
        strengths = np.abs(posterior.coefficients) * np.sqrt(scan.rungs[0].energy)
        yield scan.positions[np.argsort(-strengths)[:count]]
    gains = scan.gains(record.data) * scan.allowed
    for point in peaks(gains, gains > 0)[: max(2, _EFFORT // count)]:
        yield scan.starts[point, None]
