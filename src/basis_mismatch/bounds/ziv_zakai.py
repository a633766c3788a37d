"""The Ziv-Zakai bound on the position of one source."""

from typing import Literal

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.arguments import Values, count, variance
from basis_mismatch.bounds.pairs import Pairs
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.kernels.sampling import interval
from basis_mismatch.observation.observation import Observation

# The integral over the gap has four nodes in each panel of half a cell. Towards both ends of the
# range the panels shrink by halves, since at a high SNR only atoms that nearly agree are confused.
_MOST_PANELS, _HALVINGS = 4096, 40
# The nodes of the integral over the first position.
_PLACES = 32


def ziv_zakai(
    kernel: Kernel,
    power: float,
    noise_variance: ArrayLike,
    snapshots: int = 1,
    search: ArrayLike | None = None,
    sensing: ArrayLike | None = None,
    *,
    amplitudes: Literal["gaussian", "constant"] | None = None,
    wrap: bool = True,
) -> Values:
    """The least mean squared position error of one source that is uniform over a range of width W.

        (1/W)·∬ d(θ₁, θ₂)·Pₑ(θ₁, θ₂) dθ₁ dθ₂,  over θ₁ < θ₂

    (Ziv and Zakai, 1969; Chazan, Zakai and Ziv, 1975, without valley filling). Pₑ is the least
    probability of error in deciding between the two positions, and d is their distance. It binds
    every estimator, biased or not, on average over the position, the amplitudes and the noise.

    Pₑ is exact where all atoms have the same energy, for Gaussian amplitudes and for one complex
    snapshot of constant magnitude. Otherwise a lower bound stands in for it, so the result is still
    a bound. Free shapes count as known.

    Args:
        kernel: The atoms, with one coordinate.
        power: E|amplitude|² in each snapshot.
        noise_variance: E|noise|² of a measurement, or an array of such values.
        snapshots: Their number. Amplitudes and noise are drawn anew in each.
        search: The range (low, high) of the position; by default `kernel.limits`.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        amplitudes: "gaussian", or "constant" for a fixed magnitude with a uniform phase, which is a
            random sign if the atoms and `sensing` are real. By default one snapshot is "constant"
            and several are "gaussian".
        wrap: On a kernel with a `period`, errors are measured the shorter way round. Without a
            signal the bound over a whole period is then W²/16, and otherwise W²/12.

    Returns:
        The bound in the squared unit of the position, in the shape of `noise_variance`.
    """
    model = Observation(kernel, sensing, None, "none", False)
    if kernel.dimensions > 1:
        raise ValueError(
            f"the Ziv-Zakai bound needs a position with one coordinate, but this "
            f"{type(kernel).__name__} has {kernel.dimensions}"
        )
    ratios = variance("power", power) / checks.positive("noise_variance", noise_variance)
    snapshots = count("snapshots", snapshots)
    default = "gaussian" if snapshots > 1 else "constant"
    law = checks.choice("amplitudes", amplitudes or default, ("gaussian", "constant"))
    low, high = interval("search", kernel.limits if search is None else search)
    width, period = high - low, kernel.period or np.inf
    if low < kernel.domain[0] or high > kernel.domain[1]:
        raise ValueError(
            f"search must lie within {kernel.domain[0]:g} and {kernel.domain[1]:g}, but is from "
            f"{low:g} to {high:g}"
        )
    if width > period * (1 + 1e-9):
        raise ValueError(f"search is {width:g} wide, more than the kernel's period of {period:g}")

    panels = int(np.clip(2 * width / kernel.resolution, 16, _MOST_PANELS))
    ends = 0.5 ** np.arange(1, _HALVINGS) / panels
    edges = np.unique(np.r_[np.linspace(0, 1, panels + 1), ends, 1 - ends])
    gaps, gap_weights = _nodes(width * edges, 4)
    only_gap_matters = isinstance(kernel, Fourier) and sensing is None and not kernel.real_part
    places, place_weights = _nodes(np.array([0, 1]), 1 if only_gap_matters else _PLACES)
    first = low + np.outer(width - gaps, places)
    pairs = Pairs(model, first.ravel(), (first + gaps[:, None]).ravel())
    distances = np.minimum(gaps, np.abs(period - gaps)) if wrap else gaps
    weights = np.outer(gap_weights * distances * (1 - gaps / width), place_weights).ravel()
    error = pairs.gaussian_error if law == "gaussian" else pairs.constant_error
    bounds = [weights @ error(ratio, snapshots) for ratio in np.ravel(ratios)]
    return np.reshape(bounds, np.shape(ratios))[()]


def _nodes(edges: NDArray, order: int) -> tuple[NDArray, NDArray]:
    """The Gauss-Legendre nodes and weights of the panels between these edges."""
    nodes, weights = leggauss(order)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()
