"""Signals that repeat: a fundamental and its harmonics."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.sinusoid import Sinusoid

# The highest number of a family's lowest line, and of any.
LOWEST, HIGHEST = 4, 200
# Frequencies are multiples of each other if their ratio is a whole number to within rounding.
_EXACT = 1e-13


class Harmonics(Sinusoid):
    """Σₙ Aₙ·cos(2π·n·f·(t − origin) + phaseₙ), where the data choose which harmonics n there are.

    The atoms are those of a `Sinusoid`, one for each line. Lines at exact multiples of one
    fundamental are a family, and have one unknown frequency between them.

    Args:
        times: The sample times t.
    """

    coordinates = ("fundamental",)

    def __init__(self, times: ArrayLike) -> None:
        super().__init__(times)

    def families(self, parameters: NDArray) -> tuple[NDArray, NDArray]:
        lines = np.abs(parameters[0]) + 1e-300
        labels, numbers = np.full(len(lines), -1), np.ones(len(lines), int)
        for first in np.argsort(lines):
            if labels[first] < 0:
                multiples = np.outer(np.arange(1, LOWEST + 1), lines / lines[first])
                whole = np.abs(multiples - np.rint(multiples)) < _EXACT * multiples
                whole &= (labels < 0) & (multiples < HIGHEST + 0.5)
                best = whole.sum(1).argmax()
                labels[whole[best]], numbers[whole[best]] = (
                    first,
                    np.rint(multiples[best, whole[best]]),
                )
        return labels, numbers


ENTRY = KernelEntry(
    "harmonics",
    data="real",
    position="fundamental",
    position_unit="cycles/x",
    periods=True,
)
