"""LASSO and basis pursuit from products with H and Hᴴ alone.

This is FISTA (Beck and Teboulle, 2009) with the adaptive restart of O'Donoghue and Candès (2015).
The penalty falls in stages, so that the iterates stay sparse and steps can be as long as the few
atoms in use allow. For basis pursuit, each step takes the penalty at which its own quadratic
model of the residual meets the target.
"""

import numpy as np

from basis_mismatch.solvers.convex.continuation import least_penalty
from basis_mismatch.solvers.linear.dictionary import Dictionary
from basis_mismatch.solvers.linear.problem import (
    INFEASIBLE,
    NO_CONVERGENCE,
    OPTIMAL,
    ROUNDING,
    Solution,
)
from basis_mismatch.solvers.linear.products import Array

_FALL = 0.3


def minimise(
    H: Dictionary,
    y: Array,
    penalty: float,
    target: float,
    energies: Array,
    tolerance: float,
    iterations: int,
) -> Solution:
    """LASSO at `penalty`, or basis pursuit at the residual norm `target` if one is given.

    `energies` need only be roughly proportional to those of the atoms. The result meets the
    optimality conditions to within `tolerance` times the penalty.
    """
    norm, c = float(np.linalg.norm(y)), H.correlate(y)
    level = top = float(abs(c).max())
    x, r, rounding = np.zeros_like(c), y, ROUNDING * norm
    support = np.zeros(0, np.int64)
    if target >= norm or top <= penalty:
        return support, y[:0], INFEASIBLE if penalty == 0 <= target < norm else OPTIMAL
    best = int(np.argmax(abs(c)))
    unit = np.linalg.norm(H.columns(np.array([best]))) ** 2 / energies[best]
    norms = np.sqrt(unit * energies)
    bottom = max(penalty, 10 * least_penalty(rounding, norms))
    floor, curvature, t, momentum = max(_FALL * top, bottom), 1.0, 1.0, 0.0
    last_x, last_r, last_c, last_support = x, r, c, support
    for _ in range(iterations):
        ahead_r, ahead_c = r + momentum * (r - last_r), c + momentum * (c - last_c)
        moving = abs(ahead_c) > floor
        moving[support] = moving[last_support] = True
        atoms = np.flatnonzero(moving)
        ahead, pull = x[atoms] + momentum * (x[atoms] - last_x[atoms]), ahead_c[atoms]
        last_x, last_r, last_c, last_support = x, r, c, support
        curvature *= 0.95
        while True:
            stiffness = curvature * norms[atoms] ** 2
            force = stiffness * ahead + pull
            level = floor
            if target >= 0:
                left = np.linalg.norm(ahead_r) ** 2 - np.sum(abs(pull) ** 2 / stiffness)
                level = max(floor, _level_for(target**2 - left, abs(force), 1 / stiffness))
            new = np.sign(force) * np.maximum(abs(force) - level, 0) / stiffness
            x = np.zeros_like(c)
            x[atoms] = new
            r = y - H.synthesise(x)
            step = new - ahead
            allowed = np.sqrt(np.sum(stiffness * abs(step) ** 2)) + rounding
            excess = np.linalg.norm(r - ahead_r) / allowed
            if excess <= 1.1:
                break
            curvature *= min(excess**2, 4)
        c, support, norm = H.correlate(r), atoms[new != 0], float(np.linalg.norm(r))
        if np.vdot(stiffness * step, new - last_x[atoms]).real < 0:
            t = 1.0
        t, previous = (1 + np.sqrt(1 + 4 * t * t)) / 2, t
        momentum = (previous - 1) / t

        fault = _violation(x, support, c, level, rounding, norms)
        on_target = target >= 0 and abs(norm - target) <= tolerance * target + rounding
        if fault <= tolerance and (on_target or (level == bottom and norm > target)):
            short = not on_target and penalty == 0 <= target < norm - 100 * rounding
            support = support[abs(x[support]) * norms[support] > 10 * rounding]
            return support, x[support], INFEASIBLE if short else OPTIMAL
        # Further down, rounding hides the correlations, so the support must be right by then.
        if level == floor > bottom and fault <= (0.3 if level > 1e-7 * top else tolerance):
            floor, t, momentum = max(_FALL * floor, bottom), 1.0, 0.0
    return support, x[support], NO_CONVERGENCE


def _level_for(energy: float, sizes: Array, weights: Array) -> float:
    """The λ at which Σ weights·min(sizes, λ)² equals `energy`, or the nearest that there is."""
    order = np.argsort(sizes)
    squares, weights = sizes[order] ** 2, weights[order]
    totals = np.cumsum(weights * squares) + squares * (weights.sum() - np.cumsum(weights))
    return float(np.sqrt(np.interp(energy, np.append(0, totals), np.append(0, squares))))


def _violation(
    x: Array, support: Array, c: Array, level: float, rounding: float, norms: Array
) -> float:
    """How far c = Hᴴr is, as a share of λ, from λ·x/|x| on the support and |c| ≤ λ off it.

    A violation δ bounds the duality gap by about 2δ times the objective and, unlike the gap,
    holds the smallest coefficients too.
    """
    atoms = np.union1d(np.flatnonzero(abs(c) > level), support)
    faults = abs(c[atoms] - level * np.sign(x[atoms])) - level * (x[atoms] == 0)
    return float(np.max(faults - rounding * norms[atoms], initial=0)) / level
