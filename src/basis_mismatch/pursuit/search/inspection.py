"""Faults of the record itself, which are known before any search: constant runs, and clipping."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note, Recovery
from basis_mismatch.pursuit.space.setup import FEWEST_COLOURED, Setup

# A run of equal values is padding if it is this long, and its neighbours repeat so seldom that
# chance would not give one in a million such runs.
_SHORTEST_RUN, _NEIGHBOURS, _CHANCE = 8, 32, 1e-6
# The highest or lowest value is a limit if it occurs this often, and this many times as often as
# the next ones. The crest of a finely rounded sine has up to 2.4 times their share.
_REPEATS = 3
# Values closer than this share of their range are equal but for arithmetic.
_EXACT = 1e-7
# A run that ends in less than this share of the mean step is a signal that has faded.
_FAINT = 0.01
# A drop to a limit is this many times any step nearby, and a record has at most so many.
_ABRUPT, _DROPOUTS = 2, 3


class Faults(NamedTuple):
    """Which samples are `padding`, and which were `clipped`: 1 at the top and −1 at the bottom."""

    padding: NDArray
    clipped: NDArray

    @property
    def kept(self) -> NDArray:
        return ~self.padding & (self.clipped == 0)


def can_be_inspected(setup: Setup) -> bool:
    """Whether single records lie along an axis from which samples can be taken."""
    kernel = setup.model.kernel
    along = setup.can_be_coloured and kernel.movable == 1 and not kernel.is_array
    return setup.learns and along and setup.snapshots == 1 and not setup.region.grid.size


def has_repeats(values: NDArray) -> NDArray:
    """For records (B, N), a cheap sign that `faults_of` may find any."""
    extremes = ((values.real == ends(values.real, 1)[:, None]).sum(1) for ends in (np.max, np.min))
    runs = _repeats(values).sum(1) >= _SHORTEST_RUN - 1
    return runs | (np.maximum(*extremes) >= _REPEATS)


def _repeats(values: NDArray) -> NDArray:
    """Whether each value is the one before it, but for the rounding of an FFT or the like."""
    steps = np.abs(np.diff(values))
    return steps <= 1e-5 * steps.mean(-1, keepdims=True)


def faults_of(values: NDArray, model: Observation) -> Faults | None:
    """Those of one record (N,), unless there are none or they would leave too little of it."""
    order = np.argsort(model.kernel.samples, kind="stable")
    padding, clipped = np.zeros(len(values), bool), np.zeros(len(values), int)
    if not model.is_complex:
        clipped = _at_the_top(values).astype(int) - _at_the_top(-values)
    padding[order] = _constant_runs(values[order], clipped[order] != 0, model.kernel)
    faults = Faults(padding, clipped * ~padding)
    kept = faults.kept
    usable = (
        np.count_nonzero(kept) >= FEWEST_COLOURED and clipped.astype(bool)[~padding].mean() < 0.7
    )
    return faults if usable and not kept.all() and _is_noisy(values[order][kept[order]]) else None


def _is_noisy(values: NDArray) -> bool:
    """Without noise, a flat stretch is the signal itself."""
    return bool(np.median(np.abs(np.diff(values, 6))) > _EXACT * np.ptp(np.abs(values)))


def _at_the_top(values: NDArray) -> NDArray:
    levels, counts = np.unique(
        np.rint(values / (np.ptp(values) * _EXACT + 1e-300)), return_counts=True
    )
    is_limit = len(levels) > FEWEST_COLOURED and counts[-1] >= _REPEATS * counts[-4:-1].max()
    return (values == values.max()) & is_limit


def _constant_runs(values: NDArray, clipped: NDArray, kernel: Kernel) -> NDArray:
    """Zeros before a ring-down show its onset, and a run at a limit is usually clipped."""
    found, repeats, steps = np.zeros(len(values), bool), _repeats(values), np.abs(np.diff(values))
    ends = np.r_[0, np.flatnonzero(~repeats) + 1, len(values)]
    runs = np.flatnonzero(np.diff(ends) >= _SHORTEST_RUN)
    for start, stop in zip(ends[runs], ends[runs + 1], strict=True):
        before, after = slice(max(start - _NEIGHBOURS, 0), start), slice(stop, stop + _NEIGHBOURS)
        around = np.r_[repeats[before], repeats[after]]
        rate = max(around.sum() + 2, 4 * around.sum()) / (len(around) + 2)
        edges = steps[[max(start - 1, 0), min(stop, len(steps)) - 1]]
        is_signal = edges.max() < _FAINT * steps.mean() or (kernel.is_damped and not start)
        if clipped[start] and start > 0 and stop < len(values):
            # A wave runs into a limit at its own pace. A dropout jumps there, and is rare.
            jumps = edges.min() > _ABRUPT * np.r_[steps[before][:-1], steps[after]].max(initial=0)
            is_signal |= kernel.is_pulse or not jumps or len(runs) > _DROPOUTS
        found[start:stop] = not is_signal and min(rate, 1) ** (stop - start - 1) < _CHANCE / len(
            values
        )
    return found


def without_broken_bounds(faults: Faults, values: NDArray, fit: Mixture, x: NDArray) -> Faults:
    """A clipped sample is a bound. Where a fit does not reach it, it is a value again."""
    shortfall = faults.clipped * (values - _extended(fit, faults.kept, x)).real
    broken = shortfall > 4 * np.sqrt(np.mean(fit.misfit**2))
    return faults._replace(clipped=faults.clipped * ~broken) if broken.any() else faults


def _extended(fit: Mixture, kept: NDArray, x: NDArray, rest: NDArray | None = None) -> NDArray:
    """The components at all samples, on a `rest` at the kept ones: by default the background."""
    model = fit.problem.model
    signal = model.emitted(fit.parameters, fit.mean_amplitudes, model.kernel.at(x))[0]
    rest = model.from_rows(fit.background @ model.background)[0] if rest is None else rest
    return (signal if model.is_complex else signal.real) + _filled(rest, kept, x)


def _filled(values: NDArray, kept: NDArray, x: NDArray) -> NDArray:
    order = np.argsort(x[kept], kind="stable")
    filled = np.interp(x, x[kept][order], values[order])
    filled[kept] = values
    return filled


def restored(result: Recovery, faults: Faults, fit: Mixture, x: NDArray, scale: float) -> Recovery:
    """A result on the kept samples as one on all, with no residual at the others."""
    kept, places, notes = faults.kept, np.flatnonzero(faults.kept), []
    if count := np.count_nonzero(faults.padding):
        text = f"{count:,} samples in a constant run were taken for padding or a dropout"
        notes.append(Note("dead", f"{text}, and set aside."))
    if count := np.count_nonzero(faults.clipped):
        text = f"{count:,} samples are clipped at the end of the instrument's range"
        notes.append(Note("clipped", f"{text}, and were taken as bounds."))

    def on_all(values: NDArray, others: NDArray | float) -> NDArray:
        whole = np.array(np.broadcast_to(others, len(x)), np.result_type(values, others))
        whole[kept] = values.ravel()
        return whole.reshape(len(x), *values.shape[1:])

    baseline = result.baseline.ravel()
    return replace(
        result,
        samples=on_all(result.samples, x),
        gains=on_all(result.gains, 1.0),
        shifts=on_all(result.shifts, 0.0),
        baseline=on_all(result.baseline, _filled(baseline, kept, x)),
        fitted=on_all(result.fitted, scale * _extended(fit, kept, x, baseline / scale)),
        residual=on_all(result.residual, 0.0),
        outliers=places[result.outliers],
        notes=(
            *notes,
            *(
                n if n.sample is None else replace(n, sample=int(places[n.sample]))
                for n in result.notes
            ),
        ),
    )
