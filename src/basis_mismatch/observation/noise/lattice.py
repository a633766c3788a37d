"""Burg's lattice recursion, compiled."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled


@compiled(fastmath={"reassoc", "contract"})
def lattice(
    parts: NDArray, runs: NDArray, most: int, patience: int, price: float, entry: float
) -> NDArray:
    """The real and imaginary parts of `most` reflections, and their gains a part: (3, B, most).

    `parts` (B, 2, T, N) are overwritten, and `runs` says how many samples precede each without a
    gap. An autoregression pays `entry` once, and `price` for each coefficient.
    """
    count, _, snapshots, size = parts.shape
    found, backward = np.zeros((3, count, most)), np.empty((2, snapshots, size))
    for record in range(count):
        forward, surplus, best = parts[record], -entry, 0
        for t in range(snapshots):
            for n in range(size):
                backward[0, t, n], backward[1, t, n] = forward[0, t, n], forward[1, t, n]
        for order in range(1, most + 1):
            energy = real = imaginary = 0.0
            terms, joined = 0, runs[order:]
            for t in range(snapshots):
                fr, fi = forward[0, t, order:], forward[1, t, order:]
                br, bi = backward[0, t], backward[1, t]
                for n in range(size - order):
                    # A prediction that would reach across a gap is left out.
                    used = joined[n] >= order
                    terms += used
                    energy += used * (fr[n] ** 2 + fi[n] ** 2 + br[n] ** 2 + bi[n] ** 2)
                    real += used * (br[n] * fr[n] + bi[n] * fi[n])
                    imaginary += used * (br[n] * fi[n] - bi[n] * fr[n])
            scale = -2 / (energy * (1 + 1e-9) + 1e-300)
            real, imaginary = scale * real, scale * imaginary
            for t in range(snapshots):
                fr, fi = forward[0, t, order:], forward[1, t, order:]
                br, bi = backward[0, t], backward[1, t]
                for n in range(size - order):
                    a, b, c, d = fr[n], fi[n], br[n], bi[n]
                    fr[n], fi[n] = a + real * c - imaginary * d, b + real * d + imaginary * c
                    br[n], bi[n] = c + real * a + imaginary * b, d + real * b - imaginary * a
            gain = -terms * np.log1p(-(real * real + imaginary * imaginary)) / 2
            found[0, record, order - 1], found[1, record, order - 1] = real, imaginary
            found[2, record, order - 1], surplus = gain, surplus + gain - price
            if surplus > 0:
                surplus, best = 0.0, order
            if order == best + patience:
                break
    return found
