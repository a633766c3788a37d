"""Calling an estimator on the records of a batch, and reading its answers."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from basis_mismatch.studies.trials.batch import Batch
from basis_mismatch.studies.trials.estimates import of_coefficients, of_components
from basis_mismatch.studies.trials.kernel import capacity
from basis_mismatch.studies.trials.knowledge import KNOWLEDGE
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.returned import (
    fitted_amplitudes,
    given_components,
    has_positions,
    numeric,
    read_coefficients,
)
from basis_mismatch.studies.trials.running import Asked
from basis_mismatch.studies.trials.store import merged


def estimated(asked: Asked, level: int, how: dict[str, Any]) -> tuple[np.ndarray, float]:
    """The estimates of some records at one noise level, and the seconds that the calls took.

    `how` has the fields of the catalogue's `Solver`. The call `batch` takes all records.
    """
    (batch, records), *others = asked
    point, y = batch.point, batch.y(level)
    if not others and np.ndim(batch.sparsity) == 0 and batch.sparsity == 0:
        return _nothing(batch, False), np.nan
    function = load(
        located((point.snapshots > 1 and how["joint"]) or how["function"], batch.work.files)
    )
    told = {
        name: KNOWLEDGE[entry](batch, batch.noise[level].item())
        for name, entry in how["told"].items()
    }
    if how["call"] == "batch":
        start = time.perf_counter()
        found = _all_at_once(function, batch, y[..., 0], told)
        return found, time.perf_counter() - start
    if others:
        return _stacked(function, [batch for batch, _ in asked], level, told)
    pieces, seconds = [], 0.0
    for place, record in enumerate(records.tolist()):
        named = told | {"y": batch.as_given(y[:, record])}
        if np.ndim(told.get("sparsity", 0)):
            named["sparsity"] = told["sparsity"][record].item()
        first = (named.pop("H"), named.pop("y")) if how["call"] == "vector" else ()
        where, (slot, vector) = batch.where(level, record), divmod(record, batch.vectors)
        seed, start = [point.seed, int(batch.trials[slot]), vector], time.perf_counter()
        result = call_with(function, f"on {where}", seed, first, named | point.options)
        seconds += time.perf_counter() - start
        read = _components if has_positions(result) else _coefficients
        pieces.append(([place], read(result, batch, y[:, record], where)))
    return merged(len(records), pieces) if len(pieces) > 1 else pieces[0][1], seconds


def _all_at_once(
    function: Callable[..., Any], batch: Batch, y: np.ndarray, told: dict[str, Any]
) -> np.ndarray:
    if "H" in told:
        fit = function(told.pop("H"), y, **told | batch.point.options)
        return of_coefficients(batch, fit.support.T, fit.values.T[..., None], ~fit.solved)
    assert batch.kernel
    most = capacity(batch.kernel, batch.point.measurements, batch.point.field)
    too_many = told["sparsity"] > most  # as a Bernoulli support can be
    told["sparsity"] = np.minimum(told["sparsity"], most)
    return _of_recoveries(function(y, **told | batch.point.options), batch, too_many)


def _stacked(
    function: Callable[..., Any], trials: list[Batch], level: int, told: dict[str, Any]
) -> tuple[np.ndarray, float]:
    """`estimated` for several trials of a scene, in one call of the refined pursuit."""
    first, last = trials[0], trials[-1]
    y = np.stack([first.as_given(trial.y(level)[:, 0]) for trial in trials], -1)
    if told["sparsity"] is not None:
        told["sparsity"] = [trial.sparsity for trial in trials]
    where = f"on trials {first.trials[0]} to {last.trials[0]} (sweep point {first.rows[level] + 1})"
    named, start = told | {"y": y} | first.point.options, time.perf_counter()
    found = call_with(function, where, [first.point.seed], (), named)
    seconds = time.perf_counter() - start
    more = _shared(found, first) | {"position_std": _by_record(found.position_std, first)}
    more["shapes"] = found.shapes.T if found.shape_name else None
    return _of_recoveries(found, first, False, **more), seconds


def _by_record(positions: np.ndarray, batch: Batch) -> np.ndarray:
    """Those of a batch of results, as (C, S, D)."""
    shape = positions.shape[-1], len(positions), batch.point.dimensions
    return np.moveaxis(positions, -1, 0).reshape(shape)


def _of_recoveries(found: Any, batch: Batch, failed: Any, **more: Any) -> np.ndarray:
    """The table of a batch's `Recovery`."""

    def with_snapshots(values: np.ndarray) -> np.ndarray:
        return np.moveaxis(values, -1, 0)[..., *[None] * (batch.point.snapshots == 1)]

    harmonics = None if found.harmonics is None else with_snapshots(found.harmonics)
    parts = _by_record(found.positions, batch), with_snapshots(found.amplitudes)
    return of_components(*parts, failed | (found.stop_reason == "failed"), harmonics, **more)


def _shared(result: Any, batch: Batch) -> dict[str, Any]:
    """The fields for those of the kernel's parameters that all components have in common."""
    assert batch.kernel
    known, values = (*batch.kernel.shared, *batch.kernel.optional), getattr(result, "shared", {})
    return {f"shared.{name}": value for name, value in values.items() if name in known}


def _nothing(batch: Batch, failed: bool) -> np.ndarray:
    shapes = batch.point.dimensions, batch.point.snapshots
    positions, amplitudes = (np.empty((1, 0, size)) for size in shapes)
    return of_components(positions, amplitudes, failed)


def _coefficients(result: Any, batch: Batch, y: np.ndarray, where: str) -> np.ndarray:
    x = read_coefficients(result, len(batch.grid), y.shape[1], where)
    used = np.flatnonzero(x.any(axis=1))[None]
    return of_coefficients(batch, used, x[used], not np.all(getattr(result, "solved", True)))


def _components(result: Any, batch: Batch, y: np.ndarray, where: str) -> np.ndarray:
    """A result that `has_positions`. Amplitudes that it lacks are fitted to y, (N, T)."""
    if not (kernel := batch.kernel):
        raise ValueError(f"returned positions on {where}, but the study has no kernel")
    parts = map(numeric, (result.positions, result.amplitudes))
    if not all(np.isfinite(part).all() for part in parts if part is not None):
        return _nothing(batch, True)
    T = y.shape[1]
    positions, amplitudes = given_components(kernel, T, where, result.positions, result.amplitudes)
    if amplitudes is None:
        amplitudes = fitted_amplitudes(kernel, batch.sensing, positions, y, where)
    more = _shared(result, batch)
    if (std := getattr(result, "position_std", None)) is not None:
        more["position_std"] = np.reshape(std, positions.shape)[None]
    if getattr(result, "shape_name", None):
        more["shapes"] = result.shapes[None]
    if (harmonics := getattr(result, "harmonics", None)) is not None and len(positions):
        more["harmonics"] = harmonics.reshape(1, len(positions), -1, T)
    failed = str(getattr(result, "stop_reason", "")) == "failed"
    return of_components(positions[None], amplitudes[None], failed, **more)
