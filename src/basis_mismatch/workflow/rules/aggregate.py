"""The rule `aggregate`: a study's tables, and the archive of its estimates."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.scoring.summary import Measure, Summary
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.keeping import keep_estimates
from basis_mismatch.studies.trials.store import Archive, files_behind
from basis_mismatch.tables import describe, write_csv, write_table
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import listed

GROSS = 100
_FIRST = ("value", "stderr", "median", "support_rate", "trials", "failures")
_POINTS_A_GROUP = 32
Tables = dict[str, np.ndarray]


def aggregate(spec: Spec, points: Path, blocks: Path, folder: Path) -> None:
    """Write `trials.parquet` block by block, then the summary, the timings and the estimates."""
    files, settings = listed(blocks), spec.settings
    study, swept, units = settings["study"], _points(settings["sweep"]), settings["position_units"]
    read = settings["files"] | files_behind(files.values())
    more = {"code": settings["code"], "files": dict(sorted(read.items()))}
    more |= {"position_units": units} if units else {}
    fields = [("series", pa.string()), ("trial", pa.int64()), ("realisation", pa.int64())]
    fields += [(n, pa.bool_() if n == "failed" else pa.float64()) for n, *_ in settings["columns"]]
    schema = describe(pa.schema([*swept.schema, *fields]), study, **more)
    names = "trials.parquet", "summary.parquet", "summary.csv", "timings.parquet", "estimates.npz"
    parts = []
    with atomic(*(folder / name for name in names)) as (trials, summary, csv, timings, estimates):
        with pq.ParquetWriter(trials, schema, compression="zstd") as writer:
            for series in settings["series"]:
                with tempfile.TemporaryFile(dir=folder) as scratch:
                    parts.append(_gathered(settings, series, files, swept, writer, scratch))
        table = pd.concat(parts, ignore_index=True)
        times = table.loc[table["kind"] == "estimator", [*swept.column_names, "series", "seconds"]]
        write_table(times, timings, study, **more)
        table = table.drop(columns="seconds")
        write_table(table, summary, study, **more)
        write_csv(table, csv)
        keep_estimates(estimates, settings, points, files)


def _points(sweep: list[tuple[str, list[Any]]]) -> pa.Table:
    """The swept columns, with a row for each point."""
    columns = zip(*itertools.product(*(values for _, values in sweep)), strict=True)
    return pa.table({name: list(column) for (name, _), column in zip(sweep, columns, strict=True)})


def _gathered(
    settings: dict[str, Any],
    series: dict[str, Any],
    files: dict[str, Path],
    points: pa.Table,
    writer: pq.ParquetWriter,
    scratch: IO[bytes],
) -> pd.DataFrame:
    """Write the trials of one series, and return its summary with its run times."""
    count = max(len(points), 1)
    skipped = np.isin(np.arange(count), series["skipped"])
    totals = Summary([Measure(*c) for c in settings["columns"]], count, series["trials"], scratch)
    failures, seconds = np.zeros(count, np.int64), np.empty((count, len(series["jobs"])))
    for block, rows, scores in _blocks(settings, series, files, count):
        seconds[rows, block.index] = np.median(scores.pop("seconds"), axis=1)
        failures[rows] += scores["failed"].sum(axis=1)
        totals.add(rows[0], block.trials, block.owners, scores)
        if len(repeated := np.repeat(rows[kept := ~skipped[rows]], block.count)):
            columns = {
                **{name: points[name].take(repeated) for name in points.column_names},
                "series": pa.repeat(series["name"], len(repeated)),
                "trial": np.tile(block.trials, kept.sum()),
                "realisation": np.tile(block.owners, kept.sum()),
                **{name: values[kept].ravel() for name, values in scores.items()},
            }
            writer.write_table(pa.table(columns, schema=writer.schema))
    found = totals.columns() | {"trials": series["trials"] * ~skipped, "failures": failures}
    found = {name: found[name] for name in _FIRST if name in found} | found
    if settings["position_units"] or settings["study"]["skip_impossible"]:
        found["skipped"] = skipped
    labels = points.to_pydict() | {"series": series["name"], "kind": series["kind"]}
    return pd.DataFrame(labels | found | {"seconds": np.median(seconds, axis=1)})


def _blocks(
    settings: dict[str, Any], series: dict[str, Any], files: dict[str, Path], points: int
) -> Iterator[tuple[Block, np.ndarray, Tables]]:
    """The scores of one series at some points, each (points, trials) and NaN if it has none."""
    size, width, reference = (settings[name] for name in ("size", "width", "reference"))
    names, roots = [name for name, *_ in settings["columns"]], list(settings["position_units"])
    for index, name in enumerate(series["jobs"]):
        block = Block(index, min(size, series["trials"] - index * size), size, width)
        with ExitStack() as stack:
            opened = {
                rule: stack.enter_context(Archive(files[jobs[index]]))
                for rule, jobs in settings["scored"].items()
                if index < len(jobs)
            }
            own = opened["score" if series["kind"] == "estimator" else "bounds"]
            for rows in np.split(np.arange(points), range(0, points, _POINTS_A_GROUP)[1:]):
                scores = _read(own, name, rows, [*names, "seconds"], block.count)
                if reference and series["kind"] == "estimator":
                    bounds = _read(
                        opened["bounds"], reference, rows, roots or ["value"], block.count
                    )
                    scores |= _compared(scores, bounds, roots)
                yield block, rows, scores | {"failed": scores["failed"] > 0}


def _read(archive: Archive, series: str, rows: np.ndarray, names: list[str], count: int) -> Tables:
    tables = {name: np.full((len(rows), count), np.nan) for name in names}
    for place, row in enumerate(rows):
        if f"{series}/{row}" in archive:
            stored = archive[f"{series}/{row}"][:count]
            for name in tables.keys() & set(stored.dtype.names or ()):
                tables[name][place] = stored[name]
    return tables


@np.errstate(divide="ignore", invalid="ignore")
def _compared(scores: Tables, bounds: Tables, roots: list[str]) -> Tables:
    """Each trial's error over its own bound."""
    if roots:
        return {"bound_ratio": np.mean([(scores[n] / bounds[n]) ** 2 for n in roots], axis=0)}
    # A trial with an empty support has the bound zero, and an error of zero meets it.
    error, bound = scores["value"], bounds["value"]
    ratio = np.where(error == bound, 1.0, error / bound)
    return {"bound_ratio": ratio, "gross_failure": np.where(np.isnan(error), np.nan, ratio > GROSS)}
