"""What stays fixed while the pursuit moves its components: the data and the noise."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.space.setup import Setup

# Eight random vectors, averaged over eight cells, measure the noise level to about 15%.
_PROBES, _PROBED_CELLS = 8, 8
# Up to this many points of a scan, it is as cheap to whiten each atom.
_FEW_POINTS = 64
# The errors of measured atoms are not white. They are taken to lie along so few directions, any of
# which may be that of a further atom or of a move, as they do for a dummy head.
_DIRECTIONS = 3
# The multiplications after which a search is cut down, and it ends at about twice as many. A core
# does them in ten or twenty seconds.
BUDGET = 1e11


class Effort:
    """Counts the multiplications spent on one record, so that its search ends without a clock."""

    def __init__(self) -> None:
        self.spent, self.budget, self.cut_short = 0.0, 0.0, False

    def spend(self, multiplications: float) -> None:
        # A step in Python costs about as much as this many.
        self.spent += multiplications + 2e6

    @property
    def is_short(self) -> bool:
        """Whether the search should now do only what it must."""
        return self.spent > BUDGET


class Evident(NamedTuple):
    """What no term may take. The product of each of the `probes` with the sum of all components is
    the share that they hold of one evident component. Those with a larger cell than `broadest` are
    background, and do not count.

    If the caller asks for no more components than these, the search is free to use more, and so
    many are `shown`.
    """

    probes: NDArray = np.empty((0, 1))
    broadest: float = np.inf
    shown: int | None = None


class Problem:
    """The snapshots (T, length) of one record, under one noise covariance.

    Attributes:
        sparsity: The number of components, or None if it is chosen.
        limit: The most components that the search may hold.
        turned: The snapshots whitened across each other. Amplitudes and misfits refer to these.
        data, overlap: Those whitened in full, less the background, and their projection on it.
        floor: The energy below which a residual is rounding error.
        slack: The energy that counts as residual, though the residual does not show it.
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
        self.effort, self.evident = Effort(), Evident()
        self.model = noise.applied(self.model) if noise else self.model
        self.whitening = Whitening(self.model, noise) if noise else setup.stated
        self.noise = self.whitening.noise
        self.turned = self.noise.across.whitened(snapshots)
        # A second pass removes what rounding has left of a large background.
        once, overlap = self.whitening.split(self.noise.whiten(self.turned))
        self.data, rest = self.whitening.split(once)
        self.overlap = overlap + rest
        self.energy = float(np.vdot(self.data, self.data))
        kernel, power = self.model.kernel, (snapshots**2).sum(0)
        plain = setup.stated.split(setup.stated.noise.whiten(snapshots))[0] if noise else self.data
        share = np.vdot(plain, plain) / ((power / setup.stated.noise.white).sum() + 1e-300)
        doubt = kernel.precision**2 * float(np.vdot(plain, plain)) / _DIRECTIONS
        self.slack = setup.slack + self.prices.dof * doubt
        self.floor = rounding(setup, share) * (self.turned**2 / self.noise.white).sum() + 1e-200

    @cached_property
    def plain_energy(self) -> float:
        """The energy of the data without the background, before whitening."""
        model = self.setup.model
        fit = np.linalg.lstsq(model.background.T, self.snapshots.T)[0]
        return float(((self.snapshots - fit.T @ model.background) ** 2).sum()) + 1e-300

    def under(self, noise: Noise) -> "Problem":
        """The same record under another covariance."""
        return self.on(self.snapshots, noise)

    def stepped(self, step: NDArray) -> "Problem":
        """The same after a step of the effects, which change only the atoms."""
        other, noise = copy(self), self.noise.stepped(step)
        other.noise, other.model = noise, noise.applied(self.setup.model)
        other.whitening = copy(self.whitening)
        other.whitening.model, other.whitening.noise = other.model, noise
        return other

    def on(self, snapshots: NDArray, noise: Noise) -> "Problem":
        """The same for other data."""
        other = Problem(self.setup, snapshots, self.sparsity, self.limit, noise)
        other.effort, other.evident = self.effort, self.evident
        return other

    @cached_property
    def weights(self) -> NDArray | float:
        """The factor by which whitening changes an atom's energy, at each point of the scan.

        For white z, the scan of Wᵀz has that factor as its mean, which costs a few scans where
        whitening every atom would cost a dictionary.
        """
        if self.noise.is_identity:
            return 1.0
        scan, parts = self.scan, self.model.parts
        if len(scan.allowed) <= _FEW_POINTS:
            atoms = self.whitening.dense(scan.parameters, 0)[0].reshape(len(scan.allowed), -1)
            scales = np.concatenate([track.scale for track in scan.tracks])
            return np.maximum(np.vecdot(atoms, atoms) * scales / parts, 1e-300)
        probes = np.random.default_rng(0).standard_normal((_PROBES, self.model.length))
        gains = scan.gains(self.noise.transposed(self.whitening.split(probes)[0]))
        size = _PROBED_CELLS * (1 if scan.on_grid else scan.per_cell) + 1
        for part, track in zip(scan.slices, scan.tracks, strict=True):
            sums, counts = (
                _running_sum(v, track.sizes, size) for v in (gains[part], 1.0 * track.usable)
            )
            gains[part] = sums / np.maximum(counts, 1)
        return np.maximum(gains / (_PROBES * parts), 1e-300)

    def gains(self, residual: NDArray) -> NDArray:
        """About what an atom at each point of the scan explains of a whitened residual."""
        rows, sign = self.noise.transposed(residual), self.setup.sign
        return self.scan.gains(-rows if sign < 0 else rows, bool(sign)) / self.weights


def rounding(setup: Setup, signal: float = 1.0) -> float:
    """The share of the data's energy that is rounding error, if this share of it is `signal`.

    Rounding in the atoms' phases scales with the signal, and that in y with all of y.
    """
    kernel = setup.model.kernel
    in_atoms = max(1e-12, 4e-15 * kernel.span / kernel.step)
    return in_atoms**2 * signal + max(setup.given.precision, 1e-14) ** 2


def _running_sum(values: NDArray, shape: tuple[int, ...], size: int) -> NDArray:
    """Summed afresh at each point: an updated sum would drown the small values after large ones."""
    values = values.reshape(shape)
    for axis in range(len(shape)):
        values = scipy.ndimage.correlate1d(values, np.ones(size), axis, mode="constant")
    return values.ravel()
