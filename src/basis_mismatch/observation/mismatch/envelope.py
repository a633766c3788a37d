"""A wrong line shape: one envelope on all damped lines, beside their exponentials."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.observation import Observation

# The most terms, and the fewest samples for each.
_TERMS, _SAMPLES_A_TERM = 64, 16


def slow_waves(model: Observation) -> tuple[NDArray, NDArray]:
    """Waves that start at zero, so that an amplitude stays a line's area, and their half cycles."""
    x, numbers = model.kernel.samples, np.arange(min(_TERMS, model.size // _SAMPLES_A_TERM)) + 0.5
    return np.sin(np.outer(np.pi * numbers, (x - x.min()) / np.ptp(x))), numbers


@dataclass(frozen=True, eq=False)
class SharedEnvelope(KernelErrors):
    """A factor of one plus a series of `waves`, with real and imaginary `values` (2, terms)."""

    waves: NDArray = field(kw_only=True)

    def applied(self, model: Observation) -> Observation:
        model = copy(model)
        model.gains = 1 + np.array([1, 1j]) @ (self.values @ self.waves)
        return model

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        signal = model.exact_signal(parameters, amplitudes)
        rows = model.to_rows(self.waves[:, None] * signal, 2)
        rows = rows.reshape(len(rows), -1, 2, model.length).transpose(2, 0, 1, 3)
        used = self.spreads > 0
        return rows[used] * self.spreads[used][:, None, None]
