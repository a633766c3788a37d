"""The variances of groups of random effects in a linear model, by restricted likelihood."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

# No effect may exceed the noise by more than this, or the normal equations lose their digits.
_STRONGEST = 1e11


class Effects(NamedTuple):
    """The variance of each effect over the noise's, their expected values, and the fit.

    `cost` is −log of the restricted likelihood, and `level` the noise variance.
    """

    variances: NDArray
    values: NDArray
    cost: float
    level: float


def random_effects(
    gram: NDArray, pulls: NDArray, energy: float, dof: float, groups: list[NDArray], known: NDArray
) -> Effects:
    """Fit effects e that leave the residual energy `energy` − 2·pulls·e + e·gram·e.

    Each of `groups` holds the indices of effects with one unknown variance. The others have the
    absolute variances in `known`. This is MacKay's iteration (1992), towards the posterior mean of
    each variance and not its mode, so that error bars allow for how few effects there are.
    """
    energy = abs(energy)  # Rounding can take all of a very small one, and more.
    level, norms = energy / dof, np.abs(gram.diagonal())
    variances = known / level
    for group in groups:
        variances[group] = 100 / (norms[group].mean() + 1e-300)
    for _ in range(40):
        variances = np.minimum(variances, _STRONGEST / (norms.max() + 1e-300))
        used = np.flatnonzero(variances)
        spreads, unit = np.sqrt(variances[used]), np.eye(len(used))
        matrix = gram[np.ix_(used, used)] * np.outer(spreads, spreads) + unit
        factor, inverse, failed = lapack.dposv(matrix, unit) if len(used) else (unit, unit, 0)
        if failed:
            return Effects(variances, np.zeros(len(pulls)), np.inf, level)
        values, seen = np.zeros(len(pulls)), np.zeros_like(gram)
        values[used] = inverse @ (spreads * pulls[used]) * spreads
        seen[np.ix_(used, used)] = unit - inverse
        rss = max(energy - values @ pulls, 1e-14 * energy)
        cost = dof * np.log(rss) / 2 + np.log(factor.diagonal()).sum()
        fit, level = Effects(variances, values, float(cost), rss / dof), rss / dof
        variances = known / level
        for group in groups:
            # The data show ν combinations of the effects, and the mean has ν − 2 in its place.
            block = seen[np.ix_(group, group)]
            count = abs(block.trace())
            count *= max(1 - 2 * np.vdot(block, block) / (count**2 + 1e-300), 0.5)
            variances[group] = values[group] @ values[group] / (level * count + 1e-300)
        # An effect far below the noise no longer matters, however much it still changes.
        changes = np.abs(variances - fit.variances) * norms / (1 + fit.variances * norms)
        if changes.max(initial=0) < 0.03:
            break
    return fit
