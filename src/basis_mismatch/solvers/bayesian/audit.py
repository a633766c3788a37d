"""A second opinion on the support that message passing has settled on.

All sites share one variance, which suits atoms that are as independent as random ones. Neighbours
on a grid can be so in pairs, and still be nearly dependent in a long run. Message passing may then
settle on such a run, whose coefficients undo each other, and state tiny variances for them. As
many atoms, chosen greedily, then fit far better.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from basis_mismatch.solvers.bayesian.chain import QUIETEST
from basis_mismatch.solvers.bayesian.iteration import State
from basis_mismatch.solvers.omp import omp

# A rival counts if its log-likelihood is higher by this much, beyond the entropy of the support.
_MARGIN = 3.0


def unrivalled(matrix: NDArray[Any], Y: NDArray[Any], state: State) -> NDArray[np.bool_]:
    """For each row of Y, whether its posterior mean stands against orthogonal least squares."""
    p, half = state.probability, 1.0 if np.iscomplexobj(Y) else 0.5
    counts = np.minimum(np.count_nonzero(p > 0.5, axis=1), len(matrix))
    rival = omp(matrix, Y.T, counts, selection="least_squares").coefficients.T
    own, other = (np.linalg.norm(Y - x @ matrix.T, axis=1) ** 2 for x in (state.mean, rival))
    gain = half * (own - other) / np.maximum(state.noise[:, 0], QUIETEST)
    return gain <= _MARGIN + (entr(p) + entr(1 - p)).sum(axis=1)
