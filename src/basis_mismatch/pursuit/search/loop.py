"""The climb, and the loop of moves that follows it.

The search first climbs: it adds components where the residual asks for them, and keeps the best
model on the way. Then it tries its `moves`, and keeps any that lowers the score, until none does.
With a given count the loop is the same, and other counts rank last.
"""

from collections.abc import Callable

import numpy as np

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET
from basis_mismatch.pursuit.search import moves
from basis_mismatch.pursuit.search.growth import lowest, rank
from basis_mismatch.pursuit.search.learning import least_gain
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.term import MARGIN

Move = Callable[[Mixture], moves.Moves]

MOVES: list[Move] = [moves.release, moves.spread, moves.relearn, moves.absorb, moves.add]
MOVES += [moves.split, moves.hop, moves.drop]


def climbed(start: Mixture) -> Mixture:
    """The best end of the climbs from a start: on each term that leads, on none, and restarted."""
    problem = start.problem
    climbs = [moves.climb(start, leading=blank) for blank in blanks(problem.setup) if blank.leads]
    if not climbs or problem.effort.spent < BUDGET / 10:
        climbs.append(moves.climb(start))
    best = lowest(*climbs)
    return best if problem.effort.is_short else _after(moves.restart, best, BUDGET)


def improved(first: Mixture) -> Mixture:
    """The mixture after the moves. After each gain they begin again with the first."""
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
