"""The true components that a deterministic bound is for, checked."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.unknowns import Unknowns
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Background, Observation


class Truth:
    """The arguments of `joint_crb`.

    Attributes:
        coefficients: The amplitudes in real numbers, (L, parts, T).
        level: The noise variance of one real value at the median stated error.
        held: Which of the unknowns are known after all, since their `grid_std` is zero.
        readings: For each other position with a `grid_std`, its row of the ties over that.
    """

    def __init__(
        self,
        kernel: Kernel,
        positions: ArrayLike,
        amplitudes: ArrayLike,
        noise_variance: ArrayLike,
        sensing: ArrayLike | None,
        grid_std: ArrayLike | None,
        errors: ArrayLike | None,
        background: Background,
        shapes: ArrayLike | None,
        shared: Mapping[str, float] | None,
    ) -> None:
        a = checks.finite("amplitudes", np.atleast_1d(amplitudes), (1, 2))
        complex_data = np.iscomplexobj(a) and not getattr(kernel, "real_part", False)
        model = Observation(kernel, sensing, errors, background, complex_data)
        self.unknowns = Unknowns(model, positions, shapes, shared)
        count, rows = self.unknowns.count, self.unknowns.position_rows
        if len(a) != count or not a.size:
            raise ValueError(f"amplitudes has shape {a.shape}, but there are {count} positions")
        self._shape, a = a.shape, a.reshape(count, 1, -1)
        self.coefficients = np.hstack([a.real, a.imag]) if model.parts == 2 else a
        self.level = checks.positive("noise_variance", noise_variance) * model.unit**2 / model.width
        if grid_std is None:
            rows, spreads = rows[:0], np.empty(0)
        else:
            spreads = kernel.deviations(grid_std).repeat(count)
        self.held = rows[spreads == 0].any(0)
        self.readings = rows[spreads > 0] / spreads[spreads > 0, None]

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the real amplitudes, and then of the other parameters."""
        parts = [".real", ".imag"] if self.coefficients.shape[1] == 2 else [""]
        count, *snapshots = self._shape
        columns = [f", {t}" for t in range(*snapshots)] if snapshots else [""]
        linear = (f"amplitude[{k}{t}]{p}" for t in columns for k in range(count) for p in parts)
        return *linear, *self.unknowns.labels

    def split(
        self, variances: NDArray
    ) -> tuple[NDArray, NDArray, NDArray | None, dict[str, NDArray]]:
        """Variances in the order of `labels`, as the first fields of a `JointBound`."""
        (count, _, snapshots), front = self.coefficients.shape, variances.shape[:-1]
        linear, others = np.split(variances, [self.coefficients.size], axis=-1)
        amplitude = linear.reshape(*front, snapshots, count, -1).sum(-1).swapaxes(-1, -2)
        return amplitude.reshape(front + self._shape), *self.unknowns.split(others)
