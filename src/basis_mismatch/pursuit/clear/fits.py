"""Least squares for a stack of records: `Projection` in white noise, with a first axis B."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals


class Fits:
    """Components at the `used` ones of (B, L) points, fitted to snapshots (B, T, N).

    Arrays are complex if the data are. Only a kernel of which the data are the real part has two
    rows for each component. Nothing is a `cached_property`: in Python 3.11 all instances share its
    lock, and threads would wait for each other.

    Attributes:
        amplitudes: (B, R, T), zero where not `used`.
        inflation: The factor by which the other rows raise the variance of each amplitude.
        free_step: The Gauss-Newton step that the data alone ask for.
        level: The noise variance of one real value.
        hessian, step: That of rss/2 in the positions, and the step, both with any prior.
        fall: What the step is predicted to gain.
        held_loss: The energy that is lost without each component, if the others stay in place.
    """

    def __init__(self, setup: Setup, data: NDArray, points: NDArray, used: NDArray) -> None:
        model = setup.model
        self.setup, self.points, self.used, self.count = setup, points, used, used.sum(1)
        self.data, self.each = data, 1 + model.kernel.real_part
        self.dof = setup.prices.dof - self.count * (setup.prices.linear + 1)
        atoms, slopes = self.rows(model.kernel, 1)
        live, self.size = used.repeat(self.each, 1), slopes.shape[1]
        if len(background := model.from_rows(model.background[:: model.width])):
            atoms = np.hstack([atoms, np.broadcast_to(background, (len(data), *background.shape))])
            live = np.hstack([live, np.ones((len(data), len(background)), bool)])
        self._atoms, self._records = atoms, np.arange(len(data))
        adjoint, both = _conjugate(atoms), live[:, None] & live[..., None]
        gram = adjoint @ atoms.mT * both
        norms = _diagonal(gram).real.copy()
        _diagonal(gram)[:] = norms * (1 + 1e-14) + (norms == 0)
        self.inverse = np.linalg.inv(gram) * both
        self.inflation = self.fold(_diagonal(self.inverse).real * norms) / self.each
        self.amplitudes = self.inverse @ (adjoint @ data.mT)
        self.residual = data - self.amplitudes.mT @ atoms
        flat = self.residual.reshape(len(data), -1)
        self.rss = np.vecdot(flat, flat).real

        cross, turned = adjoint @ slopes.mT, _conjugate(slopes)
        self.leak, sizes = self.inverse @ cross, self.amplitudes[:, : self.size]
        left = turned @ slopes.mT - _conjugate(cross).mT @ self.leak
        self.hessian = self.fold(self.fold((left * (_conjugate(sizes) @ sizes.mT)).real).mT)
        curvatures = _diagonal(self.hessian)
        curvatures += 1e-14 * curvatures + (curvatures == 0)
        self._solve(self.fold(np.vecdot(sizes, turned @ self.residual.mT).real))
        self.cells = model.kernel.units(points.reshape(1, -1)).reshape(points.shape)
        self.held_loss = self._held_loss()

    def _solve(self, gradient: NDArray) -> None:
        """Find the steps. A prior is weighed by the noise that the free step would leave."""
        self.step = self.free_step = np.linalg.solve(self.hessian, gradient[..., None])[..., 0]
        self.level = self.rss / self.dof
        if (spread := self.setup.region.grid_std) is not None:
            left = np.maximum(self.rss - np.vecdot(gradient, self.free_step), 1e-12 * self.rss)
            self.level = left / self.dof
            stiffness = self.level[:, None] / spread**2 * self.used
            _diagonal(self.hessian)[:] += stiffness
            gradient = gradient - stiffness * (self.points - self.nearest(self.points))
            self.step = np.linalg.solve(self.hessian, gradient[..., None])[..., 0]
        self.fall = np.abs(np.vecdot(gradient, self.step))

    def of(self, chosen: NDArray) -> "Fits":
        """The fits of the records that a mask chooses."""
        if chosen.all():
            return self
        other = object.__new__(Fits)
        for name, value in vars(self).items():
            by_record = isinstance(value, np.ndarray) and name != "_atoms"
            setattr(other, name, value[chosen] if by_record else value)
        return other

    @property
    def strengths(self) -> NDArray:
        """Each `held_loss` in thresholds, and infinity where there is no component."""
        thresholds = (self.ratios() * self.rss)[:, None]
        strengths = np.full(self.used.shape, np.inf)
        return np.divide(self.held_loss, thresholds, out=strengths, where=self.used)

    @property
    def atoms(self) -> NDArray:
        """(B, R, N), the rows of the components and then those of the background."""
        return self._atoms if len(self._records) == len(self._atoms) else self._atoms[self._records]

    def rows(self, kernel: Kernel, order: int) -> NDArray:
        """A kernel's measured atoms at the points, and their derivatives: (order + 1, B, ·, N)."""
        model, points, which = self.setup.model, self.points.ravel(), None
        # Records start from the same few grid points, and a sensing matrix makes each atom dear.
        if model.sensing is not None:
            points, which = np.unique(points, return_inverse=True)
        values = model.measure(kernel.jacobian(points[None], order))
        values = values if which is None else values.take(which, 1)
        if kernel.real_part:
            values = model.to_rows(values, 2)
        return values.reshape(order + 1, len(self.points), -1, model.size)

    def residuals(self, whole: NDArray) -> Residuals:
        """What the terms' tests ask, beside the residuals of the `whole` snapshots."""
        model, a, atoms = self.setup.model, self.amplitudes[:, : self.size], self.atoms
        amplitudes = a[:, ::2] + 1j * a[:, 1::2] if model.kernel.real_part else a

        def exact(kernel: Kernel | None = None) -> NDArray:
            if kernel or model.sensing is not None:
                rows = (kernel or model.kernel).jacobian(self.points.reshape(1, -1), 0)
                return rows.reshape(*self.points.shape, -1)
            own = atoms[:, : self.size]
            return own[:, ::2] - 1j * own[:, 1::2] if model.kernel.real_part else own

        def basis() -> NDArray:
            values, axes = np.linalg.eigh(self.inverse)
            return (axes * np.sqrt(values.clip(0))[:, None]).mT @ atoms

        def loadings() -> NDArray:
            return (
                a * np.linalg.norm(atoms[:, : self.size], axis=2, keepdims=True) / model.size**0.5
            )

        signal = cache(lambda kernel=None: amplitudes.mT @ exact(kernel))
        lazy = signal, lambda: amplitudes[..., :1] * exact(), cache(basis), loadings
        return Residuals(
            self.setup, self.setup.stated, self.residual, whole, self.rss / self.dof, *lazy
        )

    def fold(self, values: NDArray) -> NDArray:
        """Sum the last axis over the rows of each component."""
        values = values[..., : self.size]
        return values if self.each == 1 else values[..., ::2] + values[..., 1::2]

    def cells_to(self, others: NDArray) -> NDArray:
        """The distance (B, L, P) from each component to each of (B, P) points, or infinity."""
        gaps = self.points[..., None] - others[:, None]
        if period := self.setup.region.periods[0]:
            gaps -= period * np.rint(gaps / period)
        return np.where(self.used[..., None], np.abs(gaps) / self.cells[..., None], np.inf)

    def index_of(self, points: NDArray) -> NDArray:
        """Which component of each record lies nearest to one of (B,) points."""
        return self.cells_to(points[:, None])[..., 0].argmin(1)

    def nearest(self, points: NDArray) -> NDArray:
        """The grid point nearest to each of (B, L) points."""
        return self.setup.region.nearest(points.reshape(1, -1)).reshape(points.shape)

    def _held_loss(self) -> NDArray:
        a, variances = self.amplitudes[:, : self.size], _diagonal(self.inverse).real + 1e-300
        if self.each == 1:
            return np.vecdot(a, a).real / variances[:, : self.size]
        first, second = variances[:, : self.size : 2], variances[:, 1 : self.size : 2]
        share = self.inverse.diagonal(1, 1, 2)[:, : self.size : 2] / first
        rest = a[:, 1::2] - share[..., None] * a[:, ::2]
        own = np.vecdot(a[:, ::2], a[:, ::2]) / first
        return own + np.vecdot(rest, rest) / np.maximum(second - share**2 * first, 1e-300)

    @property
    def weakest(self) -> NDArray:
        """The least `held_loss` in each record."""
        return self.held_loss.min(1, where=self.used, initial=np.inf)

    def ratios(self, further: int = 0) -> NDArray:
        """`Prices.threshold` for each record's last component, or for a further one."""
        return self.setup.prices.thresholds(self.count + further)


def _conjugate(values: NDArray) -> NDArray:
    return values.conj() if np.iscomplexobj(values) else values


def _diagonal(matrices: NDArray) -> NDArray:
    """A view that can be written to."""
    return np.einsum("bii->bi", matrices)
