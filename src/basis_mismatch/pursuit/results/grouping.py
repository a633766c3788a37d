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
import scipy
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.results.pruning import pruned, trends_in
from basis_mismatch.pursuit.search.evident import BROADER

# Components within so many cells are neighbours, or within twice that if the kernel is not exact
# or the data determine neither.
_CLUSTER = 1.0
# The data determine a member if its amplitude has so many standard errors: in stated noise, and
# under learnt terms.
_DETERMINED = 1.0, 4.0
# A flaw of the kernel may have between these shares of a component's energy: up to so many times
# the share that the learnt terms have, for each further member.
_FLAW, _LARGE_FLAW, _DIFFERENT = 0.05, 0.3, 5
# An atom that is this many times as broad as all members is a blend of them.
_BLEND = 1.25
# A peak needs this share of its cluster's energy.
_FAINT = 0.005
# So many members that all but make one atom are more likely to be one flawed thing, unless the
# kernel fits and each has so many standard errors.
_MANY, _CERTAIN = 4, 30.0


class Grouped(NamedTuple):
    """The rows of a result.

    Attributes:
        remainders: What one atom leaves (T, length) of each row that was a cluster.
        drift: The sum of the components that are baseline.
    """

    mixture: Mixture
    remainders: Mapping[int, NDArray] = MappingProxyType({})
    drift: NDArray | float = 0.0


def grouped(fit: Mixture) -> Grouped:
    """Nothing changes where the caller has given the count or a grid, or asserts the model."""
    problem, setup, rows = fit.problem, fit.problem.setup, Grouped(fit)
    given = problem.sparsity is not None or problem.region.grid_std is not None
    if not (given or fit.is_exact or fit.families) and fit.count:
        fit = pruned(fit)
        rows = _merged(fit) if setup.given.learns_kernel and fit.count else Grouped(fit)
        while setup.given.learns and (trends := trends_in(rows.mixture)).any():
            rows, taken = _less(rows, trends)
            rows = rows._replace(drift=rows.drift + taken)
    return rows


def beyond_the_count(fit: Mixture) -> NDArray:
    """The indices of the components that a given count leaves out, the largest first."""
    if (shown := fit.problem.evident.shown) is None or not fit.count:
        return np.empty(0, int)
    sizes = fit.fold(np.vecdot(fit.mean_amplitudes, fit.mean_amplitudes))
    return np.lexsort((-sizes, ~fit.holds_evident))[shown:]


def _less(rows: Grouped, gone: NDArray) -> tuple[Grouped, NDArray]:
    """The rows without some, and all that those held."""
    fit, own = rows.mixture, rows.remainders
    owned = (term for term in fit.noise.processes if term.owner is not None and gone[term.owner])
    taken = fit.signal(gone)
    for term in owned:
        values = fit.noise.expected(term, fit.misfit[0]).repeat(fit.problem.model.width, 1)
        taken = taken + (values * term.carriers).sum(0)
    other = _without(fit, fit.parameters, ~gone, taken)
    taken = taken + sum(own[k] for k in own if gone[k])
    return rows._replace(mixture=other, remainders=_renumbered(own, ~gone)), taken


def _merged(fit: Mixture) -> Grouped:
    own = fit.problem.model.own
    parameters, kept = fit.parameters.copy(), np.ones(fit.count, bool)
    remainders: dict[int, NDArray] = {}
    shown = 0.0  # The largest flaw of the stronger rows, which a weaker one may have too.
    for cluster in _clusters(fit):
        members = [k for k in cluster if kept[k] and k not in remainders]
        if len(members) < 2 or members[0] != cluster[0]:
            continue
        if not (rows := _as_one(fit, members)).valid:
            continue
        if _is_one(fit, members, rows, shown):
            shown = max(shown, rows.rss / rows.problem.energy)
        elif _is_meaningless(fit, members):
            rows = _as_its_large_members(fit, members, rows) or _as_peaks(rows, len(members) - 1)
        else:
            continue
        listed, weights = members[: rows.count], rows.energies**0.5
        parameters[:own, listed], kept[members[rows.count :]] = rows.parameters[:own], False
        remainders |= {
            k: rows.misfit * w for k, w in zip(listed, weights / weights.sum(), strict=True)
        }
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
    """Chains of neighbours, then each component with its weaker ones, then with its minor ones.

    The strongest comes first in each.
    """
    widths, apart = fit.cells.prod(0), np.minimum(fit.apart, fit.apart.T)
    alike = widths < BROADER * widths[:, None]
    is_open = _is_open(fit)
    reach = _CLUSTER * (1 + (is_open & is_open[:, None] | fit.noise.has_mismatch))
    near = (apart < reach) & alike & alike.T
    if fit.problem.model.kernel.is_wave:  # A broad line right beneath a narrow one is its attack.
        near |= fit.apart * fit.apart.T < reach**2
    order = np.argsort(-fit.plain_energies)
    labels = scipy.sparse.csgraph.connected_components(near)[1][order]
    chains = [order[labels == label].tolist() for label in dict.fromkeys(labels)]
    stars = [order[k:][near[head, order[k:]]].tolist() for k, head in enumerate(order)]
    flaws = [[star[0], *star[len(_major(fit, star)) :]] for star in stars]
    distinct = dict.fromkeys(map(tuple, chains + stars + flaws))
    return [list(each) for each in distinct if len(each) > 1]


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


def _as_its_large_members(fit: Mixture, members: list[int], one: Mixture) -> Mixture | None:
    """A cluster's sum fitted without its faint members, if the others are then resolved."""
    faint = _faint(fit, members)
    large = [k for k in members if k not in faint]
    if not faint or len(large) < 2:
        return None
    rows = refine(Mixture(one.problem, fit.parameters[:, large]), 1e-3)
    return rows if rows.valid and rows.inflation.max() < 2 else None


def _as_peaks(rows: Mixture, most: int) -> Mixture:
    """For a cluster that is no one thing and whose members mean nothing, the peaks of their sum."""
    problem = rows.problem
    while rows.count < most:
        peaks = problem.scan.peaks(problem.gains(rows.residual), 4 * rows.count)[0]
        peaks = peaks[:, (rows.cells_to(peaks) > _CLUSTER).all(0)]
        if not (peaks.size and (larger := rows.plus(peaks[:, :1])).valid):
            break
        if rows.rss - larger.rss < _FAINT * problem.energy:
            break
        moved = refine(larger, 1e-3, 3)
        rows = moved if moved.inflation.max() < 2 else larger
    return rows


def _is_meaningless(fit: Mixture, members: list[int]) -> bool:
    """Whether most of a cluster's energy is in members that are smaller than their own errors."""
    unknown = fit.free_loss[members] < fit.level
    return bool(np.average(unknown, weights=fit.plain_energies[members]) > 0.5)


def _is_open(fit: Mixture) -> NDArray:
    """Which amplitudes the data do not determine."""
    return fit.free_loss < _DETERMINED[bool(fit.noise.terms)] ** 2 * fit.level


def _faint(fit: Mixture, members: list[int]) -> list[int]:
    """Those of a cluster that are open, and small beside its strongest."""
    is_open, energies = _is_open(fit), fit.plain_energies
    return [k for k in members if is_open[k] and energies[k] < _LARGE_FLAW * energies[members[0]]]


def _is_undetermined(fit: Mixture, members: list[int], major: list[int]) -> bool:
    """Whether the data leave a cluster's members open, and not only because of faint ones.

    A faint, broad line beneath one half of a doublet leaves the size of that half open.
    """
    if not _is_open(fit)[major if len(major) > 1 else members].any():
        return False
    faint = _faint(fit, members)
    large = [k for k in major if k not in faint]
    if not faint or len(large) < 2:
        return True
    return bool(_is_open(fit.minus(faint))[[k - np.less(faint, k).sum() for k in large]].any())


def _is_one(fit: Mixture, members: list[int], one: Mixture, shown: float) -> bool:
    """Whether a cluster is the `one` atom that fits it best.

    So it is if the data do not determine its members, or if a flaw of the kernel can explain them.
    The size of a flaw is known from the terms, and from the share that other rows have `shown`.
    """
    left, noise, major = one.rss / one.problem.energy, fit.noise, _major(fit, members)
    if _is_undetermined(fit, members, major):
        return left < _LARGE_FLAW
    large = np.setdiff1d(major, _faint(fit, members))
    if one.cells.prod() > _BLEND * fit.cells.prod(0)[large].max():
        return False
    noise = noise.where(lambda term: term.owner in (None, *members))
    is_flawed = (
        noise.has_mismatch
        or (noise.is_coloured and len(members) > 2)
        or _has_outliers(one, noise.outliers)
    )
    is_many = len(members) >= _MANY and (len(major) >= _MANY or len(major) == 1 or not is_flawed)
    if is_many and (is_flawed or fit.free_loss[major].min() < _CERTAIN**2 * fit.level):
        return left < _LARGE_FLAW
    known = sum(term.share for term in noise.terms) * max(len(major) - 1, 1)
    return is_flawed and left < np.clip(_DIFFERENT * max(known, shown), _FLAW, _LARGE_FLAW)


def _has_outliers(one: Mixture, outliers: NDArray) -> bool:
    """Whether outliers gather on a cluster, where they show that the kernel does not fit it."""
    power = np.sum(np.abs(one.problem.model.from_rows(one.problem.snapshots)) ** 2, 0)
    covered = power > 0.01 * power.max()
    return bool(np.count_nonzero(covered[outliers]) > 1 + 5 * len(outliers) * covered.mean())


def _major(fit: Mixture, members: list[int]) -> list[int]:
    """Those of a cluster that are too large to be a mere flaw of its strongest."""
    energies = fit.plain_energies
    return [k for k in members if energies[k] >= _FLAW * energies[members].max()]
