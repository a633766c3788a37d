"""What all vectors of a batch share: the observation, the range, the scan and the prices."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.space.prices import Prices
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.scan import Scan

# Fewer samples than this cannot tell a colour from a component.
FEWEST_COLOURED = 24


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
        sign: That of all amplitudes, or 0 if each has its own.
        known_errors: The given standard deviations of each sample's gain, phase and place, or 0.
        axes: Those along which the kernel's samples lie: a product's, or else None.
        can_be_coloured: Whether the measurements lie along an axis, and can show a colour.
        stated: The whitening for white noise with the stated errors.
        is_regular: Whether the atoms are waves on samples without gaps, which have no aliases.
        capacity: The most components that leave one value to measure the noise with.
        density: The log of the prior on each point of the scan, or None if it is level.
        least_level: The noise variance that the data have at least, such as counts do.
        slack: The energy that the residual is known to lack at that level.
        dead: The indices of measurements that have no weight.
        report: Called with the number of components as the search goes on.
        keep: Called with the plain fit, and then with the best one so far.
    """

    least_level = slack = 0.0
    dead: NDArray = np.empty(0, int)

    def __init__(
        self, model: Observation, region: Region, snapshots: int, given: Assumptions
    ) -> None:
        kernel, self.given = model.kernel, given
        self.learns, self.sign = given.learns, int(given.positive)
        self.learns_kernel, self.snapshots = given.learns_kernel, snapshots
        self.known_errors = np.nan_to_num(given.tolerances)
        self.model, self.region = model, region
        self.axes: list[int | None] = [*range(len(kernel.factors))] or [None]
        self.can_be_coloured = self.shows_colour(None)
        self.scan = Scan(model, region)
        self.prices = Prices(
            self.scan, given.false_alarm, snapshots, given.positive, given.known_values
        )
        self.stated = Whitening(model, Noise(Samples(model)))
        gapless = kernel.on_lattice and bool(self.stated.noise.samples.follows[1:].all())
        self.is_regular = kernel.is_wave and gapless
        self.capacity = (self.prices.dof - given.known_values - 1 - len(kernel.shared)) // (
            self.prices.linear + model.own
        )
        self.density = None if region.is_level else np.log(region.density(self.scan.points))
        self.report: Callable[[int], object] = lambda count: None
        self.keep: Callable[[Any], object] = lambda mixture: None

    @property
    def unknown_errors(self) -> NDArray:
        """Which errors of a sample's gain, phase and place are left to learn."""
        unknown = np.isnan(self.given.tolerances) & self.learns_kernel
        unknown[1] &= self.model.parts == 2
        return unknown

    def shows_colour(self, axis: int | None) -> bool:
        """Whether the measurements lie in order along an axis, and are enough for a spectrum."""
        kernel = self.model.kernel.along(axis)
        enough = len(kernel.samples) >= FEWEST_COLOURED
        return self.model.sensing is None and kernel.has_axis and enough

    def exact(self, learns: bool = True) -> "Setup":
        """This setup if nothing is learnt of the kernel, and perhaps nothing of the noise."""
        other = copy(self)
        other.learns_kernel, other.learns = False, learns and self.learns
        return other

    def signed(self, sign: int) -> "Setup":
        other = copy(self)
        other.sign = sign
        return other

    def reweighted(self, model: Observation) -> "Setup":
        """This setup for the same observation with other stated errors."""
        other = copy(self)
        other.model, other.stated = model, Whitening(model, Noise(Samples(model)))
        return other
