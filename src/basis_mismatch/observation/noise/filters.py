"""Compiled filters that whiten noise in time linear in the record.

Each takes vectors as the columns of an (n, R) array, visits the rows in the given `order`, and
has a mode that applies its transpose.

The Kalman filter is for white noise plus smooth random processes. A process is a chain of one to
three equal first-order low-pass filters on white noise, which gives it a Matérn covariance
(Hartikainen and Särkkä, 2010), and is seen through a carrier. As in celerite (Foreman-Mackey et
al., 2017), the filter tracks what the past has taken off the stationary covariance, so it needs
no process noise and takes any gaps.
"""

from math import comb

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

# Keeps decaying states above the subnormal numbers, which are a hundred times slower.
_TINY = 1e-120


def chains(orders: list[int], rates: list[float]) -> NDArray:
    """For each state of some processes, a row of its process, depth, rate, and two weights.

    The first weight is its stationary covariance with the process, and the second is 1 for the
    state that is the process.
    """
    return np.array(
        [
            (
                process,
                depth,
                rate,
                comb(depth + order - 1, depth)
                * 2 ** (order - 1 - depth)
                / comb(2 * order - 2, order - 1),
                depth == order - 1,
            )
            for process, (order, rate) in enumerate(zip(orders, rates, strict=True))
            for depth in range(order)
        ],
        float,
    )


@compiled(fastmath=True)
def _transition(states: NDArray, gap: float, F: NDArray) -> None:
    """Fill in the three diagonals of the states' transition over a gap."""
    decay = 1.0
    for j in range(len(states)):
        u = states[j, 2] * gap
        if states[j, 1] == 0:
            decay = np.exp(-min(u, 200.0))
        F[0, j] = decay
        F[1, j] = decay * u if states[j, 1] > 0 else 0.0
        F[2, j] = decay * u * u / 2 if states[j, 1] > 1 else 0.0


@compiled(fastmath=True)
def _advance(X: NDArray, F: NDArray) -> None:
    """Apply the transition to the rows of X, of which the first two are padding."""
    for j in range(len(X) - 3, -1, -1):
        own, first, second = F[0, j], F[1, j], F[2, j]
        for r in range(X.shape[1]):
            X[j + 2, r] = own * X[j + 2, r] + first * X[j + 1, r] + second * X[j, r] + _TINY


@compiled(fastmath=True)
def kalman_gains(
    order: NDArray, gaps: NDArray, white: NDArray, carriers: NDArray, states: NDArray
) -> tuple[NDArray, NDArray]:
    """The gains (n, states), and the variance of each value's innovation."""
    count = len(states)
    gains, variances = np.empty((len(order), count)), np.empty(len(order))
    S, F, k = np.zeros((count + 2, count + 2)), np.zeros((3, count)), np.empty(count)
    last = -1.0
    for step in range(len(order)):
        i = order[step]
        if gaps[step] > 0:
            if gaps[step] != last:
                last = gaps[step]
                _transition(states, last, F)
            _advance(S, F)
            for a in range(2, count + 2):
                for j in range(count):
                    k[j] = F[0, j] * S[a, j + 2] + F[1, j] * S[a, j + 1] + F[2, j] * S[a, j]
                for j in range(count):
                    S[a, j + 2] = k[j]
        for j in range(count):
            k[j] = states[j, 3] * carriers[i, int(states[j, 0])]
        for a in range(count):
            if states[a, 4]:
                h = carriers[i, int(states[a, 0])]
                for j in range(count):
                    k[j] -= h * S[a + 2, j + 2]
        spread = 0.0
        for j in range(count):
            spread += states[j, 4] * carriers[i, int(states[j, 0])] * k[j]
        variances[i] = white[i] + max(spread, 0.0)
        for a in range(count):
            gains[step, a] = gain = k[a] / variances[i]
            for j in range(count):
                S[a + 2, j + 2] += gain * k[j]
    return gains, variances


@compiled(fastmath=True)
def kalman(
    values: NDArray,
    order: NDArray,
    gaps: NDArray,
    carriers: NDArray,
    states: NDArray,
    gains: NDArray,
    transpose: bool,
) -> None:
    """Replace the values by their innovations: what the earlier ones do not predict."""
    count, columns = len(states), values.shape[1]
    X, F = np.zeros((count + 2, columns)), np.zeros((3, count))
    last = -1.0
    for turn in range(len(order)):
        step = len(order) - 1 - turn if transpose else turn
        i, gap = order[step], gaps[step]
        if gap > 0 and gap != last:
            last = gap
            _transition(states, gap, F)
        if gap > 0 and not transpose:
            _advance(X, F)
        for j in range(count):
            seen = -states[j, 4] * carriers[i, int(states[j, 0])]
            if weight := gains[step, j] if transpose else seen:
                for r in range(columns):
                    values[i, r] += weight * X[j + 2, r]
        for j in range(count):
            seen = -states[j, 4] * carriers[i, int(states[j, 0])]
            if weight := seen if transpose else gains[step, j]:
                for r in range(columns):
                    X[j + 2, r] += weight * values[i, r]
        if gap > 0 and transpose:
            for j in range(count):
                for r in range(columns):
                    X[j, r] += F[2, j] * X[j + 2, r]
                    X[j + 1, r] += F[1, j] * X[j + 2, r]
                    X[j + 2, r] = F[0, j] * X[j + 2, r] + _TINY


@compiled(fastmath=True)
def correlated(values: NDArray, order: NDArray, gaps: NDArray, states: NDArray) -> NDArray:
    """The correlation matrix of one process times the values, as a forward and a backward sum."""
    result, F = -values, np.zeros((3, len(states)))
    for backward in (False, True):
        X = np.zeros((len(states) + 2, values.shape[1]))
        for turn in range(len(order)):
            step = len(order) - 1 - turn if backward else turn
            _transition(states, gaps[(step + backward) % len(order)], F)
            _advance(X, F)
            for r in range(values.shape[1]):
                for j in range(len(states)):
                    X[j + 2, r] += states[j, 3] * values[order[step], r]
                result[order[step], r] += X[-1, r]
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
