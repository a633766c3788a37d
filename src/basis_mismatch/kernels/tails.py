"""A Lorentzian and a Gaussian of unit area and width, convolved with a one-sided exponential."""

from functools import lru_cache
from math import factorial
from typing import Any

import numpy as np
import scipy

# They are tabulated at these distances, in full widths. A spline then holds to 1e-7 of the height.
LAGS = np.sinh(np.arange(-700, 701) / 50) / 2
_SIGMA = 1 / np.sqrt(8 * np.log(2))
# Beyond this |w|, exp(w)·E₁(w) is its asymptotic series to rounding, and its factors overflow.
_FAR, _SERIES = 40, [(-1) ** k * float(factorial(k)) for k in reversed(range(30))]


@lru_cache(16)
def tailed(length: float) -> Any:
    """A spline through both, for an exponential of this positive length."""
    exponents = (_SIGMA / length) ** 2 / 2 - LAGS / length
    exponents += scipy.special.log_ndtr(LAGS / _SIGMA - _SIGMA / length)
    gauss = np.exp(np.maximum(exponents, -230))
    w = (0.5j - LAGS) / length
    scaled, near = np.empty_like(w), np.abs(w) < _FAR
    scaled[~near] = np.polyval(_SERIES, 1 / w[~near]) / w[~near]
    scaled[near] = np.exp(w[near]) * scipy.special.exp1(w[near])
    return scipy.interpolate.CubicSpline(LAGS, np.array([-scaled.imag / np.pi, gauss]) / length, 1)


@lru_cache(16)
def apex(length: float, share: float) -> tuple[float, float]:
    """Where the mixture with this share of Lorentzian is highest, and how that moves with it."""
    spline, shares = tailed(length), np.array([share, 1 - share])
    place = LAGS[(spline.c[-1] @ shares).argmax()]
    for _ in range(3):
        slopes, curvature = spline(place, 1), shares @ spline(place, 2)
        place -= shares @ slopes / curvature
    return float(place), float((slopes[1] - slopes[0]) / curvature)
