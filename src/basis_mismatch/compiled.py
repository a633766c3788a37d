"""The decorator for every compiled function of the package."""

from collections.abc import Callable
from typing import Any

import numba

from basis_mismatch.fingerprint import fingerprint


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached on disk and free of the GIL.

    Numba renews its cache only when the function's own file changes, so an edit to a callee in
    another file would leave the old machine code running. The cache goes by the function's name,
    so that name gets the fingerprint of the module and all that it imports.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{fingerprint(function.__module__)}"
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # No folder for the cache can be written: compile in each process.
            return numba.njit(nogil=True, **options)(function)

    return decorate
