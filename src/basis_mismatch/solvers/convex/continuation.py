"""LASSO and basis pursuit from an iterative LASSO solver, warm-started at falling penalties."""

from collections.abc import Callable

import numpy as np

from basis_mismatch.solvers.linear.problem import (
    INFEASIBLE,
    NO_CONVERGENCE,
    OPTIMAL,
    ROUNDING,
    Solution,
)
from basis_mismatch.solvers.linear.products import Array

# (penalty, tolerance) to the coefficients, their residual's norm, and whether they converged.
Stage = Callable[[float, float], tuple[Array, float, bool]]

# The penalty falls by at most this factor, from a solution that is optimal to this share of it.
FALL = 0.15
LOOSE = 0.2
# Below this share of the first penalty, rounding begins to hide the correlations, so the support
# must be right by then: solutions are optimal to the final tolerance.
RESOLVED = 1e-7
TOLERANCE = 1e-10
_STAGES = 200


def least_penalty(rounding: float, norms: Array) -> float:
    """The penalty that is lost in the rounding of even the weakest atom's correlation."""
    return rounding / 100 * float(norms.min(where=norms > 0, initial=norms.max()))


def descend(
    stage: Stage,
    y: Array,
    top: float,
    least: float,
    penalty: float,
    target: float,
    tolerance: float,
) -> Solution:
    """Lower the penalty from `top`, where x = 0, to `penalty` or to the residual norm `target`.

    It stops at `least` at the latest. A negative target is one that was not given. The squared
    residual is close to linear in the squared penalty, so the target is found by the secant
    method in those terms.
    """
    norm = float(np.linalg.norm(y))
    if target >= norm or top <= penalty:
        return (
            np.zeros(0, np.int64),
            y[:0],
            INFEASIBLE if penalty == 0 <= target < norm else OPTIMAL,
        )
    rounding, bottom = ROUNDING * norm, max(penalty, least)
    level, low, high, last = top, 0.0, top, (top, norm)
    proposal, reason = top * target / norm, NO_CONVERGENCE
    for _ in range(_STAGES):
        loose = max(proposal, bottom, RESOLVED * top) < FALL * level
        level = max(proposal, FALL * level, bottom)
        x, norm, converged = stage(level, LOOSE if loose else tolerance)
        if loose:
            proposal, last = min(level * target / max(norm, rounding), level), (level, norm)
            continue
        if not converged:
            break
        # A bracket that closes without meeting the target has met the stages' own rounding.
        slack = rounding * (100 if high <= low * (1 + 1e-6) else 1)
        if target >= 0 and abs(norm - target) <= 10 * tolerance * target + slack:
            reason = OPTIMAL
            break
        if level == bottom and norm > target:
            reason = INFEASIBLE if penalty == 0 <= target < norm - 100 * rounding else OPTIMAL
            break
        if target >= 0:
            low, high = (low, level) if norm > target else (level, high)
            slope = (norm**2 - last[1] ** 2) / (level**2 - last[0] ** 2 or np.inf)
            square = level**2 + (target**2 - norm**2) / slope if slope > 0 else 0
            proposal, last = np.sqrt(max(square, 0)), (level, norm)
            if not low < proposal < high:
                proposal = np.sqrt(low * high) if low else FALL * level
    support = np.flatnonzero(x)
    return support, x[support], reason
