"""LASSO from products with H and Hᴴ alone, for solutions with too many atoms to form them all.

This is FISTA (Beck and Teboulle, 2009) with backtracking, and with the adaptive restart of
O'Donoghue and Candès (2015).
"""

import numpy as np

from basis_mismatch.solvers.continuation import descend, violation
from basis_mismatch.solvers.dictionary import Dictionary
from basis_mismatch.solvers.problem import ROUNDING, Solution
from basis_mismatch.solvers.products import Array

TOLERANCE = 1e-6
_ITERATIONS = 50_000


def minimise(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    """LASSO at `penalty`, or basis pursuit at the residual norm `target` if one is given."""
    x, r, c = np.zeros(H.shape[1], y.dtype), y, H.correlate(y)
    metric = H.weights**2
    rounding = ROUNDING * np.linalg.norm(y)
    slack = rounding * np.sqrt(H.energies)
    curvature, budget = 1.0, _ITERATIONS

    def stage(level: float, tolerance: float) -> tuple[Array, float, bool]:
        nonlocal x, r, c, curvature, budget
        ahead_x, ahead_r, ahead_c, t = x, r, c, 1.0
        while budget and (budget % 5 or violation(x, c / level, slack / level) > tolerance):
            budget -= 1
            curvature *= 0.98
            while True:
                moved = ahead_x + ahead_c * (metric / curvature)
                new_x = np.sign(moved) * np.maximum(abs(moved) - level / curvature * metric, 0)
                new_r, step = y - H.synthesise(new_x), new_x - ahead_x
                length = np.sqrt(curvature * np.vdot(step, step * H.energies).real)
                if np.linalg.norm(new_r - ahead_r) <= length + rounding:
                    break
                curvature *= 1.5
            new_c = H.correlate(new_r)
            if np.vdot(step * H.energies, new_x - x).real < 0:
                t = 1.0
            next_t = (1 + np.sqrt(1 + 4 * t * t)) / 2
            momentum, t = (t - 1) / next_t, next_t
            ahead_x, ahead_r, ahead_c = (
                new + momentum * (new - old) for new, old in ((new_x, x), (new_r, r), (new_c, c))
            )
            x, r, c = new_x, new_r, new_c
        return x, np.linalg.norm(r), budget > 0

    return descend(stage, y, abs(c).max(), penalty, target, TOLERANCE)
