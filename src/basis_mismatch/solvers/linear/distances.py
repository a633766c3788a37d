"""How far each atom lies from the span of a growing basis, from one product with Hᴴ a step."""

import numpy as np

from basis_mismatch.solvers.linear.dictionary import Dictionary, inverse_norms
from basis_mismatch.solvers.linear.products import Array
from basis_mismatch.solvers.linear.qr import DEPENDENT, Basis


class Distances:
    """Squared distances, found by subtraction and measured afresh when six digits are lost."""

    def __init__(self, H: Dictionary, basis: Basis) -> None:
        self._H, self._basis = H, basis
        self._left, self._measured = H.energies.copy(), H.energies.copy()

    def inverses_after(self, atom: int) -> Array:
        """One over each distance, or 0 within the span, now that `atom` has joined the basis."""
        H, basis, left, measured = self._H, self._basis, self._left, self._measured
        left -= abs(H.correlate(basis.newest)) ** 2
        measured[atom] = 0
        for k in np.flatnonzero((left < 1e-6 * measured) & (measured > 0)):
            energy = np.linalg.norm(basis.split(H.columns(np.array([k]))[:, 0])[1]) ** 2
            left[k] = measured[k] = energy if energy > DEPENDENT**2 * H.energies[k] else 0
        left[measured == 0] = 0
        return inverse_norms(left)
