"""The plain fit, in white noise under the exact kernel, and the start that it gives the search."""

import numpy as np

from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Evident, Problem
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.search.evident import PLAIN_COUNT, evident_in
from basis_mismatch.pursuit.search.growth import grow
from basis_mismatch.pursuit.search.loop import climbed
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import MARGIN

# If this share of the components stand strong and alone, more such are likely to follow.
_CROWD = 0.75


def plain_fit(start: Mixture) -> Mixture:
    """The largest components in white noise under the exact kernel, however many are asked for."""
    problem = start.problem
    count = None if problem.region.grid_std is None else problem.sparsity
    limit = max(min(problem.limit, PLAIN_COUNT), problem.sparsity or 0)
    setup = problem.setup.exact(learns=False)
    plain = Problem(setup, problem.snapshots, count, limit)
    empty = Mixture.empty(plain)
    for blank in blanks(problem.setup) if problem.setup.learns else ():
        empty = empty.under(blank.inspected(empty))
    found = climbed(Mixture(empty.problem, start.parameters))
    problem.effort.spend(plain.effort.spent)
    problem.setup.keep(found)
    return found


def holding_the_evident(start: Mixture, plain: Mixture) -> Mixture:
    """A start from the evident components, in a problem in which no term may take them.

    What a given count leaves out would have to pass for noise, and spoil the largest components.
    So if those are evident and the plain fit needs more, the search may hold more.
    """
    (heads, evident), given = evident_in(plain), start.problem
    count, limit = given.sparsity, given.limit
    # An envelope can take the place of a line's neighbours. A pulse has no term of its own.
    needed = len(plain.dominant) if given.model.kernel.is_wave else plain.count
    if count and count <= len(evident.probes) and needed > count:
        limit, evident = min(limit, count + PLAIN_COUNT), evident._replace(shown=count)
        count = None
    elif count == 0:
        heads, evident = heads[:, :0], Evident()
    problem = Problem(given.setup, given.snapshots, count, limit)
    problem.effort, problem.evident = given.effort, evident
    problem = problem.under(plain.noise) if plain.noise.terms else problem
    held = refine(Mixture(problem, heads), 1, steps=3)
    if not (held.valid and held.count > start.count):
        return Mixture(problem, start.parameters)
    return _crowd(held) if held.count >= _CROWD * PLAIN_COUNT and count is None else held


def _crowd(mixture: Mixture) -> Mixture:
    """The plain fit with all further strong components, which a term would otherwise take in.

    If the limit leaves some out, they would pass for errors of the kernel, so none is learnt.
    """
    problem = mixture.problem
    for larger in grow(mixture, problem.limit):
        if not _adds_strong_ones(larger, mixture):
            return mixture
        mixture = larger
        if problem.effort.is_short:
            return mixture
    if mixture.count < problem.limit:
        return mixture
    beyond = next(grow(mixture, problem.limit + 4), None)
    if beyond is None or not _adds_strong_ones(beyond, mixture):
        return mixture
    exact = Problem(problem.setup.exact(), problem.snapshots, None, problem.limit, problem.noise)
    exact.effort, exact.evident = problem.effort, problem.evident
    return Mixture(exact, mixture.parameters, mixture.rows)


def _adds_strong_ones(larger: Mixture, mixture: Mixture) -> bool:
    new = slice(mixture.count, None)
    alone = np.count_nonzero(larger.apart[new] < 2, axis=1) == 1
    strong = larger.held_loss[new] > WEAK * larger.threshold
    return bool(np.sum(alone & strong) >= _CROWD * len(alone))


def is_complete(plain: Mixture) -> bool:
    """Whether a plain fit has the count that is needed, and shows no sign of any term."""
    problem = plain.problem
    if plain.count != problem.sparsity if problem.sparsity else plain.count >= PLAIN_COUNT:
        return False
    if plain.is_exact:
        return True
    if not plain.count or _shows_a_term(plain):
        return False
    # Weak components that were not asked for may stand in for a term, which shows without them.
    weak = (plain.free_loss < WEAK * plain.threshold) & (problem.sparsity is None)
    return not weak.any() or not (weak.all() or _shows_a_term(plain.minus(weak)))


def _shows_a_term(mixture: Mixture) -> bool:
    residuals = Residuals.of(mixture)
    return any(blank.evidence(residuals).max() >= MARGIN for blank in blanks(mixture.problem.setup))
