"""Averages over the eigenvalues of a Wishart matrix ZᴴZ, where Z is N × ℓ with unit variance."""

import numpy as np
from scipy.special import expit, gammaln

from basis_mismatch.bounds.arguments import Values

# Beyond this size the Laguerre functions underflow, and the large-system form takes over.
EXACT_SIZE = 256
# The singular values u = log(1 + exp t) are sampled evenly in t: on a log scale near zero, where
# the smallest may lie, and finer than the density's ripples elsewhere.
_STEP = 0.02
_T = np.arange(-40, 2 * np.sqrt(EXACT_SIZE) + 6, _STEP)
_SINGULAR, _WIDTHS = np.logaddexp(0, _T), _STEP * expit(_T)
# Gauss's central differences, which make a running sum an integral of sixth order.
_END_CORRECTION = np.array([-11, 82, 720, -82, 11]) / 1440


def _eigenvalue_counts(rows: int, columns: int, parts: int) -> Values:
    """The mean number of singular values in each cell of the grid, for rows ≥ columns ≥ 1.

    With φₖ the orthonormal Laguerre functions of order N − ℓ, the complex density is Σ φₖ² over
    k < ℓ. The real density has the same terms but the last, in whose place stands φ_{ℓ−1} times
    the centred integral of φ_{ℓ−2}, and for odd ℓ the multiple of φ_{ℓ−1} that makes up the count.
    """
    order, x = rows - columns, _SINGULAR**2
    before, last = np.zeros_like(x), np.exp((order * np.log(x) - x - gammaln(order + 1)) / 2)
    density, link = np.zeros_like(x), 0.0
    for k in range(columns - 1):
        density += last**2
        following = (x - (2 * k + order + 1)) * last - link * before
        link = np.sqrt((k + 1) * (k + 1 + order))
        before, last = last, following / link
    if parts == 2:
        return (density + last**2) * 2 * _SINGULAR * _WIDTHS

    steps = before * _WIDTHS
    ends = np.convolve(steps, _END_CORRECTION, "same")
    integral = np.cumsum(steps) - ends - steps.sum() / 2
    counts = (2 * _SINGULAR * density + 2 * link * last * integral) * _WIDTHS
    if columns % 2:
        counts += last * _WIDTHS * (columns - counts.sum()) / (last @ _WIDTHS)
    return counts


def unresolved(measurements: int, sizes: Values, ridge: Values, parts: int) -> Values:
    """E Tr c(ZᴴZ + cI)⁻¹ for each ridge c, with a last axis for the sizes ℓ.

    Past `EXACT_SIZE` it is ℓcx, where x = 1/(c + N/(1 + mx)) and m = ℓ + 1 (complex: ℓ). This is
    the Marchenko-Pastur equation, with the m that makes it exact as c → 0 and to three terms at
    large c. Its relative error is below 0.2/(N − ℓ) for ℓ ≤ N − 4.
    """
    c = ridge[..., None]
    rows, columns = np.maximum(sizes, measurements), np.minimum(sizes, measurements)
    missed = sizes - columns  # eigenvalues that are zero
    if rows.max() <= EXACT_SIZE:
        counts = [
            _eigenvalue_counts(int(n), int(m), parts) if m else np.zeros_like(_T)
            for n, m in zip(rows, columns, strict=True)
        ]
        return missed + (c / (_SINGULAR**2 + c)) @ np.transpose(counts)
    m = np.minimum(columns + 2 - parts, rows)
    b = c + (rows - m)
    root = b + np.hypot(b, 2 * np.sqrt(c * m))
    return missed + 2 * columns * c / np.where(root > 0, root, 1.0)
