"""The exact path of real LASSO solutions (Osborne, Presnell and Turlach, 2000).

While the support S and its signs s stay the same, everything is linear in the penalty λ:

    x = x₀ − λd,      Hᵀ(y − Hx) = e + λa,      ‖y − Hx‖² = ρ² + λ²q,

where x₀ is the least-squares fit on S, ρ the norm of its residual and e that residual's
correlations, d = (H_SᵀH_S)⁻¹s, a = HᵀH_S·d and q = sᵀd. As λ falls, atom k enters at
λ = |eₖ|/(1 − aₖ·sign eₖ), and an atom whose x₀ has the wrong sign leaves at λ = x₀/d. The path
ends at a given penalty, or earlier at a target for the residual norm, unless that is negative.
"""

from typing import Any

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import (
    LANES,
    kernel,
    larger,
    load,
    magnitude,
    position,
    spread,
    store,
    tagged,
    with_sign_of,
)
from basis_mismatch.solvers.linear.factor import (
    REFINE,
    Factor,
    append,
    close_gap,
    new_factor,
    refine,
    remove,
)
from basis_mismatch.solvers.linear.gram import fetch
from basis_mismatch.solvers.linear.problem import (
    INFEASIBLE,
    NO_CONVERGENCE,
    OPTIMAL,
    ROUNDING,
    Solution,
)
from basis_mismatch.solvers.linear.products import (
    Array,
    add_multiple,
    clear,
    combine,
    drop_negligible,
    record,
    residual,
)
from basis_mismatch.solvers.linear.qr import Basis

# On a fine grid the support slides over each atom a few times; a much longer path is cycling.
_STEPS_PER_ATOM = 50
# Ill-conditioned solutions are checked before they are accepted, so the Gram path can dare more.
_GIVE_UP = 1e11


def follow(H: Array, norms: Array, y: Array, penalty: float, target: float) -> Solution:
    """The path for one vector by QR, computed afresh from the basis at every step."""
    basis = Basis(len(y), float)
    support, signs = np.zeros(0, np.int64), np.zeros(0)
    barred = norms == 0
    level, rounding = np.inf, ROUNDING * np.linalg.norm(y)
    reason = NO_CONVERGENCE
    for _ in range(_STEPS_PER_ATOM * H.shape[1]):
        r, direction = basis.split(basis.split(y)[1])[1], basis.dual(signs)
        x0, d = basis.coefficients(y), basis.coefficients(direction)
        rho = np.linalg.norm(r)
        e, a = r @ H, direction @ H
        able = ~barred & (abs(e) > ROUNDING / 10 * rho * norms) & (rho > rounding)
        able[support] = False
        entries = able * abs(e) / np.maximum(1 - a * np.sign(e), 1e-100)
        wrong = x0 * signs * norms[support] < -rounding
        exits = wrong * abs(x0) / np.maximum(-d * signs, 1e-100 / norms[support] ** 2)
        end = min(level, _end(penalty, target, rho**2, direction @ direction))
        x = x0 - end * d
        level = min(level, max(entries.max(), exits.max(initial=0)))
        if level <= end:
            reason = INFEASIBLE if end == 0 <= target < rho - 10 * rounding else OPTIMAL
            break
        x = x0 - level * d
        if exits.max(initial=0) >= level:
            place = int(np.argmax(exits))
            basis.remove(place)
            support, signs, x = (np.delete(v, place) for v in (support, signs, x))
            barred = norms == 0
        elif basis.add(H[:, (atom := np.argmax(entries))]):
            support, signs = np.append(support, atom), np.append(signs, np.sign(e[atom]))
            x = np.append(x, 0)
        else:
            barred[atom] = True
    kept = abs(x) * norms[support] > rounding
    return support[kept], x[kept], reason


@kernel
def _end(penalty: float, target: float, energy: float, q: float) -> float:
    """The penalty at which the path would end if the support stayed as it is."""
    if target < 0 or target**2 < energy:
        return penalty
    return max(penalty, np.sqrt((target**2 - energy) / q)) if q > 0 else np.inf


@compiled(error_model="numpy")
def follow_chunk(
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
    """The path on Gram rows. A step adds or takes away one basis vector, and updates by it."""
    K, width, capacity = H.shape[1], G.shape[1], len(solutions[0])
    factor = new_factor(capacity, H)
    T, support, room = factor.T, factor.support, len(factor.w)
    x, d, signs, lost = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(room)
    rows, picks = np.zeros(room, np.int64), np.zeros(LANES, np.int64)
    e, a, u = np.zeros(width), np.zeros(width), np.zeros(width)
    # Correlations within `slack` of zero are rounding error. It is infinite on the support.
    norms, slack, strongest = np.zeros(width), np.zeros(width), 0.0
    for j in range(K):
        norms[j] = np.sqrt(energies[j])
        strongest = max(strongest, norms[j])
    for b in range(start, start + len(C)):
        energy = anchor = data_energies[b]
        rounding, penalty, target = ROUNDING * np.sqrt(energy), penalties[b], targets[b]
        for j in range(K):
            e[j], a[j], u[j], slack[j] = C[b - start, j], 0.0, 0.0, rounding * norms[j]
        clear(x)
        clear(d)
        clear(signs)
        size, level, q, growth, along_y, along_s = 0, np.inf, 0.0, 0.0, 0.0, 0.0
        ended = False
        for _ in range(_STEPS_PER_ATOM * K):
            atom = _next_entry(e, a, slack, u, along_y, along_s)
            sign = 1.0 if e[atom] > 0 else -1.0
            entry = 0.0
            if size < capacity and abs(e[atom]) > slack[atom]:
                entry = abs(e[atom]) / max(1 - sign * a[atom], 1e-100)
            place, departure = _next_exit(x, d, signs, factor.energies, size, rounding)
            following = min(level, max(entry, departure))
            # ρ² comes from subtractions. Where their rounding could matter, it is measured afresh.
            drift = 2e-15 * np.sqrt(growth * data_energies[b] * anchor)
            if drift > 1e-10 * target**2 and _end(0.0, target, energy - 10 * drift, q) > following:
                energy = anchor = residual(H, Y, b, support, x, size, factor.r)
            end = min(level, _end(penalty, target, energy, q))
            level, ended = max(following, end), following <= end
            if ended:
                break
            if departure >= level:
                slack[support[place]] = rounding * norms[support[place]]
                remove(factor, size, place, lost)
                combine(G, rows, lost, size, u)
                along_y, along_s = -x[place] / lost[place], -d[place] / lost[place]
                add_multiple(x, along_y, lost, size)
                add_multiple(d, along_s, lost, size)
                close_gap(x, place, size)
                close_gap(d, place, size)
                close_gap(signs, place, size)
                size -= 1
                for i in range(place, size):
                    rows[i] = rows[i + 1]
                energy, q = energy + along_y**2, q - along_s**2
                anchor = max(anchor, energy)
            else:
                if slots[atom] < 0:
                    for j in range(K):
                        u[j] = e[j] + level * a[j]
                    fetch(H, G, slots, atom, u, capacity, picks)
                growth = max(growth, append(factor, size, atom, G[slots[atom]], energies[atom]))
                if growth > _GIVE_UP:
                    break
                rows[size], signs[size], slack[atom] = slots[atom], sign, np.inf
                along_y, along_s = e[atom] * T[size, size], (sign - a[atom]) * T[size, size]
                combine(G, rows, T[size], size + 1, u)
                add_multiple(x, along_y, T[size], size + 1)
                add_multiple(d, along_s, T[size], size + 1)
                size += 1
                energy, q = energy - along_y**2, q + along_s**2
        if not ended:
            continue

        # Near λ = 0 correlations cannot show whether an atom is missing; only an exact fit can.
        if level < 1e3 * rounding * strongest:
            refine(factor, size, H, Y, b, x, signs, 0.0)
            if residual(H, Y, b, support, x, size, factor.r) > rounding**2:
                continue
        add_multiple(x, -level, d, size)
        if growth > REFINE:
            refine(factor, size, H, Y, b, x, signs, level)
            target = target if level > penalty else -1.0
            if not _is_optimal(factor, size, H, Y, b, x, signs, level, target, norms, rounding, u):
                continue
        kept = drop_negligible(support, x, size, norms, rounding)
        record(solutions, b, support, x, kept, OPTIMAL)


@kernel
def _next_entry(e: Array, a: Array, slack: Array, u: Array, along_y: float, along_s: float) -> int:
    """Update e and a by the correlations u of a basis vector, and find the next atom to enter."""
    best = spread(0.0)
    for j in range(0, len(e), LANES):
        new_e, new_a = load(e, j) - along_y * load(u, j), load(a, j) + along_s * load(u, j)
        store(e, j, new_e)
        store(a, j, new_a)
        excess = larger(magnitude(new_e) - load(slack, j), 0.0)
        keys = excess / larger(1.0 - with_sign_of(new_a, new_e), 1e-100)
        best = larger(best, tagged(keys, j, len(e)))
    return position(best, len(e))


@kernel
def _next_exit(
    x: Array, d: Array, signs: Array, energies: Array, size: int, rounding: float
) -> tuple[int, float]:
    """The place of the next atom to leave and the penalty at which it does, or 0."""
    place, level = 0, 0.0
    for i in range(size):
        if x[i] * signs[i] < 0 and x[i] ** 2 * energies[i] > rounding**2:
            crossing = x[i] / d[i] if d[i] * signs[i] < 0 else np.inf
            if crossing > level:
                place, level = i, crossing
    return place, level


@kernel
def _is_optimal(
    factor: Factor,
    size: int,
    H: Array,
    Y: Array,
    b: int,
    x: Array,
    signs: Array,
    level: float,
    target: float,
    norms: Array,
    rounding: float,
    c: Array,
) -> bool:
    """Whether x meets the optimality conditions, measured on H and y themselves."""
    norm = np.sqrt(residual(H, Y, b, factor.support, x, size, factor.r))
    good = target < 0 or abs(norm - target) <= 1e-8 * target + rounding
    clear(c)
    for i in range(H.shape[0]):
        for j in range(H.shape[1]):
            c[j] += factor.r[i] * H[i, j]
    for j in range(H.shape[1]):
        good &= abs(c[j]) <= level * (1 + 1e-8) + rounding * norms[j]
    for i in range(size):
        good &= x[i] * signs[i] * norms[factor.support[i]] >= -rounding
    return good
