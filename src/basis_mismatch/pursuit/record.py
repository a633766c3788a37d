"""The data of one problem."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.region import Region


class Record:
    """Snapshots (T, N) of weighted data, with the model and region that they are fitted in.

    Attributes:
        data: The snapshots without their projection on the background.
        overlap: That projection's coefficients on `model.basis`.
        linear: The number of real coefficients that a component has in all snapshots.
        dof: The number of real values in the data, less the background's coefficients.
        floor: The energy below which a residual is rounding error.
    """

    def __init__(
        self, model: Observation, region: Region, snapshots: NDArray, precision: float
    ) -> None:
        self.model, self.region, self.snapshots, self.precision = (
            model,
            region,
            snapshots,
            precision,
        )
        # A second pass removes what rounding has left of a large background.
        once, overlap = model.split(snapshots)
        self.data, rest = model.split(once)
        self.overlap = overlap + rest
        self.energy = np.vdot(self.data, self.data).real
        per_row = len(snapshots) * (2 if model.is_complex else 1)
        self.linear = per_row * model.parts
        self.dof = per_row * (model.size - len(model.basis))
        phase_error = max(1e-12, 4e-15 * model.kernel.span / model.kernel.step)
        whole = np.vdot(snapshots, snapshots).real
        self.floor = phase_error**2 * self.energy + max(precision, 1e-14) ** 2 * whole + 1e-200

    @property
    def capacity(self) -> int:
        """The most components that leave a degree of freedom to measure the noise with."""
        return (self.dof - 1) // (self.linear + self.model.free)
