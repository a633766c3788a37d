"""A set of components fitted to the data."""

from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from basis_mismatch.observation.mismatch.errors import Coupling, KernelErrors
from basis_mismatch.observation.mismatch.sensors import SensorCoupling, SensorErrors
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.problem import Problem
from basis_mismatch.pursuit.score import score_of

# Atoms whose variance inflation passes this are dependent, as far as a Gram matrix can tell.
_SINGULAR = 1e11
# A component cancels if it has this many times the energy of the data, and an amplitude within so
# many standard errors of zero. A tone that grows linearly is fitted by two such, without bound.
_HUGE, _UNSURE = 4.0, 4.0
# So does one whose variance the others raise by this factor, however small it is.
_TWINNED = 1e3
# Beside a line with an envelope, a component within this many cells cannot be told from that.
ENVELOPE_CELLS = 1.2


class Mixture:
    """Components with given parameters (free, L) and least-squares amplitudes.

    The amplitudes are eliminated (variable projection; Golub and Pereyra, 1973), which leaves a
    Gauss-Newton system in the parameters. Its unknowns are in `units`, all positions first, and
    then the `strain` of any errors of the kernel.

    Attributes:
        valid: Whether the atoms are independent. If not, there is nothing but an infinite `score`.
        amplitudes: (L·parts, T).
        residual, rss: The whitened residual (T, length), and its energy plus that of any `strain`.
        dof: The real values that are left to measure the noise with.
        inflation: The factor by which the other atoms raise the variance of each amplitude.
    """

    def __init__(
        self, problem: Problem, parameters: NDArray, rows: tuple[NDArray, NDArray] | None = None
    ) -> None:
        model, prices = problem.model, problem.prices
        self.problem, self.parameters, self.positions = problem, parameters, parameters[0]
        self.noise, self.count = problem.noise, len(self.positions)
        self.dof = prices.dof - self.count * (prices.linear + model.free)
        self.rows, self.overlap = rows or problem.rows(parameters)
        self.cost = self.rows.size * (self.count * model.parts + 50 + problem.noise.cost)
        problem.effort.spend(self.cost)
        atoms, size = self.rows[0], self.count * model.parts
        self._flat = self.rows.reshape(-1, model.length)
        self._gram = self._flat @ self._flat.T
        self.gram = self._gram[:size, :size]
        self.inverse, self.log_volume = invert(self.gram)
        self.inflation = self.fold(self.inverse.diagonal() * self.gram.diagonal()) / model.parts
        self._worst = self.inflation.max(initial=1.0)
        self.valid = self._worst < _SINGULAR and self.dof > 0
        if not self.valid:
            self.score = self.rss = inf
            return
        self.amplitudes = self.inverse @ (atoms @ problem.data.T)
        self.residual = problem.data - self.amplitudes.T @ atoms
        for _ in range(int(self._worst > 1e2) + int(self._worst > 1e7)):
            self.amplitudes += self.inverse @ (atoms @ self.residual.T)
            self.residual = problem.data - self.amplitudes.T @ atoms
        self.rss = float(np.vdot(self.residual, self.residual))
        if errors := self.noise.errors:
            self.rss += float(errors.strain @ errors.strain)

    @classmethod
    def empty(cls, problem: Problem) -> "Mixture":
        return cls(problem, np.empty((problem.model.free, 0)))

    def plus(self, parameters: NDArray) -> "Mixture":
        """This mixture with more components."""
        new, overlap = self.problem.rows(parameters)
        rows = np.concatenate([self.rows, new], 1), np.concatenate([self.overlap, overlap], 1)
        return Mixture(self.problem, np.concatenate([self.parameters, parameters], 1), rows)

    def minus(self, indices: int | np.integer | NDArray | list[int]) -> "Mixture":
        """This mixture without some components."""
        kept = np.ones(self.count, bool)
        kept[indices] = False
        if (noise := self.noise.keeping(kept)) is not self.noise:
            return Mixture(self.problem.under(noise), self.parameters[:, kept])
        lines = kept.repeat(self.problem.model.parts)
        rows = self.rows.compress(lines, 1), self.overlap.compress(lines, 1)
        return Mixture(self.problem, self.parameters[:, kept], rows)

    def under(self, noise: Noise) -> "Mixture":
        """The same components under another covariance."""
        same = noise is self.noise
        return self if same else Mixture(self.problem.under(noise), self.parameters)

    def fold(self, values: NDArray) -> NDArray:
        """Sum a vector, or both axes of a matrix, over the parts of each amplitude."""
        if self.problem.model.parts == 1:
            return values
        values = values[::2] + values[1::2]
        return values if values.ndim == 1 else values[:, ::2] + values[:, 1::2]

    @property
    def is_exact(self) -> bool:
        return self.rss <= self.problem.floor

    @cached_property
    def background(self) -> NDArray:
        """The coefficients (T, rows) of the background's rows."""
        on_basis = self.problem.overlap - self.amplitudes.T @ self.overlap[0]
        return np.linalg.solve(self.problem.whitening.triangle, on_basis.T).T

    @cached_property
    def misfit(self) -> NDArray:
        """The residual (T, length) before whitening."""
        problem, model = self.problem, self.problem.model
        if problem.noise.is_identity:
            return self.residual
        return problem.snapshots - self.background @ model.background - self.signal(slice(None))

    def signal(
        self, chosen: NDArray | slice | list[int], amplitudes: NDArray | None = None
    ) -> NDArray:
        """The sum (T, length) of some components, unwhitened, perhaps with other amplitudes."""
        model, amplitudes = (
            self.problem.model,
            self.amplitudes if amplitudes is None else amplitudes,
        )
        total = np.zeros((amplitudes.shape[-1], model.length))
        positions, shapes = self.positions[chosen], model.shapes(self.parameters)[chosen]
        amplitudes = amplitudes.reshape(-1, model.parts, len(total))[chosen]
        size = max(1, 2**18 // model.length)
        for block in (slice(k, k + size) for k in range(0, len(positions), size)):
            atoms = model.rows(positions[block], shapes[block], 0)[0]
            total += amplitudes[block].reshape(-1, len(total)).T @ atoms
        return total

    def atoms_of(self, index: int) -> NDArray:
        """The rows (parts, length) of one component, before whitening."""
        model = self.problem.model
        return model.rows(self.positions[[index]], model.shapes(self.parameters)[[index]], 0)[0]

    @cached_property
    def mean_amplitudes(self) -> NDArray:
        """The amplitudes, with the mean of each envelope over the record.

        A slow envelope can take any share of its line. A damped line's is pinned at the start.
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
        return self.problem.model.units(self.parameters).ravel()

    @cached_property
    def _linearised(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The Hessian and the gradient of −rss/2 in the parameters, and factors of `response`."""
        model, size = self.problem.model, len(self.gram)
        cross, own = self._gram[:size, size:], self._gram[size:, size:]
        leak, slopes = self.inverse @ cross, self._flat[size:]
        sizes = np.concatenate([self.mean_amplitudes] * model.free)
        sizes *= self.units.repeat(model.parts)[:, None]
        products = sizes @ sizes.T
        ridge = self.fold(own.diagonal() * products.diagonal()) * 1e-15
        if self._worst > 1e4:  # The difference of two Gram matrices would lose too many digits.
            slopes = slopes - leak.T @ self.rows[0]
            hessian, ridge = self.fold(slopes @ slopes.T * products), ridge / self._worst
        else:
            hessian = self.fold((own - cross.T @ leak) * products)
        hessian.flat[:: len(hessian) + 1] += ridge + 1e-14 * hessian.diagonal() + self.problem.floor
        return hessian, self.fold(np.vecdot(sizes, slopes @ self.residual.T)), leak, sizes

    def coupled(self, errors: KernelErrors) -> Coupling:
        """The terms that these errors of the kernel add to the Gauss-Newton system."""
        problem, atoms = self.problem, self.rows[0]
        slopes = errors.slopes(problem.model, self.parameters, self.amplitudes)
        problem.effort.spend(slopes.size * (len(errors.strain) + 20 * self.count + self.noise.cost))
        if isinstance(errors, SensorErrors):
            lift = problem.whitening.lift
            return SensorCoupling(slopes, problem.model.width, lift, atoms, self.inverse)
        rows = problem.whitening.split(self.noise.whiten(slopes.reshape(-1, problem.model.length)))
        return Coupling(rows[0].reshape(slopes.shape), atoms, self.inverse)

    def with_errors(self, coupling: Coupling) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient in the parameters and some errors, without priors."""
        hessian, gradient, leak, sizes = self._linearised
        cross = coupling.cross(self._flat[len(leak) :] - leak.T @ self.rows[0], sizes)
        cross = cross.reshape(len(hessian), self.problem.model.parts, -1).sum(1)
        hessian = np.block([[hessian, cross], [cross.T, coupling.hessian()]])
        return hessian, np.r_[gradient, coupling.gradient(self.residual)]

    @cached_property
    def _coupling(self) -> Coupling | None:
        return self.coupled(self.noise.errors) if self.count and self.noise.errors else None

    @cached_property
    def free_system(self) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient in all unknowns, without a prior on the positions."""
        if not (self._coupling and (errors := self.noise.errors)):
            return self._linearised[:2]
        hessian, gradient = self.with_errors(self._coupling)
        own = np.arange(len(self.units), len(gradient))
        hessian[own, own] += 1
        gradient[own] -= errors.strain
        return hessian, gradient

    @cached_property
    def strain(self) -> NDArray:
        """How many of the prior's standard deviations each position lies off the grid."""
        region = self.problem.region
        if not region.grid_std:
            return np.zeros(self.count)
        return (self.positions - region.nearest(self.positions)) / region.grid_std

    @cached_property
    def level(self) -> float:
        """The noise variance of one whitened value.

        A prior is weighed by it. It is measured with the positions set free, or else a prior that
        holds them in the wrong place would keep itself strong.
        """
        rss = self.rss
        if self.problem.region.grid_std and self.count:
            rss = max(rss - self.free_system[1] @ self.free_step, 1e-12 * rss)
        return max(rss, self.problem.floor) / self.dof

    @cached_property
    def free_step(self) -> NDArray:
        """The Gauss-Newton step that the data alone ask for."""
        return solve(*self.free_system)

    @cached_property
    def system(self) -> tuple[NDArray, NDArray]:
        """The Hessian and the gradient, with the prior."""
        hessian, gradient = self.free_system
        if not self.problem.region.grid_std:
            return hessian, gradient
        stiffness, pull = np.zeros((2, len(gradient)))
        stiffness[: self.count] = self.units[: self.count] / self.problem.region.grid_std
        pull[: self.count] = self.level * stiffness[: self.count] * self.strain
        return hessian + np.diag(self.level * stiffness**2), gradient - pull

    @cached_property
    def covariance(self) -> NDArray:
        """Of the parameters, in `units`, for a `level` of one."""
        hessian = self.system[0]
        return solve(hessian, np.eye(len(hessian)))

    @property
    def deviations(self) -> NDArray:
        """The standard errors of the parameters, (free, L)."""
        variances = self.level * np.abs(self.covariance.diagonal()[: len(self.units)])
        return (np.sqrt(variances) * self.units).reshape(self.parameters.shape)

    def response(self, probes: NDArray, slopes: NDArray | float = 0.0) -> NDArray:
        """How `probes` @ amplitudes changes with each unknown, as (R, T, unknowns).

        `slopes` are the derivatives of the probes themselves, laid out as those of the atoms.
        """
        _, _, leak, sizes = self._linearised
        change = (slopes - probes @ leak)[:, None, :] * sizes.T
        if self.problem.model.parts == 2:
            change = change[..., ::2] + change[..., 1::2]
        return np.dstack([change, self._coupling.response(probes)]) if self._coupling else change

    @property
    def sizes(self) -> NDArray:
        """The square of each amplitude, summed over the snapshots."""
        return self.fold(np.vecdot(self.amplitudes, self.amplitudes))

    @cached_property
    def _weighted(self) -> NDArray:
        """Each amplitude over its own covariance."""
        parts, each = self.problem.model.parts, np.arange(self.count)
        if parts == 1:
            return self.amplitudes / self.inverse.diagonal()[:, None]
        blocks = self.inverse.reshape(self.count, 2, self.count, 2)[each, :, each]
        pairs = self.amplitudes.reshape(self.count, 2, self.amplitudes.shape[1])
        return np.linalg.solve(blocks, pairs).reshape(self.amplitudes.shape)

    @cached_property
    def held_loss(self) -> NDArray:
        """The energy that is lost without each component, if the others stay where they are."""
        return self.fold(np.vecdot(self._weighted, self.amplitudes))

    @cached_property
    def free_loss(self) -> NDArray:
        """The same, to first order, if they may move: `level`·(amplitude/its standard error)²."""
        _, _, leak, sizes = self._linearised
        slopes, held = self.fold(leak * (self._weighted @ sizes.T)), self.held_loss
        if self._coupling:
            errors = self._coupling.leak(self._weighted)
            slopes = np.c_[slopes, errors.reshape(self.count, -1, errors.shape[1]).sum(1)]
        return held**2 / (held + np.abs(np.vecdot(slopes @ self.covariance, slopes)) + 1e-300)

    @property
    def threshold(self) -> float:
        """The energy that the weakest component must explain to be significant."""
        return self.problem.prices.threshold(self.count) * max(self.rss, self.problem.floor)

    @cached_property
    def plain_energies(self) -> NDArray:
        """The energy of each component on its own, as if the noise were white."""
        if not self.noise.is_coloured:
            return self.energies
        signals = (self.signal(slice(k, k + 1)) for k in range(self.count))
        return np.array([(signal**2 / self.noise.white).sum() for signal in signals])

    @cached_property
    def apart(self) -> NDArray:
        """The distance from each component to each other, in the former's cells."""
        distances = self.problem.region.distance(self.positions[:, None], self.positions)
        return distances / self.units[: self.count, None]

    @cached_property
    def is_doubtful(self) -> bool:
        """Whether a given number of components might be better placed."""
        if self.count < (self.problem.sparsity or 0) or not self.count:
            return True
        weakest = self.free_loss.min()
        further = self.problem.gains(self.residual).max()
        return bool(weakest < 2 * self.threshold or further > min(self.threshold, weakest / 3))

    @cached_property
    def energies(self) -> NDArray:
        """The whitened energy of each component on its own, with what the background undoes."""
        norms = self.gram.diagonal() + np.vecdot(self.overlap[0], self.overlap[0])
        return self.fold(norms * np.vecdot(self.amplitudes, self.amplitudes))

    def outsized(self, energy: float, inflation: float) -> NDArray:
        """Which components pass a multiple of the data's energy, or a variance inflation.

        Neither means anything for a line with an envelope, which whitening all but removes.
        """
        passed = (self.energies > energy * self.problem.energy) | (self.inflation > inflation)
        passed[self.noise.owners] = False
        return passed

    @cached_property
    def huge(self) -> NDArray:
        """Which components have several times the energy of the data, or all but have a twin."""
        return self.outsized(_HUGE, _TWINNED)

    @cached_property
    def cancelling(self) -> NDArray:
        """Which of those are also of unknown size, since others or the background undo them."""
        huge = self.huge
        return huge & (self.free_loss < _UNSURE**2 * self.level) if huge.any() else huge

    @property
    def held_back(self) -> NDArray:
        """Which components are larger than the data, and would go on growing if they could."""
        large = self.outsized(1, inf)
        if not large.any():
            return large
        growth = self.response(np.eye(len(self.amplitudes))) @ self.free_step
        return large & (self.fold(np.vecdot(growth, growth)) > 0.01 * self.sizes)

    def in_envelopes(self, positions: NDArray) -> NDArray:
        """Whether each position lies so near each line with an envelope as to be part of it."""
        owners = self.noise.owners
        distances = self.problem.region.distance(self.positions[owners, None], positions)
        return distances < ENVELOPE_CELLS * self.units[owners, None]

    @cached_property
    def forbidden(self) -> NDArray:
        """Which components cancel, or lie within another's envelope."""
        if not (owners := self.noise.owners):
            return self.cancelling
        others = np.arange(self.count) != np.array(owners)[:, None]
        return self.cancelling | (self.in_envelopes(self.positions) & others).any(0)

    @cached_property
    def unresolved(self) -> NDArray:
        """Which components are needed, yet so like their neighbours that their size is unknown."""
        unknown = (self.held_loss > self.threshold) & (self.free_loss < 4 * self.level)
        return unknown | self.held_back

    @cached_property
    def score(self) -> float:
        return score_of(self)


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
    return right / np.abs(matrix.diagonal())
