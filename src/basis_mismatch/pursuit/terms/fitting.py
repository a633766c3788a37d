"""The search for the parameters of a term, on a cheap stand-in for the score."""

from collections.abc import Callable
from itertools import combinations
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
# The cost is needed to about this.
_NEEDED = 0.5


def minimised(
    cost: Callable[[T], float], start: T, size: int, moved: Callable[[Any, NDArray], T] = add
) -> tuple[float, T]:
    """Newton's method by finite differences, in `size` coordinates such as logarithms.

    A rough minimum takes this a fraction of a general method's evaluations.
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
        along = slopes / np.maximum(np.abs(curvatures), np.abs(slopes) / 6 + 1e-9)
        promised = along @ (slopes - curvatures * along / 2)
        if promised < _NEEDED / 5:
            break
        gain, found, is_quadratic = 0.0, best, False
        for length in 1, 0.3, 2.5:
            trial = moved(best, length * (axes @ along) / 2)
            if (own := value - cost(trial)) > gain:
                gain, found = own, trial
            # Where a whole step gains what it promised, no other length would do much better.
            if length == 1 and (is_quadratic := abs(own - promised) < promised / 5):
                break
        value, best = value - gain, found
        if gain < _NEEDED or (is_quadratic and gain < 5 * _NEEDED and np.abs(along).max() < 1):
            break
    return value, best
