"""The barrier method (Boyd and Vandenberghe, Convex Optimization, 2004, section 11.3)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# The factor by which the objective's weight grows, and the most Newton steps at each weight.
_GROWTH, _STEPS = 20.0, 40
# A point is near enough to the path once the square of Newton's decrement is below this.
_CENTRED, _FINAL = 0.5, 1e-4


def follow_path(
    x: NDArray,
    value: Callable[[NDArray, float], float],
    newton: Callable[[NDArray, float], tuple[NDArray, float]],
    first: float,
    last: float,
) -> tuple[NDArray, float]:
    """Minimise t·objective + barrier for t from `first` to `last`; return the last point and t.

    Args:
        x: A strictly feasible start.
        value: That sum, or infinity outside the feasible set.
        newton: Newton's step for it, and the square of its decrement.
    """
    count = max(int(np.ceil(np.log(last / first) / np.log(_GROWTH))), 0)
    centred = x, first
    for t in np.geomspace(first, last, count + 1).tolist():
        here = value(x, t)
        for _ in range(_STEPS):
            try:
                step, decrement = newton(x, t)
            except np.linalg.LinAlgError:
                return centred
            if 0 <= decrement < (_FINAL if t == last else _CENTRED):
                break
            length = 1.0
            while not (there := value(x + length * step, t)) < here - 0.05 * length * decrement:
                if (length := length / 2) < 1e-6:  # Rounding hides any further gain.
                    return (x, t) if 0 <= decrement < _CENTRED else centred
            x, here = x + length * step, there
        centred = x, t
    return centred
