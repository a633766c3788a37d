"""Progress on standard error, and the result on standard output."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import Progress as Display
from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from basis_mismatch.compiled import announcing
from basis_mismatch.measurements.analysis import Analysis, Progress
from basis_mismatch.measurements.wording import component_columns, explanations, headline, reading

LOG_SECONDS = 5.0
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


def print_result(analysis: Analysis, out: Path | None) -> None:
    """Print what was read, the components, what they mean, and each reason for doubt."""
    # So wide that no digit is ever cut; a table takes only the room that it needs.
    console = Console(width=1000)

    def plain(text: str, style: str = "") -> Text:
        """Text that is never read as markup, in characters that the terminal has."""
        text = "".join(each if each.isprintable() else " " for each in text)
        text = text.translate(_ASCII) if console.options.ascii_only else text
        return Text(text.encode(console.encoding, "replace").decode(console.encoding), style)

    for line in reading(analysis):
        console.print(plain(line))
    console.line()
    console.print(plain(headline(analysis)))
    if columns := component_columns(analysis):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title in columns:
            table.add_column(plain(title), justify="left" if title == "note" else "right")
        for row in zip(*columns.values(), strict=True):
            table.add_row(*map(plain, row))
        console.line()
        console.print(table)
        console.line()
    for line in explanations(analysis):
        console.print(plain(line))
    for note in analysis.notes:
        console.print(plain(f"Note: {note.text}", "yellow"))
    if out is not None:
        console.print(plain(f"Wrote components.csv, components.parquet and report.html in {out}"))
