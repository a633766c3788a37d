"""The rule `solve`: one estimator on one block of trials."""

import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.solvers.fit import Fit
from basis_mismatch.studies.trials.batches import Batch
from basis_mismatch.studies.trials.grid import capacity
from basis_mismatch.studies.trials.knowledge import BY_COLUMN, KNOWLEDGE
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.returned import (
    Recovered,
    has_positions,
    read_coefficients,
    read_components,
)
from basis_mismatch.studies.trials.scores import Scores
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import scene_tables, work_of

# The positions, amplitudes and failures of a batch, as `Scores.off_grid` takes them.
Lines = tuple[np.ndarray, np.ndarray, np.ndarray]


def solve(spec: Spec, points: Path, dictionary: Path, mismatch: Path, out: Path) -> None:
    """Store the estimator's scores and, for BiCE, the support of its L largest entries."""
    if "scene" in spec.settings:
        return write_arrays(out, scene_tables(spec, points).items())
    work, settings = work_of(spec, points, dictionary, mismatch), spec.settings
    function = load(located(settings["function"], spec.files))
    scores, supports = Scores(work), []
    # Unsolved trials are counted in the tables.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=__name__)
    for batch in work.batches():
        told = {name: KNOWLEDGE[entry](batch) for name, entry in settings["told"].items()}
        options = {n: batch.point.options[n] for n in settings["swept"]} | settings["options"]
        y, start = batch.y, time.perf_counter()
        if settings["call"] != "batch":
            found = _one_by_one(function, batch, told, options, settings["call"] == "named")
        elif "H" in told:
            found = function(told.pop("H"), y, **told | options)
        else:
            found = _pursued(function, batch, told, options)
        scores.took(batch, time.perf_counter() - start)
        if isinstance(found, tuple):
            scores.off_grid(batch, *found)
            continue
        largest = scores.on_grid(batch, found)
        if batch.point.kernel or batch.point.derivative:
            supports.append((support_name(batch), largest.astype(np.int32)))
    write_arrays(out, [*scores.tables.items(), *supports])


def _pursued(
    recover: Callable[..., Any], batch: Batch, told: dict[str, Any], options: dict[str, Any]
) -> Lines:
    assert batch.axis
    most = capacity(batch.axis.kernel, batch.point.measurements, batch.point.field)
    too_many = told["sparsity"] > most  # as a Bernoulli support can be
    found = recover(batch.y, **told | {"sparsity": np.minimum(told["sparsity"], most)} | options)
    return *_lines(found), too_many | (found.stop_reason == "failed")


def _lines(found: Any) -> tuple[np.ndarray, np.ndarray]:
    """The positions and amplitudes of a `Recovery`, with each harmonic as a component."""
    if found.harmonics is None:
        return found.positions, found.amplitudes
    _, most, columns = found.harmonics.shape
    positions = (found.positions[:, None] * np.arange(1, most + 1)[:, None]).reshape(-1, columns)
    amplitudes = np.nan_to_num(found.harmonics).reshape(-1, columns)
    used = amplitudes != 0
    order = np.argsort(~used, axis=0, kind="stable")[: used.sum(axis=0).max()]
    positions = np.where(used, positions, np.nan)
    return np.take_along_axis(positions, order, 0), np.take_along_axis(amplitudes, order, 0)


def support_name(batch: Batch) -> str:
    """The name under which a batch's estimated supports are stored."""
    return f"support-{batch.rows[0]}-{batch.realisation}"


def _one_by_one(
    function: Callable[..., Any],
    batch: Batch,
    told: dict[str, Any],
    options: dict[str, Any],
    by_name: bool,
) -> Fit | Lines:
    """Call a user's estimator on each vector."""
    results: list[Any] = []
    for column, y in enumerate(batch.y.T):
        own = {
            name: value[column].item() if name in BY_COLUMN and np.ndim(value) else value
            for name, value in (told | {"y": y}).items()
        }
        level, signal = divmod(column, len(batch.trials) * batch.vectors)
        trial = int(batch.trials[signal // batch.vectors])
        where = f"trial {trial} (sweep point {batch.rows[level] + 1})"
        seed = [batch.point.seed, trial, signal % batch.vectors]
        first = () if by_name else (own.pop("H"), own.pop("y"))
        result = call_with(function, f"on {where}", seed, first, own | options)
        if not has_positions(result):
            results.append(read_coefficients(result, batch.point.atoms, 1, where)[:, 0])
        elif batch.axis:
            kernel = batch.axis.kernel
            results.append(read_components(result, kernel, batch.sensing, y[:, None], where))
        else:
            raise ValueError(f"returned positions on {where}, but the study has no kernel")
    if any(isinstance(result, Recovered) for result in results):
        return _stacked(results, batch)
    return Fit.from_coefficients(np.column_stack(results), "returned")


def _stacked(results: list[Any], batch: Batch) -> Lines:
    """Estimates side by side, padded with NaN. Coefficients among them are at their atoms."""
    grid, parts = batch.positions(true=False).reshape(batch.point.atoms, -1), []
    for each in results:
        if isinstance(each, Recovered):
            parts.append((each.positions, each.amplitudes[:, 0], each.failed))
        else:
            finite = np.isfinite(each).all()
            parts.append((grid[finite & (each != 0)], each[finite & (each != 0)], not finite))
    most = max(len(part[0]) for part in parts)
    positions = np.full((most, grid.shape[1], len(parts)), np.nan)
    amplitudes = np.full((most, len(parts)), np.nan, complex)
    for column, (points, values, _) in enumerate(parts):
        positions[: len(points), :, column], amplitudes[: len(points), column] = points, values
    return positions, amplitudes, np.array([part[2] for part in parts])
