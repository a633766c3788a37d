"""Errors of the kernel that all components share, as parameters with a Gaussian prior."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.rows import Rows


@dataclass(frozen=True, eq=False)
class KernelErrors(ABC):
    """Some values that change every atom.

    Attributes:
        spreads: The prior standard deviation of each value, over that of the noise. A value whose
            spread is zero is no unknown.
        price, share: What learning them adds to the score, and their share of the data's energy.
    """

    values: NDArray
    spreads: NDArray
    price: float = 0.0
    share: float = 0.0

    @property
    def strain(self) -> NDArray:
        """The unknown values over their spreads."""
        used = self.spreads > 0
        return self.values[used] / self.spreads[used]

    def stepped(self, step: NDArray) -> Self:
        """These errors after a change of their `strain`."""
        values, used = self.values.copy(), self.spreads > 0
        values[used] += step * self.spreads[used]
        return replace(self, values=values)

    @abstractmethod
    def applied(self, model: Observation) -> Observation:
        """The exact observation with these errors."""

    @abstractmethod
    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        """The derivatives of the signal in the `strain`, as (R, T, length).

        `model` is the one with these errors, and `amplitudes` are real coefficients (L·parts, T).
        """


class Coupling:
    """The terms that errors add to the normal equations of a fit without its amplitudes.

    Args:
        slopes: The whitened derivatives of the signal in each error, (R, T, length).
        atoms, inverse: The whitened atoms, and the inverse of their Gram matrix.
    """

    def __init__(self, slopes: NDArray, atoms: Rows, inverse: NDArray) -> None:
        self._slopes, self._seen = slopes, _applied(atoms.atoms_on, slopes)
        self._leak = self._seen @ inverse

    def hessian(self) -> NDArray:
        slopes, seen, leak = (
            each.reshape(len(each), -1) for each in (self._slopes, self._seen, self._leak)
        )
        return slopes @ slopes.T - seen @ leak.T

    def gradient(self, residual: NDArray) -> NDArray:
        return np.tensordot(self._slopes, residual, 2)

    def cross(self, rows_on: Callable[[NDArray], NDArray], sizes: NDArray) -> NDArray:
        """The products with P whitened rows that have `sizes` (P, T) in the snapshots."""
        return np.einsum("rtp,pt->pr", _applied(rows_on, self._slopes), sizes)

    def response(self, probes: NDArray) -> NDArray:
        """How `probes` @ amplitudes changes with each error, as (P, T, R)."""
        return -(self._leak @ probes.T).T

    def leak(self, weights: NDArray) -> NDArray:
        """How far each amplitude's weighted sum over the snapshots falls with each error."""
        return np.einsum("rtp,pt->pr", self._leak, weights)


def _applied(rows_on: Callable[[NDArray], NDArray], slopes: NDArray) -> NDArray:
    return rows_on(slopes.reshape(-1, slopes.shape[-1])).T.reshape(*slopes.shape[:2], -1)
