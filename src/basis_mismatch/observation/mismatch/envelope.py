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
    """Terms that start at zero, so that an amplitude stays a line's area, and their half cycles.

    Beside sines there are quick drops, as broad wings give. They count as the slowest sine does.
    """
    x, numbers = model.kernel.samples, np.arange(min(_TERMS, model.size // _SAMPLES_A_TERM)) + 0.5
    start = model.kernel.origin
    angles, rates = (
        np.pi * (x - start).clip(0) / (x.max() - start),
        2.0 ** np.arange(1, np.log2(numbers[-1])),
    )
    waves = np.r_[np.sin(np.outer(numbers, angles)), np.expm1(-np.outer(rates, angles))]
    return waves, np.r_[numbers, np.ones(len(rates))]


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
