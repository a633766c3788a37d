"""A long scene's dictionary of waves, as an FFT and not as a matrix."""

import numpy as np

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.grid import grid_size
from basis_mismatch.studies.trials.kernel import make_kernel

# A smaller matrix is as fast.
_FEWEST_ENTRIES = 2**20


def is_scanned(scene: Scene, files: dict[str, str]) -> bool:
    """Whether its dictionary is large, and holds some or all samples of evenly spaced waves."""
    return (
        isinstance(make_kernel(scene.kernel, files)[0], Fourier)
        and scene.snapshots == 1
        and scene.sensing in ("none", "subsample")
        and "points" not in (scene.grid or {})
        and scene.samples * grid_size(scene.kernel, scene.grid, files) > _FEWEST_ENTRIES
    )


class ScannedAtoms:
    """The `kept` samples of the atoms on an even grid, as the operator that greedy solvers take."""

    dtype, approximate_adjoint = complex, True

    def __init__(self, kernel: Fourier, grid: np.ndarray, kept: np.ndarray) -> None:
        self._kernel, self._grid, self._kept = kernel, grid, kept
        self._scan, self.shape = kernel.scanner([grid], kernel.shape), (len(kept), len(grid))
        norm = np.linalg.norm(kernel.atoms(grid[:1])[kept])
        self.column_norms = np.full(len(grid), norm)

    def matvec(self, x: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(x)
        return self._kernel.atoms(self._grid[used])[self._kept] @ x[used]

    def rmatvec(self, values: np.ndarray) -> np.ndarray:
        spread = np.zeros((1, len(self._kernel.samples)), complex)
        spread[0, self._kept] = values
        return self._scan(spread)[0]
