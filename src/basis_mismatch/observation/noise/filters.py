"""Compiled filters that whiten noise in time linear in the record.

Each takes vectors as the columns of an (n, R) array, visits the rows in the given `order`, and
has a mode that applies its transpose.

The Kalman filter is for white noise plus smooth random processes. A process is a chain of one to
three equal first-order low-pass filters on white noise, which gives it a Matérn covariance
(Hartikainen and Särkkä, 2010), and is seen through a carrier. As in celerite (Foreman-Mackey et
al., 2017), the filter tracks what the past has taken off the stationary covariance, so it needs
no process noise and takes any gaps.
"""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

# Keeps decaying states above the subnormal numbers, which are a hundred times slower.
_TINY = 1e-120
# The transition between the two parts of a complex value.
_STILL = 1.0, 0.0, 0.0
# By order, the stationary covariance of each state with the process, which is the last state. A
# shorter chain leaves its first states at zero.
_COVARIANCES = {1: (0, 0, 1), 2: (0, 1, 1), 3: (2 / 3, 1, 1)}

Triple = tuple[float, float, float]


def chains(orders: list[int], rates: list[float]) -> NDArray:
    """For each of some processes, a row of the covariances of its three states, and its rate."""
    rows = [(*_COVARIANCES[order], rate) for order, rate in zip(orders, rates, strict=True)]
    return np.array(rows, float)


@compiled(fastmath=True)
def _transition(chains: NDArray, gap: float, F: NDArray) -> None:
    """Fill in the three diagonals of each chain's transition over a gap."""
    for p in range(len(chains)):
        u = chains[p, 3] * gap
        decay = np.exp(-min(u, 200.0))
        F[p, 0], F[p, 1], F[p, 2] = decay, decay * u, decay * u * u / 2


@compiled(fastmath=True)
def _advanced(f: Triple, a: float, b: float, c: float) -> Triple:
    """The states of a chain after a transition. In reverse order, after its transpose."""
    return f[0] * a + _TINY, f[0] * b + f[1] * a + _TINY, f[0] * c + f[1] * b + f[2] * a + _TINY


@compiled(fastmath=True)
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


@compiled(fastmath=True)
def kalman(
    values: NDArray,
    order: NDArray,
    gaps: NDArray,
    carriers: NDArray,
    chains: NDArray,
    gains: NDArray,
    transpose: bool,
) -> None:
    """Replace the values by their innovations: what the earlier ones do not predict."""
    count, columns, size = len(chains), values.shape[1], len(order)
    X, F, last = np.zeros((count, 3, columns)), np.empty((count, 3)), -1.0
    for turn in range(1, size):
        step, past = (size - 1 - turn, size - turn) if transpose else (turn, turn - 1)
        i, j, gap = order[step], order[past], gaps[max(step, past)]
        if gap > 0 and gap != last:
            last = gap
            _transition(chains, gap, F)
        for p in range(count):
            f, at = (F[p, 0], F[p, 1], F[p, 2]) if gap > 0 else _STILL, min(step, past)
            g0, g1, g2 = gains[at, p, 0], gains[at, p, 1], gains[at, p, 2]
            h = carriers[j if transpose else i, p]
            for r in range(columns if transpose else 0):
                c, b, a = _advanced(f, X[p, 2, r] - h * values[j, r], X[p, 1, r], X[p, 0, r])
                X[p, 0, r], X[p, 1, r], X[p, 2, r] = a, b, c
                values[i, r] += g0 * a + g1 * b + g2 * c
            for r in range(0 if transpose else columns):
                v = values[j, r]
                a, b, c = _advanced(f, X[p, 0, r] + g0 * v, X[p, 1, r] + g1 * v, X[p, 2, r] + g2 * v)
                X[p, 0, r], X[p, 1, r], X[p, 2, r] = a, b, c
                values[i, r] -= h * c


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
def _banded_vector(values: NDArray, taps: NDArray, choices: NDArray, transpose: bool) -> NDArray:
    """The same for one vector in order and reversed taps, where the inner loop is over the taps."""
    size = taps.shape[1]
    padded, result = np.zeros(len(values) + size - 1), np.empty(len(values))
    if not transpose:
        padded[size - 1 :] = values
    for step in range(len(values)):
        row, window, value, total = (
            taps[choices[step]],
            padded[step : step + size],
            values[step],
            0.0,
        )
        if transpose:
            for lag in range(size):
                window[lag] += row[lag] * value
        else:
            for lag in range(size):
                total += row[lag] * window[lag]
        result[step] = total
    return padded[size - 1 :] if transpose else result


@compiled(fastmath=True)
def banded(
    values: NDArray, order: NDArray, taps: NDArray, choices: NDArray, transpose: bool
) -> NDArray:
    """Filter the values, at each step with the row of `taps` that `choices` names."""
    result = np.zeros(values.shape)
    if values.shape[1] == 1:
        result[order, 0] = _banded_vector(
            values[order, 0], taps[:, ::-1].copy(), choices, transpose
        )
        return result
    for step in range(len(order)):
        row, count = taps[choices[step]], min(taps.shape[1], step + 1)
        # Four lags at a time load and store each sum a quarter as often.
        total, grouped = result[order[step]], 0 if transpose else count - count % 4
        for lag in range(0, grouped, 4):
            a, b = values[order[step - lag]], values[order[step - lag - 1]]
            c, d = values[order[step - lag - 2]], values[order[step - lag - 3]]
            ta, tb, tc, td = row[lag], row[lag + 1], row[lag + 2], row[lag + 3]
            for r in range(len(total)):
                total[r] += ta * a[r] + tb * b[r] + tc * c[r] + td * d[r]
        for lag in range(grouped, count):
            tap, target, source = row[lag], order[step], order[step - lag]
            if transpose:
                target, source = source, target
            for r in range(values.shape[1]):
                result[target, r] += tap * values[source, r]
    return result
