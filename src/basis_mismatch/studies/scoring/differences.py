"""The difference between two series of a finished study, trial by trial."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from basis_mismatch.studies.scoring.summary import mean_and_error


def paired_difference(
    folder: str | PathLike[str], first: str, second: str, measure: str | None = None
) -> pd.DataFrame:
    """How far a measure of the series `first` lies above that of `second`, at each point.

    Both met the same draws, so their difference is known far better than their own standard errors
    suggest. Only trials in which both have a value count. For an RMSE it is the difference of the
    two roots.

    Args:
        folder: Such as "results/my-study".
        first: An estimator or a bound.
        second: Another.
        measure: A column of `trials.parquet`; by default the first, `value` or `rmse`.

    Returns:
        The swept keys, `difference`, its `stderr` across realisations, and the number of `trials`.
    """
    with (Path(folder) / "trials.parquet").open("rb") as file:
        names = pq.read_schema(file).names
        keys, measures = names[: names.index("series")], names[names.index("realisation") + 1 :]
        if (measure := measure or measures[0]) not in measures:
            raise ValueError(f"the study measures {', '.join(measures)}, but not {measure!r}")
        common, sides = [*keys, "trial", "realisation"], []
        for series in first, second:
            side = pq.read_table(
                file, columns=[*common, measure], filters=[("series", "==", series)]
            )
            if not len(side):
                raise ValueError(f"the study has no series {series!r}")
            sides.append(side.to_pandas().set_index(common)[measure].astype(float))
    both = pd.concat(sides, axis=1, join="inner").dropna()
    rows = []
    for point, pairs in both.groupby(keys, sort=False) if keys else [((), both)] * bool(len(both)):
        values, groups = pairs.to_numpy().T, pairs.index.get_level_values("realisation").to_numpy()
        if measure.partition("_")[0] == "rmse":  # A root, to first order about the mean square.
            roots = np.sqrt(np.mean(values**2, axis=1, keepdims=True))
            values = (values**2 / np.where(roots, roots, 1) + roots) / 2
        rows.append(
            [*point, *map(float, mean_and_error(values[0] - values[1], groups)), len(pairs)]
        )
    return pd.DataFrame(rows, columns=[*keys, "difference", "stderr", "trials"])
