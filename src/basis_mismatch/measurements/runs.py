"""The runs of rows between the jumps back of x, and how far their values differ at the same x."""

import numpy as np

from basis_mismatch.measurements.continuity import Line, signal_energy
from basis_mismatch.measurements.settings import Record

# The share of the signal by which repeated sweeps may differ: a gain of 0.75, or a phase of 16°.
DIFFERENT = 0.02
# With shorter runs on average, x is simply unsorted.
_SHORTEST_RUN = 8
# Jitter, and rows that change places, move x back by fewer steps.
_JUMP_STEPS = 4
_MOST_COMPARED = 16


def find_runs(x: np.ndarray) -> tuple[list[np.ndarray], float]:
    """The rows of each run and their usual step; or no runs, if x is sorted or in no order."""
    steps = np.diff(x) if len(x) > _SHORTEST_RUN else np.zeros(0)
    moves = steps[steps != 0]
    step = float(np.median(moves)) if moves.size else 0.0
    if not step or np.mean(np.sign(moves) != np.sign(step)) > 1 / _SHORTEST_RUN:
        return [], 0.0
    jumps = np.flatnonzero(steps / step < -_JUMP_STEPS) + 1
    return (np.split(np.arange(len(x)), jumps) if jumps.size else []), abs(step)


def difference(
    x: np.ndarray, y: np.ndarray, runs: list[np.ndarray], step: float, record: Record
) -> float | None:
    """The greatest share of their signal by which a run differs from the longest, at the same x.

    None if they share no x, or have no signal.
    """
    longest = max(runs, key=len)
    others = [run for run in runs if run is not longest]
    longest = longest[np.argsort(x[longest], kind="stable")]
    # A tone may have any phase between two samples, and a peak is smooth there.
    is_wave = record.entry.position_unit in ("cycles/x", "time") or record.entry.has_places
    reach, own, shares = step * (0.05 if is_wave else 0.75), signal_energy(y[longest]), []
    for run in others[:: len(others) // _MOST_COMPARED + 1]:
        if not (total := own + signal_energy(y[run])):
            continue
        after = np.searchsorted(x[longest], x[run]).clip(1, len(longest) - 1)
        distance = np.abs(x[run] - x[longest[[after - 1, after]]]).min(axis=0)
        if len(shared := run[distance <= reach]) >= _SHORTEST_RUN:
            gap = y[shared] - np.interp(x[shared], x[longest], y[longest])
            shares.append(signal_energy(gap) / 2 / total)
        elif is_wave and not record.search and (distance <= step).sum() >= _SHORTEST_RUN:
            shares += _out_of_phase(x, y, longest, run, step)
    return max(shares, default=None)


def _out_of_phase(
    x: np.ndarray, y: np.ndarray, first: np.ndarray, second: np.ndarray, step: float
) -> list[float]:
    """The same share for the strongest tone, if the runs are even and lie between each other."""
    low, high = max(x[first].min(), x[second].min()), min(x[first].max(), x[second].max())
    parts = [run[(x[run] >= low) & (x[run] <= high)] for run in (first, second)]
    if any(len(p) < _SHORTEST_RUN or np.ptp(np.abs(np.diff(x[p]))) > step / 2 for p in parts):
        return []
    rows = np.concatenate(parts)
    line = Line(y[rows], list(map(len, parts)), abs(np.diff(x[parts[0]]).mean()))
    apart = line.apart(x[rows])
    excess = apart - line.interleaved(x[rows]) - line.chance(apart, 1)
    if apart <= line.chance_of_search(apart):
        return []
    return [excess / apart * len(rows) / (len(first) + len(second))]
