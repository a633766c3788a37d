"""A cache for a function of arrays that is often called twice alike."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
# Larger arguments are not kept, since they and the result would stay in memory.
_MOST_BYTES = 2**23


def remembering_the_last(function: Callable[..., T]) -> Callable[..., T]:
    """The function, which is not called again while its arguments keep their content and layout.

    Its callers share the result, and must not change it.
    """
    last: Any = None, None

    @wraps(function)
    def remembering(*arguments: Any) -> T:
        nonlocal last
        arrays = list(map(np.asarray, arguments))
        if sum(each.nbytes for each in arrays) > _MOST_BYTES:
            return function(*arguments)
        key = [(each.dtype, each.shape, each.strides, each.tobytes()) for each in arrays]
        if (known := last)[0] != key:  # Another thread may replace `last` at any time.
            known = last = key, function(*arguments)
        return known[1]

    return remembering
