"""One row for each physical thing.

The search may use several components for one that is not quite the kernel's, and some for a
baseline. Such a cluster becomes the one atom that fits it best. What is left of it is taken out of
the data, and goes into the error bars.
"""

from collections.abc import Mapping
from copy import copy
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.refine import at_wall, refine
from basis_mismatch.pursuit.search.evident import BROADER

# A component within so many cells of a stronger one is in its cluster.
_CLUSTER = 1.0
# The data determine a member if its amplitude has so many standard errors.
_DETERMINED = 4.0
# If one atom leaves less than this share of a cluster's energy, that may be a flaw of the kernel.
_FLAW = 0.05
# So many members that all but make one atom are more likely to be one thing, however well they fit.
_MANY = 4
# A component that turns fewer times than this within the record is a trend.
_TREND_CYCLES = 0.7
# A remainder is taken to lie along so few directions, any of which may be that of a parameter.
DIRECTIONS = 4


class Grouped(NamedTuple):
    """The rows, the remainder (T, length) of each that was a cluster, and a sum of trends."""

    mixture: Mixture
    remainders: Mapping[int, NDArray] = MappingProxyType({})
    drift: NDArray | float = 0.0


def grouped(fit: Mixture) -> Grouped:
    """Nothing changes where the caller has given the count or a grid, or asserts the model."""
    problem, setup = fit.problem, fit.problem.setup
    given = problem.sparsity is not None or problem.region.grid_std is not None
    if given or fit.is_exact or fit.families or not fit.count:
        return Grouped(fit)
    rows = _merged(fit) if setup.learns_kernel else Grouped(fit)
    while setup.learns and (trends := _trends(rows.mixture)).any():
        fit, own = rows.mixture, rows.remainders
        drift, left = fit.signal(trends), [own[k] for k in own if trends[k]]
        other = _without(fit, fit.parameters, ~trends, drift)
        rows = Grouped(other, _renumbered(own, ~trends), rows.drift + drift + sum(left))
    return rows


def _merged(fit: Mixture) -> Grouped:
    own = fit.problem.model.own
    parameters, kept, remainders = fit.parameters.copy(), np.ones(fit.count, bool), {}
    for members in _clusters(fit):
        one = _as_one(fit, members)
        if one.valid and not _is_resolved(fit, members, one.rss / one.problem.energy):
            parameters[:own, members[0]] = one.parameters[:own, 0]
            kept[members[1:]], remainders[members[0]] = False, one.misfit
    if kept.all():
        return Grouped(fit)
    rows = _without(fit, parameters, kept, sum(remainders.values()))
    return Grouped(rows, _renumbered(remainders, kept)) if rows.valid else Grouped(fit)


def _without(fit: Mixture, parameters: NDArray, kept: NDArray, taken: NDArray | float) -> Mixture:
    """The kept components, fitted to the data less what is taken."""
    snapshots = fit.problem.snapshots - fit.noise.across.restored(np.asarray(taken))
    return Mixture(fit.problem.on(snapshots, fit.noise.keeping(kept)), parameters[:, kept])


def _renumbered(remainders: Mapping[int, NDArray], kept: NDArray) -> dict[int, NDArray]:
    return {int(kept[:k].sum()): rest for k, rest in remainders.items() if kept[k]}


def _clusters(fit: Mixture) -> list[list[int]]:
    """Each has its strongest member first."""
    widths, apart = fit.cells.prod(0), np.minimum(fit.apart, fit.apart.T)
    near = (apart < _CLUSTER) & (widths < BROADER * widths[:, None])
    clusters: list[list[int]] = []
    for k in np.argsort(-fit.plain_energies).tolist():
        joined = (each for each in clusters if (near & near.T)[each[0], k])
        if (cluster := next(joined, None)) is None:
            clusters.append([k])
        else:
            cluster.append(k)
    return [each for each in clusters if len(each) > 1]


def _as_one(fit: Mixture, members: list[int]) -> Mixture:
    """The one atom that fits the sum of some components best."""
    model = copy(fit.problem.model)
    model.kernel = model.kernel.fixing(model.kernel.shared_values(fit.parameters))
    signal = fit.signal(members, fit.mean_amplitudes)
    problem = Problem(fit.problem.setup.reweighted(model), signal, None, 1)
    peak = problem.scan.peaks(problem.gains(problem.data), 1)[0]
    starts = fit.parameters[:, members[:1]], fit.alike(peak)
    trials = (refine(Mixture(problem, start), 1e-3) for start in starts if start.size)
    return min(trials, key=lambda trial: trial.rss)


def _is_resolved(fit: Mixture, members: list[int], left: float) -> bool:
    """Whether the data determine each member, and no flaw of the kernel can have made them."""
    if (fit.free_loss[members] < _DETERMINED**2 * fit.level).any():
        return False
    flawed = fit.noise.has_mismatch or len(members) + fit.noise.is_coloured >= _MANY
    return left > _FLAW or not flawed


def _trends(fit: Mixture) -> NDArray:
    """Which components are part of the baseline: slow, or broad and ill defined."""
    kernel = fit.problem.model.kernel
    if not (fit.count and fit.valid and fit.problem.setup.can_be_coloured):
        return np.zeros(fit.count, bool)
    unsure = fit.free_loss < fit.level
    slow = (fit.cycles < _TREND_CYCLES) & (kernel.real_part or kernel.is_pulse)
    at_an_end = at_wall(fit).any(0) & fit.smooth
    return (slow | at_an_end | unsure) & ~fit.holds_evident
