"""One Newton step on the weights η of complex LASSO, from Gram rows.

With the ridges D = λ/η and M = H_SᴴH_S + D, the coefficients are x = M⁻¹H_Sᴴy, and their
correlations c = Hᴴr have sizes λ·s and phases u. The function of `newton` has the gradient
(1 − s²)/2 and, with that module's change, the Hessian wᵢwⱼBᵢⱼ/λ, where w² = (1 + s)/2 and

    B = Re(ūᵢ·Pᵢⱼ·uⱼ),      P = HᴴH − HᴴH_S·M⁻¹·H_SᴴH = P₀ − VᴴV.

For an atom of the support, V holds its column of −T̄D and P₀ its ridge, which keeps P accurate
at a small λ. For a fresh atom, V holds its coordinates and P₀ its inner products with its like.
"""

from typing import NamedTuple

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import LANES, conjugate, kernel, load, store, zeros
from basis_mismatch.solvers.linear.factor import (
    Factor,
    append,
    close_gap,
    coordinates,
    expand,
    new_factor,
    remove,
)
from basis_mismatch.solvers.linear.products import Array, add_multiple, clear


class Step(NamedTuple):
    """The atoms of a step, the support first and then the fresh ones, and room to work."""

    atoms: Array
    eta: Array
    change: Array  # of η
    drift: Array  # dη/dλ along the path of solutions
    s: Array
    u: Array
    p: Array  # the derivative of ‖r‖² by η is −2λ·s²·p
    V: Array
    hessian: Factor  # of B, whose atoms are places in the step
    z: Array
    goal: Array
    row: Array


@compiled()
def new_step(factor: Factor) -> Step:
    """A step with room for as many atoms as `factor`."""
    room = len(factor.w)
    real = np.zeros((8, room), np.float64)
    eta, change, drift, s = real[0], real[1], real[2], real[3]
    u, V = np.zeros(room, factor.T.dtype), np.empty(factor.T.shape, factor.T.dtype)
    hessian = new_factor(len(V) - 1, real)
    atoms = np.zeros(room, np.int64)
    return Step(atoms, eta, change, drift, s, u, real[4], V, hessian, real[5], real[6], real[7])


@kernel
def factorise(
    step: Step, factor: Factor, size: int, count: int, G: Array, slots: Array, level: float
) -> int:
    """Factorise B for `count` atoms, given `factor` for M, s and u. Returns the atoms in it.

    An atom that would make B singular is left out, and keeps its weight.
    """
    atoms, u, V, row = step.atoms, step.u, step.V, step.row
    T, _, _, g, w, _ = factor
    for a in range(size):
        g[a] = u[a] * (-level / step.eta[a])
    for k in range(size):
        for j in range(0, count, LANES):
            store(V, (k, j), conjugate(load(T, (k, j))) * load(g, j))
    for a in range(size, count):
        for i in range(size):
            g[i] = G[slots[atoms[a]], atoms[i]] * u[a]
        coordinates(T, size, g, w)
        for k in range(size):
            V[k, a] = w[k]
    for a in range(size):
        g[a] = u[a] * step.s[a]
    coordinates(T, size, g, w)
    clear(step.p)
    for k in range(size):
        for a in range(count):
            step.p[a] -= V[k, a].real * w[k].real + V[k, a].imag * w[k].imag
    free = 0
    for a in range(count):
        step.p[a] = step.p[a] / step.s[a] + (a >= size)
        for j in range(0, a + 1, LANES):
            sums = zeros(V)
            for k in range(np.uint64(a if a < size else 0), np.uint64(size)):
                sums = sums + V[k, np.uint64(a)].conjugate() * load(V, (k, j))
            store(g, j, sums)
        for j in range(a + 1):
            row[j] = -g[j].real
        whole = level / step.eta[a] if a < size else G[slots[atoms[a]], atoms[a]].real
        for j in range(size, a):
            row[j] += (u[j].conjugate() * G[slots[atoms[a]], atoms[j]] * u[a]).real
        diagonal = max(whole + row[a], 0.0) * (1 + 1e-11) + 1e-15 * whole
        free += append(step.hessian, free, a, row, diagonal) < np.inf
    return free


@kernel
def minimise(step: Step, free: int, count: int, level: float) -> int:
    """Set `change` to lower the quadratic model under η ≥ 0. Returns the atoms that are still free.

    In z = w·change/λ the model is ½zᵀBz − zᵀw(s − 1). z moves towards its minimum, and each weight
    that reaches 0 on the way stays there.
    """
    hessian, z, goal, lost = step.hessian, step.z, step.goal, step.row
    places = hessian.support
    for i in range(free):
        s = step.s[places[i]]
        hessian.g[i] = np.sqrt((1 + s) / 2) * (s - 1)
    _solve(hessian, free, goal)
    clear(z)
    clear(step.change)
    while True:
        first, share, bound = -1, 1.0, 0.0
        for i in range(free):
            if goal[i] < 0:
                least = -np.sqrt((1 + step.s[places[i]]) / 2) * step.eta[places[i]] / level
                if goal[i] < least and (least - z[i]) / (goal[i] - z[i]) <= share:
                    first, share, bound = i, (least - z[i]) / (goal[i] - z[i]), least
        if first < 0:
            break
        for i in range(free):
            z[i] += share * (goal[i] - z[i])
        step.change[places[first]] = -step.eta[places[first]]
        remove(hessian, free, first, lost)
        add_multiple(goal, (bound - goal[first]) / lost[first], lost, free)
        close_gap(goal, first, free)
        close_gap(z, first, free)
        free -= 1
    for i in range(free):
        step.change[places[i]] = level * goal[i] / np.sqrt((1 + step.s[places[i]]) / 2)
    return free


@kernel
def follow(step: Step, free: int) -> float:
    """Set `drift` = −B⁻¹p. Returns the derivative of ‖r‖² by λ² along the path."""
    hessian, slope = step.hessian, 0.0
    for i in range(free):
        hessian.g[i] = step.p[hessian.support[i]]
    _solve(hessian, free, step.goal)
    clear(step.drift)
    for i in range(free):
        step.drift[hessian.support[i]] = -step.goal[i]
        slope += step.goal[i]
    return slope


@kernel
def _solve(factor: Factor, size: int, out: Array) -> None:
    coordinates(factor.T, size, factor.g, factor.w)
    expand(factor.T, size, factor.w, 1.0, out)
