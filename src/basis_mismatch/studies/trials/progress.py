"""A job's progress: in its log, and for the process that reports its crash."""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS = 10.0


class SharedText:
    """A short text that a process can still read after its forked child wrote it and died."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 16384)

    def read(self) -> str:
        """The text."""
        return self._memory[: self._memory.find(b"\0", 0)].decode(errors="ignore")

    def write(self, text: str) -> None:
        """Replace it, by as much of `text` as fits."""
        data = text.encode(errors="replace")[: len(self._memory) - 1] + b"\0"
        self._memory[: len(data)] = data

    @contextmanager
    def during(self, text: str) -> Iterator[None]:
        """Hold `text` for a while, unless an outer context holds one already."""
        before = self.read()
        self.write(before or text)
        try:
            yield
        finally:
            self.write(before)


# The trial on which a user's function is at work.
whereabouts = SharedText()


class Progress:
    """Prints how much of `total` is done, at most every `SECONDS`."""

    def __init__(self) -> None:
        self.total = self._done = 0
        self._start = self._last = time.monotonic()

    def advance(self, count: int = 1) -> None:
        """Count some more trials as done, each at one point of the sweep."""
        self._done += count
        if (now := time.monotonic()) - self._last >= SECONDS:
            self._last, spent = now, now - self._start
            left = spent * (self.total / self._done - 1)
            done = f"{self._done:,} of {self.total:,} trials"
            print(f"{done} in {spent:.0f} s, about {left:.0f} s to go", flush=True)
