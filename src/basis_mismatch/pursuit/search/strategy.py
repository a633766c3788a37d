"""The pursuit: one model, one score, and several ways to its lowest value.

The model is y = Σₖ aₖφ(θₖ) + background + noise, with some `terms`: they make up the covariance of
the Gaussian noise, and the small random errors of the atoms φ. Once the data are whitened, least
squares gives the amplitudes, and Gauss-Newton steps give the positions and those errors. Whether a
bump in the data is a component, a baseline or an outlier is decided by the `score` alone.
"""

import numpy as np

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET, Problem
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.search import moves
from basis_mismatch.pursuit.search.evident import PLAIN_COUNT
from basis_mismatch.pursuit.search.growth import lowest, rank, settle
from basis_mismatch.pursuit.search.learning import learn
from basis_mismatch.pursuit.search.loop import climbed, improved
from basis_mismatch.pursuit.search.opening import holding_the_evident, is_complete, plain_fit
from basis_mismatch.pursuit.search.polish import polished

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
        return improved(climbed(start))
    plain = plain_fit(start)
    if problem.region.grid_std is None:
        start = holding_the_evident(start, plain)
    problem = start.problem
    if is_complete(taken := Mixture(problem, plain.parameters)):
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
    """The best fit with terms, and whether the problem is small enough to try more than one way."""
    problem, first = start.problem, climbed(start)
    is_small = problem.effort.spent < BUDGET / 20
    exact = _ExactKernel(start, 2 * first.count + 2, plain_score, plain_count)
    if first.noise.has_mismatch and not problem.effort.is_short:
        first = lowest(first, _adopted(problem, exact.rival(first)))
    best = improved(first)
    if best.noise.has_mismatch and is_small and exact.may_catch_up(best):
        best = lowest(best, _adopted(problem, improved(exact.rival(best))))
    return best, is_small


class _ExactKernel:
    """The search without errors of the kernel, which can hold the place of components or of colour.

    It is out of reach if neither a fit's own components nor the plain fit come near that fit,
    although the plain one has several more.
    """

    def __init__(self, start: Mixture, limit: int, plain_score: float, plain_count: int) -> None:
        self._start, self._limit = start, min(start.problem.limit, limit)
        self._plain_score, self._plain_count = plain_score, plain_count
        self._problem: Problem | None = None
        self._climbed: Mixture | None = None
        self._rivals: dict[Mixture, Mixture] = {}

    def rival(self, fit: Mixture) -> Mixture:
        """The better of the fit's own components and, if it is within reach, a whole climb."""
        if fit not in self._rivals:
            problem = self._problem = self._problem or self._exact_problem()
            best = learn(refine(Mixture(problem, fit.parameters), 1, 3), quick=True)
            if self._is_near(min(best.score, self._plain_score), fit):
                self._climbed = self._climbed or climbed(Mixture(problem, self._start.parameters))
                best = lowest(self._climbed, best)
            self._rivals[fit] = best
        return self._rivals[fit]

    def _exact_problem(self) -> Problem:
        given = self._start.problem
        problem = Problem(given.setup.exact(), given.snapshots, given.sparsity, self._limit)
        problem.evident = given.evident
        return problem.under(given.noise)

    def may_catch_up(self, fit: Mixture) -> bool:
        return self._is_near(self.rival(fit).score, fit)

    def _is_near(self, score: float, fit: Mixture) -> bool:
        return score < fit.score + _OUT_OF_REACH or self._plain_count <= fit.count + 1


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

    Rounded samples are first read as regular, unless a few plain components show otherwise.
    """

    def priced(mixture: Mixture) -> float:
        """Regular samples have a shorter range, which makes components cheaper but no likelier."""
        prices = mixture.problem.prices
        wider = given.prices.total(mixture.sources) - prices.total(mixture.sources)
        return rank(mixture) + (_CLOCK + wider * (not is_rounded)) * (prices is regular.prices)

    def trial(problem: Problem) -> float:
        plain = Problem(problem.setup.exact(learns=False), problem.snapshots, None, 3)
        return moves.climb(Mixture.empty(plain)).score

    is_regular = is_rounded and trial(regular) < trial(given) + _CLOCK
    first, second = (regular, given) if is_regular else (given, regular)
    best = pursue(Mixture.empty(first))
    inside = second.region.holds(best.points / (best.families[1] if best.families else 1))
    other = learn(refine(Mixture(second, best.parameters[:, inside]), 1, steps=3), quick=True)
    other = settle(other) if moves.may_win(other, best) else other
    return min(best, pursue(other), key=priced) if other.score < best.score + _CLOCK else best
