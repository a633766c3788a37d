"""The ranks of a finished study's estimators, at each point of its sweep."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from basis_mismatch.studies.figures.rows import as_text, key_text
from basis_mismatch.studies.scoring.differences import paired_difference

# One estimator beats another if it leads by this many standard errors of their paired difference.
SIGNIFICANT = 3


def ranking_of(folder: Path, drawing: dict[str, Any]) -> dict[str, Any]:
    """A table with a row for each series, and each point at which the first estimator is beaten."""
    keys, labels = drawing["swept"], {line["name"]: line["label"] for line in drawing["lines"]}

    def by_point(table: pd.DataFrame) -> pd.DataFrame:
        named = [[f"{key_text(k, drawing)} = {as_text(v)}" for v in table[k]] for k in keys]
        return table.assign(point=[*map(", ".join, zip(*named, strict=True))] if keys else "")

    summary = by_point(pd.read_parquet(folder / "summary.parquet"))
    seconds = pd.read_parquet(folder / "timings.parquet").groupby("series")["seconds"].median()
    estimators = list(summary["series"][summary["kind"] == "estimator"].unique())
    measure = "ospa" if drawing["scene"] else "value"
    beaten: dict[tuple[str, str], list[str]] = {}
    for first, second in combinations(estimators, 2):
        for row in by_point(paired_difference(folder, first, second, measure)).itertuples():
            # Estimators that reach the same optimum differ by their tolerances, and tie.
            own = summary[measure][(summary["series"] == first) & (summary["point"] == row.point)]
            if abs(row.difference) > max(SIGNIFICANT * row.stderr, 0.01 * own.iloc[0]):
                loser, winner = (first, second) if row.difference > 0 else (second, first)
                beaten.setdefault((loser, row.point), []).append(labels[winner])

    shown = [measure, *(["rmse"] if "rmse" in summary else [])]
    points, rows = list(summary["point"].unique()), []
    for name, own in summary.groupby("series", sort=False):
        ranks = [1 + len(beaten.get((name, point), [])) for point in points]
        ranked = own[measure].notna() & (name in estimators)
        values = [" / ".join(map(_figure, each)) for each in own[shown].to_numpy(float)]
        rows.append(
            {
                "label": labels[name],
                "cells": [*zip(np.where(ranked, ranks, 0).tolist(), values, strict=True)],
                "order": np.mean(ranks) if name in estimators else np.inf,
                "trials": own["trials"].max(),
                "time": _figure(1e3 * seconds.get(name, np.nan)),
            }
        )
    return {
        "title": drawing["title"],
        "caption": f"{drawing['caption']} {drawing['subtitle']}.",
        "points": points,
        "rows": sorted(rows, key=lambda row: row["order"]),
        "first": labels[estimators[0]],
        "losses": {p: beaten[estimators[0], p] for p in points if (estimators[0], p) in beaten},
    }


def _figure(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3g}"
