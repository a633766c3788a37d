"""Least squares for a stack of records: `Projection` in white noise, with a first axis B."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.pursuit.setup import Setup


class Fits:
    """Components at the `used` ones of (B, L) points, fitted to snapshots (B, T, N).

    Arrays are complex if the data are. Only a kernel of which the data are the real part has two
    rows for each component.

    Attributes:
        atoms: (B, R, N), the rows of the components and then those of the background.
        amplitudes: (B, R, T), zero where not `used`.
        inflation: The factor by which the other rows raise the variance of each amplitude.
        hessian, gradient: Those of −rss/2 in the positions, without a prior.
    """

    def __init__(self, setup: Setup, data: NDArray, points: NDArray, used: NDArray) -> None:
        model = setup.model
        self.setup, self.points, self.used, self.count = setup, points, used, used.sum(1)
        self.each = 1 + model.kernel.real_part
        self.dof = setup.prices.dof - self.count * (setup.prices.linear + 1)
        atoms, slopes = self.rows(model.kernel, 1)
        live, self.size = used.repeat(self.each, 1), slopes.shape[1]
        if len(background := model.from_rows(model.background[:: model.width])):
            atoms = np.hstack([atoms, np.broadcast_to(background, (len(data), *background.shape))])
            live = np.hstack([live, np.ones((len(data), len(background)), bool)])
        self.atoms, adjoint, both = atoms, _conjugate(atoms), live[:, None] & live[..., None]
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
        self.gradient = self.fold(np.vecdot(sizes, turned @ self.residual.mT).real)

    def of(self, chosen: NDArray) -> "Fits":
        """The fits of some of the records. They keep no atoms."""
        other = object.__new__(Fits)
        for name, value in vars(self).items():
            if name not in ("atoms", "system"):
                setattr(other, name, value[chosen] if isinstance(value, np.ndarray) else value)
        return other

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

    def fold(self, values: NDArray) -> NDArray:
        """Sum the last axis over the rows of each component."""
        values = values[..., : self.size]
        return values if self.each == 1 else values[..., ::2] + values[..., 1::2]

    @cached_property
    def cells(self) -> NDArray:
        return self.setup.model.kernel.units(self.points.reshape(1, -1)).reshape(self.points.shape)

    def cells_to(self, others: NDArray) -> NDArray:
        """The distance (B, L, P) from each component to each of (B, P) points, or infinity."""
        gaps = self.points[..., None] - others[:, None]
        if period := self.setup.region.periods[0]:
            gaps -= period * np.rint(gaps / period)
        return np.where(self.used[..., None], np.abs(gaps) / self.cells[..., None], np.inf)

    def nearest(self, points: NDArray) -> NDArray:
        """The grid point nearest to each of (B, L) points."""
        return self.setup.region.nearest(points.reshape(1, -1)).reshape(points.shape)

    @cached_property
    def free_step(self) -> NDArray:
        """The Gauss-Newton step that the data alone ask for."""
        return np.linalg.solve(self.hessian, self.gradient[..., None])[..., 0]

    @cached_property
    def level(self) -> NDArray:
        """The noise variance of one real value."""
        rss = self.rss
        if self.setup.region.grid_std is not None:
            rss = np.maximum(rss - np.vecdot(self.gradient, self.free_step), 1e-12 * rss)
        return rss / self.dof

    @cached_property
    def system(self) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient, with the prior."""
        if (spread := self.setup.region.grid_std) is None:
            return self.hessian, self.gradient
        stiffness, hessian = self.level[:, None] / spread**2 * self.used, self.hessian.copy()
        _diagonal(hessian)[:] += stiffness
        return hessian, self.gradient - stiffness * (self.points - self.nearest(self.points))

    @cached_property
    def step(self) -> NDArray:
        if self.setup.region.grid_std is None:
            return self.free_step
        return np.linalg.solve(self.system[0], self.system[1][..., None])[..., 0]

    @cached_property
    def fall(self) -> NDArray:
        """What the step is predicted to gain."""
        return np.abs(np.vecdot(self.system[1], self.step))

    @cached_property
    def held_loss(self) -> NDArray:
        """The energy that is lost without each component, if the others stay where they are."""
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
