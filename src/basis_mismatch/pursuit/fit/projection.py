"""Least-squares amplitudes for given positions, and the normal equations that are left."""

from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from basis_mismatch.observation.noise.roles import Effects
from basis_mismatch.observation.rows import Rows
from basis_mismatch.pursuit.fit.linearised import Linearised
from basis_mismatch.pursuit.fit.problem import Problem

# Atoms whose variance inflation passes this are dependent, as far as a Gram matrix can tell.
_SINGULAR = 1e11


class Projection:
    """Components with given parameters (free, L) and least-squares amplitudes.

    The amplitudes are eliminated (variable projection; Golub and Pereyra, 1973), which leaves a
    Gauss-Newton system in the parameters. Its unknowns are in `units`, all positions first, and
    then the `deviates` of any effects. An unknown that `ties` bind to another is idle.

    Attributes:
        points: The coordinates among the parameters, (D, L).
        valid: Whether the atoms are independent. If not, there is nothing but an infinite `rss`.
        amplitudes: (L·parts, T).
        residual, rss: The whitened residual (T, length), and its energy with the deviates'.
        dof: The real values that are left to measure the noise with.
        inflation: The factor by which the other atoms raise the variance of each amplitude.
    """

    def __init__(self, problem: Problem, parameters: NDArray, rows: Rows | None = None) -> None:
        model, prices = problem.model, problem.prices
        self.problem, self.parameters, self.noise = problem, parameters, problem.noise
        self.points, self.count = parameters[: model.kernel.dimensions], parameters.shape[1]
        self.ties = model.ties(parameters)
        unknowns = parameters.size if self.ties is None else np.count_nonzero(self.ties.diagonal())
        self.dof = prices.dof - self.count * prices.linear - unknowns
        self.rows = rows = rows or problem.whitening.rows(parameters)
        self.cost = rows.cost(problem.noise.cost)
        problem.effort.spend(self.cost)
        self._gram, size = rows.gram(), self.count * model.parts
        self.gram = self._gram[:size, :size]
        self.inverse, self.log_volume = invert(self.gram)
        self.inflation = self.fold(self.inverse.diagonal() * self.gram.diagonal()) / model.parts
        self._worst = self.inflation.max(initial=1.0)
        self.valid = self._worst < _SINGULAR and self.dof > 0
        if not self.valid:
            self.rss = inf
            return
        self.amplitudes = self.inverse @ rows.atoms_on(problem.data)
        self.residual = problem.data - rows.combined(self.amplitudes)
        for _ in range(int(self._worst > 1e2) + int(self._worst > 1e7)):
            self.amplitudes += self.inverse @ rows.atoms_on(self.residual)
            self.residual = problem.data - rows.combined(self.amplitudes)
        self.rss = float(np.vdot(self.residual, self.residual)) + problem.slack
        self.rss += sum(float(term.deviates @ term.deviates) for term in self.noise.effects)

    def fold(self, values: NDArray) -> NDArray:
        """Sum a vector, or both axes of a matrix, over the parts of each amplitude."""
        if self.problem.model.parts == 1:
            return values
        values = values[::2] + values[1::2]
        return values if values.ndim == 1 else values[:, ::2] + values[:, 1::2]

    def _tied(self, values: NDArray) -> NDArray:
        """Derivatives in the parameters, along the last axis, as those in the unknowns."""
        return values if self.ties is None else values @ self.ties

    @property
    def is_exact(self) -> bool:
        return self.rss <= self.problem.floor + self.problem.slack

    @cached_property
    def background(self) -> NDArray:
        """The coefficients (T, rows) of the background's rows."""
        on_basis = self.problem.overlap - self.amplitudes.T @ self.rows.overlap[0]
        return np.linalg.solve(self.problem.whitening.triangle, on_basis.T).T

    @cached_property
    def misfit(self) -> NDArray:
        """The residual (T, length) before whitening."""
        problem, model = self.problem, self.problem.model
        if problem.noise.is_identity:
            return self.residual
        return problem.turned - self.background @ model.background - self.signal(slice(None))

    def signal(
        self, chosen: NDArray | slice | list[int], amplitudes: NDArray | None = None
    ) -> NDArray:
        """The sum (T, length) of some components, unwhitened, perhaps with other amplitudes."""
        model = self.problem.model
        amplitudes = self.amplitudes if amplitudes is None else amplitudes
        snapshots = amplitudes.shape[-1]
        own = amplitudes.reshape(-1, model.parts, snapshots)[chosen].reshape(-1, snapshots)
        return model.signal(self.parameters[:, chosen], own)

    def atoms_of(self, index: int) -> NDArray:
        """The rows (parts, length) of one component, before whitening."""
        return self.problem.model.rows(self.parameters[:, [index]], 0)[0]

    @cached_property
    def mean_amplitudes(self) -> NDArray:
        """The amplitudes, with the mean over the record of each term that a component owns.

        A slow one can take any share of its line. A damped line's is pinned at the start.
        """
        model, amplitudes = self.problem.model, self.amplitudes
        if not self.noise.owners or model.kernel.is_damped:
            return amplitudes
        amplitudes = amplitudes.reshape(self.count, model.parts).copy()
        for k in set(self.noise.owners):
            atoms = self.atoms_of(k)
            weighted = atoms / self.noise.white
            amplitudes[k] += solve(weighted @ atoms.T, weighted @ self.misfit[0])
        return amplitudes.reshape(-1, 1)

    @cached_property
    def units(self) -> NDArray:
        return self.problem.model.kernel.units(self.parameters).ravel()

    @property
    def cells(self) -> NDArray:
        """The `units` of the coordinates, (D, L)."""
        return self.units[: self.points.size].reshape(self.points.shape)

    @property
    def speeds(self) -> NDArray:
        """The square of how far each unit atom moves over one cell of each coordinate, (D, L)."""
        norms = self.fold(self._gram.diagonal()).reshape(-1, self.count)
        return norms[1 : 1 + len(self.points)] / norms[0] * self.cells**2

    @cached_property
    def _linearised(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The Hessian and the gradient of −rss/2 in the parameters, and factors of `response`."""
        model, size = self.problem.model, len(self.gram)
        cross, own = self._gram[:size, size:], self._gram[size:, size:]
        leak, sizes = self.inverse @ cross, np.concatenate([self.mean_amplitudes] * model.free)
        sizes *= self.units.repeat(model.parts)[:, None]
        products = sizes @ sizes.T
        ridge = self.fold(own.diagonal() * products.diagonal()) * 1e-15
        # The difference of two Gram matrices loses as many digits as the worst inflation has.
        if self._worst > 1e4 and (left := self.rows.leftover(leak)) is not None:
            ridge = ridge / self._worst
        else:
            left = own - cross.T @ leak
        hessian = self._tied(self._tied(self.fold(left * products)).T)
        ridge = ridge if self.ties is None else ridge * self.ties.diagonal()
        hessian.flat[:: len(hessian) + 1] += (
            ridge + 1e-14 * hessian.diagonal() + self._least_curvature
        )
        gradient = self.fold(np.vecdot(sizes, self.rows.slopes_on(self.residual)))
        return hessian, self._tied(gradient), leak, sizes

    @property
    def _least_curvature(self) -> float:
        """What keeps the system regular where a parameter does nothing."""
        return min(self.problem.floor, 1e-12 * self.problem.energy + 1e-200)

    def with_effects(self, terms: list[Effects]) -> tuple[NDArray, NDArray, Linearised]:
        """The Hessian and the gradient in the parameters and some effects, without priors."""
        (hessian, gradient, leak, sizes), rows = self._linearised, self.rows
        effects = Linearised(
            terms, self.problem, self.parameters, self.mean_amplitudes, rows, self.inverse
        )
        cross, size = effects.cross(leak, sizes), len(hessian)
        cross = self._tied(cross.reshape(len(cross), size, -1).sum(2))
        whole = np.empty((size + len(cross),) * 2)
        whole[:size, :size], whole[size:, size:] = hessian, effects.hessian()
        whole[size:, :size], whole[:size, size:] = cross, cross.T
        return whole, np.concatenate([gradient, effects.gradient(self.residual)]), effects

    @cached_property
    def _with_own_effects(self) -> tuple[NDArray, NDArray, Linearised | None]:
        if not (self.count and self.noise.effects):
            return *self._linearised[:2], None
        hessian, gradient, effects = self.with_effects(self.noise.effects)
        own = np.arange(len(self.units), len(gradient))
        hessian[own, own] += 1
        gradient[own] -= self.noise.deviates
        return hessian, gradient, effects

    @property
    def free_system(self) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient in all unknowns, without a prior on the positions."""
        return self._with_own_effects[:2]

    @cached_property
    def off_grid(self) -> NDArray:
        """How many of the prior's standard deviations each coordinate lies off the grid."""
        region = self.problem.region
        if region.grid_std is None:
            return np.zeros(self.points.size)
        deviates = ((self.points - region.nearest(self.points)) / region.grid_std).ravel()
        return deviates if self.ties is None else deviates * self.ties.diagonal()[: len(deviates)]

    @cached_property
    def level(self) -> float:
        """The noise variance of one whitened value.

        A prior is weighed by it. It is measured with the positions set free, or else a prior that
        holds them in the wrong place would keep itself strong.
        """
        rss = self.rss
        if self.problem.region.grid_std is not None and self.count:
            rss = max(rss - self.free_system[1] @ self.free_step, 1e-12 * rss)
        return max(max(rss, self.problem.floor) / self.dof, self.problem.setup.least_level)

    @cached_property
    def free_step(self) -> NDArray:
        """The Gauss-Newton step that the data alone ask for."""
        return solve(*self.free_system)

    @cached_property
    def system(self) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient, with the prior."""
        hessian, gradient = self.free_system
        if (spreads := self.problem.region.grid_std) is None:
            return hessian, gradient
        (precision, prior), size = np.zeros((2, len(gradient))), self.points.size
        precision[:size] = (self.cells / spreads).ravel()
        prior[:size] = self.level * precision[:size] * self.off_grid
        return hessian + np.diag(self.level * precision**2), gradient - prior

    @cached_property
    def covariance(self) -> NDArray:
        """Of the unknowns, in `units`, for a `level` of one."""
        hessian = self.system[0]
        return solve(hessian, np.eye(len(hessian)))

    @property
    def deviations(self) -> NDArray:
        """The standard errors of the parameters, (free, L)."""
        variances = self.level * np.abs(self.covariance.diagonal()[: len(self.units)])
        return (self.changes(np.sqrt(variances))).reshape(self.parameters.shape)

    def changes(self, step: NDArray) -> NDArray:
        """What a step of the unknowns adds to the parameters."""
        step = step[: len(self.units)]
        return (step if self.ties is None else self.ties @ step) * self.units

    def response(self, probes: NDArray, slopes: NDArray | float = 0.0) -> NDArray:
        """How `probes` @ amplitudes changes with each unknown, as (R, T, unknowns).

        `slopes` are the derivatives of the probes themselves, laid out as those of the atoms.
        """
        _, _, leak, sizes = self._linearised
        change = (slopes - probes @ leak)[:, None, :] * sizes.T
        if self.problem.model.parts == 2:
            change = change[..., ::2] + change[..., 1::2]
        change, effects = self._tied(change), self._with_own_effects[2]
        return np.dstack([change, effects.response(probes)]) if effects else change

    @property
    def sizes(self) -> NDArray:
        """The square of each amplitude, summed over the snapshots."""
        return self.fold(np.vecdot(self.amplitudes, self.amplitudes))

    @cached_property
    def _weighted(self) -> NDArray:
        """Each amplitude over its own covariance."""
        a, variances = self.amplitudes, self.inverse.diagonal()[:, None]
        if self.problem.model.parts == 1:
            return a / variances
        weighted, shared = a / variances, self.inverse.diagonal(1)[::2, None]
        share = shared / variances[::2]
        weighted[1::2] = (a[1::2] - share * a[::2]) / (variances[1::2] - share * shared)
        weighted[::2] -= share * weighted[1::2]
        return weighted

    @cached_property
    def held_loss(self) -> NDArray:
        """The energy that is lost without each component, if the others stay where they are."""
        return self.fold(np.vecdot(self._weighted, self.amplitudes))

    @cached_property
    def free_loss(self) -> NDArray:
        """The same, to first order, if they may move: `level`·(amplitude/its standard error)²."""
        _, _, leak, sizes = self._linearised
        slopes, held = self._tied(self.fold(leak * (self._weighted @ sizes.T))), self.held_loss
        if effects := self._with_own_effects[2]:
            errors = effects.leak(self._weighted)
            slopes = np.concatenate(
                [slopes, errors.reshape(self.count, -1, errors.shape[1]).sum(1)], 1
            )
        moved = np.vecdot(solve(self.system[0], slopes.T).T, slopes)
        return held**2 / (held + np.abs(moved) + 1e-300)


def invert(matrix: NDArray) -> tuple[NDArray, float]:
    """The inverse and log determinant of a symmetric matrix; NaN unless it is positive definite."""
    if not len(matrix):
        return matrix, 0.0
    factor, inverse, failed = lapack.dposv(matrix, np.eye(len(matrix)))
    return (matrix * np.nan, np.nan) if failed else (inverse, 2 * np.log(factor.diagonal()).sum())


def solve(matrix: NDArray, right: NDArray) -> NDArray:
    """matrix⁻¹·right, with a raised diagonal if rounding has made the matrix indefinite."""
    for ridge in (0, 1e-12, 1e-9, 1e-6, 1e-3, 1) if len(matrix) else ():
        raised = matrix + np.diag(ridge * np.abs(matrix.diagonal())) if ridge else matrix
        _, solution, failed = lapack.dposv(raised, right)
        if not failed:
            return solution
    return (right.T / np.abs(matrix.diagonal())).T
