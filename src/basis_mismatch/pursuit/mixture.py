"""A set of components fitted to the data, and the Gauss-Newton step from it."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.pursuit.algebra import (
    boxed_step,
    gram_of,
    inner,
    invert,
    invert_damped,
)
from basis_mismatch.pursuit.record import Record

# The longest step, in cells, of a component that has no close neighbour.
STEP = 0.3
# Atoms whose variance inflation passes the first value stop moving, and the second is singular.
_FROZEN, _SINGULAR = 1e6, 1e9
# The energy that a linear model misses when a unit tone moves by δ cells is this times δ⁴.
_CURVATURE = 5.0


class Mixture:
    """Components at given positions and shapes, with least-squares amplitudes.

    The amplitudes are eliminated (variable projection; Golub and Pereyra, 1973), which leaves a
    Gauss-Newton system in the positions and shapes. Its unknowns are in `units`, all positions
    first. Raises LinAlgError if the atoms are dependent.

    Attributes:
        amplitudes: (L·parts, T).
        cost: The residual's energy, raised by the prior: rss·exp(Σz²/dof) for positions z
            standard deviations off the grid. Minimising it weighs the prior by the residual's
            variance, which is all that is known of the noise.
        strain: Those z, if there is a prior.
        inflation: The factor by which other atoms and the background raise the variance of each
            amplitude.
    """

    def __init__(
        self,
        record: Record,
        positions: NDArray,
        shapes: NDArray,
        rows: tuple[NDArray, NDArray] | None = None,
    ) -> None:
        model, region = record.model, record.region
        self.record, self.positions, self.shapes = record, positions, shapes
        self.rows, self.overlap = rows or model.rows(positions, shapes)
        self.count = len(positions)
        self.dof = record.dof - self.count * (record.linear + model.free)
        size = self.count * model.parts
        self._flat = self.rows.reshape(-1, model.size)
        self._gram = gram_of(self._flat)
        self.gram = self._gram[:size, :size]
        self.inverse = invert(self.gram)
        self.norms = self.gram.diagonal().real
        if len(model.basis):
            self.norms = self.norms + (np.abs(self.overlap[0]) ** 2).sum(1)
        self.inflation = self.inverse.diagonal().real * self.norms
        if model.parts == 2:
            # Phase is arbitrary, so a sine that nearly vanishes counts against the pair.
            pairs = self.inverse.diagonal().reshape(-1, 2).max(1)
            self.inflation = pairs * self.norms.reshape(-1, 2).mean(1)
        self._worst = self.inflation.max(initial=1.0)
        if not self._worst < _SINGULAR:
            raise LinAlgError("the atoms are dependent")

        self.amplitudes = self.inverse @ inner(self.rows[0], record.data)
        self.residual = record.data - self.amplitudes.T @ self.rows[0]
        if self._worst > 100:
            self.amplitudes += self.inverse @ inner(self.rows[0], self.residual)
            self.residual = record.data - self.amplitudes.T @ self.rows[0]
        self._pull = inner(self._flat[size:], self.residual)
        self.rss = self.cost = np.vdot(self.residual, self.residual).real
        if region.grid_std:
            self.strain = (positions - region.nearest(positions)) / region.grid_std
            self.cost = self.rss * np.exp(min(self.strain @ self.strain / self.dof, 200))

    @classmethod
    def at(cls, record: Record, positions: NDArray) -> "Mixture":
        """Components of the kernel's own shape at `positions`, or none if they are dependent."""
        model = record.model
        if len(positions):
            with suppress(LinAlgError):
                return cls(record, positions, np.full(len(positions), model.kernel.shape))
        rows = np.empty((1 + model.free, 0, model.size), model.dtype)
        return cls(record, np.empty(0), np.empty(0), model.split(rows))

    def plus(
        self, positions: NDArray, shapes: NDArray, rows: tuple[NDArray, NDArray] | None = None
    ) -> "Mixture":
        """This mixture with more components."""
        new, overlap = rows or self.record.model.rows(positions, shapes)
        return Mixture(
            self.record,
            np.concatenate([self.positions, positions]),
            np.concatenate([self.shapes, shapes]),
            (np.concatenate([self.rows, new], 1), np.concatenate([self.overlap, overlap], 1)),
        )

    def minus(self, indices: int | np.integer | NDArray) -> "Mixture":
        """This mixture without some components."""
        kept = np.ones(self.count, bool)
        kept[indices] = False
        lines = kept.repeat(self.record.model.parts)
        rows = self.rows.compress(lines, 1), self.overlap.compress(lines, 1)
        return Mixture(self.record, self.positions[kept], self.shapes[kept], rows)

    def fold(self, values: NDArray) -> NDArray:
        """Sum a vector, or both axes of a matrix, over the parts of each amplitude."""
        if self.record.model.parts == 1:
            return values
        values = values[::2] + values[1::2]
        return values if values.ndim == 1 else values[:, ::2] + values[:, 1::2]

    @cached_property
    def energies(self) -> NDArray:
        """The energy of each component on its own."""
        return self.fold(self.norms * (np.abs(self.amplitudes) ** 2).sum(1))

    @cached_property
    def units(self) -> NDArray:
        """One cell for each position, then the like for each free shape."""
        kernel = self.record.model.kernel
        cells = kernel.cells(self.shapes)
        return np.r_[cells, kernel.shape_scale(self.shapes)] if kernel.shape_name else cells

    @cached_property
    def _system(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """The inverse Hessian and the gradient, then two factors of `response`."""
        size, region = len(self.gram), self.record.region
        cross, own = self._gram[:size, size:], self._gram[size:, size:]
        leak = self.inverse @ cross
        gains, units = self.amplitudes, self.units
        if self.record.model.free == 2:
            gains = np.concatenate([gains, gains])
        gains = gains * units.repeat(self.record.model.parts)[:, None]
        products = gains.conj() @ gains.T
        hessian = self.fold(((own - cross.conj().T @ leak) * products).real)
        gradient = self.fold((gains.conj() * self._pull).real.sum(1))
        ridge = 1e-14 * self.fold((own.diagonal() * products.diagonal()).real) + self.record.floor
        if not region.grid_std:
            return invert_damped(hessian, ridge), gradient, leak, gains
        return *self._with_prior(hessian, gradient, ridge), leak, gains

    def _with_prior(
        self, hessian: NDArray, gradient: NDArray, ridge: NDArray
    ) -> tuple[NDArray, NDArray]:
        """The inverse Hessian and the gradient, with the prior weighed by the residual to come.

        That residual depends on the weight in turn. A large one can be self-consistent, since it
        holds the positions to the grid, so the search starts from the smallest.
        """
        record, count = self.record, self.count
        stiffness, strain = np.zeros((2, len(gradient)))
        stiffness[:count] = self.units[:count] / record.region.grid_std
        strain[:count] = self.strain

        def solve(rss: float) -> tuple[NDArray, NDArray, NDArray, float]:
            force = stiffness * (max(rss, record.floor) / self.dof)
            pulled = gradient - force * strain
            covariance = invert_damped(hessian, ridge + force * stiffness)
            step = covariance @ pulled
            return covariance, pulled, step, self.rss - step @ (2 * gradient - hessian @ step)

        left = self._unheld = max(solve(1e-12 * self.rss)[3], 1e-12 * self.rss)
        while left < 0.7 * self.rss:
            rss = left
            covariance, pulled, step, left = solve(rss)
            if left < 1.2 * rss:
                after = strain + stiffness * step
                if left * np.exp(min(after @ after / self.dof, 200)) < self.cost:
                    return covariance, pulled
                break
        return solve(self.rss)[:2]

    @property
    def tension(self) -> float:
        """What the data would gain without the prior, in noise variances for each parameter."""
        held = np.vdot(self.outlook[0], self.outlook[0]).real
        return (held / self._unheld - 1) * self.dof / len(self.covariance)

    @property
    def covariance(self) -> NDArray:
        """Of positions and shapes, in `units`, for unit noise in each real value of the data."""
        return self._system[0]

    def response(self, probes: NDArray, slopes: NDArray | float = 0.0) -> NDArray:
        """How `probes` @ amplitudes changes with each parameter, as (R, T, free·L).

        `slopes` are the derivatives of the probes themselves, laid out as those of the atoms.
        """
        _, _, leak, gains = self._system
        change = (slopes - probes @ leak)[:, None, :] * gains.T
        return change if self.record.model.parts == 1 else change[..., ::2] + change[..., 1::2]

    @cached_property
    def worth(self) -> tuple[NDArray, NDArray]:
        """The energy that each component explains and no other can take over.

        First with the positions held, then, to first order, with all of them free. Divided by the
        noise level, the second is the squared ratio of the amplitude to its standard error.
        """
        covariance, _, leak, gains = self._system
        if self.record.model.parts == 1:
            pressure = self.amplitudes / self.inverse.diagonal().real[:, None]
        else:
            each = np.arange(self.count)
            blocks = self.inverse.reshape(self.count, 2, self.count, 2)[each, :, each]
            pairs = self.amplitudes.reshape(self.count, 2, -1)
            pressure = np.linalg.solve(blocks, pairs).reshape(self.amplitudes.shape)
        held = self.fold((pressure.conj() * self.amplitudes).real.sum(1))
        slopes = self.fold((leak * (pressure.conj() @ gains.T)).real)
        return held, held**2 / (held + ((slopes @ covariance) * slopes).sum(1) + 1e-300)

    @cached_property
    def _walls(self) -> tuple[NDArray, NDArray]:
        """How far each parameter may fall and rise before it leaves its range, in `units`."""
        region, kernel = self.record.region, self.record.model.kernel
        low, high = (-np.inf, np.inf) if region.period else (region.low, region.high)
        below, above = low - self.positions, high - self.positions
        if kernel.shape_name:
            below = np.r_[below, kernel.shape_limits[0] - self.shapes]
            above = np.r_[above, kernel.shape_limits[1] - self.shapes]
        return below / self.units, above / self.units

    @property
    def at_edge(self) -> NDArray:
        """Whether each parameter sits at an end of its range, (free, L)."""
        below, above = self._walls
        return (np.minimum(-below, above) < 1e-6).reshape(self.record.model.free, self.count)

    @property
    def too_broad(self) -> NDArray:
        """Whether each free shape has run to the top of its range."""
        if self.record.model.free == 1:
            return np.zeros(self.count, bool)
        return self._walls[1][self.count :] < 1e-6

    def step(self, trust: float = 1.0) -> tuple[NDArray, float, bool]:
        """A step within the limits, the fall in cost that it predicts, and whether it is whole."""
        covariance, gradient, _, _ = self._system
        reach = (trust * STEP) / np.sqrt(self.inflation)
        if self._worst > _FROZEN:
            reach[self.inflation > _FROZEN] = 0
        if self.record.model.free == 2:
            reach = np.r_[reach, reach]
        below, above = np.maximum(self._walls[0], -reach), np.minimum(self._walls[1], reach)
        target = covariance @ gradient
        if ((target >= below) & (target <= above)).all():
            return target, target @ gradient, True
        step, fall = boxed_step(covariance, gradient, below, above)
        return step, fall, bool((np.abs(step) < 0.99 * reach)[reach > 0].all())

    def moved(self, step: NDArray, linear: bool = False) -> "Mixture":
        """The mixture after a step; if `linear`, with atoms moved along their derivatives."""
        change = step * self.units
        positions = self.record.region.wrap(self.positions + change[: self.count])
        shapes = self.shapes + change[self.count :] if len(step) > self.count else self.shapes
        if not linear:
            return Mixture(self.record, positions, shapes)
        rows, overlap = self.rows.copy(), self.overlap.copy()
        for part in rows, overlap:
            part[0] += change.repeat(self.record.model.parts)[:, None] * part[1]
        return Mixture(self.record, positions, shapes, (rows, overlap))

    @cached_property
    def next_step(self) -> tuple[NDArray, float, bool]:
        return self.step()

    @cached_property
    def outlook(self) -> tuple[NDArray, float]:
        """The residual and the cost that the next step would leave, to first order."""
        if not self.count:
            return self.residual, self.cost
        _, _, leak, gains = self._system
        step = self.next_step[0]
        slopes = gains * step.repeat(self.record.model.parts)[:, None]
        residual = self.residual - np.concatenate([-leak @ slopes, slopes]).T @ self._flat
        if not self.record.region.grid_std:
            return residual, np.vdot(residual, residual).real
        strain = self.strain + (step * self.units)[: self.count] / self.record.region.grid_std
        penalty = np.exp(min(strain @ strain / self.dof, 200))
        return residual, np.vdot(residual, residual).real * penalty

    @property
    def level(self) -> float:
        """The noise variance of each real value of the data, if the noise is white."""
        return max(self.outlook[1], self.record.floor) / self.dof

    def is_linear(self, slack: float) -> bool:
        """Whether `outlook` is right to within `slack` noise variances."""
        step, _, whole = self.next_step
        error = _CURVATURE * (step**4).reshape(-1, self.count).sum(0) @ self.energies
        return whole and error < slack * self.level
