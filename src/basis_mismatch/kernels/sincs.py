"""Shifted sinc functions and their derivatives, compiled."""

from math import factorial

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

# Within this distance of the peak the closed forms cancel, and the power series takes over.
_NEAR = 0.125
_SINC = [0 if n % 2 else (-1) ** (n // 2) * np.pi**n / factorial(n + 1) for n in range(18)]
_SERIES = np.array([np.polynomial.polynomial.polyder(_SINC, n, -1)[15::-1] for n in range(3)])


@compiled(error_model="numpy")
def sincs(samples: NDArray, shifts: NDArray, rate: float, out: NDArray) -> None:
    """Put sinc(u − v) and its derivatives in v/`rate` into `out`, which is (order + 1, P, M).

    `samples` (3, M) holds u, sin πu and cos πu, and `shifts` (3, P) the same of v. With these, the
    angle-sum rules need M + P sines where the direct form needs M·P.
    """
    u, sines, cosines = samples[0], samples[1], samples[2]
    for p in range(shifts.shape[1]):
        v, sine, cosine, value = shifts[0, p], shifts[1, p], shifts[2, p], out[0, p]
        for m in range(len(u)):
            value[m] = (sines[m] * cosine - cosines[m] * sine) / (np.pi * (u[m] - v))
        for order in range(1, len(out)):
            row, below = out[order, p], out[order - 1, p]
            for m in range(len(u)):
                if order == 1:
                    row[m] = rate * (value[m] - cosines[m] * cosine - sines[m] * sine) / (u[m] - v)
                else:
                    row[m] = 2 * rate * below[m] / (u[m] - v) - (np.pi * rate) ** 2 * value[m]
        for m in range(len(u)):
            lag = u[m] - v
            if abs(lag) < _NEAR:
                scale = 1.0
                for order in range(len(out)):
                    total = 0.0
                    for n in range(_SERIES.shape[1]):
                        total = total * lag + _SERIES[order, n]
                    out[order, p, m], scale = scale * total, scale * rate
