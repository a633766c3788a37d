"""The result that every solver returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks


@dataclass(frozen=True, eq=False)
class Fit:
    """A sparse estimate for one vector y, or for each of the B columns of a batch.

    Attributes:
        support: Sorted atom indices, (S,), or (S, B) padded with −1.
        values: The coefficients of those atoms, in the same shape, padded with 0.
        atoms: The number of atoms in the dictionary, K.
        stop_reason: Why the solver stopped: a string, or (B,) strings.
        solved: Whether the estimate is what was asked for: a bool, or (B,) bools.
    """

    support: NDArray[np.int64]
    values: NDArray[Any]
    atoms: int
    stop_reason: Any
    solved: Any

    @classmethod
    def from_coefficients(
        cls, coefficients: ArrayLike, stop_reason: ArrayLike, solved: ArrayLike = True, **more: Any
    ) -> Self:
        """The fit with these (K,) or (K, B) coefficients; `more` are a subclass's own fields.

        A vector with a coefficient that is not finite counts as unsolved.
        """
        dense = checks.numbers("coefficients", coefficients, (1, 2))
        used = dense != 0
        order = np.argsort(~used, axis=0, kind="stable")[: used.sum(axis=0).max(initial=0)]
        values = np.take_along_axis(dense, order, axis=0)
        reasons = np.array(np.broadcast_to(stop_reason, dense.shape[1:]), dtype=str)
        good = np.isfinite(values).all(axis=0) & np.asarray(solved, dtype=bool)
        status = (str(reasons), bool(good)) if dense.ndim == 1 else (reasons, good)
        return cls(np.where(values != 0, order, -1), values, len(dense), *status, **more)

    @cached_property
    def coefficients(self) -> NDArray[Any]:
        """All K coefficients, (K,) or (K, B). The array is built when it is first read."""
        dense = np.zeros((self.atoms, *self.support.shape[1:]), self.values.dtype)
        used = self.support >= 0
        dense[self.support[used], *np.nonzero(used)[1:]] = self.values[used]
        return dense

    def largest(self, n: ArrayLike) -> NDArray[np.int64]:
        """The support of the `n` largest non-zero coefficients, in the form of `support`.

        `n` is one number, or one for each vector. Of equal coefficients the first are kept.
        """
        single = self.support.ndim == 1
        support, size = self.support, abs(self.values)
        if single:
            support, size = support[:, None], size[:, None]
        counts = checks.whole("n", checks.per_vector("n", n, support.shape[1]))
        rank = np.argsort(np.argsort(-size, axis=0, kind="stable"), axis=0)
        kept = np.where((rank < counts) & (size > 0), support, -1)
        kept = checks.support(kept, support.shape[1], self.atoms)
        return kept[:, 0] if single else kept
