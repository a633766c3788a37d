"""The names of a scene's position errors: for all sources together, and for each."""

import numpy as np

from basis_mismatch.kernels.base import Kernel

# So many sources, counted from 0, have columns of their own.
MOST_LISTED = 10


def error_names(kernel: Kernel, kind: str = "rmse", source: int | None = None) -> list[str]:
    """One for each coordinate."""
    names = [f"{kind}_{name}" for name in kernel.coordinates] if kernel.dimensions > 1 else [kind]
    return names if source is None else [f"{name}_source{source}" for name in names]


def by_source(kernel: Kernel, kind: str, values: np.ndarray) -> dict[str, float]:
    """(L, D) values by the name of their column."""
    return {
        name: value
        for source, row in enumerate(values[:MOST_LISTED].tolist())
        for name, value in zip(error_names(kernel, kind, source), row, strict=True)
    }


def position_errors(kernel: Kernel, squares: np.ndarray) -> dict[str, float]:
    """The columns for the squared errors (L, D) of one trial."""
    together = dict(zip(error_names(kernel), np.sqrt(squares.mean(axis=0)), strict=True))
    return together | by_source(kernel, "rmse", np.sqrt(squares))
