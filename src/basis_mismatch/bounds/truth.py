"""The true components that a bound is for, checked, and the layout of their parameters."""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.sensitivity import Sensitivity
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.mismatch.sensors import tolerances
from basis_mismatch.observation.observation import Background, Observation


class Variances(NamedTuple):
    """The first fields of a `JointBound`."""

    amplitude: NDArray
    position: NDArray
    shape: NDArray | None
    shared: dict[str, NDArray]


class Truth:
    """The arguments of `joint_crb`.

    Attributes:
        level: The noise variance of one real value at the median stated error.
        known: Whether the positions are known.
        precisions: The reciprocal of each coordinate's `grid_std`, (D·L,); None without one.
        ties: How each of the `parameters` follows from the unknowns, (free·L, unknowns).
        listed: The same for those that have `labels`, where a shared one stands once.
        position_rows: The same for the coordinates, with zeros for those that follow another.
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
        a = self.amplitudes = checks.finite("amplitudes", np.atleast_1d(amplitudes), (1, 2))
        complex_data = np.iscomplexobj(a) and not getattr(kernel, "real_part", False)
        model = self.model = Observation(kernel, sensing, errors, background, complex_data)
        points, shapes = kernel.points("positions", positions), kernel.checked(positions, shapes)[1]
        self.parameters, count = (
            kernel.sharing(shared or {}).parameters(points, shapes),
            len(shapes),
        )
        # Shapes that are known may still differ from the kernel's own.
        if not kernel.shape_name and (shapes != kernel.shape).any():
            self.parameters = np.insert(self.parameters, len(points), shapes, axis=0)
            model.kernel = copy(kernel)
            model.kernel.shape_name, model.own, model.free = "shape", model.own + 1, model.free + 1
        if len(a) != count or not a.size:
            raise ValueError(f"amplitudes has shape {a.shape}, but there are {count} positions")
        self.level = checks.positive("noise_variance", noise_variance) * model.unit**2 / model.width
        spreads = None if grid_std is None else kernel.deviations(grid_std).repeat(count)
        self.known, self.precisions = spreads is not None and not spreads.any(), None
        if spreads is not None and not self.known:
            self.precisions = 1 / checks.positive("grid_std", spreads)
        ties = model.ties(self.parameters)
        ties = np.eye(self.parameters.size) if ties is None else ties
        own = np.arange((len(points) + bool(kernel.shape_name)) * count)
        rows = np.r_[own, model.own * count : len(ties) : count]
        self.ties = ties[:, rows[ties.diagonal()[rows] > 0]]
        self.listed, self.kernel = self.ties[rows], kernel
        self.position_rows = (self.ties * ties.diagonal()[:, None])[: points.size]
        a = a.reshape(count, 1, -1)
        self.coefficients = np.hstack([a.real, a.imag]) if model.parts == 2 else a

    def sensitivity(self, *deviations: float) -> Sensitivity | None:
        """That to errors of each sample's gain, phase and place, or None if there are none."""
        given = np.nan_to_num(tolerances(self.model, *deviations))
        if not given.any():
            return None
        return Sensitivity(self, given)

    def split(self, variances: NDArray) -> Variances:
        """Variances in the order of `labels`, by what they are of."""
        (count, _, snapshots), front = self.coefficients.shape, variances.shape[:-1]
        kernel = self.kernel
        sizes = kernel.dimensions, kernel.dimensions + bool(kernel.shape_name)
        ends = self.coefficients.size + count * np.array([0, *sizes])
        linear, positions, shapes, shared = np.split(variances, ends, axis=-1)
        amplitude = linear.reshape(*front, snapshots, count, -1).sum(-1).swapaxes(-1, -2)
        if kernel.dimensions > 1:
            positions = positions.reshape(*front, -1, count).swapaxes(-1, -2)
        return Variances(
            amplitude.reshape(front + self.amplitudes.shape),
            positions,
            shapes if kernel.shape_name else None,
            dict(zip(kernel.shared, np.moveaxis(shared, -1, 0), strict=True)),
        )

    @property
    def labels(self) -> tuple[str, ...]:
        model, shape = self.model, self.amplitudes.shape
        parts = [".real", ".imag"] if model.parts == 2 else [""]
        columns = [f", {t}" for t in range(shape[1])] if len(shape) == 2 else [""]
        names = self.kernel.coordinates if self.kernel.dimensions > 1 else ["position"]
        names, each = filter(None, [*names, self.kernel.shape_name]), range(shape[0])
        return (
            *(f"amplitude[{k}{t}]{part}" for t in columns for k in each for part in parts),
            *(f"{name}[{k}]" for name in names for k in each),
            *self.kernel.shared,
        )
