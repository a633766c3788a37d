"""A dictionary as message passing needs it: distinct atoms of one scale, shrunk for mismatch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, gammainc

from basis_mismatch.remembering import remembering_the_last
from basis_mismatch.shrinkage import shrinkage

# Unit atoms this close, up to a phase, are one atom.
_SAME = 1e-12
_BLOCK = 256
# Message passing settles on wrong supports if two atoms have the first of these inner products, or
# if most atoms have the second with a neighbour, as tones do on a grid oversampled 1.4 times.
_CLOSE_PAIR, _CLOSE_NEIGHBOURS = 0.5, 0.35
# With so few rows it does so even for less, and for atoms that are close only by chance.
_FEW_ROWS, _CLOSE_IF_FEW = 32, 0.3
# On a long grid that is oversampled only 1.2 times no pair is close, but a run of neighbours is
# nearly dependent. Its least eigenvalue is then below this share of that of atoms taken at random.
_DEPENDENT = 0.1
# That is judged on so many groups, of half as many atoms as can be independent, up to a limit.
_GROUPS, _LARGEST_GROUP = 32, 24


def _nearest_earlier(unit: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """For each unit atom, the earlier one most like it, and their inner product (0 if none)."""
    K = unit.shape[1]
    nearest, products = np.zeros(K, np.intp), np.zeros(K, unit.dtype)
    for first in range(0, K, _BLOCK):
        block = slice(first, first + _BLOCK)
        gram = np.triu(unit[:, : block.stop].conj().T @ unit[:, block], 1 - first)
        nearest[block] = abs(gram).argmax(axis=0)
        products[block] = gram[nearest[block], np.arange(gram.shape[1])]
    return nearest, products


def _close_pairs(products: NDArray[Any], N: int) -> bool:
    """Whether atoms are close, and more of them than chance allows, given `_nearest_earlier`.

    The squared inner product of random atoms has a beta distribution, and the number of pairs
    beyond a level is nearly Poisson. At most one random dictionary in a hundred has too many.
    """
    K, half = len(products), 1.0 if np.iscomplexobj(products) else 0.5
    levels, pairs = np.sort(np.minimum(abs(products), 1))[::-1], np.arange(1, K + 1)
    if N <= _FEW_ROWS:
        return bool(np.any(levels > _CLOSE_IF_FEW))
    close = levels > np.where(pairs > K / 2, _CLOSE_NEIGHBOURS, _CLOSE_PAIR)
    expected = K * (K - 1) / 2 * betainc(half * (N - 1), half, 1 - levels[close] ** 2)
    return bool(np.any(gammainc(pairs[close], expected) < 0.005 / pairs[close] ** 2))


def _dependent_neighbours(unit: NDArray[Any]) -> bool:
    """Whether groups of like atoms are far nearer to dependence than groups taken at random."""
    K, size = unit.shape[1], min(min(unit.shape) // 2, _LARGEST_GROUP)
    if size < 2:
        return False
    chance = np.random.default_rng(0).random((_GROUPS, K)).argsort(axis=1)[:, :size]
    alike = np.argsort(-abs(unit.T[chance[:, 0]].conj() @ unit), axis=1)[:, :size]
    near, far = (np.linalg.svdvals(unit.T[groups])[:, -1] ** 2 for groups in (alike, chance))
    return bool(np.quantile(near, 0.25) < _DEPENDENT * np.quantile(far, 0.25))


class Atoms:
    """The distinct non-zero columns of H̃.

    Attributes:
        norms: The norm expected of each true atom, √ρ·‖h̃‖.
        typical: Their root mean square.
        matrix: The mean of each true atom given H̃, ρh̃, over that norm.
        decomposed: Its thin singular value decomposition.
        leak: The variance of each entry about that mean.
        coherent: Whether the atoms resemble each other too much for message passing.
    """

    def __init__(self, H: NDArray[Any], energies: NDArray, mismatch_variance: float) -> None:
        self._count = H.shape[1]
        self._used = np.flatnonzero(energies)
        lengths = np.sqrt(energies[self._used])
        unit = H[:, self._used] / lengths
        rho = shrinkage(H, mismatch_variance)[self._used]

        nearest, products = _nearest_earlier(unit)
        copy = np.linalg.norm(unit - unit[:, nearest] * products, axis=0) < _SAME
        kept = np.flatnonzero(~copy)
        self._source = np.cumsum(~copy) - 1
        for k in np.flatnonzero(copy):
            self._source[k] = self._source[nearest[k]]

        norms = np.sqrt(rho) * lengths
        self.norms = norms[kept]
        self.typical = float(np.sqrt(np.mean(self.norms**2))) if kept.size else 1.0
        self.matrix = unit[:, kept] * np.sqrt(rho[kept])
        self.decomposed = np.linalg.svd(self.matrix, full_matrices=False)
        self.leak = mismatch_variance / lengths[kept] ** 2
        close = _close_pairs(products[kept], len(unit))
        self.coherent = close or _dependent_neighbours(unit[:, kept])
        phases = np.where(copy, np.vecdot(unit.T, unit.T[kept[self._source]]), 1)
        self._scale = (phases * self.typical / norms)[:, None]

    def expand(
        self, mean: NDArray[Any], variance: NDArray[np.float64], probability: NDArray[np.float64]
    ) -> tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
        """The posterior of all K coefficients, times `typical`, from that of the distinct atoms.

        Any one of an atom's copies is as likely to be the active one. A zero column gets zeros.
        """
        source = self._source
        copies = np.bincount(source)[source, None]
        shape = self._count, mean.shape[1]
        x, spread, p = np.zeros(shape, mean.dtype), np.zeros(shape), np.zeros(shape)
        x[self._used] = self._scale * mean[source] / copies
        spread[self._used] = (abs(self._scale) ** 2 / copies) * (
            variance[source] + (1 - 1 / copies) * abs(mean[source]) ** 2
        )
        p[self._used] = probability[source] / copies
        return x, spread, p


# A study asks for the same dictionary at each noise level, and a user's loop for each vector.
atoms_of = remembering_the_last(Atoms)
