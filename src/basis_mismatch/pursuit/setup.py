"""What all vectors of a batch share: the observation, the range, the scan and the prices."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.prices import Prices
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.scan import Scan

# Fewer samples than this cannot tell a colour from a component.
_FEWEST_COLOURED = 24
# The most samples whose errors are fitted as parameters, at a cost that grows with their cube.
MAX_SENSORS = 256


@dataclass(frozen=True)
class Assumptions:
    """What the caller asserts, and what is left to learn.

    Attributes:
        tolerances: The standard deviation of each kind of a sample's error, NaN where unknown.
        precision: The relative rounding error of the data.
        known_values: The number of values that a known noise level is worth.
    """

    false_alarm: float
    learns: bool
    learns_kernel: bool
    tolerances: NDArray
    positive: bool
    precision: float
    known_values: int = 0


class Setup:
    """An observation with its search, for records of so many snapshots.

    Attributes:
        learns, learns_kernel: Whether the noise is learnt, and whether the kernel's errors are.
        known_errors: The given standard deviations of each sample's gain, phase and place, or 0.
        unknown_errors: Which of those are learnt.
        can_be_coloured: Whether the measurements lie along an axis, and can show a colour.
        has_peaks: Whether the components could build a baseline out of themselves, which in white
            noise they do at great cost.
        stated: The whitening for white noise with the stated errors.
        is_regular: Whether the atoms are waves on samples without gaps, which have no aliases.
        capacity: The most components that leave one value to measure the noise with.
        density: The log of the prior on each point of the scan, or None if it is level.
        least_level: The noise variance that the data have at least, such as counts do.
        slack: The energy that the residual is known to lack at that level.
        dead: The indices of measurements that have no weight.
        report: Called with the number of components as the search goes on.
    """

    least_level = slack = 0.0
    dead: NDArray = np.empty(0, int)

    def __init__(
        self, model: Observation, region: Region, snapshots: int, given: Assumptions
    ) -> None:
        kernel, self.given = model.kernel, given
        self.learns, self.positive = given.learns, given.positive
        self.learns_kernel = given.learns_kernel and model.sensing is None
        self.known_errors = np.nan_to_num(given.tolerances)
        count, fitted = len(kernel.samples), snapshots > 1 or model.sensing is not None
        if fitted and count > MAX_SENSORS and self.known_errors.any():
            raise ValueError(
                f"with snapshots or sensing, tolerances are taken for up to {MAX_SENSORS} samples, "
                f"and there are {count:,}"
            )
        learnable = count <= MAX_SENSORS if fitted else count >= _FEWEST_COLOURED
        # In a frame it is the sensors along one axis that have gains, and not each sample.
        learnable &= self.learns_kernel and not kernel.factors
        self.unknown_errors = np.isnan(given.tolerances) & learnable
        self.unknown_errors[1] &= model.parts == 2
        self.model, self.region = model, region
        self.can_be_coloured = _can_be_coloured(model, kernel.has_axis, model.size)
        free_pulses = isinstance(kernel, Pulse) and bool(kernel.shape_name)
        self.has_peaks = free_pulses and self.learns and self.can_be_coloured
        self.scan = Scan(model, region)
        self.prices = Prices(
            self.scan, given.false_alarm, snapshots, self.positive, given.known_values
        )
        self.stated = Whitening(model, Noise(Samples(model)))
        gapless = kernel.on_lattice and bool(self.stated.noise.samples.follows[1:].all())
        self.is_regular = isinstance(kernel, Fourier) and gapless
        self.capacity = (self.prices.dof - given.known_values - 1 - len(kernel.shared)) // (
            self.prices.linear + model.own
        )
        self.density = None if region.is_level else np.log(region.density(self.scan.points))
        self.report: Callable[[int], object] = lambda count: None

    @cached_property
    def lines(self) -> list[Samples]:
        """The measurements along each axis of a product that can show a colour."""
        return [
            Samples(self.model, axis)
            for axis, factor in enumerate(self.model.kernel.factors)
            if _can_be_coloured(self.model, factor.has_axis, len(factor.samples))
        ]

    def exact(self) -> "Setup":
        """This setup if nothing is learnt of the kernel."""
        other = copy(self)
        other.learns_kernel, other.unknown_errors = False, np.zeros_like(self.unknown_errors)
        return other

    def reweighted(self, model: Observation) -> "Setup":
        """This setup for the same observation with other stated errors."""
        other = copy(self)
        other.model, other.stated = model, Whitening(model, Noise(Samples(model)))
        vars(other).pop("lines", None)
        return other


def _can_be_coloured(model: Observation, has_axis: bool, count: int) -> bool:
    return model.sensing is None and has_axis and count >= _FEWEST_COLOURED
