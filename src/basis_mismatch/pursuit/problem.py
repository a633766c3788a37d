"""What stays fixed while the pursuit moves its components: the setup, the data and the noise."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise, Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.prices import Prices
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.scan import POINTS_PER_CELL, Scan

# Eight random vectors, averaged over eight cells, measure the noise level to about 15%.
_PROBES, _PROBED_CELLS = 8, 8
# Fewer samples than this cannot tell a colour from a component.
_FEWEST_COLOURED = 24
# The most samples whose errors are fitted as parameters, at a cost that grows with their cube.
MAX_SENSORS = 256


class Setup:
    """What all vectors of a batch share.

    Attributes:
        learns, learns_kernel: Whether the noise is learnt, and whether the kernel's errors are.
        known_errors: The given standard deviations of each sample's gain, phase and place, or 0.
        unknown_errors: Which of those three are learnt.
        can_be_coloured: Whether the measurements lie along an axis, and can show a colour.
        stated: The whitening for white noise with the stated errors.
        capacity: The most components that leave one value to measure the noise with.
        density: The log of the prior on each point of the scan, or None if it is level.
        precision: The relative rounding error of the data.
        report: Called with the number of components as the search goes on.
    """

    def __init__(
        self,
        model: Observation,
        region: Region,
        snapshots: int,
        false_alarm: float,
        learns: bool,
        learns_kernel: bool,
        tolerances: NDArray,
        precision: float,
    ) -> None:
        self.learns_kernel = learns_kernel and model.sensing is None
        self.known_errors = np.nan_to_num(tolerances)
        count, fitted = len(model.kernel.samples), snapshots > 1 or model.sensing is not None
        if fitted and count > MAX_SENSORS and self.known_errors.any():
            raise ValueError(
                f"with snapshots or sensing, tolerances are taken for up to {MAX_SENSORS} samples, "
                f"and there are {count:,}"
            )
        learnable = count <= MAX_SENSORS if fitted else count >= _FEWEST_COLOURED
        self.unknown_errors = np.isnan(tolerances) & (self.learns_kernel and learnable)
        self.unknown_errors[1] &= model.parts == 2
        self.model, self.region, self.learns, self.precision = model, region, learns, precision
        self.can_be_coloured = model.sensing is None and model.size >= _FEWEST_COLOURED
        self.scan = Scan(model, region)
        self.prices = Prices(self.scan, false_alarm, snapshots)
        self.stated = Whitening(model, Noise(Samples(model)))
        self.capacity = (self.prices.dof - 1) // (self.prices.linear + model.free)
        density = region.density(self.scan.parameters[0])
        self.density = np.log(density) if density.min() < 1 else None
        self.report: Callable[[int], object] = lambda count: None

    def exact(self) -> "Setup":
        """This setup if nothing is learnt of the kernel."""
        other = copy(self)
        other.learns_kernel, other.unknown_errors = False, np.zeros(3, bool)
        return other


class Effort:
    """Counts the multiplications spent on one record, so that its search ends without a clock."""

    def __init__(self) -> None:
        self.spent, self.cut_short = 0.0, False

    def spend(self, multiplications: float) -> None:
        # A step in Python costs about as much as this many.
        self.spent += multiplications + 2e6


class Problem:
    """The snapshots (T, length) of one record, under one noise covariance.

    Attributes:
        sparsity: The number of components, or None if it is chosen.
        limit: The most components that the search may hold.
        data, overlap: The whitened snapshots without the background, and their projection on it.
        floor: The energy below which a residual is rounding error.
    """

    def __init__(
        self,
        setup: Setup,
        snapshots: NDArray,
        sparsity: int | None,
        limit: int,
        noise: Noise | None = None,
    ) -> None:
        self.setup, self.snapshots, self.sparsity = setup, snapshots, sparsity
        self.model, self.region, self.scan = setup.model, setup.region, setup.scan
        self.prices, self.limit = setup.prices, min(limit, setup.capacity)
        self.effort = Effort()
        if noise and noise.errors:
            self.model = noise.errors.applied(self.model)
        self.whitening = Whitening(self.model, noise) if noise else setup.stated
        self.noise = self.whitening.noise
        # A second pass removes what rounding has left of a large background.
        once, overlap = self.whitening.split(self.noise.whiten(snapshots))
        self.data, rest = self.whitening.split(once)
        self.overlap = overlap + rest
        self.energy = float(np.vdot(self.data, self.data))
        kernel, power = self.model.kernel, (snapshots**2).sum(0)
        plain = setup.stated.split(setup.stated.noise.whiten(snapshots))[0] if noise else self.data
        # Rounding in the atoms' phases scales with the signal, and that in y with all of y.
        share = np.vdot(plain, plain) / ((power / setup.stated.noise.white).sum() + 1e-300)
        relative = max(1e-12, 4e-15 * kernel.span / kernel.step) ** 2 * share
        relative += max(setup.precision, 1e-14) ** 2
        self.floor = relative * (power / self.noise.white).sum() + 1e-200

    @cached_property
    def plain_energy(self) -> float:
        """The energy of the data without the background, before whitening."""
        model = self.setup.model
        fit = np.linalg.lstsq(model.background.T, self.snapshots.T)[0]
        return float(((self.snapshots - fit.T @ model.background) ** 2).sum()) + 1e-300

    def under(self, noise: Noise) -> "Problem":
        """The same record under another covariance."""
        other = Problem(self.setup, self.snapshots, self.sparsity, self.limit, noise)
        other.effort = self.effort
        return other

    def rows(self, parameters: NDArray, order: int = 1) -> tuple[NDArray, NDArray]:
        """Whitened atoms and derivatives without the background, and their projection on it."""
        return self.whitening.rows(parameters[0], self.model.shapes(parameters), order)

    @cached_property
    def weights(self) -> NDArray | float:
        """The factor by which whitening changes an atom's energy, at each point of the scan.

        For white z, the scan of Wᵀz has that factor as its mean, which costs a few scans where
        whitening every atom would cost a dictionary.
        """
        if self.noise.is_identity:
            return 1.0
        probes = np.random.default_rng(0).standard_normal((_PROBES, self.model.length))
        gains = self.scan.gains(self.noise.transposed(self.whitening.split(probes)[0]))
        size = _PROBED_CELLS * (1 if self.scan.on_grid else POINTS_PER_CELL) + 1
        for part, track in zip(self.scan.slices, self.scan.tracks, strict=True):
            sums, counts = (_running_mean(v, size) for v in (gains[part], 1.0 * track.usable))
            gains[part] = sums / np.maximum(counts, 1 / size)
        return np.maximum(gains / (_PROBES * self.model.parts), 1e-300)

    def gains(self, residual: NDArray) -> NDArray:
        """About what an atom at each point of the scan explains of a whitened residual."""
        return self.scan.gains(self.noise.transposed(residual)) / self.weights


def _running_mean(values: NDArray, size: int) -> NDArray:
    """Summed afresh at each point: a running sum would drown the small values after large ones."""
    return np.convolve(values, np.full(size, 1 / size))[size // 2 :][: len(values)]
