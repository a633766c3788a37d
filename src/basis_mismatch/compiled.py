"""The decorator for every compiled function of the package."""

from collections.abc import Callable
from typing import Any

import numba

from basis_mismatch.fingerprint import fingerprint


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached on disk and free of the GIL.

    Numba renews its cache only when the function's own file changes, so an edit to a callee in
    another file would leave the old machine code running. The cache is stamped with the
    fingerprint of the module and all that it imports instead.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(cache=True, nogil=True, **options)(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            dispatcher._cache._cache_file._source_stamp = fingerprint(function.__module__)
        return dispatcher

    return decorate
