"""The rule `aggregate`: a study's table of trials, its summary and its run times."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.scenes.summary import MEASURES, SceneSummary
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.studies.trials.statistics import Summary
from basis_mismatch.studies.trials.store import files_behind
from basis_mismatch.tables import describe, write_csv, write_table
from basis_mismatch.workflow.spec import Spec

GROSS = 100
_SCORES = ("value", "position_error", "support_found", "failed", "gross_failure", "bound_ratio")
_POINTS_A_GROUP = 32
Tables = dict[str, np.ndarray]


def aggregate(
    spec: Spec, blocks: Path, trials: Path, summary: Path, csv: Path, timings: Path
) -> None:
    """Write `trials.parquet` block by block, then the summary and `timings.parquet`.

    `blocks` lists the files of scores, one to a line: they can be too many for a command.
    """
    by_hash = {Path(line).stem: Path(line) for line in blocks.read_text().splitlines()}
    files = {role: by_hash[job] for role, job in spec.settings["blocks"].items()}
    settings, study = spec.settings, spec.settings["study"]
    points, units = _points(settings["sweep"]), settings["position_units"]
    read = settings["files"] | files_behind(files.values())
    more = {"code": settings["code"], "files": dict(sorted(read.items()))}
    more |= {"position_units": units} if units else {}
    fields = [("series", pa.string()), ("trial", pa.int64()), ("realisation", pa.int64())]
    fields += [
        (name, pa.bool_() if name == "failed" else pa.float64()) for name in _names(settings)
    ]
    schema = describe(pa.schema([*points.schema, *fields]), study, **more)
    parts = []
    with atomic(trials, summary, csv, timings) as (new_trials, new_summary, new_csv, new_timings):
        with pq.ParquetWriter(new_trials, schema, compression="zstd") as writer:
            for series in settings["series"]:
                with tempfile.TemporaryFile(dir=new_trials.parent) as scratch:
                    parts.append(_gathered(settings, series, files, points, writer, scratch))
        table = pd.concat(parts, ignore_index=True)
        times = table.loc[table["kind"] == "estimator", [*points.column_names, "series", "seconds"]]
        write_table(times, new_timings, study, **more)
        table = table.drop(columns="seconds")
        write_table(table, new_summary, study, **more)
        write_csv(table, new_csv)


def _names(settings: dict[str, Any]) -> list[str]:
    """The scores of a trial."""
    if units := settings["position_units"]:
        return [*units, *MEASURES, *settings["measures"], "failed", "bound_ratio"]
    return list(_SCORES)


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
    count, roots = max(len(points), 1), list(settings["position_units"])
    skipped = np.isin(np.arange(count), series["skipped"])
    totals: SceneSummary | Summary = (
        SceneSummary(count, series["trials"], _names(settings), roots)
        if roots
        else Summary(count, series["trials"], scratch)
    )
    seconds = []
    for block, scores in _blocks(settings, series, files, count):
        seconds.append(np.median(scores.pop("seconds"), axis=1))
        totals.add(block.trials, block.owners, scores)
        for rows in _rows(points, np.flatnonzero(~skipped), series["name"], block, scores):
            writer.write_table(pa.table(rows, schema=writer.schema))
    columns = totals.columns() | {"seconds": np.median(seconds, axis=0)}
    columns["trials"][skipped] = 0
    if roots or settings["study"]["skip_impossible"]:
        columns["skipped"] = skipped
    labels = {"series": series["name"], "kind": series["kind"]}
    return pd.DataFrame(points.to_pydict() | labels | columns)


def _blocks(
    settings: dict[str, Any], series: dict[str, Any], files: dict[str, Path], points: int
) -> Iterator[tuple[Block, Tables]]:
    """The scores of one series, each (points, trials) and NaN where it does not apply."""
    size, width, reference = (settings[name] for name in ("size", "width", "reference"))
    prefix = f"{series['name']}." if series["kind"] == "bound" else ""
    roots = list(settings["position_units"])
    for index, start in enumerate(range(0, series["trials"], size)):
        block = Block(index, min(size, series["trials"] - start), size, width)
        shape, names = (points, block.count), [*_names(settings), "seconds"]
        scores = _read(files[f"{series['source']}/{index}"], prefix, names, shape)
        if reference and series["kind"] == "estimator":
            bounds = _read(files[f"bounds/{index}"], f"{reference}.", roots or ["value"], shape)
            scores |= _compared(scores, bounds, roots)
        scores["failed"] = scores["failed"] > 0
        yield block, scores


def _read(path: Path, prefix: str, names: list[str], shape: tuple[int, int]) -> Tables:
    missing = np.full(shape, np.nan)
    with np.load(path) as stored:
        return {name: stored.get(prefix + name, missing)[:, : shape[1]] for name in names}


@np.errstate(divide="ignore", invalid="ignore")
def _compared(scores: Tables, bounds: Tables, roots: list[str]) -> Tables:
    """Each trial's error over its own bound."""
    if roots:
        return {"bound_ratio": np.mean([(scores[n] / bounds[n]) ** 2 for n in roots], axis=0)}
    # A trial with an empty support has the bound zero, and an error of zero meets it.
    error, bound = scores["value"], bounds["value"]
    ratio = np.where(error == bound, 1.0, error / bound)
    return {"bound_ratio": ratio, "gross_failure": np.where(np.isnan(error), np.nan, ratio > GROSS)}


def _rows(
    points: pa.Table, kept: np.ndarray, series: str, block: Block, scores: Tables
) -> Iterator[dict[str, Any]]:
    for start in range(0, len(kept), _POINTS_A_GROUP):
        rows = kept[start : start + _POINTS_A_GROUP]
        repeated = np.repeat(rows, block.count)
        yield {
            **{name: points[name].take(repeated) for name in points.column_names},
            "series": pa.repeat(series, len(repeated)),
            "trial": np.tile(block.trials, len(rows)),
            "realisation": np.tile(block.owners, len(rows)),
            **{name: values[rows].ravel() for name, values in scores.items()},
        }
