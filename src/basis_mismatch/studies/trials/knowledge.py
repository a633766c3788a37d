"""What an estimator can be told. Only the entries named `oracle_…` look at the truth.

Each entry is a function of a batch and its noise variance. The catalogue says which of them an
estimator gets, and which kind of study offers it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from basis_mismatch.shrinkage import shrinkage
from basis_mismatch.studies.trials.training import trained


def _residual_norm(batch: Any, noise: float) -> float:
    """The norm of the noise: its root mean square, or what it passes with `noise_chance`."""
    point = batch.point
    values, half = point.measurements * point.snapshots, 1 if point.field == "complex" else 0.5
    if batch.noise_chance:
        values = scipy.special.gammainccinv(half * values, batch.noise_chance) / half
    return float(np.sqrt(noise * values))


def _penalty(batch: Any, noise: float) -> float:
    """σ√(2 ln K), for atoms of unit norm or of the dictionary's mean square norm."""
    K = len(batch.grid)
    norm = np.linalg.norm(batch.columns(0)) / np.sqrt(K) if batch.scales_penalty else 1
    return float(norm * np.sqrt(noise * 2 * np.log(max(K, 2))))


def _mismatch_variance(batch: Any) -> float:
    """The σe² of H̃ = H + E. Errors of any other kind reach an estimator as plain noise."""
    point = batch.point
    return point.variance if point.model == "unstructured" and not point.off_grid else 0.0


def _shrinkage(batch: Any) -> np.ndarray:
    """The factor from the estimator's dictionary to the mean of the true one."""
    return shrinkage(batch.columns(0), _mismatch_variance(batch))


def _total_noise_variance(batch: Any, noise: float) -> Any:
    """σ² + ρσe²σθ²: the noise, with unstructured mismatch counted into it."""
    if batch.point.model != "unstructured":
        return noise
    energy = batch.point.amplitude_variance * batch.sparsity
    return noise + _shrinkage(batch).mean() * batch.point.variance * energy


KNOWLEDGE: dict[str, Callable[[Any, float], Any]] = {
    "H": lambda b, _: b.columns(0),
    "products": lambda b, _: b.products,
    "dH": lambda b, _: b.columns(1),
    "shrunk_H": lambda b, _: b.columns(0) * _shrinkage(b),
    "kernel": lambda b, _: b.kernel,
    "grid": lambda b, _: b.grid,
    "given_grid": lambda b, _: b.grid if b.point.grid else None,
    "grid_std": lambda b, _: b.grid_std,
    "search": lambda b, _: b.search,
    "sensing": lambda b, _: b.sensing,
    "snapshots": lambda b, _: b.point.snapshots,
    "has_snapshots": lambda b, _: b.point.snapshots > 1,
    "no_background": lambda *_: "none",
    "any_sign": lambda *_: False,
    "on_failure": lambda *_: "flag",
    "sparsity": lambda b, _: b.sparsity,
    "amplitude_variance": lambda b, _: b.point.amplitude_variance,
    "noise_variance": lambda _, noise: noise,
    "stopping_variance": lambda b, noise: noise if b.sparsity is None else None,
    "total_noise_variance": _total_noise_variance,
    "mismatch_variance": lambda b, _: _mismatch_variance(b),
    "gain_std": lambda b, _: b.point.tolerances["gain_std"],
    "phase_std": lambda b, _: b.point.tolerances["phase_std"],
    "sample_std": lambda b, _: b.point.tolerances["sample_std"],
    "residual_norm": _residual_norm,
    "stopping_norm": lambda b, noise: _residual_norm(b, noise) if b.sparsity is None else None,
    "penalty": _penalty,
    "trained": trained,
    "oracle_support": lambda b, _: b.support,
    "oracle_H": lambda b, _: b.oracle_H,
}
