"""The search for the parameters of a term, on a cheap stand-in for the score."""

from collections.abc import Callable
from itertools import combinations
from operator import add, itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def minimised(
    cost: Callable[[T], float], start: T, size: int, moved: Callable[[Any, NDArray], T] = add
) -> tuple[float, T]:
    """Newton's method by finite differences, in `size` coordinates such as logarithms.

    The cost is needed to about 0.5, which takes this a fraction of a general method's evaluations.
    """
    value, best, steps = cost(start), start, 0.5 * np.eye(size)
    for _ in range(8):
        up, down = (np.array([cost(moved(best, s * x)) for x in steps]) - value for s in (1, -1))
        hessian = np.diag(up + down)
        for i, j in combinations(range(size), 2):
            both = cost(moved(best, steps[i] + steps[j])) - value
            hessian[i, j] = hessian[j, i] = both - up[i] - up[j]
        if not np.isfinite(hessian).all():
            break
        curvatures, axes = np.linalg.eigh(hessian)
        slopes = axes.T @ (down - up) / 2
        step = axes @ (slopes / np.maximum(np.abs(curvatures), np.abs(slopes) / 6 + 1e-9)) / 2
        trials = [moved(best, length * step) for length in (1, 0.3, 2.5)]
        gain, trial = max(((value - cost(trial), trial) for trial in trials), key=itemgetter(0))
        if gain > 0:
            value, best = value - gain, trial
        if not gain > 0.5:
            break
    return value, best
