"""Estimates as they are stored: a table with a row for each record, and up to S components in it.

    failed                         Whether the estimator gave up
    on_grid                        Whether it returned coefficients
    amplitudes  (S, T)             With each harmonic as a component
    support     (S,)               For coefficients on a grid, their atoms; −1 pads
    peak        (S,)               Which of those stand for sources, if not just the largest
    positions   (S, D)             NaN pads. A grid study leaves out those of its own atoms
    position_std, shapes, shared   Whatever else a `Recovery` has, the last as "shared.NAME"

An answer that is not finite has no components, and has `failed`.
"""

from typing import Any, NamedTuple

import numpy as np

from basis_mismatch.solvers.components import Components
from basis_mismatch.studies.trials.batch import Batch
from basis_mismatch.studies.trials.store import table


def of_coefficients(
    batch: Batch, support: np.ndarray, values: np.ndarray, failed: Any
) -> np.ndarray:
    """From (C, S) atoms of the batch's grid, and their (C, S, T) coefficients."""
    finite = np.isfinite(values).all(axis=(1, 2))
    values = np.where(finite[:, None, None], values, 0)
    support = np.where(values.any(axis=2), support, -1).astype(np.int32)
    peak = batch.peaks(support, np.linalg.norm(values, axis=2))
    positions = None if peak is None else at(batch.grid, support)
    fields = {"amplitudes": values, "support": support, "peak": peak, "positions": positions}
    return table(len(support), failed=failed | ~finite, on_grid=True, **fields)


def of_components(
    positions: np.ndarray, amplitudes: np.ndarray, failed: Any, harmonics: Any = None, **more: Any
) -> np.ndarray:
    """From (C, S, D) positions with (C, S, T) amplitudes, or with (C, S, H, T) `harmonics`."""
    if harmonics is not None:
        count, _, most, snapshots = harmonics.shape
        amplitudes = np.nan_to_num(harmonics).reshape(count, -1, snapshots)
        used = amplitudes.any(axis=2)
        order = np.argsort(~used, axis=1, kind="stable")[:, : used.sum(axis=1).max()]
        records, (family, number) = np.arange(count)[:, None], np.divmod(order, most)
        factors = np.where(used[records, order], number + 1.0, np.nan)[..., None]
        positions, amplitudes = positions[records, family] * factors, amplitudes[records, order]
        for name, factor in ("position_std", factors), ("shapes", 1):
            more[name] = None if more.get(name) is None else more[name][records, family] * factor
    return table(len(positions), failed=failed, amplitudes=amplitudes, positions=positions, **more)


def at(by_atom: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """The positions or cells of some atoms, with a last axis of D, and NaN for padding."""
    return np.where(atoms[..., None] >= 0, by_atom.reshape(len(by_atom), -1)[atoms], np.nan)


def field(estimates: np.ndarray, name: str, default: Any = None) -> Any:
    """A field that the table may lack."""
    return estimates[name] if name in (estimates.dtype.names or ()) else default


class Found(NamedTuple):
    """The components of C estimates, whichever form they were returned in.

    Attributes:
        positions, amplitudes, support: As stored, and with zero amplitudes for padding.
        used: Which of the (C, S) places hold a component.
        listed: Which of those stand for a source.
    """

    positions: np.ndarray
    amplitudes: np.ndarray
    support: np.ndarray
    used: np.ndarray
    listed: np.ndarray

    @classmethod
    def of(cls, batch: Batch, estimates: np.ndarray) -> "Found":
        """Those in a table, at their atoms where it gives no other position."""
        amplitudes, positions = estimates["amplitudes"], field(estimates, "positions")
        support = field(estimates, "support", np.empty((len(estimates), 0), int))
        support = _widened(support, amplitudes.shape[1], -1)
        if positions is None:
            positions = at(batch.grid, support)
        positions = _widened(positions, amplitudes.shape[1], np.nan)
        if (lacking := (support >= 0) & np.isnan(positions[..., 0])).any():
            positions = np.where(lacking[..., None], at(batch.grid, support), positions)
        listed = used = np.isfinite(positions[..., 0])
        if (peak := field(estimates, "peak")) is not None:
            listed = used & (_widened(peak, used.shape[1], False) | (support < 0))
        return cls(positions, np.where(used[..., None], amplitudes, 0), support, used, listed)

    def strongest(self, counts: Any) -> np.ndarray:
        """Which are among the `counts` largest that are listed. Of equal ones, the first."""
        sizes = np.where(self.listed, np.linalg.norm(self.amplitudes, axis=2), -1)
        ranks = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1)
        return self.listed & (ranks < np.reshape(counts, (-1, 1)))

    def components(self, batch: Batch, record: int) -> Components:
        """All of one record's, as users have them."""
        positions, amplitudes = (each[record, self.used[record]] for each in self[:2])
        return Components(batch.as_positions(positions), batch.as_given(amplitudes))

    def atoms(self, chosen: np.ndarray) -> np.ndarray:
        """The support of the `chosen` components, sorted and padded with −1."""
        return compacted(self.support, chosen, -1)


def compacted(values: np.ndarray, chosen: np.ndarray, padding: float) -> np.ndarray:
    """The `chosen` of (C, S, …) values, moved to the front of an axis that is just long enough."""
    order = np.argsort(~chosen, axis=1, kind="stable")[:, : chosen.sum(axis=1).max()]
    records = np.arange(len(chosen))[:, None]
    values = values[records, order]
    values[~chosen[records, order]] = padding
    return values


def _widened(values: np.ndarray, size: int, padding: float) -> np.ndarray:
    if values.shape[1] == size:
        return values
    widths = [(0, (size - values.shape[1]) * (axis == 1)) for axis in range(values.ndim)]
    return np.pad(values, widths, constant_values=padding)
