"""The inverse of a Fisher matrix that may be singular."""

import numpy as np
from numpy.typing import NDArray

# With columns of unit norm, a singular value below this is rounding error.
RANK = 1e-12
# A parameter that takes more than this of a direction without information is undetermined.
BLIND = 1e-6
# The largest Jacobian that a bound builds.
MOST_ENTRIES = 2**26


def inverse_information(jacobian: NDArray, scale: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """(JᵀJ)⁺, through J scaled to unit columns.

    Then which parameters it leaves undetermined, and columns that span the changes it cannot see.
    """
    scale = np.maximum(scale, np.linalg.norm(jacobian, axis=-2))
    scale = np.where(scale, scale, 1)[..., None, :]
    _, values, turn = np.linalg.svd(jacobian / scale, full_matrices=False)
    kept = (values > RANK)[..., None]
    root = kept * turn / np.maximum(values, RANK)[..., None] / scale
    blind = np.eye(turn.shape[-1]) - turn.swapaxes(-1, -2) @ (kept * turn)
    undetermined = (np.abs(blind) > BLIND).any(-1)
    return root.swapaxes(-1, -2) @ root, undetermined, blind / scale.swapaxes(-1, -2)
