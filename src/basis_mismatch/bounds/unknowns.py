"""The positions, shapes and shared parameters that a bound is for, and how they are tied."""

from collections.abc import Mapping
from copy import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.observation.observation import Observation


class Unknowns:
    """All that the atoms of L components depend on.

    Parameters that move together, such as a family of harmonics, are one unknown.

    Attributes:
        kernel: The caller's kernel.
        model: The observation, whose kernel takes these parameters.
        parameters: Their true values, (free, L).
        ties: How each of them follows from the unknowns, (free·L, unknowns).
        listed: The same for those that have `labels`, where a shared one stands once.
        position_rows: The same for the D·L coordinates, with zeros for those that follow another.
    """

    def __init__(
        self,
        model: Observation,
        positions: ArrayLike,
        shapes: ArrayLike | None,
        shared: Mapping[str, float] | None,
    ) -> None:
        kernel = self.kernel = model.kernel
        points, shapes = kernel.points("positions", positions), kernel.checked(positions, shapes)[1]
        self.count = count = len(shapes)
        if not count:
            raise ValueError("positions must not be empty")
        own = np.arange(model.own * count)
        if not kernel.shape_name and (shapes != kernel.shape).any():
            model = _with_shapes(model)
        self.model = model
        self.parameters = model.kernel.sharing(shared or {}).parameters(points, shapes)
        ties = model.ties(self.parameters)
        ties = np.eye(self.parameters.size) if ties is None else ties
        leads, rows = ties.diagonal() > 0, np.r_[own, model.own * count : len(ties) : count]
        self.ties = ties[:, rows[leads[rows]]]
        self.listed = self.ties[rows]
        self.position_rows = (self.ties * leads[:, None])[: points.size]

    @property
    def labels(self) -> list[str]:
        """The name of each row of `listed`."""
        kernel = self.kernel
        names = kernel.coordinates if kernel.dimensions > 1 else ["position"]
        own = filter(None, [*names, kernel.shape_name])
        return [*(f"{name}[{k}]" for name in own for k in range(self.count)), *kernel.shared]

    def split(self, values: NDArray) -> tuple[NDArray, NDArray | None, dict[str, NDArray]]:
        """Values along a last axis of `labels`, as positions, shapes and what is shared."""
        kernel = self.kernel
        ends = [len(self.position_rows), len(self.listed) - len(kernel.shared)]
        positions, shapes, shared = np.split(values, ends, axis=-1)
        if kernel.dimensions > 1:
            positions = positions.reshape(*values.shape[:-1], -1, self.count).swapaxes(-1, -2)
        by_name = dict(zip(kernel.shared, np.moveaxis(shared, -1, 0), strict=True))
        return positions, shapes if kernel.shape_name else None, by_name


def _with_shapes(model: Observation) -> Observation:
    """The model with a row for the shapes, so that known ones may differ from the kernel's."""
    model = copy(model)
    model.kernel = copy(model.kernel)
    model.kernel.shape_name, model.own, model.free = "shape", model.own + 1, model.free + 1
    return model
