"""The progress of a run, on standard error."""

import sys
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column


class Bar:
    """A bar that renews itself on a terminal; in a log, a line for each tenth of the jobs."""

    def __init__(self, hidden: bool) -> None:
        self._console = Console(file=sys.stderr, highlight=False, markup=False, quiet=hidden)
        rest = Column(ratio=1, no_wrap=True, overflow="ellipsis")
        self._display = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False, table_column=rest),
            console=self._console,
            expand=True,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self._console.is_interactive,
        )
        self._task = self._display.add_task("", total=None)
        self._done = self._total = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._total and self._console.is_interactive:
            self._display.stop()

    def start(self, total: int) -> None:
        """Show the bar, for this many jobs."""
        self._total = total
        self._display.update(self._task, total=total)
        self._display.start()

    def advance(self) -> None:
        """Count a finished job."""
        self._done += 1
        self._display.advance(self._task)
        new_tenth = 10 * self._done // self._total > 10 * (self._done - 1) // self._total
        if new_tenth and not self._console.is_interactive:
            self._console.print(f"{self._done:,} of {self._total:,} jobs done")

    def describe(self, running: str, failed: int) -> None:
        """Say what is being done, and how many jobs have failed."""
        text = f"({failed:,} failed) {running}" if failed else running
        self._display.update(self._task, description=text)
