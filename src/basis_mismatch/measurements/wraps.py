"""Whether x jumps back because a clock wrapped: by the size of the jumps, and by the values."""

import numpy as np

from basis_mismatch.files.table import bare_name
from basis_mismatch.files.units import is_time
from basis_mismatch.measurements.continuity import Line, signal_energy
from basis_mismatch.measurements.data import Quantity
from basis_mismatch.measurements.runs import DIFFERENT, difference, find_runs
from basis_mismatch.measurements.settings import Record

# Where clocks start again, in any decimal unit. Records often end on the round ones by design.
_COUNTERS = (2**8, 2**16, 2**24, 2**32, 86_400, 604_800)
_ROUND = (1, 24, 60, 3600)
# The share of a line that leakage and slight wander may cost: that of a phase step of 10°.
_SLIGHT = 1e-3
_MOST_TONES = 3
# A run of fewer rows cannot tell one tone from another, and many such are no series.
_SHORTEST_SERIES = 32


def unwrapped(
    x: np.ndarray, y: np.ndarray, axis: Quantity, record: Record
) -> tuple[np.ndarray, float] | None:
    """x counted on through its wraps, and their size; or None if it has none."""
    has_tones = record.entry.position_unit == "cycles/x"
    is_clock = has_tones or is_time(axis.unit) or "time" in bare_name(axis.name)
    runs, step = find_runs(x) if is_clock and axis.origin is None else ([], 0.0)
    if not runs or not (wrap := _wrap(x, runs, step)):
        return None
    size, is_counter = wrap
    counted = x + size * np.repeat(np.arange(len(runs)), list(map(len, runs)))
    if has_tones:
        has_wrapped = not _repeat(x, y, runs) and _tones_run_on(
            x, counted, y, runs, step, is_counter
        )
    else:  # Runs that have much the same values at the same x are repeats.
        share = difference(x, y, runs, step, record) if is_counter else 0.0
        has_wrapped = share is None or share > DIFFERENT
    return (counted, size) if has_wrapped else None


def _wrap(x: np.ndarray, runs: list[np.ndarray], step: float) -> tuple[float, bool] | None:
    """The one size of wrap that makes an ordinary step of each jump, if there is one.

    With it comes whether x alone speaks for a wrap. The size must be a clock's, and the first run
    must not start where the others do, as series would, or where the last ends, as in a buffer.
    """
    jumps = np.array([run[0] for run in runs[1:]])
    drops, steps = x[jumps - 1] - x[jumps], np.delete(np.diff(x), jumps - 1)
    rounding = 1e-6 * step
    # An ordinary step lies within twice the range of the others, apart from their few long pauses.
    longest = 2 * np.quantile(steps, 0.98, method="lower") - steps.min() + rounding
    low = max(drops.max() + steps.min(), np.ptp(x)) - rounding
    high = drops.min() + longest
    # It counts up from zero or, with a sign, from minus half its size.
    bottom = 0.0 if x.min() >= 0 else -high / 2
    if drops.min() <= 0 or low > high or (x[jumps] - bottom > longest + step).any():
        return None
    size = float(np.clip(drops.mean() + step, low, high))
    sizes = np.array(_COUNTERS + _ROUND, float)
    sizes *= 10 ** np.rint(np.log10(size / sizes))
    misses = np.where((low <= sizes) & (sizes <= high), np.abs(sizes - size), np.inf)
    if np.isinf(misses.min()):
        return size, False
    best, start = int(misses.argmin()), x[0] - x[jumps].min()
    is_late = start > 2 * longest
    if best < len(_COUNTERS):
        is_shifted = abs(start) > rounding and longest < 2 * step  # Off the others' even grid.
        is_rotated = len(runs) == 2 and 0 < x[0] - x[-1] <= longest
        is_counter = (is_late or is_shifted) and not is_rotated
    else:
        is_counter = is_late and (len(runs) > 2 or x[-1] > x[0])
    return float(sizes[best]), bool(is_counter)


def _repeat(x: np.ndarray, y: np.ndarray, runs: list[np.ndarray]) -> bool:
    """Whether the two longest runs have a signal at the same x, and differ there only by noise."""
    first, second = sorted(runs, key=len)[-2:]
    _, at_first, at_second = np.intersect1d(x[first], x[second], return_indices=True)
    if len(at_first) < _SHORTEST_SERIES:
        return False
    one, other = y[first[at_first]], y[second[at_second]]
    return signal_energy(one + other) > 0 and signal_energy(one - other) == 0


def _tones_run_on(
    x: np.ndarray,
    counted: np.ndarray,
    y: np.ndarray,
    runs: list[np.ndarray],
    step: float,
    is_counter: bool,
) -> bool:
    """The strongest tone that fits one reading better decides, and without one `is_counter`.

    Without `is_counter`, that tone must also fit the runs together as well as it fits them apart.
    """
    lengths, variance = list(map(len, runs)), np.var(y)
    overlaps = len(runs) > 2 or x[-1] >= x[0]
    for _ in range(_MOST_TONES if overlaps else 1):
        line = Line(y, lengths, step)
        given, joined = line.together(x), line.together(counted)
        best = max(given, joined)
        if abs(joined - given) > DIFFERENT * best + line.chance_of_search(best):
            break
        y = line.rest(counted if joined > given else x)
        # What is left of a tone must not pass for another.
        if np.var(y) < DIFFERENT * variance or best <= line.chance_of_search(best):
            return is_counter
    else:
        return is_counter
    if joined < given or is_counter or max(lengths) < _SHORTEST_SERIES < len(x) / 4:
        return joined > given
    second = sorted(lengths)[-2]
    long = [run for run in runs if 2 * len(run) >= second]
    rows = np.concatenate(long)
    line = Line(y[rows], list(map(len, long)), step)
    joined, apart = line.together(counted[rows]), line.apart(counted[rows])
    return apart - joined <= _SLIGHT * joined + line.chance(apart, len(long) - 1)
