"""A long job's progress, in its log."""

import time

SECONDS = 10.0


class Progress:
    """Prints how much of `total` is done, at most every `SECONDS`."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._start = self._last = time.monotonic()

    def advance(self, count: int = 1) -> None:
        """Count some more trials as done, each at one point of the sweep."""
        self._done += count
        if (now := time.monotonic()) - self._last >= SECONDS:
            self._last, spent = now, now - self._start
            left = spent * (self._total / self._done - 1)
            done = f"{self._done:,} of {self._total:,} trials"
            print(f"{done} in {spent:.0f} s, about {left:.0f} s to go", flush=True)
