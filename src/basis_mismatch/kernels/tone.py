"""The complex tone."""

from numpy.typing import ArrayLike

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.fourier import Fourier


class Tone(Fourier):
    """A complex tone: φₘ(f) = exp((2πi·f − damping)·(tₘ − origin)), f in cycles per unit of t.

    `origin` is the middle of the record, or the start of damped components.

    Args:
        times: The sample times t.
        damping: A known decay rate, per unit of time.
        free_damping: Estimate each component's decay rate.
        onset: The time at which all components start. By default `recover` finds that of damped
            ones, if it lies inside the record.
    """

    coordinates = ("frequency",)
    spectral = True

    def __init__(
        self,
        times: ArrayLike,
        damping: float = 0.0,
        free_damping: bool = False,
        onset: float | None = None,
    ) -> None:
        super().__init__(times, "times", damping, free_damping, onset)


ENTRY = KernelEntry(
    "tone",
    options={
        "free_damping": KernelOption("switch", "fit each component's rate of decay."),
        "onset": KernelOption(
            "number", "the x at which the ringing starts (default: found).", unit="x"
        ),
    },
    data="complex",
    counterpart="sinusoid",
    position="frequency",
    position_unit="cycles/x",
    shape_unit="1/x",
)
