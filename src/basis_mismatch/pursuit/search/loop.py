"""The pursuit: one model, one score, and a loop of moves that lower it.

The model is y = Σₖ aₖφ(θₖ) + background + noise, with some `terms`: they make up the covariance of
the Gaussian noise, and the small random errors of the atoms φ. Once the data are whitened, least
squares gives the amplitudes, and Gauss-Newton steps give the positions and those errors. Whether a
bump in the data is a component, a baseline or an outlier is decided by the `score` alone.

The search first climbs: it adds components where the residual asks for them, and keeps the best
model on the way. Then it tries each of its `moves` in turn, and keeps any that lowers the score,
until none does. With a given count the loop is the same, and other counts rank last.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET, Evident, Problem
from basis_mismatch.pursuit.fit.refine import ROUGH, refine
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.search import moves
from basis_mismatch.pursuit.search.evident import PLAIN_COUNT, evident_in
from basis_mismatch.pursuit.search.growth import COSTLY, grow, lowest, non_negative, rank
from basis_mismatch.pursuit.search.learning import learn, least_gain
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import MARGIN

Move = Callable[[Mixture], moves.Moves]

MOVES: list[Move] = [moves.release, moves.spread, moves.relearn, moves.add, moves.split]
MOVES += [moves.hop, moves.absorb, moves.drop]
# If this share of the components stand strong and alone, more such are likely to follow.
_CROWD = 0.75
# Expected variances cost a little of the score. A fit that loses more than this has gone astray.
_IMPOSED = 100
# A fit whose score is this much higher seldom wins by any moves, and trying them takes long.
_OUT_OF_REACH = 100
# A regular clock has a step and a start.
_CLOCK = 2 * PARAMETER


def pursue(start: Mixture) -> Mixture:
    """The mixture with the lowest score that the moves reach, with all its digits."""
    return polished(explored(start))


def explored(start: Mixture) -> Mixture:
    """The same to the digits that the score needs."""
    problem, setup = start.problem, start.problem.setup
    if not (setup.learns or setup.learns_kernel):
        return improved(_climbed(start))
    plain = _plain(start)
    if problem.region.grid_std is None:
        start = _holding_the_evident(start, plain)
    problem = start.problem
    if _is_complete(taken := Mixture(problem, plain.parameters)):
        return improved(taken)
    plain_problem, found, plain_score = plain.problem, plain.parameters, plain.score
    del plain, taken  # Their atoms may be large.
    best, is_small = _learnt(start, plain_score, found.shape[1])
    if best.lost:  # The work ran out before the search had it back.
        best = lowest(best, learn(Mixture(problem, found), quick=True))
    # Coloured noise can hold the place of components that the plain fit has at the wrong aliases.
    has_aliases = setup.can_be_coloured and setup.model.kernel.is_wave and not setup.is_regular
    is_open = is_small and (has_aliases or plain_score < best.score + _OUT_OF_REACH)
    if is_open and best.count < found.shape[1] < PLAIN_COUNT and problem.sparsity is None:
        other = learn(_adopted(problem, improved(Mixture(plain_problem, found))))
        best = lowest(best, improved(other)) if moves.may_win(other, best) else best
    return best


def _adopted(problem: Problem, other: Mixture) -> Mixture:
    return Mixture(problem.under(other.noise), other.parameters)


def _learnt(start: Mixture, plain_score: float, plain_count: int) -> tuple[Mixture, bool]:
    """The best fit with terms, and whether the problem is small enough to try more than one way.

    An error of the kernel can hold the place of components, or of coloured noise. So the search
    is also made without one, unless that is out of reach: neither these components nor the plain
    fit come near, although that has several more.
    """
    problem, first = start.problem, _climbed(start)
    is_small = problem.effort.spent < BUDGET / 20
    limit = min(problem.limit, 2 * first.count + 2)

    @cache
    def exact_problem() -> Problem:
        other = Problem(problem.setup.exact(), problem.snapshots, problem.sparsity, limit)
        other.evident = problem.evident
        return other.under(problem.noise)

    @cache
    def climbed() -> Mixture:
        return _climbed(Mixture(exact_problem(), start.parameters))

    def may_catch_up(other: Mixture, fit: Mixture) -> bool:
        return other.score < fit.score + _OUT_OF_REACH or plain_count <= fit.count + 1

    @cache
    def exact(fit: Mixture) -> Mixture:
        same = learn(refine(Mixture(exact_problem(), fit.parameters), 1, 3), quick=True)
        is_open = may_catch_up(same, fit) or plain_score < fit.score + _OUT_OF_REACH
        return lowest(climbed(), same) if is_open else same

    if first.noise.has_mismatch and not problem.effort.is_short:
        first = lowest(first, _adopted(problem, exact(first)))
    best = improved(first)
    if best.noise.has_mismatch and is_small and may_catch_up(other := exact(best), best):
        best = lowest(best, _adopted(problem, improved(other)))
    return best, is_small


def _plain(start: Mixture) -> Mixture:
    """The largest components in white noise under the exact kernel, however many are asked for."""
    problem = start.problem
    count = None if problem.region.grid_std is None else problem.sparsity
    limit = max(min(problem.limit, PLAIN_COUNT), problem.sparsity or 0)
    setup = problem.setup.exact(learns=False)
    plain = Problem(setup, problem.snapshots, count, limit)
    empty = Mixture.empty(plain)
    for blank in blanks(problem.setup) if problem.setup.learns else ():
        empty = empty.under(blank.inspected(empty))
    found = _climbed(Mixture(empty.problem, start.parameters))
    problem.effort.spend(plain.effort.spent)
    problem.setup.keep(found)
    return found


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


def _holding_the_evident(start: Mixture, plain: Mixture) -> Mixture:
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


def _is_complete(plain: Mixture) -> bool:
    """Whether a plain fit has the count that is needed, and shows no sign of any term."""
    problem = plain.problem
    if plain.count != problem.sparsity if problem.sparsity else plain.count >= PLAIN_COUNT:
        return False
    if plain.is_exact:
        return True
    if not plain.count or (plain.free_loss < WEAK * plain.threshold).any():
        return False
    residuals = Residuals.of(plain)
    return all(blank.evidence(residuals).max() < MARGIN for blank in blanks(problem.setup))


def polished(best: Mixture) -> Mixture:
    """The mixture at its optimum, with all that the terms impose."""
    if best.is_exact and best.noise.terms:  # They may date from before the fit was good.
        plain = refine(best.under(best.problem.setup.stated.noise))
        best = plain if plain.is_exact else best
    setup = best.problem.setup
    # A given tolerance is relative to the noise level, which it changes, so it takes a second turn.
    for blank in blanks(setup) * (1 + setup.known_errors.any()):
        if (noise := blank.imposed(best)) is not best.noise:
            other = refine(best.under(noise))
            is_near = other.score < best.score + _IMPOSED or setup.known_errors.any()
            best = other if is_near and _is_no_worse(other, best) else best
    # A large fit is costly, so fewer digits do there too.
    rough = setup.region.grid_std is not None or best.cost > COSTLY
    steps = int(np.clip(BUDGET / 3 / (1 + best.cost), 3, 60))
    final = non_negative(refine(best, ROUGH if rough else 1e-12, steps))
    best = final if _is_no_worse(final, best) else best
    for term in best.noise.kinds:
        best = other if _is_no_worse(other := term.finished(best), best) else best
    return best


def _is_no_worse(other: Mixture, mixture: Mixture) -> bool:
    """Whether it has no more components that are forbidden, and no more evident ones lost."""
    if not other.valid:
        return False
    return other.forbidden.sum() <= mixture.forbidden.sum() and other.lost <= mixture.lost


def _climbed(start: Mixture) -> Mixture:
    problem = start.problem
    climbs = [moves.climb(start, leading=blank) for blank in blanks(problem.setup) if blank.leads]
    if not climbs or problem.effort.spent < BUDGET / 10:
        climbs.append(moves.climb(start))
    best = lowest(*climbs)
    return best if problem.effort.is_short else _after(moves.restart, best, BUDGET)


def improved(first: Mixture) -> Mixture:
    """The mixture after the moves. Each gain gives the first, which are cheap, another turn."""
    best = first
    idle, effort = 0, best.problem.effort
    effort.budget = budget = effort.budget or np.clip(2 * effort.spent, BUDGET, 2 * BUDGET)
    while idle < len(MOVES) and effort.spent <= budget:
        best.problem.setup.keep(best)
        before, best = best, _after(move := MOVES[idle], best, budget)
        is_alike = move in (moves.relearn, moves.add) and best.count == before.count
        needed = least_gain(best) if is_alike else 1
        idle = 0 if rank(best) < rank(before) - needed else idle + 1
    effort.cut_short |= idle < len(MOVES) and best.count != first.count
    return best


def with_families(mixture: Mixture, count: int) -> Mixture:
    """The mixture with so many families of harmonics: its strongest, and more if it lacks some."""
    while mixture.families and mixture.sources > count:
        labels = mixture.families[0]
        energies = np.bincount(labels, mixture.held_loss)[labels]
        mixture = refine(mixture.minus(labels == labels[energies.argmin()]))
    while mixture.sources < count and not mixture.is_exact:
        problem = mixture.problem
        peaks = problem.scan.peaks(problem.gains(mixture.residual), 4)[0]
        trials = (refine(mixture.plus(peak[:, None])) for peak in peaks.T)
        sound = (each for each in trials if each.valid and not each.forbidden.any())
        if (larger := next(sound, mixture)).sources == mixture.sources:
            break
        mixture = larger
    return polished(learn(mixture, quick=True))


def pursue_either(given: Problem, regular: Problem, is_rounded: bool) -> Mixture:
    """Search under one reading of the samples, then try the other.

    Samples that may be exact come first, and otherwise the reading that a short trial favours.
    """

    def priced(mixture: Mixture) -> float:
        """Regular samples have a shorter range, which makes components cheaper but no likelier."""
        prices = mixture.problem.prices
        wider = given.prices.total(mixture.sources) - prices.total(mixture.sources)
        return rank(mixture) + (_CLOCK + wider * (not is_rounded)) * (prices is regular.prices)

    def trial(problem: Problem) -> float:
        start = Mixture.empty(Problem(problem.setup, problem.snapshots, None, 3))
        return min(priced(moves.climb(each)) for each in {start, learn(start, quick=True)})

    first, second = sorted([given, regular], key=trial) if is_rounded else (given, regular)
    best = pursue(Mixture.empty(first))
    inside = second.region.holds(best.points / (best.families[1] if best.families else 1))
    other = learn(refine(Mixture(second, best.parameters[:, inside]), 1, steps=3), quick=True)
    return min(best, pursue(other), key=priced) if other.score < best.score + _CLOCK else best


def _after(move: Move, mixture: Mixture, budget: float) -> Mixture:
    """The first of a move's proposals that is better. An exact fit can only have a nearer alias.

    In place of components that are all significant, a first term must gain more than by chance.
    """
    for other in move(mixture) if not mixture.is_exact or move is moves.hop else ():
        is_first = other.noise.terms and not mixture.noise.terms and other.count < mixture.count
        needed = MARGIN if is_first and mixture.free_loss.min() > mixture.threshold else 1e-3
        if rank(other) < rank(mixture) - needed:
            return other
        if mixture.problem.effort.spent > budget:
            break
    return mixture
