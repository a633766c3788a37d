"""One envelope on all lines, as a wrong line shape or a wandering clock gives."""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.observation import Observation

# The most terms, and the fewest samples for each.
_TERMS, _SAMPLES_A_TERM = 64, 16


@dataclass(frozen=True, eq=False)
class SharedEnvelope(KernelErrors):
    """A complex factor of one plus a series of slow waves. `values` are (2, terms): real, imaginary.

    The waves have a mean of zero or, for damped lines, start at zero.
    """

    @staticmethod
    def numbers(model: Observation) -> NDArray:
        """How many half cycles each wave makes within the record."""
        damped = model.kernel.origin == model.kernel.samples.min()
        return np.arange(1, min(_TERMS, model.size // _SAMPLES_A_TERM) + 1) - damped / 2

    def waves(self, model: Observation) -> NDArray:
        numbers, x = self.numbers(model), model.kernel.samples
        angles = np.outer(np.pi * numbers, (x - x.min()) / np.ptp(x))
        return np.sin(angles) if numbers[0] < 1 else np.cos(angles)

    def applied(self, model: Observation) -> Observation:
        model = copy(model)
        model.gains = 1 + (self.values[0] + 1j * self.values[1]) @ self.waves(model)
        return model

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        signal = model.exact_signal(parameters, amplitudes)
        rows = model.to_rows(self.waves(model)[:, None] * signal, 2)
        rows = rows.reshape(len(rows), -1, 2, model.length).transpose(2, 0, 1, 3)
        used = self.spreads > 0
        return rows[used] * self.spreads[used][:, None, None]
