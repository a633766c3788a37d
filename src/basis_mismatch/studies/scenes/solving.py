"""Running one estimator on the trials of a scene."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import gammainccinv

from basis_mismatch.studies.scenes.measures import measures, own_measure
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.scenes.trial import Trial, score_block
from basis_mismatch.studies.trials.grid import Grid, kernel_grid
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.studies.trials.returned import (
    Recovered,
    has_positions,
    read_coefficients,
    read_components,
)

FALSE_ALARM = 0.01


@dataclass(frozen=True, eq=False)
class Known:
    """What an estimator can be told of a trial. Of the truth, that is the count at most."""

    _trial: Trial
    _oversampling: int
    no_background = "none"

    def told(self, entry: str) -> Any:
        """The entry of this name."""
        scene = self._trial.scene
        plain = {"snapshots": scene.snapshots, "noise_variance": scene.noise_variance}
        plain |= scene.tolerances | {"has_snapshots": scene.snapshots > 1}
        if entry in ("kernel", "sensing"):
            return getattr(self._trial, entry)
        return plain[entry] if entry in plain else getattr(self, entry)

    @property
    def sparsity(self) -> int | None:
        return len(self._trial.positions) if self._trial.scene.tell_count else None

    @property
    def search(self) -> np.ndarray | None:
        return None if self._trial.scene.search is None else np.squeeze(self._trial.scene.search)

    @cached_property
    def axis(self) -> Grid:
        return kernel_grid(self._trial.scene.kernel, self._oversampling, self._trial.files)

    @property
    def grid(self) -> np.ndarray:
        return self.axis.grid

    @cached_property
    def H(self) -> np.ndarray:
        H = self._trial.measured(_atoms(self.axis))
        return H.astype(complex, copy=False) if self._trial.scene.field == "complex" else H

    @property
    def dH(self) -> np.ndarray:
        return self.slopes(slice(None))

    def slopes(self, atoms: Any) -> np.ndarray:
        """The derivatives of some columns of H, per cell of the grid."""
        slopes = self._trial.measured(self.axis.kernel.derivative(self.grid[atoms]))
        return slopes * self.axis.cells[atoms].T[..., None, :]

    @property
    def residual_norm(self) -> float:
        """The norm that white Gaussian noise passes with the probability `FALSE_ALARM`."""
        s = self._trial.scene
        parts = 2 if s.field == "complex" else 1
        half = gammainccinv(parts * s.measurements * s.snapshots / 2, FALSE_ALARM)
        return float(np.sqrt(s.noise_variance * 2 * half / parts))

    @property
    def penalty(self) -> float:
        """σ√(2 ln K) for atoms of unit norm, scaled to those of H."""
        K, variance = len(self.grid), self._trial.scene.noise_variance
        return float(np.linalg.norm(self.H) * np.sqrt(variance * 2 * np.log(max(K, 2)) / K))

    @property
    def stopping_norm(self) -> float | None:
        return self.residual_norm if self.sparsity is None else None

    @property
    def stopping_variance(self) -> float | None:
        return self._trial.scene.noise_variance if self.sparsity is None else None


@lru_cache(maxsize=1)
def _atoms(axis: Grid) -> np.ndarray:
    return np.ascontiguousarray(axis.kernel.atoms(axis.grid))


def run_block(
    settings: dict[str, Any], scenes: list[Scene | None], block: Block, files: dict[str, str]
) -> dict[str, np.ndarray]:
    """The measures and the run time of an estimator, each as (points, trials)."""

    def score(trial: Trial) -> dict[str, Any]:
        estimate, whole, seconds = _estimate(trial, settings)
        own = {n: own_measure(trial, whole, n, f) for n, f in settings["measures"].items()}
        return measures(trial, estimate, whole) | own | {"seconds": seconds}

    return score_block(scenes, block, files, score)


def _estimate(trial: Trial, settings: dict[str, Any]) -> tuple[Recovered, Recovered, float]:
    """The components that stand for sources, all that the estimator found, and its seconds."""
    scene, T = trial.scene, trial.scene.snapshots
    options = {name: scene.options[name] for name in settings["swept"]} | settings["options"]
    known = Known(trial, int(options.get("oversampling", 1)))
    nothing = Recovered.unsolved(trial.kernel, T)
    if known.sparsity == 0:
        return replace(nothing, failed=False), nothing, np.nan
    if not settings["takes_oversampling"]:
        options.pop("oversampling", None)
    function = load(located((T > 1 and settings["joint"]) or settings["function"], trial.files))
    named = {name: known.told(entry) for name, entry in settings["told"].items()} | options
    named["y"] = trial.as_given(trial.y)
    first = () if settings["call"] == "named" else (named.pop("H"), named.pop("y"))
    start = time.perf_counter()
    result = call_with(function, f"on {trial.where}", [scene.seed, trial.number, 0], first, named)
    seconds = time.perf_counter() - start
    if has_positions(result):
        if settings["bice"]:
            raise ValueError("returns positions, so BiCE has nothing to correct")
        estimate = read_components(result, trial.kernel, trial.sensing, trial.y, trial.where)
        return estimate, estimate, seconds
    x = read_coefficients(result, len(known.grid), T, trial.where)
    if not np.isfinite(x).all():
        return nothing, nothing, seconds
    atoms, used = _atoms(known.axis), np.flatnonzero(x.any(axis=1))
    peaks = _peaks(np.linalg.norm(x, axis=1), known.axis, known.sparsity)
    failed = not np.all(getattr(result, "solved", True))
    points = known.grid[peaks].reshape(-1, scene.dimensions)
    estimate = Recovered(points, x[peaks], atoms[:, peaks], failed=failed)
    if not (settings["bice"] and len(peaks)):
        points = known.grid[used].reshape(-1, scene.dimensions)
        return estimate, Recovered(points, x[used], atoms[:, used]), seconds
    start = time.perf_counter()
    estimate = _corrected(load(settings["bice"]), trial, known, peaks, estimate)
    seconds += time.perf_counter() - start
    return estimate, estimate, seconds


def _peaks(sizes: np.ndarray, axis: Grid, count: int | None) -> np.ndarray:
    """The atoms that stand for sources.

    They are all that are in use, if those are no more than the `count`. Otherwise they are the
    local maxima on the lattice, and of those the `count` largest.
    """
    used = np.flatnonzero(sizes)
    if count is not None and len(used) <= count:
        return used
    from scipy.ndimage import maximum_filter

    lattice = [len(np.unique(each)) for each in axis.grid.reshape(len(sizes), -1).T]
    wraps = np.isclose(np.ptp(axis.ranges, axis=1), axis.periods, atol=0)
    modes = ["wrap" if each else "nearest" for each in wraps]
    used = used[sizes[used] == maximum_filter(sizes.reshape(lattice), 3, mode=modes).flat[used]]
    return np.sort(used[np.argsort(-sizes[used], kind="stable")[:count]])


def _corrected(
    bice: Callable[..., Any], trial: Trial, known: Known, peaks: np.ndarray, found: Recovered
) -> Recovered:
    """BiCE's amplitudes, at positions moved by its offsets. Snapshots count by their power."""
    support = np.arange(len(peaks))
    fit = bice(known.H[:, peaks], known.slopes(peaks), trial.y, support, on_failure="flag")
    if not np.all(fit.solved):
        return Recovered.unsolved(trial.kernel, trial.scene.snapshots)
    weights = np.abs(fit.values[..., None]) ** 2
    offsets = fit.offsets.reshape(*fit.values.shape, -1)
    offsets = (weights * offsets).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    positions = found.positions + known.axis.cells[peaks].reshape(offsets.shape) * offsets
    return Recovered(positions, fit.values, trial.kernel.atoms(positions), failed=found.failed)
