"""The moves. Each yields changed mixtures, and the search keeps the first that is better."""

from collections.abc import Iterator

import numpy as np

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.fit.assessment import OVERLAPPING, WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET
from basis_mismatch.pursuit.fit.refine import refine, refine_against
from basis_mismatch.pursuit.fit.score import FORBIDDEN
from basis_mismatch.pursuit.search.aliases import aliases
from basis_mismatch.pursuit.search.growth import COSTLY, grow, lowest, non_negative, settle
from basis_mismatch.pursuit.search.learning import learn, least_gain
from basis_mismatch.pursuit.search.starts import other_starts
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.term import Term

Moves = Iterator[Mixture]

# Up to this many values of atoms, a path goes on although its last round gained nothing.
_AFFORDABLE = 2**19
# In a record of more values, learning takes most of the work that the search may do.
_LONG = 30_000
# About what a component adds to the score.
_COMPONENT = 12
# An error of the kernel with more than this share of the signal's energy is probably a neighbour,
# or a whole group of them.
_CARRIED = 0.08


def climb(mixture: Mixture, mismatch: bool = True, leading: Term | None = None) -> Mixture:
    """Grow under the mixture's noise, judging each round under the noise that it leaves.

    Learnt noise would hide what is still missing, so the path itself does not take it on. It does
    take on a small `mismatch` of the kernel, or else it would fill that with components. On
    request it takes on a `leading` term too, such as a baseline under peaks. The judging of a round
    may get a `_head_start` from the best one before it.
    """
    problem = mixture.problem
    mixture = mixture.under(leading.beneath(mixture)) if leading else mixture
    most = problem.limit if problem.sparsity is None else problem.sparsity
    effort, spent = problem.effort, problem.effort.spent
    best, last, misses = learn(mixture, quick=True), mixture, 0
    path, learning = grow(mixture, most), effort.spent - spent
    while (step := next(path, None)) is not None:
        if effort.spent + learning > BUDGET:
            return lowest(best, _hurried(best, step, most))
        brisk, last = step.count >= 1.4 * last.count, step
        if leading:
            last = non_negative(last.under(leading.beneath(last)))
            path = grow(last, most)
        spent = effort.spent
        judged = learn(_head_start(last, best), quick=True)
        learning = effort.spent - spent  # The next round would take at least as much.
        misses = 0 if judged.score <= best.score else misses + 1
        best = best if misses else judged
        costly = last.count * problem.model.length > _AFFORDABLE
        if (misses > 1 and not brisk) or (misses and costly):
            break
        errors = _small(judged.noise, _CARRIED).where(lambda term: term.is_mismatch).terms
        clear = errors and judged.score < last.score - 2 * _COMPONENT
        if mismatch and (clear or last.noise.has_mismatch):
            noise = last.noise.where(lambda term: not term.is_mismatch).plus(*errors)
            last = refine(judged.under(noise), 1, 2)
            path = grow(last, most)
    differs = last.count != best.count or last.score > best.score + 1
    return lowest(*map(settle, [best, last][: 1 + (differs and may_win(last, best))]))


def _head_start(larger: Mixture, earlier: Mixture) -> Mixture:
    """The mixture with terms of an earlier one if they pay, which spares rounds of learning.

    They may have stood in for the new components, and would then keep better terms out. So unless
    the record is long, only the noise is taken over, and only if snapshots have shown it.
    """
    own, has_snapshots = larger.noise, larger.problem.setup.snapshots > 1
    is_long = larger.problem.model.length > _LONG
    given = earlier.noise.where(lambda term: is_long or (has_snapshots and not term.is_mismatch))
    terms = given.where(lambda term: term.owner is None and not own.like(term)).terms
    return min(larger, larger.under(own.plus(*terms)), key=lambda each: each.score)


def _hurried(best: Mixture, last: Mixture, most: int) -> Mixture:
    """The end of a climb with little work left, under the best terms so far."""
    effort = best.problem.effort
    found = best if best.noise.terms else last
    for larger in grow(found, most):
        found = larger
        if found.noise.terms and effort.spent + 4 * found.cost > 1.25 * BUDGET:
            effort.cut_short, effort.budget = True, BUDGET
            return settle(learn(found, quick=True))
    return settle(found)


def may_win(mixture: Mixture, rival: Mixture) -> bool:
    """Whether dropping or adding components could make a mixture the better."""
    if mixture is rival or not mixture.valid:
        return False
    idle = np.count_nonzero(mixture.free_loss < mixture.threshold) if mixture.count else 0
    changes = 1 + max(rival.count - mixture.count, idle)
    return mixture.score < rival.score + _COMPONENT * changes + FORBIDDEN * mixture.forbidden.sum()


def _settled(other: Mixture, rival: Mixture) -> Moves:
    """A proposal once it is settled, if it may win."""
    if may_win(other, rival):
        yield settle(other)


def relearn(mixture: Mixture) -> Moves:
    """Change the terms. One can stand in for others and hide them, so each also comes last."""
    noise, refitted = mixture.noise, learn(mixture)
    if refitted.score < (worthwhile := mixture.score - least_gain(mixture)):
        yield settle(refitted)
    kinds = noise.without(*noise.uncoloured.terms).kinds
    for term in kinds if len(kinds) > 1 else noise.filters:
        other = learn(mixture.under(_small(noise.replacing(term), np.inf)), last=term)
        if may_win(other, mixture) and (other := settle(other)).score < worthwhile:
            yield other
        refitted = lowest(refitted, other)
    yield refitted  # A small gain comes last, since it brings this move no second turn.


def add(mixture: Mixture) -> Moves:
    """Add what the residual still holds. With a given count, that exchanges components.

    Evident ones cannot be exchanged.
    """
    problem, count = mixture.problem, mixture.count
    if count >= (problem.sparsity or problem.limit) and mixture.holds_evident.all():
        return
    if problem.sparsity is None:
        if (larger := next(grow(mixture, problem.limit + 1), None)) is not None:
            yield climb(larger)
        # Coloured noise may have taken in a component, which then pays once that is learnt again.
        for larger in grow(mixture, count + 1, count + 1) if mixture.noise.is_coloured else ():
            yield settle(learn(larger, quick=True))
        return
    if mixture.is_doubtful:
        for larger in grow(mixture, count + 3, count + 1):
            yield settle(larger)
            yield settle(learn(larger, quick=True))


def drop(mixture: Mixture) -> Moves:
    """Leave weak components to the noise, which is learnt again without them.

    Several may stand in for one feature of the noise, so they also go together: all that are weak,
    and all below the widest gap in strength.
    """
    setup = mixture.problem.setup
    if not (
        mixture.count and mixture.problem.sparsity is None and (setup.learns or setup.learns_kernel)
    ):
        return
    order = np.argsort(mixture.free_loss)
    weak = np.count_nonzero(mixture.free_loss < WEAK * mixture.threshold)
    groups = list(order[: min(weak, 3), None])
    if weak and mixture.count > 1:
        strengths = np.log(np.maximum(mixture.free_loss[order], mixture.threshold))
        groups += [order[:n] for n in {weak, 1 + np.diff(strengths).argmax()} if n > 1]
    for group in groups:
        if (rest := refine(mixture.minus(group))).valid and rest.lost <= mixture.lost:
            yield from _settled(learn(rest, quick=True), mixture)


def absorb(mixture: Mixture) -> Moves:
    """Put a term in the place of the components that stand in for it."""
    for blank in blanks(mixture.problem.setup):
        for other in blank.absorbing(mixture):
            if may_win(other := learn(other, quick=not mixture.unresolved.any()), mixture):
                yield settle(other)
                if (further := learn(other)).score < other.score - 1:
                    yield settle(further)


def split(mixture: Mixture) -> Moves:
    """Replace a component, and those that overlap it, by its two halves.

    A blend of two peaks is first taken for one broad peak, which further ones then only patch.
    """
    problem, tangled = mixture.problem, mixture.inflation > OVERLAPPING
    if not tangled.any():
        return
    region, kernel, count = problem.region, problem.model.kernel, len(mixture.points)
    for index in [k for k in mixture.dominant if tangled[k]][:3]:
        for along in np.diag(mixture.cells[:, index]):
            halves = mixture.parameters[:, [index, index]]
            halves[:count] = region.wrap(halves[:count] + np.outer(along, [-0.3, 0.3]))
            halves[:count] = halves[:count].clip(region.ranges[:, :1], region.ranges[:, 1:])
            if kernel.shape_name:
                halves[count] = np.maximum(0.8 * halves[count], kernel.shape_limits[0])
            other = mixture.minus(mixture.apart[index] < 1).plus(halves)
            yield from _settled(refine_against(other, mixture), mixture)


def release(mixture: Mixture) -> Moves:
    """Tie each position to the grid point that the data alone would take it to.

    On a fine grid a first choice is easily one point off, and a tight prior would hold it there.
    """
    region, points = mixture.problem.region, mixture.points
    if region.grid_std is not None and mixture.count:
        parameters = mixture.parameters.copy()
        wanted = points + mixture.changes(mixture.free_step)[: points.size].reshape(points.shape)
        parameters[: len(points)] = region.wrap(region.nearest(region.wrap(wanted)))
        if (parameters[: len(points)] != region.wrap(region.nearest(points))).any():
            yield settle(Mixture(mixture.problem, parameters))


def spread(mixture: Mixture) -> Moves:
    """Replace components that share a grid point by one at each point within two cells of them.

    Two such can imitate a neighbour that is missing, and no small step leads from there to it.
    """
    region, count = mixture.problem.region, len(mixture.points)
    if region.grid_std is None or not (shared := mixture.inflation > OVERLAPPING).any():
        return
    steps = np.kron(np.eye(count), np.arange(-4, 5) / 2)
    rest, parameters = (
        mixture.minus(shared),
        mixture.parameters[:, shared].repeat(steps.shape[1], 1),
    )
    points = parameters[:count] + (mixture.cells[:, shared, None] * steps[:, None]).reshape(
        count, -1
    )
    parameters[:count] = region.wrap(region.nearest(region.wrap(points)))
    taken, first = np.unique(region.support(parameters[:count]), return_index=True)
    yield settle(rest.plus(parameters[:, first[~np.isin(taken, region.support(rest.points))]]))


def hop(mixture: Mixture) -> Moves:
    """Move a component to an alias."""
    return (other for _, other in aliases(mixture))


def restart(mixture: Mixture) -> Moves:
    """Start again from each alias of the strongest component, or from a whole crowd at once.

    After a wrong first choice, later ones make up for it and hold it in place. In a crowd each
    component is noise to the others, so that none is significant on its own.
    """
    problem = mixture.problem
    if (plain := problem.noise.uncoloured) is not problem.noise:
        problem = problem.under(plain)
    if mixture.count and not problem.setup.is_regular:
        alone = Mixture(problem, mixture.parameters[:, [mixture.plain_energies.argmax()]])
        # Waves have aliases that only coloured noise shows, unless the record is long.
        if (
            problem.model.kernel.is_complex
            and problem.setup.can_be_coloured
            and mixture.cost < COSTLY
        ):
            alone = alone.under(_small(learn(alone, quick=True).noise, 0))
        if others := [climb(other, mismatch=False) for other in hop(alone)]:
            yield lowest(*others)
    for parameters in other_starts(mixture, problem):
        start = refine(Mixture(problem, parameters), 1, steps=3)
        if may_win(start, mixture):
            yield climb(settle(start), mismatch=False)


def _small(noise: Noise, share: float) -> Noise:
    """The noise with only the terms that a climb may carry, up to a share of the signal."""
    return noise.where(lambda term: term.is_carried and term.share <= share)
