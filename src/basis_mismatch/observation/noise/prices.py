"""What each part of a noise model adds to the score, so that white noise seldom takes one on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.observation.noise.covariance import Noise, Process

# The prices of a parameter and of an autoregressive coefficient. With them, white noise takes on
# each kind of noise model in about one record of a hundred, which `_RARELY` repeats.
PARAMETER, COEFFICIENT, _RARELY = 2.5, 1.5, 0.01
# A kernel's error is small: beforehand, its share of the signal's energy is exponential with this
# mean. The price levels off, so that a large one can still be shown by good data.
_USUAL_SHARE, _DEAREST = 0.01, 40


def noise_price(noise: Noise) -> float:
    """The price of all the parameters that a covariance uses."""
    price = noise.errors.price if noise.errors else 0.0
    if noise.is_stated:
        return price
    price += PARAMETER * (bool(noise.scatter) + 2 * (noise.transient is not None))
    price += sum(process_price(p, noise.processes[:k]) for k, p in enumerate(noise.processes))
    if len(noise.reflections):
        price += PARAMETER + COEFFICIENT * noise.samples.width * len(noise.reflections)
    # A variance fitted to one value v² takes 1 + log v² of the v² that it gains.
    squares = outlier_threshold(noise, np.arange(1, len(noise.outliers) + 1))
    return price + float((squares - 1 - np.log(squares)).sum()) / 2


def process_price(process: Process, earlier: Sequence[Process]) -> float:
    """For its rate, each different variance, a hump's position, and an envelope's size.

    Where one line has an envelope, others are likely to have one too, at a like rate.
    """
    further = process.owner is not None and any(p.owner is not None for p in earlier)
    price = PARAMETER * (1 + len(set(process.variances)) - further) + np.log(process.places)
    return float(price + share_price(process.share))


def share_price(share: float) -> float:
    """For an error of the kernel that holds this share of the signal's energy."""
    return min(share / _USUAL_SHARE, _DEAREST)


def outlier_threshold(noise: Noise, count: NDArray) -> NDArray:
    """The squared residual of a real value that makes it the last of `count` outliers.

    White noise passes the first threshold in one record of a hundred. Later ones are lower, as in
    Benjamini and Hochberg's rule (1995), since each outlier is evidence that there are more.
    """
    return chdtri(1, _RARELY * count / len(noise.samples.stated))
