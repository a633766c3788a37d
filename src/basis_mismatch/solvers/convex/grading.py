"""A scaling for ℓ₁ problems whose atoms' norms lie too far apart to square.

The norms weigh the penalty, so they cannot be made equal. But where one group of atoms is 2¹²⁸
times as long as the next, a penalty that lets the short ones in is far below the rounding of the
long ones' correlations, so a wider gap can be narrowed to that. Atoms that are then still too
short are lengthened. That only favours them, so a solution which does without them is right.
"""

import numpy as np

from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.solvers.linear.products import Array
from basis_mismatch.solvers.linear.scaling import MAX_EXPONENT, exponent

_GAP = 128
# In bits. Coefficients may be this much larger than the data, and their squares must be finite.
_RANGE = 300


class Grading:
    """The scaling of one dictionary. `lengthened` lists the atoms that it favours."""

    def __init__(self) -> None:
        self.lengthened = np.zeros(0, np.int64)

    def __call__(self, sizes: Array) -> Array:
        """The gain of each atom."""
        exponents = exponent(np.where(sizes > 0, sizes, sizes.max()))
        self._levels, places = np.unique(-exponents, return_inverse=True)
        depths = np.cumsum(np.minimum(np.diff(self._levels, prepend=self._levels[0]), _GAP))
        self._shifts = np.clip(self._levels - depths, -MAX_EXPONENT, MAX_EXPONENT)
        excess = np.maximum(depths - _RANGE, 0)[places]
        self.lengthened = np.flatnonzero(excess)
        return np.ldexp(1.0, np.minimum(self._shifts[places] + excess, MAX_EXPONENT))

    def penalties(self, problem: LinearProblem, given: Array) -> Array:
        """The penalties after scaling. Each moves with the atoms whose length is nearest λ/‖y‖."""
        if problem.H.gain is None and problem.gain is None:
            return given
        shifts = 0 if problem.gain is None else exponent(problem.gain) - 1
        if problem.H.gain is not None:
            lengths = exponent(given) + shifts - exponent(np.sqrt(problem.energies))
            distances = lengths[:, None] + self._levels
            nearest = abs(distances).argmin(axis=1)
            distance = distances[np.arange(problem.B), nearest]
            shifts += self._shifts[nearest] + np.clip(distance, -_GAP // 2, _GAP // 2) - distance
        with np.errstate(over="ignore"):
            return np.ldexp(given, shifts)
