"""The spectra of the data, the fit and the residual, with the components marked."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.components import harmonic_lines
from basis_mismatch.measurements.report.curve import has_curve, signal
from basis_mismatch.measurements.report.drawing import (
    BLUE,
    GREEN,
    ORANGE,
    PALE,
    WIDE_RANGE,
    extremes,
    label,
    legend,
    number,
    stacked,
    tiled,
)
from basis_mismatch.measurements.report.windows import close_ups, overview
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.track import Track

_POINTS = 600
_STYLES: dict[str, dict] = {
    "data": {"color": PALE, "lw": 2.6},
    "fit": {"color": BLUE, "lw": 0.8},
    "residual": {"color": GREEN, "lw": 0.7},
}


def spectra(analysis: Analysis) -> tuple[Figure, Figure | None]:
    """A view of all components, and close-ups of single ones if that is too wide to show them."""
    places = _marks(analysis)[0]
    if analysis.fit.harmonics is not None and not _is_even(analysis):
        places = places[:0]  # Such a spectrum is mostly aliases, which the fundamental must beat.
    view = overview(analysis, places)
    whole, [axes] = stacked(1)
    whole.set_figheight(3.6)
    _panel(axes, analysis, view)
    legend(axes)
    if not (windows := close_ups(analysis, view[1] - view[0])):
        return whole, None
    close, panels = tiled(len(windows))
    fit, x = analysis.fit, analysis.data.x
    total = signal(analysis, x) if isolates(analysis) else None
    for axes, (low, high) in zip(panels, windows, strict=True):
        inside = np.flatnonzero((fit.positions >= low) & (fit.positions <= high))
        others = 0.0 if total is None or not len(inside) else total - signal(analysis, x, inside)
        _panel(axes, analysis, (low, high), others)
        axes.locator_params("x", nbins=3 if len(windows) > 2 else 6)
    return whole, close


def isolates(analysis: Analysis) -> bool:
    """Whether close-ups leave out distant components, whose side lobes no window holds down."""
    single = analysis.data.y.ndim == 1 and has_curve(analysis)
    return single and analysis.fit.count > 1 and not is_tapered(analysis)


def is_tapered(analysis: Analysis) -> bool:
    """Whether a window helps: side lobes would hide what is weak, and the samples are even."""
    fit = analysis.fit
    waves = isinstance(analysis.model.kernel, Fourier) and not fit.shape_name
    if not (waves and fit.count and _is_even(analysis)):
        return False
    sizes = _marks(analysis)[1]
    return bool(sizes.max() > WIDE_RANGE * min(sizes.min(), 3 * np.abs(fit.residual).mean()))


def _is_even(analysis: Analysis) -> bool:
    steps = np.diff(np.sort(analysis.data.x))
    return analysis.data.sensing is None and bool(np.ptp(steps) < 0.02 * steps.mean())


def amplitudes(
    analysis: Analysis, view: tuple[float, float], others: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Positions across a range, and there the amplitude of one atom fitted to each of `_STYLES`.

    The background and `others` are left out. Of snapshots it is the root mean square. It is NaN
    where the samples cannot show an atom.
    """
    data, fit = analysis.data, analysis.fit
    region = Region(analysis.model.kernel, None, None, view)
    kernel = region.kernel
    widths = fit.shape_name == "width" and fit.count
    shape = float(np.median(fit.shapes)) if widths else kernel.shape
    cells = kernel.lattice_sizes(region.ranges, shape, 1)[0]
    lattice = kernel.lattice(region.ranges, shape, int(np.clip(_POINTS / cells, 4, 16)))
    model = Observation(kernel, data.sensing, None, "none", np.iscomplexobj(data.y))
    track, window = Track(model, shape, lattice), np.ones(1)
    if is_tapered(analysis):
        window = np.sin(np.pi * (data.x - data.x.min()) / np.ptp(data.x)) ** 2
    energy = np.where(track.usable, track.energy, np.nan) / (1 + kernel.real_part)
    curves, rest = [], fit.baseline + others
    for values in data.y - rest, fit.fitted - rest, fit.residual:
        rows = model.to_rows(values.reshape(len(values), -1).T * window / window.mean())
        curves.append(np.sqrt(track.gains(rows, False).clip(0) / len(rows) / energy))
    return lattice[0], np.array(curves)


def _marks(analysis: Analysis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The position, amplitude and name of each component, or of each of their harmonics."""
    fit, frame = analysis.fit, analysis.components
    places = fit.positions[frame.index]
    if fit.harmonics is None or not fit.count:
        return places, frame["amplitude"].to_numpy(), np.arange(1, fit.count + 1).astype(str)
    sizes = harmonic_lines(fit)["harmonic_amplitudes"][frame.index]
    rows, below = np.nonzero(sizes)
    names = [f"{row + 1}" + f"×{k + 1}" * bool(k) for row, k in zip(rows, below, strict=True)]
    return places[rows] * (below + 1), sizes[rows, below], np.array(names)


def _panel(
    axes: Axes, analysis: Analysis, view: tuple[float, float], others: np.ndarray | float = 0.0
) -> None:
    positions, curves = amplitudes(analysis, view, others)
    curves = np.nan_to_num(curves)
    # Where many points share a pixel, the highest stands for them.
    shown = np.array([extremes(curve, _POINTS)[1] for curve in curves])
    heights = np.take_along_axis(curves, shown, 1)
    for x, y, (name, style) in zip(positions[shown], heights, _STYLES.items(), strict=True):
        axes.plot(x, np.where(y > 0, y, np.nan), label=name, **style)
    places, sizes, names = _marks(analysis)
    inside = (places >= view[0]) & (places <= view[1])
    if analysis.fit.shape_name == "damping":  # A damped line is lower than its first amplitude.
        sizes = np.interp(places, positions, curves[1])
    axes.plot(places[inside], sizes[inside], "o", color=ORANGE, ms=4, label="components")
    top = max(curves.max(), sizes[inside].max(initial=0))
    floor = max(np.median(heights[2]), 1e-7 * top)
    weakest = min(np.median(heights[0]), sizes[inside].min(initial=top))
    if top > WIDE_RANGE * weakest:
        axes.set_yscale("log")
        bottom = min(floor / 5, sizes[inside & (sizes > 0)].min(initial=top) / 3)
        axes.set_ylim(bottom, top * (top / bottom) ** 0.12)
    else:
        axes.set_ylim(0, 1.15 * top or 1)
    axes.set_xlim(view)
    number(axes, places, sizes, names)
    position = analysis.model.position
    if analysis.fit.harmonics is not None:
        position = replace(position, name="frequency")
    label(axes, position, analysis.model.amplitude)
