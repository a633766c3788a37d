"""Move all components together to the nearest best fit, by damped Gauss-Newton steps."""

from collections.abc import Callable
from math import expm1

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.projection import solve
from basis_mismatch.pursuit.fit.score import FORBIDDEN

# The longest step, in cells. Within it an atom is still nearly linear in its position.
STEP = 0.35
# A prior's weight is itself an estimate, so a fit under one may leave this many noise variances.
ROUGH = 1e-2
# The multiplications for one refinement. A large mixture takes few steps, and more at each move.
_RATION = 1.5e9
# A fit will not catch up if a step promises less than this share of the energy that it must gain.
_HOPELESS = 1 / 6
_OUTWARDS = np.array([-1.0, 1.0])[:, None, None]


def refine(mixture: Mixture, tolerance: float = 0.05, steps: int | None = None) -> Mixture:
    """Step until the next step would gain less than `tolerance` noise variances.

    Two components can close in on each other and grow without bound. They are then held where
    they are still of a sensible size.
    """
    if not mixture.valid or not mixture.count:
        return mixture
    steps = steps or int(np.clip(_RATION / mixture.cost, 2, 30))
    end, converged = _descend(mixture, tolerance, steps, lambda m: m.forbidden & ~m.huge)
    runaway = end.huge & ~mixture.huge
    if runaway.any() and (end.cancelling[runaway].any() or not converged):
        return _descend(mixture, tolerance, steps, lambda m: m.forbidden | (m.huge & runaway))[0]
    return end


def refine_against(
    mixture: Mixture, rival: Mixture, tolerance: float = 0.05, steps: int | None = None
) -> Mixture:
    """The same, but given up once its steps gain too little to reach the score of a rival."""
    is_free = mixture.valid and mixture.problem.region.grid_std is None  # A prior gains too.
    if is_free and 0 < (deficit := mixture.score - rival.score) < FORBIDDEN / 100:
        needed = -mixture.dof * expm1(-2 * deficit / mixture.dof)
        rough = refine(mixture, max(tolerance, _HOPELESS * needed), steps)
        if rough.score > rival.score + deficit / 2 or _HOPELESS * needed <= tolerance:
            return rough
        mixture = rough
    return refine(mixture, tolerance, steps)


def _descend(
    mixture: Mixture, tolerance: float, steps: int, barred: Callable[[Mixture], NDArray]
) -> tuple[Mixture, bool]:
    """Take steps that leave no further component `barred`, and say whether they converged."""
    reach, shares, length, last = STEP, np.ones(mixture.parameters.shape), 1.0, np.inf
    problem = mixture.problem
    for _ in range(steps):
        step, fall = _step(mixture, reach * shares.ravel(), length)
        if fall < max(tolerance * (level := mixture.level), problem.floor * 1e-6):
            return mixture, True
        moves = (mixture.changes(step) / mixture.units).reshape(shares.shape)
        trial = _moved(mixture, step)
        gain = mixture.rss - trial.rss
        if problem.region.grid_std is not None and trial.valid:
            gain += level * (mixture.off_grid @ mixture.off_grid - trial.off_grid @ trial.off_grid)
        # The last steps gain less than rounding hides, and are good for as long as they shrink.
        hidden = fall < max(1e-8 * level, problem.floor)
        if gain > 0 or (hidden and fall < last / 2 and trial.valid):
            if (new := barred(trial)).any() and (new := new & ~barred(mixture)).any():
                if moves[:, new].any():
                    shares[:, new] = 0.3 * np.abs(moves[:, new]).max() / reach
                else:  # They sit at a wall, so the rest of the step is to blame.
                    length *= 0.3
                continue
            mixture, last = trial, fall
        elif hidden:
            return mixture, True
        poor = gain < 0.25 * fall and not hidden
        if mixture.noise.effects:  # They have no reach, so their whole step is shortened.
            length = 0.3 * length if poor else min(2 * length, 1)
        else:
            reach = 0.3 * np.abs(moves).max() if poor else min(2 * reach, STEP)
    return mixture, False


def stepped(mixture: Mixture) -> Mixture:
    """The mixture after one step, whether that gains or not."""
    return _moved(mixture, _step(mixture, np.full(len(mixture.units), STEP))[0])


def _moved(mixture: Mixture, step: NDArray) -> Mixture:
    problem, size = mixture.problem, len(mixture.units)
    parameters = mixture.parameters + mixture.changes(step).reshape(-1, mixture.count)
    points = parameters[: len(mixture.points)]
    points[:] = problem.region.wrap(points)
    if mixture.noise.effects:
        problem = problem.stepped(step[size:])
    return Mixture(problem, parameters)


def at_wall(mixture: Mixture) -> NDArray:
    """Whether each of the components' own parameters sits at an end of its range, (own, L)."""
    room = walls(mixture).min(0).reshape(mixture.parameters.shape)
    return room[: mixture.problem.model.own] < 1e-4


def walls(mixture: Mixture) -> NDArray:
    """How far each parameter may fall and rise before it leaves its range, in `units`: (2, ·)."""
    kernel = mixture.problem.model.kernel
    limits = mixture.problem.region.walls.tolist() + [kernel.shape_limits] * bool(kernel.shape_name)
    limits += [(each.low, each.high) for each in kernel.shared.values()]
    ends = np.array(limits).T[..., None]
    if mixture.families:  # The range is that of the fundamentals.
        ends = ends * mixture.families[1]
    return ((ends - mixture.parameters) * _OUTWARDS).reshape(2, -1) / mixture.units


def _step(mixture: Mixture, reach: NDArray, length: float = 1.0) -> tuple[NDArray, float]:
    """A step within `reach` and the walls, and the fall in energy that it predicts."""
    (hessian, gradient), size = mixture.system, len(reach)
    below, above = np.minimum(np.maximum(walls(mixture), 0), reach)
    step, damped = solve(hessian, gradient), hessian
    for turn in range(9):
        room, sizes = np.where(step[:size] > 0, above, below), np.abs(step[:size])
        if turn == 8 or not len(beyond := (sizes > 1.001 * room + 1e-15).nonzero()[0]):
            break
        # Each parameter that goes too far gets about the damping that holds it back.
        damped, probes = damped.copy(), np.zeros((len(step), len(beyond)))
        probes[own := (beyond, np.arange(len(beyond)))] = 1
        excess = 1.1 * sizes[beyond] / np.maximum(room[beyond], 1e-16) - 1
        damped[beyond, beyond] += excess / solve(damped, probes)[own]
        step = solve(damped, gradient)
    step /= max(1, sizes.max() / reach.max())
    step[:size] = np.minimum(np.maximum(step[:size], -below), above)
    step *= length
    return step, float(step @ (2 * gradient - hessian @ step))
