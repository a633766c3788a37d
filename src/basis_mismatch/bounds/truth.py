"""The true components that a bound is for, checked, and the layout of their parameters."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.sensitivity import Sensitivity
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.mismatch.sensors import tolerances
from basis_mismatch.observation.observation import Background, Observation


class Truth:
    """The arguments of `joint_crb`.

    Attributes:
        level: The noise variance of one real value at the median stated error.
        known: Whether the positions are known.
    """

    def __init__(
        self,
        kernel: Kernel,
        positions: ArrayLike,
        amplitudes: ArrayLike,
        noise_variance: ArrayLike,
        sensing: ArrayLike | None,
        grid_std: float | None,
        errors: ArrayLike | None,
        background: Background,
        shapes: ArrayLike | None,
    ) -> None:
        a = self.amplitudes = checks.finite("amplitudes", np.atleast_1d(amplitudes), (1, 2))
        complex_data = np.iscomplexobj(a) and not getattr(kernel, "real_part", False)
        model = self.model = Observation(kernel, sensing, errors, background, complex_data)
        self.positions, self.shapes = kernel.parameters(positions, shapes)
        count = len(self.positions)
        if len(a) != count or not a.size:
            raise ValueError(f"amplitudes has shape {a.shape}, but there are {count} positions")
        self.level = checks.positive("noise_variance", noise_variance) * model.unit**2 / model.width
        self.known = grid_std is not None and np.ndim(grid_std) == 0 and grid_std == 0
        a = a.reshape(count, 1, -1)
        self.coefficients = np.hstack([a.real, a.imag]) if model.parts == 2 else a

    def sensitivity(self, *deviations: float) -> Sensitivity | None:
        """That to errors of each sample's gain, phase and place, or None if there are none."""
        given = np.nan_to_num(tolerances(self.model, *deviations))
        if not given.any():
            return None
        parameters = np.array([self.positions, self.shapes])[: self.model.free]
        coefficients = np.concatenate(self.coefficients)
        return Sensitivity(self.model, parameters, coefficients, given, self.known)

    def split(self, variances: NDArray) -> tuple[NDArray, NDArray, NDArray | None]:
        """Variances in the order of `labels`, as those of the amplitudes, positions and shapes."""
        (count, _, snapshots), front = self.coefficients.shape, variances.shape[:-1]
        linear, nonlinear = np.split(variances, [self.coefficients.size], axis=-1)
        amplitude = linear.reshape(*front, snapshots, count, -1).sum(-1).swapaxes(-1, -2)
        shapes = nonlinear[..., count:] if self.model.free == 2 else None
        return amplitude.reshape(front + self.amplitudes.shape), nonlinear[..., :count], shapes

    @property
    def labels(self) -> tuple[str, ...]:
        model, shape = self.model, self.amplitudes.shape
        parts = [".real", ".imag"] if model.parts == 2 else [""]
        columns = [f", {t}" for t in range(shape[1])] if len(shape) == 2 else [""]
        names, each = ["position", model.kernel.shape_name][: model.free], range(shape[0])
        return (
            *(f"amplitude[{k}{t}]{part}" for t in columns for k in each for part in parts),
            *(f"{name}[{k}]" for name in names for k in each),
        )
