"""The complex tone."""

from numpy.typing import ArrayLike

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.fourier import Fourier


class Tone(Fourier):
    """A complex tone: φₘ(f) = exp((2πi·f − damping)·(tₘ − origin)), f in cycles per unit of t.

    `origin` is the middle of the record, or its start if there is damping.

    Args:
        times: The sample times t.
        damping: A known decay rate, per unit of time.
        free_damping: Estimate each component's decay rate.
    """

    spectral = True

    def __init__(self, times: ArrayLike, damping: float = 0.0, free_damping: bool = False) -> None:
        super().__init__(times, "times", damping, free_damping)


ENTRY = KernelEntry(
    "tone",
    options={"free_damping": KernelOption("switch", "fit each component's rate of decay.")},
    data="complex",
    counterpart="sinusoid",
    position="frequency",
    position_unit="cycles/x",
    shape_unit="1/x",
)
