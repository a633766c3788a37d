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
from basis_mismatch.studies.trials.store import merged


def estimated(
    batch: Batch, level: int, records: np.ndarray, how: dict[str, Any]
) -> tuple[np.ndarray, float]:
    """The estimates of some records at one noise level, and the seconds that the calls took.

    `how` has the fields of the catalogue's `Solver`. The call `batch` takes all records.
    """
    point, y = batch.point, batch.y(level)
    if np.ndim(batch.sparsity) == 0 and batch.sparsity == 0:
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
    pieces, seconds = [], 0.0
    for place, record in enumerate(records.tolist()):
        named = told | {"y": batch.as_given(y[:, record])}
        if np.ndim(told.get("sparsity", 0)):
            named["sparsity"] = told["sparsity"][record].item()
        first = () if how["call"] == "named" else (named.pop("H"), named.pop("y"))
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
    found, dimensions = function(y, **told | batch.point.options), batch.kernel.dimensions
    positions, amplitudes, harmonics = (
        None if each is None else np.moveaxis(each, -1, 0)[..., None]
        for each in (found.positions, found.amplitudes, found.harmonics)
    )
    assert positions is not None and amplitudes is not None
    positions = positions.reshape(*positions.shape[:2], dimensions)
    return of_components(
        positions, amplitudes, too_many | (found.stop_reason == "failed"), harmonics
    )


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
    more: dict[str, Any] = {
        f"shared.{name}": value
        for name, value in getattr(result, "shared", {}).items()
        if name in (*kernel.shared, *kernel.optional)
    }
    if (std := getattr(result, "position_std", None)) is not None:
        more["position_std"] = np.reshape(std, positions.shape)[None]
    if getattr(result, "shape_name", None):
        more["shapes"] = result.shapes[None]
    if (harmonics := getattr(result, "harmonics", None)) is not None and len(positions):
        more["harmonics"] = harmonics.reshape(1, len(positions), -1, T)
    failed = str(getattr(result, "stop_reason", "")) == "failed"
    return of_components(positions[None], amplitudes[None], failed, **more)
