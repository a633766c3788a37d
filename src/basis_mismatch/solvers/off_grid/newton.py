"""Components that are added one by one, and refined in turn by Newton steps."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.solvers.off_grid.record import Observed


class Refinement:
    """The (D, L) `points` so far, and the `residual` of their least-squares fit."""

    def __init__(self, record: Observed) -> None:
        self._record, self.residual = record, record.root
        self.points = np.empty((record.kernel.dimensions, 0))
        self._shares = np.empty((0, *record.root.T.shape))

    def add(self, point: NDArray, cycles: int) -> None:
        """Refine a new (D, 1) point, and then all of them `cycles` times."""
        record, points = self._record, np.hstack([self.points, point])
        shares = np.concatenate([self._shares, 0 * self.residual.T[None]])
        turns = np.r_[len(shares) - 1, np.arange(len(shares) * cycles) % len(shares)]
        step = _step_waves if _has_steady_waves(record) else _step_atoms
        self.points = step(record, points, shares, self.residual, turns)
        H = record.columns(self.points)[0]
        amplitudes = np.linalg.lstsq(H, record.root)[0]
        each = len(shares), record.parts, -1
        self._shares = amplitudes.reshape(each).mT @ H.T.reshape(each)
        self.residual = record.root - H @ amplitudes


def _has_steady_waves(record: Observed) -> bool:
    kernel = record.kernel
    is_plain = isinstance(kernel, Fourier) and not kernel.is_damped and kernel.onset is None
    return is_plain and record.model.sensing is None and bool(kernel.period)


def _step_waves(
    record: Observed, points: NDArray, shares: NDArray, residual: NDArray, turns: NDArray
) -> NDArray:
    from basis_mismatch.solvers.off_grid.wave_steps import step_waves

    kernel = cast(Fourier, record.kernel)
    times = kernel.sign * (kernel.samples - kernel.origin)
    data = (np.array(each, complex, order="C") for each in (shares, residual.T))
    step_waves(points[0], *data, times, turns)
    return record.inside(points)


def _step_atoms(
    record: Observed, points: NDArray, shares: NDArray, residual: NDArray, turns: NDArray
) -> NDArray:
    """The points after a step of each whose index is in `turns`. Its share (T, N) follows it."""
    parts = list(shares.mT)
    for k in turns.tolist():
        own = residual + parts[k]
        points[:, [k]], parts[k] = _refined(record, points[:, [k]], own)
        residual = own - parts[k]
    return points


def _refined(record: Observed, point: NDArray, data: NDArray) -> tuple[NDArray, NDArray]:
    """A (D, 1) point after a Newton step on G, and its atom's fit to the data.

    As in the paper, a step is taken only where G is concave, and only if it raises G. With several
    coordinates the atom's second derivative is left out, which makes it a Gauss-Newton step.
    """
    D = len(point)
    columns = record.columns(point, 2 if D == 1 else 1)
    atom, slopes = columns[0], columns[1 : D + 1]
    inverse = _inverse_gram(atom)
    amplitudes = inverse @ (atom.conj().T @ data)
    fit, moves = atom @ amplitudes, slopes @ amplitudes
    misfit = data - fit
    # The amplitudes follow the position, so the step does not depend on the atoms' origin of phase.
    coupling = atom.conj().T @ moves - slopes.conj().mT @ misfit
    curvature = _products(moves, moves) - _products(coupling, inverse @ coupling)
    if D == 1:
        curvature -= np.vdot(misfit, columns[2] @ amplitudes).real
    cells = np.reshape(record.kernel.resolution, (-1, 1))
    values, axes = np.linalg.eigh(cells * curvature * cells.T)
    if values[0] <= 0:
        return point, fit
    step = (axes / values) @ axes.T @ (cells * _products(moves, misfit[None]))
    moved = record.inside(point + cells * step)
    atom = record.columns(moved)[0]
    better = atom @ (_inverse_gram(atom) @ (atom.conj().T @ data))
    return (moved, better) if energy(data - better) < energy(misfit) else (point, fit)


def _inverse_gram(atom: NDArray) -> NDArray:
    gram = atom.conj().T @ atom
    return 1 / gram if gram.size == 1 and gram[0, 0] else np.linalg.pinv(gram, hermitian=True)


def _products(first: NDArray, second: NDArray) -> NDArray:
    """The real inner product of each matrix of one stack with each of another."""
    return (first.reshape(len(first), -1).conj() @ second.reshape(len(second), -1).T).real


def energy(values: NDArray) -> float:
    """The sum of their squared magnitudes."""
    return float(np.vdot(values, values).real)
