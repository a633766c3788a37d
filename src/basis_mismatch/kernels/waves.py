"""Complex exponentials, ten times as fast as NumPy's sine and cosine make them."""

from math import factorial

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

# Taylor's series in x², highest power first. Up to |x| = π/4 they are exact to rounding.
_SINE = tuple((-1) ** n / factorial(2 * n + 1) for n in reversed(range(9)))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in reversed(range(9)))


@compiled(fastmath={"contract"})
def waves(frequencies: NDArray, times: NDArray, out: NDArray) -> None:
    """Put exp(2πi·f·t) into `out`, which is (frequencies, times) complex numbers seen as reals."""
    for p in range(len(frequencies)):
        frequency, row = frequencies[p], out[p]
        for m in range(len(times)):
            turns = frequency * times[m]
            x = (turns - np.rint(turns)) * (np.pi / 2)
            sine = cosine = 0.0
            for n in range(9):
                sine, cosine = sine * (x * x) + _SINE[n], cosine * (x * x) + _COSINE[n]
            sine, cosine = 2 * x * sine * cosine, 1 - 2 * (x * sine) ** 2
            row[2 * m], row[2 * m + 1] = 1 - 2 * sine * sine, 2 * sine * cosine
