"""Interleaved timing of contenders, each with its error."""

import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

OURS = "basis-mismatch"


@dataclass
class Contender:
    """`solve()` is timed, and solves the first `vectors` problems. `dense` is not timed.

    Each library returns its own form of result, sparse or not; `dense` turns it into (K, vectors).
    """

    name: str
    vectors: int
    solve: Callable[[], Any]
    dense: Callable[[Any], np.ndarray] = np.column_stack


class Referee:
    """Runs races, and keeps their results for one table."""

    def __init__(self, seconds: float, only: str) -> None:
        self.seconds, self.only = seconds, only
        self.cells: dict[str, dict[str, dict[str, str]]] = {}
        self.columns: dict[str, None] = {}

    def wants(self, task: str, column: str) -> bool:
        return bool(re.search(self.only, f"{task} {column}"))

    def race(
        self,
        task: str,
        column: str,
        contenders: list[Contender],
        truth: np.ndarray,
        clock: Callable[[], float] = time.process_time,
        once: bool = False,
    ) -> None:
        """Time the contenders in turn, at least three times. The first is the one on trial.

        A warm-up round gives the errors, on the vectors that all of them solve. A race too long
        to repeat is run `once`, and its caller warms the contenders up on a small problem.
        """
        if not self.wants(task, column):
            return
        print(f"{task} {column}", file=sys.stderr)
        common = min(contender.vectors for contender in contenders)
        errors = []

        def lap(scored: bool) -> list[float]:
            times = []
            for contender in contenders:
                start = clock()
                result = contender.solve()
                times.append(clock() - start)
                if scored:
                    faults = contender.dense(result)[:, :common] - truth[:, :common]
                    errors.append(np.sum(abs(faults) ** 2) / common)
            return times

        first = lap(scored=True)
        # If a long first round did include some warming up, the median discards it.
        times = [first] if once or sum(first) > 3 else []
        while not once and (len(times) < 3 or np.sum(times) < self.seconds):
            times.append(lap(scored=False))
        medians = np.median(times, axis=0) / [contender.vectors for contender in contenders]
        for contender, median, error in zip(contenders, medians, errors, strict=True):
            ratio = "" if contender is contenders[0] else f"**{_figure(median / medians[0])}×** "
            cell = f"{ratio}{duration(median)}, {10 * np.log10(error):.1f} dB"
            self.note(task, contender.name, column, cell.replace("-", "−"))

    def note(self, task: str, row: str, column: str, text: str) -> None:
        self.cells.setdefault(task, {}).setdefault(row, {})[column] = text
        self.columns[column] = None

    def table(self) -> str:
        """The results so far, in Markdown."""
        lines = [["", "", *self.columns], ["---"] * (2 + len(self.columns))]
        for task, rows in self.cells.items():
            for place, (name, cells) in enumerate(rows.items()):
                lines.append(
                    ["" if place else task, name, *(cells.get(c, "") for c in self.columns)]
                )
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def peak_megabytes(status: str = "") -> float:
    """The most memory that this process has held, or another with this `status` from Linux."""
    status = status or Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1.024e-3


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def duration(seconds: float) -> str:
    factor, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{_figure(seconds * factor)} {unit}"
