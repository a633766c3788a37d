"""What an estimator can be told. Only the entries named `oracle_…` look at the truth."""

from collections.abc import Callable
from typing import Any

import numpy as np

from basis_mismatch.shrinkage import shrinkage
from basis_mismatch.studies.trials.batches import Batch


def sparsity(batch: Batch) -> Any:
    """L. A Bernoulli support has its own size, and the estimator is told that in the same way."""
    if batch.point.support != "bernoulli":
        return int(batch.point.sparsity)
    return batch.by_column((batch.support >= 0).sum(axis=0))


def _noise_variance(batch: Batch) -> np.ndarray:
    return np.repeat(batch.noise, len(batch.trials) * batch.vectors)


def _mismatch_variance(batch: Batch) -> float:
    """The σe² of H̃ = H + E. Errors of any other kind reach an estimator as plain noise."""
    point = batch.point
    return point.variance if point.model == "unstructured" and not point.off_grid else 0.0


def _shrunk(batch: Batch) -> np.ndarray:
    """The mean of the true dictionary, given the estimator's."""
    H = batch.dictionary(true=False)
    return H * shrinkage(H, _mismatch_variance(batch))


def _total_noise_variance(batch: Batch) -> np.ndarray:
    """σ² + ρσe²σθ²: the noise, with unstructured mismatch counted into it."""
    if batch.point.model != "unstructured":
        return _noise_variance(batch)
    rho = shrinkage(batch.dictionary(true=False), _mismatch_variance(batch))
    energy = batch.point.amplitude_variance * sparsity(batch)
    return _noise_variance(batch) + rho.mean() * batch.point.variance * energy


def _search(batch: Batch) -> np.ndarray | None:
    """The range that the cells cover, which an even grid shows by itself."""
    axis = batch.axis
    if not axis or axis.is_even:
        return None
    return axis.ranges + batch.point.delay_offset * np.c_[axis.cells[0], axis.cells[-1]]


KNOWLEDGE: dict[str, Callable[[Batch], Any]] = {
    "H": lambda b: b.dictionary(true=False),
    "dH": lambda b: b.dictionary(true=False, order=1),
    "shrunk_H": _shrunk,
    "kernel": lambda b: b.axis and b.axis.kernel,
    "grid": lambda b: b.positions(true=False),
    "grid_std": lambda b: b.grid_std,
    "search": _search,
    "sensing": lambda b: b.sensing,
    "no_background": lambda b: "none",
    "any_sign": lambda b: False,
    "on_failure": lambda b: "flag",
    "sparsity": sparsity,
    "amplitude_variance": lambda b: b.point.amplitude_variance,
    "noise_variance": _noise_variance,
    "total_noise_variance": _total_noise_variance,
    "mismatch_variance": _mismatch_variance,
    "residual_norm": lambda b: np.sqrt(_noise_variance(b) * b.point.measurements),
    "penalty": lambda b: np.sqrt(_noise_variance(b) * 2 * np.log(max(b.point.atoms, 2))),
    "oracle_support": lambda b: b.by_column(b.support),
    "oracle_H": lambda b: b.dictionary(true=False, used=b.support),
}

# These may hold one value for each column of the batch.
BY_COLUMN = ("sparsity", "noise_variance", "residual_norm", "penalty")
