"""Progress on standard error, and the result on standard output."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Timer

from rich import box
from rich.console import Console
from rich.progress import Progress as Display
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from basis_mismatch.compiled import announcing
from basis_mismatch.measurements.analysis import Analysis, Progress
from basis_mismatch.measurements.job import WRITING
from basis_mismatch.measurements.wording import (
    component_columns,
    doubts,
    explanations,
    headline,
    reading,
    remarks,
    verdict,
)

LOG_SECONDS, PATIENCE_SECONDS = 5.0, 2.0
# So wide that no digit is ever cut; a table takes only the room that it needs.
_WIDTH = 1000
_ASCII = str.maketrans({"±": "+/-", "µ": "u", "×": "x"})


@contextmanager
def progress_line() -> Iterator[Progress]:
    """A line that renews itself on a terminal; in a log, a new line every few seconds."""
    console = Console(stderr=True, highlight=False)
    start = last = time.monotonic()

    def log(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            console.print(f"{last - start:.0f} s: {text}")

    with announcing(lambda: console.print("Compiling for this machine. Later runs start sooner.")):
        if not console.is_terminal:
            yield log
            return
        columns = SpinnerColumn("line"), TextColumn("{task.description}"), TimeElapsedColumn()
        with Display(*columns, console=console, transient=True) as display:
            task = display.add_task("")
            yield lambda text: display.update(task, description=text)


@contextmanager
def early_answer(progress: Progress) -> Iterator[tuple[Progress, Callable[[Analysis], None]]]:
    """The same `progress`, and a preview that shows the plain fit if the search goes on."""
    due, timers = time.monotonic() + PATIENCE_SECONDS, []

    def show(analysis: Analysis) -> None:
        with Console(stderr=True, width=_WIDTH) as console:
            console.print("A first fit, in white noise. Ctrl-C keeps the best fit so far.")
            _print_table(console, analysis)

    def preview(analysis: Analysis) -> None:
        timers.append(Timer(due - time.monotonic(), show, [analysis]))
        timers[-1].start()

    def withdraw() -> None:
        while timers:
            timers[-1].cancel()
            timers.pop().join()

    def watched(text: str) -> None:
        if text == WRITING:
            withdraw()
        progress(text)

    try:
        yield watched, preview
    finally:
        withdraw()


def print_result(analysis: Analysis, out: Path | None) -> None:
    """Print what was read, the verdict with its reasons, the components, and what they mean."""
    console = Console(width=_WIDTH)
    plain = partial(_plain, console)
    for line in reading(analysis):
        console.print(plain(line))
    console.line()
    console.print(plain(headline(analysis)))
    console.print(plain(verdict(analysis), "bold"))
    for line in doubts(analysis):
        console.print(plain(f"Doubt: {line}", "yellow"))
    _print_table(console, analysis)
    for line in explanations(analysis):
        console.print(plain(line))
    for line in remarks(analysis):
        console.print(plain(f"Note: {line}"))
    if out is not None:
        console.print(plain(f"Wrote components.csv, components.parquet and report.html in {out}"))


def _print_table(console: Console, analysis: Analysis) -> None:
    if columns := component_columns(analysis):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title in columns:
            table.add_column(_plain(console, title), justify="left" if title == "note" else "right")
        for row in zip(*columns.values(), strict=True):
            table.add_row(*(_plain(console, cell) for cell in row))
        console.line()
        console.print(table)
        console.line()


def _plain(console: Console, text: str, style: str = "") -> Text:
    """Text that is never read as markup, in characters that the terminal has."""
    text = "".join(each if each.isprintable() else " " for each in text)
    text = text.translate(_ASCII) if console.options.ascii_only else text
    return Text(text.encode(console.encoding, "replace").decode(console.encoding), style)
