"""The decorator for every compiled function of the package."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numba
from numba.core import event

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
            dispatcher = numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # No folder for the cache can be written: compile in each process.
            dispatcher = numba.njit(nogil=True, **options)(function)
        _ignore_constants(dispatcher)
        return dispatcher

    return decorate


class _Notice(event.Listener):
    def __init__(self, say: Callable[[], object]) -> None:
        self._unsaid = [say]

    def on_start(self, _: event.Event) -> None:
        if self._unsaid:
            self._unsaid.pop()()

    def on_end(self, _: event.Event) -> None:
        """Numba asks for this too."""


def announcing(say: Callable[[], object]) -> AbstractContextManager:
    """A context that calls `say` once, if a function is not in the cache and must be compiled."""
    return event.install_listener("numba:compile", _Notice(say))


def _ignore_constants(dispatcher: Any) -> None:
    """Compile the function once for each type of argument, and not again for each constant.

    To Numba, the 0 that a caller's counter starts from is a type of its own.
    """
    if template := getattr(dispatcher, "get_call_template", None):
        dispatcher.get_call_template = lambda arguments, keywords: template(
            tuple(map(numba.types.unliteral, arguments)), keywords
        )
