"""The restricted likelihood of smooth processes, and a search for the process that it favours."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from math import exp, log
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from basis_mismatch.observation.noise.covariance import Process, kalman_arguments
from basis_mismatch.observation.noise.samples import Samples

Cost = Callable[[Process], float]
Limits = Callable[[Process], Process]


def restricted(
    samples: Samples, processes: list[Process], columns: NDArray, fitted: int, dof: float
) -> tuple[float, float]:
    """−log of the restricted likelihood of processes beside unit white noise, and the noise level.

    The first `fitted` columns are orthonormal regressors, and the others are snapshots.
    """
    log_determinant = 0.0
    if processes:
        from basis_mismatch.observation.noise.filters import kalman

        arguments, variances = kalman_arguments(samples, processes, np.ones(len(columns)))
        columns = columns.copy()
        kalman(columns, *arguments, False)
        columns /= np.sqrt(variances)[:, None]
        log_determinant = np.log(variances).sum()
    gram = columns.T @ columns
    rss = gram.diagonal()[fitted:].sum()
    if fitted:
        factor, solution, failed = lapack.dposv(gram[:fitted, :fitted], gram[:fitted, fitted:])
        if failed:
            return np.inf, np.inf
        rss = max(rss - np.vdot(solution, gram[:fitted, fitted:]), 1e-14 * rss)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
    return (dof * log(rss + 1e-300) + (len(gram) - fitted) * log_determinant) / 2, rss / dof


def cheapest(cost: Cost, process: Process, limited: Limits, bar: float) -> tuple[float, Process]:
    """The cheapest process like this one, going on to neighbouring orders while they gain.

    If the first order does not get below `bar`, no other is tried.
    """
    best = _minimised(cost, process, limited)
    if not best[0] < bar:
        return best
    for step in 1, -1:
        order = process.order
        while best[1].order == order and 1 <= (order := order + step) <= 3:
            start = replace(best[1], order=order, rate=best[1].rate * 3.0**step)
            best = min(best, _minimised(cost, start, limited), key=itemgetter(0))
    if process.owner is not None and len(process.variances) == 2:
        # A line's amplitude and its phase may vary by different amounts.
        shares = best[1].variances.mean() * np.array([[2, 0.01], [0.01, 2], [1, 1]])
        trials = [replace(best[1], variances=variances) for variances in shares]
        best = min(best, *((cost(trial), trial) for trial in trials), key=itemgetter(0))
        if np.ptp(best[1].variances):
            best = _minimised(cost, best[1], limited)
    return best


def _minimised(cost: Cost, process: Process, limited: Limits) -> tuple[float, Process]:
    """Newton's method by finite differences, in the logarithms of the rate and the variances.

    The cost is needed to about 0.5, which takes this a fraction of a general method's evaluations.
    """
    count = 1 + bool(np.ptp(process.variances))
    size = 1 + count + (process.position is not None)

    def moved(x: NDArray) -> Process:
        rate, variances = process.rate * exp(x[0] / 2), process.variances * np.exp(x[1 : 1 + count])
        trial = replace(process, rate=rate, variances=variances)
        if process.position is not None:
            trial = replace(trial, position=process.position + float(0.1 * process.rate * x[2]))
        return limited(trial)

    process, steps = limited(process), 0.5 * np.eye(size)
    value = cost(process)
    for _ in range(8):
        up, down = (np.array([cost(moved(sign * x)) for x in steps]) - value for sign in (1, -1))
        hessian = np.diag(up + down)
        for i, j in combinations(range(size), 2):
            hessian[i, j] = hessian[j, i] = cost(moved(steps[i] + steps[j])) - value - up[i] - up[j]
        if not np.isfinite(hessian).all():
            break
        curvatures, axes = np.linalg.eigh(hessian)
        slopes = axes.T @ (down - up) / 2
        step = axes @ (slopes / np.maximum(np.abs(curvatures), np.abs(slopes) / 6 + 1e-9)) / 2
        trials = [moved(length * step) for length in (1, 0.3, 2.5)]
        gain, best = max(((value - cost(trial), trial) for trial in trials), key=itemgetter(0))
        if gain > 0:
            value, process = value - gain, best
        if not gain > 0.5:
            break
    return value, process
