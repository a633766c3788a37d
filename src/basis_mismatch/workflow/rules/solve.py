"""The rule `solve`: one estimator on one block of trials."""

import copy
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.solvers.fit import Fit
from basis_mismatch.studies.trials.batches import Batch
from basis_mismatch.studies.trials.knowledge import BY_COLUMN, KNOWLEDGE
from basis_mismatch.studies.trials.loading import call, load, located
from basis_mismatch.studies.trials.scores import Scores
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def solve(spec: Spec, points: Path, dictionary: Path, mismatch: Path, out: Path) -> None:
    """Store the estimator's scores and, for BiCE, the support of its L largest entries."""
    work, settings = work_of(spec, points, dictionary, mismatch), spec.settings
    function = load(located(settings["function"], spec.files))
    scores, supports = Scores(work), []
    # Unsolved trials are counted in the tables.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=__name__)
    for batch in work.batches():
        told = {name: KNOWLEDGE[entry](batch) for name, entry in settings["told"].items()}
        if settings["call"] == "vector":
            fit = _one_by_one(function, batch, told, settings["options"])
        elif "H" in told:
            fit = function(told.pop("H"), batch.y, **told | settings["options"])
        else:
            assert batch.axis
            most = batch.axis.capacity(batch.point.measurements, batch.point.field)
            too_many = told["sparsity"] > most  # as a Bernoulli support can be
            told["sparsity"] = np.minimum(told["sparsity"], most)
            found = function(batch.y, **told | settings["options"])
            failed = too_many | (found.stop_reason == "failed")
            scores.off_grid(batch, *_lines(found), failed)
            continue
        largest = scores.on_grid(batch, fit)
        if batch.point.kernel or batch.point.derivative:
            supports.append((support_name(batch), largest.astype(np.int32)))
    write_arrays(out, [*scores.tables.items(), *supports])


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
    function: Callable[..., Any], batch: Batch, told: dict[str, Any], options: dict[str, Any]
) -> Fit:
    """Call a user's estimator on each vector, with arguments that it is free to overwrite."""
    estimates = []
    for column, y in enumerate(batch.y.T):
        own = {
            name: value[column].item() if name in BY_COLUMN and np.ndim(value) else copy.copy(value)
            for name, value in told.items()
        }
        level, signal = divmod(column, len(batch.trials) * batch.vectors)
        trial = int(batch.trials[signal // batch.vectors])
        where = f"trial {trial} (sweep point {batch.rows[level] + 1})"
        np.random.seed([batch.point.seed % 2**32, trial, signal % batch.vectors])  # noqa: NPY002
        result = call(
            function, f"on {where}", own.pop("H"), y.copy(), **own | copy.deepcopy(options)
        )
        estimates.append(_coefficients(result, batch.point.atoms, where))
    return Fit.from_coefficients(np.column_stack(estimates), "returned")


def _coefficients(result: Any, atoms: int, where: str) -> np.ndarray:
    result = getattr(result, "coefficients", result)
    try:
        estimate = np.array(result)
    except ValueError:
        estimate = np.array(None)
    if estimate.dtype.kind in "iufc" and estimate.shape in ((atoms,), (atoms, 1)):
        return estimate.ravel()
    got = f"shape {estimate.shape}" if estimate.dtype.kind in "iufc" else type(result).__name__
    raise ValueError(f"returned {got} on {where}; it must return numbers of shape ({atoms},)")
