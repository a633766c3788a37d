"""Compiled filters that whiten noise in time linear in the record.

Each takes (R, n) rows, visits their values in the given `order`, and has a mode that applies its
transpose. `LANES` rows take each step together.

The Kalman filter is for white noise plus smooth random processes. A process is a chain of one to
three equal first-order low-pass filters on white noise, which gives it a Matérn covariance
(Hartikainen and Särkkä, 2010), and is seen through a carrier. As in celerite (Foreman-Mackey et
al., 2017), the filter tracks what the past has taken off the stationary covariance, so it needs
no process noise and takes any gaps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import LANES, kernel, load, store, zeros

# Keeps decaying states above the subnormal numbers, which are a hundred times slower.
_TINY = 1e-120
# The transition between the two parts of a complex value.
_STILL = 1.0, 0.0, 0.0
# By order, the stationary covariance of each state with the process, which is the last state. A
# shorter chain leaves its first states at zero.
_COVARIANCES = {1: (0, 0, 1), 2: (0, 1, 1), 3: (2 / 3, 1, 1)}
# The steps whose values are gathered at once. They then stay in the fastest cache.
_TILE = 256

Triple = tuple[float, float, float]


def chains(orders: list[int], rates: list[float]) -> NDArray:
    """For each of some processes, a row of the covariances of its three states, and its rate."""
    rows = [(*_COVARIANCES[order], rate) for order, rate in zip(orders, rates, strict=True)]
    return np.array(rows, float)


@kernel
def _transition(chains: NDArray, gap: float, F: NDArray) -> None:
    """Fill in the three diagonals of each chain's transition over a gap."""
    for p in range(len(chains)):
        u = chains[p, 3] * gap
        decay = np.exp(-min(u, 200.0))
        F[p, 0], F[p, 1], F[p, 2] = decay, decay * u, decay * u * u / 2


@compiled(fastmath=True)
def _advanced(f: Triple, a: Any, b: Any, c: Any) -> tuple:
    """The states of a chain after a transition. In reverse order, after its transpose."""
    return f[0] * a + _TINY, f[0] * b + f[1] * a + _TINY, f[0] * c + f[1] * b + f[2] * a + _TINY


@compiled(fastmath=True, error_model="numpy")
def kalman_gains(
    order: NDArray, gaps: NDArray, white: NDArray, carriers: NDArray, chains: NDArray
) -> tuple[NDArray, NDArray]:
    """The gains (n, processes, 3), and the variance of each value's innovation.

    Each block of the covariance is visited once a step: it takes the last update, and advances.
    """
    count = len(chains)
    gains, variances = np.zeros((len(order), count, 3)), np.empty(len(order))
    S, F = np.zeros((count, count, 3, 3)), np.empty((count, 3))
    k, before, last = np.zeros((count, 3)), np.zeros((count, 3)), -1.0
    for step in range(len(order)):
        i, gap, past, spread = order[step], gaps[step], max(step - 1, 0), 0.0
        if gap > 0 and gap != last:
            last = gap
            _transition(chains, gap, F)
        for p in range(count):
            f = (F[p, 0], F[p, 1], F[p, 2]) if gap > 0 else _STILL
            g0, g1, g2, h = gains[past, p, 0], gains[past, p, 1], gains[past, p, 2], carriers[i, p]
            for j in range(3):
                before[p, j], k[p, j] = k[p, j], chains[p, j] * h
            for q in range(p + 1):
                e, hq = (F[q, 0], F[q, 1], F[q, 2]) if gap > 0 else _STILL, carriers[i, q]
                x, y, z, s = before[q, 0], before[q, 1], before[q, 2], S[p, q]
                a = _advanced(e, s[0, 0] + g0 * x, s[0, 1] + g0 * y, s[0, 2] + g0 * z)
                b = _advanced(e, s[1, 0] + g1 * x, s[1, 1] + g1 * y, s[1, 2] + g1 * z)
                c = _advanced(e, s[2, 0] + g2 * x, s[2, 1] + g2 * y, s[2, 2] + g2 * z)
                s[0, 0], s[1, 0], s[2, 0] = _advanced(f, a[0], b[0], c[0])
                s[0, 1], s[1, 1], s[2, 1] = _advanced(f, a[1], b[1], c[1])
                s[0, 2], s[1, 2], s[2, 2] = _advanced(f, a[2], b[2], c[2])
                for j in range(3):
                    k[p, j] -= hq * s[j, 2]
                    k[q, j] -= h * s[2, j] * (q < p)
        for p in range(count):
            spread += carriers[i, p] * k[p, 2]
        variances[i] = variance = white[i] + max(spread, 0.0)
        for p in range(count):
            for j in range(3):
                gains[step, p, j] = k[p, j] / variance
    return gains, variances


@kernel
def _gather(rows: NDArray, places: NDArray, tile: NDArray) -> None:
    """Put some columns of up to `LANES` rows into a tile, one block each."""
    for t in range(len(places)):
        place = np.uintp(places[t])
        for r in range(len(rows)):
            tile[t, r] = rows[r, place]


@kernel
def _scatter(rows: NDArray, places: NDArray, tile: NDArray) -> None:
    for t in range(len(places)):
        place = np.uintp(places[t])
        for r in range(len(rows)):
            rows[r, place] = tile[t, r]


@compiled(fastmath=True)
def kalman(
    rows: NDArray,
    order: NDArray,
    gaps: NDArray,
    carriers: NDArray,
    chains: NDArray,
    gains: NDArray,
    weights: NDArray,
    transpose: bool,
) -> NDArray:
    """`weights` times the innovations: what the earlier values do not predict."""
    count, size, last = len(chains), len(order), -1.0
    result, tile, F = np.empty(rows.shape), np.zeros((_TILE, LANES)), np.empty((count, 3))
    turns = order[::-1].copy() if transpose else order
    for first in range(0, len(rows), LANES):
        X, before = np.zeros((count, 3, LANES)), zeros(tile)
        for start in range(0, size, _TILE):
            places = turns[start : start + _TILE]
            _gather(rows[first : first + LANES], places, tile)
            for t in range(len(places)):
                i, turn = places[t], start + t
                # The earlier of this step and the last one. The gap lies after it.
                early = size - 1 - turn if transpose else max(turn - 1, 0)
                gap = gaps[early + 1] if turn else 0.0
                if gap > 0 and gap != last:
                    last = gap
                    _transition(chains, gap, F)
                value = load(tile, (t, 0)) * (weights[i] if transpose else 1.0)
                for p in range(count):
                    f = (F[p, 0], F[p, 1], F[p, 2]) if gap > 0 else _STILL
                    g0, g1, g2 = gains[early, p, 0], gains[early, p, 1], gains[early, p, 2]
                    a, b, c = load(X, (p, 0, 0)), load(X, (p, 1, 0)), load(X, (p, 2, 0))
                    if transpose:
                        c, b, a = _advanced(f, c - carriers[turns[turn - 1], p] * before, b, a)
                        value = value + (g0 * a + g1 * b + g2 * c)
                    else:
                        a, b, c = _advanced(f, a + g0 * before, b + g1 * before, c + g2 * before)
                        value = value - carriers[i, p] * c
                    store(X, (p, 0, 0), a)
                    store(X, (p, 1, 0), b)
                    store(X, (p, 2, 0), c)
                before = value
                store(tile, (t, 0), value * (1.0 if transpose else weights[i]))
            _scatter(result[first : first + LANES], places, tile)
    return result


@compiled(fastmath=True)
def correlated(values: NDArray, order: NDArray, gaps: NDArray, chain: NDArray) -> NDArray:
    """The correlation matrix of one process times the values, as a forward and a backward sum."""
    result, F = -values, np.empty((1, 3))
    for backward in (False, True):
        X = np.zeros((values.shape[1], 3))
        for turn in range(len(order)):
            step = len(order) - 1 - turn if backward else turn
            _transition(chain, gaps[(step + backward) % len(order)], F)
            for r in range(len(X)):
                states = _advanced((F[0, 0], F[0, 1], F[0, 2]), X[r, 0], X[r, 1], X[r, 2])
                for j in range(3):
                    X[r, j] = states[j] + chain[0, j] * values[order[step], r]
                result[order[step], r] += X[r, 2]
    return result


@compiled(fastmath=True)
def banded(
    rows: NDArray, order: NDArray, taps: NDArray, choices: NDArray, transpose: bool
) -> NDArray:
    """Filter the values, at each step with the row of `taps` that `choices` names."""
    size, lags = len(order), taps.shape[1]
    result, given = np.empty(rows.shape), np.zeros((_TILE + lags, LANES))
    tile, turns = np.empty((_TILE, LANES)), order[::-1].copy() if transpose else order
    for first in range(0, len(rows), LANES):
        for start in range(0, size, _TILE):
            places, past = turns[start : start + _TILE], min(start, lags)
            _gather(rows[first : first + LANES], turns[start - past : start + _TILE], given)
            for t in range(len(places)):
                turn, odd, even = start + t, zeros(tile), zeros(tile)
                for lag in range(min(lags, turn + 1)):
                    tap = taps[choices[size - 1 - turn + lag if transpose else turn], lag]
                    # Two sums in turn do not wait for each other.
                    odd, even = even, odd + tap * load(given, (past + t - lag, 0))
                store(tile, (t, 0), odd + even)
            _scatter(result[first : first + LANES], places, tile)
    return result
