"""The fitted model between the samples of one axis."""

import numpy as np

from basis_mismatch.kernels.decay import Decay
from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.report.drawing import first

_POINTS, _MOST_POINTS, _MOST_CYCLES = 4000, 20_000, 80
# Errors of the kernel that change the fit smoothly from sample to sample.
_SMOOTH = {"shape", "envelope", "fading", "wander"}


def has_curve(analysis: Analysis) -> bool:
    """Whether the values lie along one axis, on which the model is known everywhere."""
    return analysis.data.sensing is None and analysis.model.kernel.has_axis


def cycles(analysis: Analysis) -> float:
    """How often the strongest component turns, or changes as much, in one unit of x."""
    kernel, fit = analysis.model.kernel, analysis.fit
    if isinstance(kernel, LineArray):
        return 1 / kernel.wavelength
    if isinstance(kernel, Fourier):
        return abs(fit.positions[0]) + kernel.resolution
    if isinstance(kernel, Decay):
        return 0.1 * fit.positions[0]
    return 0.1 / kernel.cells(fit.shapes)[0]


def signal(
    analysis: Analysis, x: np.ndarray, which: slice | np.ndarray = slice(None)
) -> np.ndarray:
    """The sum of some components at x, with all that they share and all their harmonics."""
    fit, ends = analysis.fit, np.quantile(analysis.data.x, [0, 1])
    shared = dict(fit.shared)
    onset = {"onset": fit.origin} if shared.pop("onset", None) is not None else {}
    # With the record's own ends, phases refer to the same origin.
    kernel = analysis.model.kernel_on(np.r_[x, ends], **onset).sharing(shared)
    if kernel.origin != fit.origin and kernel.has_axis:  # Padding was cut from an end.
        kernel = kernel.at(kernel.samples + kernel.origin - fit.origin)
    positions, shapes = fit.positions[which], fit.shapes[which]
    if fit.harmonics is None:
        amplitudes = first(fit.amplitudes)[which]
    else:
        lines = np.atleast_3d(fit.harmonics)[which, :, 0]
        rows, below = np.nonzero(lines)
        positions, shapes, amplitudes = (
            positions[rows] * (below + 1),
            shapes[rows],
            lines[rows, below],
        )
    values = kernel.signal(kernel.parameters(positions[None], shapes), amplitudes[:, None])[0, :-2]
    return values.real if kernel.real_part else values


def fitted_curve(
    analysis: Analysis, low: float, high: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The fit between the samples, unless it would turn too often to be seen."""
    if not has_curve(analysis):
        return None
    fit, x = analysis.fit, analysis.data.x
    dense, rest = np.linspace(low, high, _POINTS), first(fit.baseline)
    inside = x[(x > low) & (x < high)]
    if analysis.model.kernel.is_complex or len(inside) > _MOST_POINTS:
        if fit.count and cycles(analysis) * (high - low) > _MOST_CYCLES:
            return None
    else:
        dense = np.union1d(dense, inside)  # No narrow peak may fall between the points.
    if fit.count and _SMOOTH & fit.mismatch.keys():
        rest = first(fit.fitted) - signal(analysis, x)
    order = np.argsort(x)
    values = np.interp(dense, x[order], rest[order])
    return dense, values + signal(analysis, dense) if fit.count else values
