"""Starting points from solvers on the grid, for when the positions are known to lie near it."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.correction.pursuit.mixture import Mixture
from basis_mismatch.correction.pursuit.scan import Scan
from basis_mismatch.correction.pursuit.selection import Selector, is_better
from basis_mismatch.kernels.base import ARC_PER_CELL

# With more real values in the data than this for each component, greedy selection is reliable.
_AMPLE = 12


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


def second_start(mixture: Mixture, selector: Selector) -> Mixture:
    """Start again from message passing if the data are few and the fit is doubtful."""
    record, scan, count = mixture.record, selector.scan, mixture.count
    if record.dof > _AMPLE * count * record.linear or len(record.data) > 1:
        return mixture
    if not selector.is_doubtful(mixture) or (dictionary := _dictionary(scan)) is None:
        return mixture
    from basis_mismatch.solvers.message_passing import message_passing

    posterior = message_passing(dictionary, record.data[0], count, max_iterations=100)
    points = np.argsort(-np.abs(posterior.coefficients) * np.sqrt(scan.rungs[0].energy))[:count]
    try:
        other = selector.settle(Mixture(record, scan.positions[points], scan.shapes[points]))
    except LinAlgError:
        return mixture
    other = selector.exchange(other)
    return other if is_better(other, mixture) else mixture
