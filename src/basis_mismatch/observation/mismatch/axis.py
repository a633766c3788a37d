"""Errors in the gains of the sensors along one axis of a product, as of a radar's antennas."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.observation import Observation


def sensors_of(model: Observation, axis: int) -> NDArray:
    """The index along an axis of each sample."""
    return np.unravel_index(np.arange(model.size), model.kernel.data_shape)[axis]


@dataclass(frozen=True, eq=False)
class AxisGains(KernelErrors):
    """Sensor m of the `axis` has the gain (1 + γₘ)·exp(iψₘ), and `values` are γ and ψ."""

    axis: int = field(kw_only=True)

    def applied(self, model: Observation) -> Observation:
        model, gains = copy(model), (1 + self.values[0]) * np.exp(1j * self.values[1])
        model.axis_gains, model.gains = (self.axis, gains), gains[sensors_of(model, self.axis)]
        return model

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        signal, sensors = (
            model.from_rows(model.signal(parameters, amplitudes)),
            sensors_of(model, self.axis),
        )
        factors = (
            np.array([1 / (1 + self.values[0]), np.full(self.values.shape[1], 1j)]) * self.spreads
        )
        used = np.argwhere(self.spreads > 0)
        slopes = np.zeros((len(used), *signal.shape), complex)
        for row, (kind, sensor) in zip(slopes, used, strict=True):
            np.multiply(signal, factors[kind, sensor], out=row, where=sensors == sensor)
        return slopes.view(float)
