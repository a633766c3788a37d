"""A quicker start and end for the processes that this package owns."""

import atexit
import gc


def spare_the_collector() -> None:
    """Imports make a million objects that never die, and going over them again takes 0.3 s."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
