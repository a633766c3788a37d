"""A study's kernel and its grid."""

import json
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.studies.trials.loading import call, load, located


@dataclass(frozen=True)
class Grid:
    """A kernel with K evenly spaced positions, `cell` apart.

    `gain` scales Ψ so that an atom has unit energy, which the definition of the SNR presumes.
    """

    kernel: Kernel
    grid: np.ndarray
    cell: float
    gain: float

    def capacity(self, measurements: int, field: str) -> int:
        """The most components whose unknowns leave one real value to measure the noise with."""
        parts = 2 if field == "complex" else 1
        unknowns = max(parts, 1 + self.kernel.real_part) + 1 + bool(self.kernel.shape_name)
        return (parts * measurements - 1) // unknowns


def make_axis(kernel: dict[str, Any], atoms: int, files: dict[str, str]) -> Grid:
    """The axis for the `kernel` entry of a point."""
    function = kernel["function"] and located(kernel["function"], files)
    return _axis(json.dumps({**kernel, "function": function}), atoms)


@cache
def _axis(description: str, atoms: int) -> Grid:
    entry = json.loads(description)
    samples, options = entry["samples"], entry["options"]
    if isinstance(samples, int):
        samples = entry["spacing"] * np.arange(samples)
    if entry["function"]:
        options = {
            "function": partial(call, load(entry["function"]), "as the kernel", **options),
            "limits": entry["range"],
        }
    kernel: Kernel = load(entry["class"])(samples, **options)
    low, high = entry["range"] or kernel.limits
    cell = (high - low) / atoms
    grid = low + cell * (np.arange(atoms) + 0.5)
    energy = np.sum(np.abs(kernel.atoms(grid[[atoms // 2]])) ** 2) / (2 if kernel.real_part else 1)
    if not energy > 0:
        raise ValueError("the atom in the middle of the range is zero at every sample")
    return Grid(kernel, grid, cell, float(energy**-0.5))
