"""The covariance of the noise from snapshot to snapshot, which all measurements share."""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import Loadings, Variances


class AcrossSnapshots:
    """D^½·(I + U·Λ·Uᴴ)·D^½, with a variance D for each snapshot and a few directions U.

    Each snapshot has free amplitudes, so whitening across them only changes their coordinates.
    Values are (T, K) real numbers, which hold complex ones if the `width` is 2.

    Attributes:
        log_variances, log_stretch: log|D| and log|I + Λ|.
    """

    def __init__(
        self, variances: Sequence[Variances], loadings: Sequence[Loadings], width: int
    ) -> None:
        self._width = width
        self._spreads = prod((term.factors for term in variances), start=np.ones(1))[:, None] ** 0.5
        self._directions, self._stretch = np.empty((1, 0)), np.empty((0, 1))
        if rows := [term.loadings for term in loadings if term.loadings.size]:
            columns = np.vstack(rows).T / self._spreads
            self._directions, sizes, _ = np.linalg.svd(columns, full_matrices=False)
            self._stretch = np.sqrt(1 + sizes[:, None] ** 2)
        self.log_variances = 2 * float(np.log(self._spreads).sum())
        self.log_stretch = 2 * float(np.log(self._stretch).sum())

    def stretched(self, values: NDArray, power: int = 1) -> NDArray:
        """The values times (I + U·Λ·Uᴴ)^(power/2)."""
        if not len(self._stretch):
            return values
        numbers = np.ascontiguousarray(values).view(complex if self._width == 2 else float)
        along = (self._stretch**power - 1) * (self._directions.conj().T @ numbers)
        return values + (self._directions @ along).view(float)

    def whitened(self, values: NDArray) -> NDArray:
        return self.stretched(values / self._spreads if len(self._spreads) > 1 else values, -1)

    def restored(self, values: NDArray) -> NDArray:
        """The inverse of `whitened`."""
        values = self.stretched(values)
        return values * self._spreads if len(self._spreads) > 1 else values

    @property
    def variances(self) -> NDArray:
        """The diagonal: (T,), or (1,) if all are one."""
        added = np.abs(self._directions) ** 2 @ (self._stretch**2 - 1)
        return (self._spreads**2 * (1 + added))[:, 0]
