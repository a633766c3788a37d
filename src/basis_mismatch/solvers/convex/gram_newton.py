"""The Newton method of `newton`, compiled, on Gram rows.

The penalty falls in stages whenever the solution is nearly found. For basis pursuit it moves
instead to where the step's own model puts the residual on its target, so that the weights and the
penalty converge together. A vector is solved only if it meets the optimality conditions; any other
is left to `newton`, which works by QR.
"""

from typing import Any

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import kernel, squared
from basis_mismatch.solvers.convex.continuation import FALL, LOOSE, RESOLVED, TOLERANCE
from basis_mismatch.solvers.convex.newton_step import Step, factorise, follow, minimise, new_step
from basis_mismatch.solvers.linear.factor import (
    GIVE_UP,
    REFINE,
    Factor,
    absorb,
    append,
    new_factor,
    refine,
)
from basis_mismatch.solvers.linear.gram import fetch
from basis_mismatch.solvers.linear.problem import OPTIMAL, ROUNDING
from basis_mismatch.solvers.linear.products import (
    Array,
    clear,
    combine,
    drop_negligible,
    largest,
    record,
    residual,
)

# The most ridge regressions for one vector. Ten are usual, and a hundred on a very fine grid.
_FITS = 500


@compiled(error_model="numpy")
def minimise_chunk(
    start: int,
    C: Array,
    G: Array,
    slots: Array,
    H: Array,
    energies: Array,
    Y: Array,
    data_energies: Array,
    penalties: Array,
    targets: Array,
    solutions: Any,
) -> None:
    """LASSO at each vector's penalty, or basis pursuit where its target is not negative."""
    K, width, capacity = H.shape[1], G.shape[1], len(solutions[0])
    factor = new_factor(capacity, H)
    step = new_step(factor)
    support, room = factor.support, len(factor.w)
    x, z, c = np.zeros(room, H.dtype), np.zeros(room, H.dtype), np.zeros(width, H.dtype)
    eta, rows = np.zeros(room, np.float64), np.zeros(room, np.int64)
    norms, keys = np.zeros(width, np.float64), np.zeros(width, np.float64)
    weakest = np.inf
    for j in range(K):
        norms[j] = np.sqrt(energies[j])
        weakest = min(weakest, norms[j]) if norms[j] > 0 else weakest
    for b in range(start, start + len(C)):
        c0, whole, penalty, target = C[b - start], data_energies[b], penalties[b], targets[b]
        length, top = np.sqrt(whole), 0.0
        for j in range(K):
            top = max(top, squared(c0[j]))
        top, rounding = np.sqrt(top), ROUNDING * length
        if target >= length or top <= penalty:
            if not penalty == 0 <= target < length:
                record(solutions, b, support, x, 0, OPTIMAL)
            continue
        bottom = max(penalty, rounding / 100 * weakest)
        exact = penalty == 0 and target <= rounding
        aim = target if target > 0 and not exact else -1.0
        level = max(bottom, top * max(FALL, target / length))
        size, count, solved, loose, last_move = 0, 0, False, LOOSE, 0.0
        stride, ceiling, descent = 1.0, np.inf, 0.0
        for _ in range(_FITS):
            # Try the step, and halve it until the objective falls.
            size, growth = _ridge(
                step, count, stride, level, c0, G, slots, energies, factor, eta, z, x
            )
            if growth > GIVE_UP:
                break
            if growth > REFINE:
                for i in range(size):
                    z[i] = x[i] * (1 / eta[i])
                refine(factor, size, H, Y, b, x, z, level)
            for i in range(size):
                rows[i] = slots[support[i]]
            combine(G, rows, x, size, c)
            for j in range(K):
                c[j] = c0[j] - c[j]
            energy, bulk, value = whole, whole, 0.0
            for i in range(size):
                energy -= (x[i].conjugate() * (c0[support[i]] + c[support[i]])).real
                bulk += squared(x[i]) * energies[support[i]]
                value += squared(x[i]) / eta[i] + eta[i]
            # Subtraction has eaten the digits of the residual's energy: measure it afresh.
            if energy < 1e-5 * bulk:
                energy = residual(H, Y, b, support, x, size, factor.r)
                bulk = np.sqrt(energy * bulk)
            value = (value + energy / level) / 2
            if value > ceiling + 1e-4 * stride * descent + ROUNDING * (value + bulk / level):
                stride /= 2
                continue

            # Stop, or plan the next step on the support and the atoms that should enter.
            inside, outside = _faults(step, support, size, x, eta, c, level, rounding, norms, keys)
            fault, norm = max(inside, outside), np.sqrt(energy)
            arrived = level == bottom and norm > aim
            on_target = aim > 0 and abs(norm - aim) <= 10 * TOLERANCE * aim + rounding
            if fault <= TOLERANCE and (arrived or on_target):
                solved = _is_stationary(support, size, x, c, level, length, norms)
                if arrived and penalty == 0:
                    # Correlations no longer show whether an atom is missing; only an exact fit can.
                    refine(factor, size, H, Y, b, x, x, 0.0)
                    solved &= residual(H, Y, b, support, x, size, factor.r) <= rounding**2
                break
            count = size + largest(keys, K, min(max(8, size // 2), capacity - size), rows)
            for a in range(size, count):
                atom = step.atoms[a] = rows[a - size]
                strength = np.sqrt(squared(c[atom]))
                step.eta[a], step.s[a], step.u[a] = 0.0, strength / level, c[atom] * (1 / strength)
            for a in range(size, count):
                if slots[step.atoms[a]] < 0:
                    for j in range(K):
                        keys[j] = squared(c[j])
                    fetch(H, G, slots, step.atoms[a], keys, count - a, rows)
            free = factorise(step, factor, size, count, G, slots, level)
            free = minimise(step, free, count, level)
            stride, ceiling, descent = 1.0, value, 0.0
            for a in range(count):
                descent += (1 - step.s[a] ** 2) / 2 * step.change[a]
                energy -= level * (1 + step.s[a]) * step.p[a] * step.change[a]

            # Near the solution, move the penalty too. `energy` is now the one after the step.
            near = max(loose, TOLERANCE) if level > RESOLVED * top else TOLERANCE
            if inside > near or (level == bottom and aim < 0):
                continue
            slope, moved = follow(step, free), max(FALL * level, bottom)
            if aim > 0 and slope > 0:
                wanted = np.sqrt(max(level**2 + (aim**2 - energy) / slope, 0.0))
                moved = min(max(moved, wanted), level / FALL, (level + top) / 2)
            if moved == level or (moved < level and outside > near):
                continue
            # A penalty that swings to and fro waits for closer solutions.
            if (moved - level) * last_move < 0:
                loose /= 2
            for a in range(count):
                step.change[a] += (moved - level) * step.drift[a]
            level, last_move, ceiling = moved, moved - level, np.inf
        if solved:
            kept = drop_negligible(support, x, size, norms, rounding)
            record(solutions, b, support, x, kept, OPTIMAL)


@kernel
def _ridge(
    step: Step,
    count: int,
    stride: float,
    level: float,
    c0: Array,
    G: Array,
    slots: Array,
    energies: Array,
    factor: Factor,
    eta: Array,
    z: Array,
    x: Array,
) -> tuple[int, float]:
    """x = the ridge regression after `stride` times the step. Returns its size and growth."""
    size, growth = 0, 0.0
    clear(x)
    for a in range(count):
        atom, weight = step.atoms[a], step.eta[a] + stride * step.change[a]
        # A smaller weight moves no correlation by as much as the tolerance.
        if weight * energies[atom] > TOLERANCE / 100 * level:
            energy = energies[atom] + level / weight
            growth = max(growth, append(factor, size, atom, G[slots[atom]], energy))
            if growth > GIVE_UP:
                break
            absorb(factor, size, c0[atom], z, x)
            eta[size] = weight
            size += 1
    return size, growth


@kernel
def _faults(
    step: Step,
    support: Array,
    size: int,
    x: Array,
    eta: Array,
    c: Array,
    level: float,
    rounding: float,
    norms: Array,
    keys: Array,
) -> tuple[float, float]:
    """The largest departures from optimality, as shares of λ, on the support and off it.

    The support becomes the start of the next step, and atoms that should enter get positive keys.
    """
    inside, outside = 0.0, 0.0
    for j in range(len(keys)):
        keys[j] = np.sqrt(squared(c[j])) - rounding * norms[j] - level * (1 + TOLERANCE)
    for i in range(size):
        atom, strength = support[i], np.sqrt(squared(x[i])) + 1e-300
        step.atoms[i], step.eta[i], keys[atom] = atom, eta[i], 0.0
        step.s[i], step.u[i] = strength / eta[i], x[i] * (1 / strength)
        inside = max(inside, abs(step.s[i] - 1) - rounding * norms[atom] / level)
    for j in range(len(keys)):
        outside = max(outside, keys[j])
    return inside, outside / level + TOLERANCE


@kernel
def _is_stationary(
    support: Array, size: int, x: Array, c: Array, level: float, length: float, norms: Array
) -> bool:
    """Whether c = λ·x/|x| on the support, up to the rounding of c."""
    for i in range(size):
        length += np.sqrt(squared(x[i])) * norms[support[i]]
    good = True
    for i in range(size):
        fault = c[support[i]] - x[i] * (level / np.sqrt(squared(x[i])))
        limit = 2 * (TOLERANCE * level + ROUNDING * length * norms[support[i]])
        good &= squared(fault) <= limit**2
    return good
