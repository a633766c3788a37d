"""The rule `aggregate`: a study's table of trials, and its summary."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.studies.trials.statistics import Summary
from basis_mismatch.tables import describe, write_csv, write_table
from basis_mismatch.workflow.spec import Spec

GROSS = 100
_SCORES = ("value", "position_error", "support_found", "failed", "gross_failure", "bound_ratio")
_POINTS_A_GROUP = 32


def aggregate(spec: Spec, blocks: Path, trials: Path, summary: Path, csv: Path) -> None:
    """Write `trials.parquet` block by block, then `summary.parquet` and `summary.csv`.

    `blocks` lists the files of scores, one to a line: they can be too many for a command.
    """
    by_hash = {Path(line).stem: Path(line) for line in blocks.read_text().splitlines()}
    files = {role: by_hash[job] for role, job in spec.settings["blocks"].items()}
    settings = spec.settings
    points = _points(settings["sweep"])
    count = max(len(points), 1)
    fields = [("series", pa.string()), ("trial", pa.int64()), ("realisation", pa.int64())]
    fields += [(name, pa.bool_() if name == "failed" else pa.float64()) for name in _SCORES]
    schema = describe(pa.schema([*points.schema, *fields]), settings["study"])
    summaries = []
    with atomic(trials, summary, csv) as (trials_path, summary_path, csv_path):
        with pq.ParquetWriter(trials_path, schema, compression="zstd") as writer:
            for series in settings["series"]:
                with tempfile.TemporaryFile(dir=trials_path.parent) as scratch:
                    totals = Summary(count, series["trials"], scratch)
                    for block, scores in _blocks(settings, series, files):
                        totals.add(block.trials, block.owners, scores)
                        for rows in _rows(points, series["name"], block, scores):
                            writer.write_table(pa.table(rows, schema=schema))
                    labels = {"series": series["name"], "kind": series["kind"]}
                    summaries.append(pd.DataFrame(points.to_pydict() | labels | totals.columns()))
        table = pd.concat(summaries, ignore_index=True)
        write_table(table, summary_path, settings["study"])
        write_csv(table, csv_path)


def _points(sweep: list[tuple[str, list[Any]]]) -> pa.Table:
    """The swept columns, with a row for each point."""
    columns = zip(*itertools.product(*(values for _, values in sweep)), strict=True)
    return pa.table({name: list(column) for (name, _), column in zip(sweep, columns, strict=True)})


def _blocks(
    settings: dict[str, Any], series: dict[str, Any], files: dict[str, Path]
) -> Iterator[tuple[Block, dict[str, np.ndarray]]]:
    """The scores of one series, each (points, trials) and NaN where it does not apply."""
    size, width, reference = (settings[name] for name in ("size", "width", "reference"))
    prefix = f"{series['name']}." if series["kind"] == "bound" else ""
    for index, start in enumerate(range(0, series["trials"], size)):
        block = Block(index, min(size, series["trials"] - start), size, width)
        with np.load(files[f"{series['source']}/{index}"]) as stored:
            scores = {
                name: stored[prefix + name][:, : block.count]
                for name in _SCORES
                if prefix + name in stored
            }
        if reference and series["kind"] == "estimator":
            with np.load(files[f"bounds/{index}"]) as stored:
                bound = stored[f"{reference}.value"][:, : block.count]
            # A trial with an empty support has the bound zero, and an error of zero meets it.
            with np.errstate(divide="ignore", invalid="ignore"):
                ratio = np.where(scores["value"] == bound, 1.0, scores["value"] / bound)
            scores |= {"bound_ratio": ratio, "gross_failure": (ratio > GROSS).astype(float)}
        missing = np.full(scores["value"].shape, np.nan)
        scores["failed"] = scores.get("failed", missing) > 0
        yield block, {name: scores.get(name, missing) for name in _SCORES}


def _rows(
    points: pa.Table, series: str, block: Block, scores: dict[str, np.ndarray]
) -> Iterator[dict[str, Any]]:
    count = len(scores["value"])
    for start in range(0, count, _POINTS_A_GROUP):
        rows = np.arange(start, min(start + _POINTS_A_GROUP, count))
        repeated = np.repeat(rows, block.count)
        yield {
            **{name: points[name].take(repeated) for name in points.column_names},
            "series": pa.repeat(series, len(repeated)),
            "trial": np.tile(block.trials, len(rows)),
            "realisation": np.tile(block.owners, len(rows)),
            **{name: values[rows].ravel() for name, values in scores.items()},
        }
