"""The scores of a block: for each series and point, a table with a row for each trial."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from basis_mismatch.studies.trials.batch import Batch, Work
from basis_mismatch.studies.trials.estimates import Found
from basis_mismatch.studies.trials.point import Description
from basis_mismatch.studies.trials.returned import described, numeric
from basis_mismatch.studies.trials.store import Archive, table

# A series, a noise level, some trials, and their measures: each a number, or one for each record.
Scores = Iterator[tuple[str, int, np.ndarray, dict[str, Any]]]


def tabulate(work: Work, rows: list[int], score: Callable[[Batch], Scores], out: Archive) -> None:
    """Store the tables of a group of points, as `series/row`. A trial has its vectors' mean."""
    tables: dict[str, dict[str, np.ndarray]] = {}
    for batch in work.batches(rows):
        for series, level, slots, measures in score(batch):
            columns = tables.setdefault(f"{series}/{rows[level]}", {})
            for name, values in measures.items():
                if name not in columns:
                    columns[name] = np.full(work.block.count, np.nan)
                if batch.vectors > 1 and np.size(values) > 1:
                    values = np.reshape(values, (-1, batch.vectors)).mean(axis=1)
                columns[name][slots] = values
    for name, columns in tables.items():
        out[name] = table(work.block.count, **columns)


def own_measure(batch: Batch, level: int, found: Found, name: str, own: Description) -> np.ndarray:
    """A user's measure of each record. It gets all that the estimator found."""
    numbers = np.empty(len(found.used))
    for record in range(len(numbers)):
        try:
            value = batch.call(own, level, record, estimate=found.components(batch, record))
        except ValueError as error:
            raise ValueError(f"the measure {name!r} {error}") from None
        number = numeric(float(value) if isinstance(value, bool | np.bool_) else value)
        if number is None or number.size != 1 or number.dtype.kind == "c":
            raise ValueError(
                f"the measure {name!r} returned {described(value)} on "
                f"{batch.where(level, record)}; it must return one real number"
            )
        numbers[record] = number.item()
    return numbers
