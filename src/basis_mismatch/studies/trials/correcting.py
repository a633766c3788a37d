"""BiCE on the atoms that a solver found."""

import time

import numpy as np

from basis_mismatch.solvers.bice import bice
from basis_mismatch.studies.trials.batch import Batch
from basis_mismatch.studies.trials.estimates import Found, at, field
from basis_mismatch.studies.trials.store import table


def corrected(batch: Batch, level: int, estimates: np.ndarray) -> tuple[np.ndarray, float]:
    """BiCE's amplitudes at positions moved by its offsets, and the seconds that it took.

    A trial fails if the solver failed on it, or if BiCE does. Snapshots count by their power.
    """
    found, y = Found.of(batch, estimates), batch.y(level)
    if (found.used & (found.support < 0)).any():
        raise ValueError("it returns positions, so BiCE has nothing to correct")
    support = found.atoms(found.strongest(np.inf if batch.sparsity is None else batch.sparsity))
    (count, size), snapshots, failed = support.shape, y.shape[2], estimates["failed"]
    values = np.zeros((count, size, snapshots), y.dtype)
    positions, seconds = at(batch.grid, support), 0.0
    if size:
        used = np.unique(support[support >= 0])
        columns = np.where(support >= 0, np.searchsorted(used, support), -1).T.repeat(snapshots, 1)
        H, dH, start = batch.columns(0, used), batch.columns(1, used), time.perf_counter()
        fit = bice(H, dH, y.reshape(len(y), -1), columns, on_failure="flag")
        seconds = time.perf_counter() - start
        solved = fit.solved.reshape(count, snapshots).all(axis=1)
        values = fit.values.reshape(size, count, snapshots).swapaxes(0, 1)
        failed, support = failed | ~solved, np.where(solved[:, None], support, -1)
        weights = np.abs(values[..., None]) ** 2
        offsets = fit.offsets.reshape(size, count, snapshots, -1).swapaxes(0, 1)
        offsets = (weights * offsets).sum(axis=2) / np.maximum(weights.sum(axis=2), 1e-300)
        positions += offsets * (at(batch.axis.cells, support) if batch.axis else 0)
    fields = {"amplitudes": values, "support": support, "positions": positions}
    return table(count, failed=failed, on_grid=field(estimates, "on_grid"), **fields), seconds
