"""Move all components together to the nearest best fit, by damped Gauss-Newton steps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.projection import solve

# The longest step, in cells. Within it an atom is still nearly linear in its position.
STEP = 0.35
# A prior's weight is itself an estimate, so a fit under one may leave this many noise variances.
ROUGH = 1e-2
# The multiplications for one refinement. A large mixture takes few steps, and more at each move.
_RATION = 1.5e9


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


def _descend(
    mixture: Mixture, tolerance: float, steps: int, barred: Callable[[Mixture], NDArray]
) -> tuple[Mixture, bool]:
    """Take steps that leave no further component `barred`, and say whether they converged."""
    reach, shares, length, last = STEP, np.ones(mixture.count), 1.0, np.inf
    problem = mixture.problem
    for _ in range(steps):
        step, fall = _step(mixture, reach * np.tile(shares, len(mixture.parameters)), length)
        level, moves = (
            mixture.level,
            (mixture.changes(step) / mixture.units).reshape(-1, mixture.count),
        )
        if fall < max(tolerance * level, problem.floor * 1e-6):
            return mixture, True
        trial = _moved(mixture, step)
        if trial.valid and (new := barred(trial) & ~barred(mixture)).any():
            if moves[:, new].any():
                shares[new] = 0.3 * np.abs(moves[:, new]).max() / reach
            else:  # They sit at a wall, so the rest of the step is to blame.
                length *= 0.3
            continue
        gain = mixture.rss - trial.rss
        if problem.region.grid_std is not None and trial.valid:
            gain += level * (mixture.off_grid @ mixture.off_grid - trial.off_grid @ trial.off_grid)
        # The last steps gain less than rounding hides, and are good for as long as they shrink.
        hidden = fall < max(1e-8 * level, problem.floor)
        if gain > 0 or (hidden and fall < last / 2 and trial.valid):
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
        problem = problem.under(mixture.noise.stepped(step[size:]))
    return Mixture(problem, parameters)


def at_wall(mixture: Mixture) -> NDArray:
    """Whether each of the components' own parameters sits at an end of its range, (own, L)."""
    room = np.minimum(*walls(mixture)).reshape(mixture.parameters.shape)
    return room[: mixture.problem.model.own] < 1e-4


def walls(mixture: Mixture) -> tuple[NDArray, NDArray]:
    """How far each parameter may fall and rise before it leaves its range, in `units`."""
    kernel = mixture.problem.model.kernel
    ends = [*mixture.problem.region.walls, *[kernel.shape_limits] * bool(kernel.shape_name)]
    ends += [(each.low, each.high) for each in kernel.shared.values()]
    low, high = np.array(ends).T[:, :, None]
    if mixture.families:  # The range is that of the fundamentals.
        low, high = low * mixture.families[1], high * mixture.families[1]
    parameters, units = mixture.parameters, mixture.units
    return (parameters - low).ravel() / units, (high - parameters).ravel() / units


def _step(mixture: Mixture, reach: NDArray, length: float = 1.0) -> tuple[NDArray, float]:
    """A step within `reach` and the walls, and the fall in energy that it predicts."""
    hessian, gradient = mixture.system
    unbounded = np.full(len(gradient) - len(reach), 1e100)
    below, above = (np.concatenate([room.clip(0, reach), unbounded]) for room in walls(mixture))
    step, damping = solve(hessian, gradient), np.zeros(len(gradient))
    for _ in range(8):
        room = np.where(step > 0, above, below)
        if not (beyond := np.abs(step) > 1.001 * room + 1e-15).any():
            break
        # Each parameter that goes too far gets about the damping that holds it back.
        yields = solve(hessian + np.diag(damping), np.eye(len(step))[:, beyond])[beyond].diagonal()
        damping[beyond] += (1.1 * np.abs(step) / np.maximum(room, 1e-16) - 1)[beyond] / yields
        step = solve(hessian + np.diag(damping), gradient)
    step /= max(1, np.abs(step[: len(reach)]).max() / reach.max())
    step = length * step.clip(-below, above)
    return step, float(step @ (2 * gradient - hessian @ step))
