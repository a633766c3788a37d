"""The real sinusoid of unknown phase."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.tone import Tone


class Sinusoid(Tone):
    """A real sinusoid, A·cos(2πf·(t − origin) + phase), damped as a `Tone` is.

    Its atoms are those of the tone, and the data are Re(a·φ) with a = A·exp(i·phase), so the
    amplitude's magnitude is the peak value. A real dictionary has the columns Re φ and −Im φ.
    The search stays a quarter of a bin away from zero and from half the sampling rate, where the
    sine vanishes and no amplitude can be measured.
    """

    real_part = True

    def __init__(
        self,
        times: ArrayLike,
        damping: float = 0.0,
        free_damping: bool = False,
        onset: float | None = None,
    ) -> None:
        super().__init__(times, damping, free_damping, onset)
        margin = self.resolution / 4
        self.limits = (margin, self.limits[1] - margin)
        self.domain = (margin, np.inf)
        self.period = None


ENTRY = KernelEntry(
    "sinusoid",
    options={
        "free_damping": KernelOption("switch", "fit each component's rate of decay."),
        "onset": KernelOption(
            "number", "the x at which the ringing starts (default: found).", unit="x"
        ),
    },
    data="real",
    counterpart="tone",
    position="frequency",
    position_unit="cycles/x",
    shape_unit="1/x",
    periods=True,
)
