"""The report's figures. Each shows the first snapshot, where there are several."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.report.comparison import Comparison
from basis_mismatch.measurements.wording import titled

_BLUE, _ORANGE, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#555555"
_METHODS = {"grid OMP": (_ORANGE, "x"), "BiCE": (_GREEN, "+")}
_CURVE_POINTS, _MOST_POINTS, _MOST_CYCLES, _DETAIL_SAMPLES = 4000, 20_000, 80, 50


def first(values: np.ndarray) -> np.ndarray:
    """The first snapshot."""
    return values if values.ndim == 1 else values[:, 0]


def data_and_fit(analysis: Analysis) -> Figure:
    """The whole record, and a stretch short enough to follow the fit between the samples."""
    x, label = _abscissa(analysis)
    y, fitted = first(analysis.data.y), first(analysis.fit.fitted)
    views = [(x.min(), x.max())]
    if analysis.data.sensing is None and analysis.fit.count and len(x) > 2 * _DETAIL_SAMPLES:
        low, high = _detail(analysis)
        views += [(low, high)] if high - low < np.ptp(x) / 4 else []
    figure, panels = _figure(len(views))
    for axes, (low, high) in zip(panels, views, strict=True):
        shown = np.flatnonzero((x >= low) & (x <= high))
        curve = fitted_curve(analysis, low, high)
        for part, name, colour in _parts(y):
            _dots(axes, x[shown], part(y[shown]), f"data{name}", colour if name else _GREY)
            if curve:
                axes.plot(curve[0], part(curve[1]), color=colour, lw=1, label=f"fit{name}")
            else:
                _dots(axes, x[shown], part(fitted[shown]), f"fit{name}", colour, "+")
        _label(axes, label, analysis.data.y_axis.label)
    if len(views) > 1:
        panels[0].axvspan(
            *views[1], color="#f0e442", alpha=0.4, lw=0, label="shown below", zorder=0
        )
    _legend(panels[0])
    return figure


def residual(analysis: Analysis) -> Figure:
    """The residual by sample, and along the search range beside the noise level."""
    fit, data = analysis.fit, analysis.data
    figure, (above, below) = _figure(2)
    x, label = _abscissa(analysis)
    values = first(fit.residual) / (1 if data.errors is None else data.errors)
    for part, name, colour in _parts(values):
        _dots(above, x, part(values), f"residual{name}", colour)
    above.axhline(0, color=_GREY, lw=0.6)
    _label(above, label, titled("residual", data.y_axis.unit if data.errors is None else "errors"))
    if np.iscomplexobj(values):
        _legend(above)

    spectrum = fit.spectrum
    if spectrum is not None and spectrum.power.any():
        shown = _extremes(spectrum.power)
        for curve, name, style in (
            (spectrum.power, "residual", {"color": _BLUE, "lw": 0.6}),
            (spectrum.level, "noise level", {"color": "black", "lw": 1}),
            (spectrum.threshold, "threshold for a component", {"color": _ORANGE, "ls": "--"}),
        ):
            below.semilogy(spectrum.positions[shown], curve[shown], label=name, **style)
        below.set_ylim(bottom=max(below.get_ylim()[0], spectrum.level.min() / 300))
        below.set_ylim(top=below.get_ylim()[1] * 2)
        top = np.full(fit.count, 0.97)
        marks: dict = {"color": _GREY, "ms": 4, "transform": below.get_xaxis_transform()}
        below.plot(fit.positions, top, "v", label="components", **marks)
        _legend(below)
    _label(below, analysis.model.position.label, "power of the residual")
    return figure


def components(analysis: Analysis, comparison: Comparison) -> Figure:
    """Amplitude against position, and how far each method puts a component from the fit."""
    fit, frame = analysis.fit, analysis.components
    figure, (above, below) = _figure(2)
    wide = stdtrit(fit.degrees_of_freedom, 0.975)
    size = np.abs(first(fit.amplitudes))
    bars: dict = {
        "fmt": "o",
        "ms": 4,
        "capsize": 2,
        "color": _BLUE,
        "label": "refined, 95% interval",
    }
    above.errorbar(
        fit.positions, size, wide * first(fit.amplitude_std), wide * fit.position_std, **bars
    )
    order = frame.index[: comparison.count]
    numbers = np.arange(1, len(order) + 1)
    below.errorbar(numbers, 0 * numbers, wide * fit.position_std[order] / comparison.cell, **bars)
    for name, estimate in comparison.estimates.items():
        colour, marker = _METHODS[name]
        marks: dict = {
            "marker": marker,
            "color": colour,
            "ls": "",
            "ms": 7,
            "mew": 1.3,
            "zorder": 3,
        }
        above.plot(estimate.positions, estimate.amplitudes, label=name, **marks)
        atoms = np.array([comparison.matches.get(index, -1) for index in order])
        shifts = np.where(atoms < 0, np.nan, estimate.positions[atoms] - fit.positions[order])
        below.plot(numbers, shifts / comparison.cell, **marks)
    if size.max() > 30 * size.min() > 0:
        above.set_yscale("log")
        above.set_ylim(size.min() / 3, size.max() * 3)
    else:
        above.set_ylim(0, min(above.get_ylim()[1] * 1.08, 2 * size.max()) or 1)
    above.vlines(fit.positions, above.get_ylim()[0], size, color=_BLUE, lw=0.5)
    for number, index in enumerate(order[:8], 1):
        place = fit.positions[index], size[index]
        above.annotate(str(number), place, (5, 4), textcoords="offset points", fontsize=8)
    if np.abs(below.get_ylim()).max() > 5:
        below.set_yscale("symlog", linthresh=1)
    # BiCE can throw an atom far off, and the axis should not follow it there.
    places = np.r_[fit.positions, comparison.estimates["grid OMP"].positions]
    margin = max(0.05 * np.ptp(places), comparison.cell)
    above.set_xlim(places.min() - margin, places.max() + margin)
    below.set_xlim(0.5, len(order) + 0.5)
    below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _label(
        above, analysis.model.position.label, titled("amplitude", frame["amplitude_unit"].iloc[0])
    )
    _label(below, "component", "distance from the refined\nposition (grid steps)")
    _legend(above)
    return figure


def _abscissa(analysis: Analysis) -> tuple[np.ndarray, str]:
    data = analysis.data
    return (data.x, data.x_axis.label) if data.sensing is None else (data.rows, "row")


def _cycles(analysis: Analysis) -> np.ndarray:
    """How often each component turns, or changes as much, in one unit of x."""
    kernel, fit = analysis.model.kernel, analysis.fit
    if kernel.origin is None:
        return 0.1 / kernel.cells(fit.shapes)
    if wavelength := getattr(kernel, "wavelength", None):
        return np.full(fit.count, 1 / wavelength)
    return np.abs(fit.positions) + kernel.resolution


def _detail(analysis: Analysis) -> tuple[float, float]:
    """A stretch where the strongest component is strong."""
    fit, x = analysis.fit, np.sort(analysis.data.x)
    centre = fit.origin
    if centre is None:
        centre = analysis.data.x[np.abs(first(fit.fitted - fit.baseline)).argmax()]
    start = int(np.clip(x.searchsorted(centre) - _DETAIL_SAMPLES // 2, 0, len(x) - _DETAIL_SAMPLES))
    low, high = x[start], x[start + _DETAIL_SAMPLES - 1]
    middle = float(np.clip(centre, low, high))
    cycle = 1 / _cycles(analysis)[0]
    half = np.clip((high - low) / 2, min(cycle / 2, np.ptp(x) / 4), 10 * cycle)
    low = np.clip(middle - half, x[0], x[-1] - 2 * half)
    return low, low + 2 * half


def fitted_curve(
    analysis: Analysis, low: float, high: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The fit between the samples, unless it would turn too often to be seen."""
    fit, x = analysis.fit, analysis.data.x
    if analysis.data.sensing is not None:
        return None
    dense = np.linspace(low, high, _CURVE_POINTS)
    order = np.argsort(x)
    values = np.interp(dense, x[order], first(fit.baseline)[order])
    if fit.count:
        if _cycles(analysis)[0] * (high - low) > _MOST_CYCLES:
            return None
        # With the record's own ends, phases refer to the same origin.
        kernel = analysis.model.kernel_on(np.r_[dense, x.min(), x.max()])
        signal = kernel.atoms(fit.positions, fit.shapes)[:-2] @ first(fit.amplitudes)
        values = values + (signal.real if kernel.real_part else signal)
    return dense, values


def _parts(values: np.ndarray) -> list[tuple]:
    if np.iscomplexobj(values):
        return [(np.real, ", real", _BLUE), (np.imag, ", imaginary", _ORANGE)]
    return [(np.real, "", _BLUE)]


def _extremes(values: np.ndarray) -> np.ndarray:
    """At most `_MOST_POINTS` indices, with the lowest and highest value of every stretch."""
    length = -(-2 * len(values) // _MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % length), "edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    return np.unique([starts + stretches.argmin(1), starts + stretches.argmax(1)])


def _dots(
    axes: Axes, x: np.ndarray, y: np.ndarray, label: str, colour: str, marker: str = "o"
) -> None:
    """Every sample. Many are drawn as pixels, so that the page stays small."""
    size = float(np.clip(60 / np.sqrt(len(x) + 1), 1.4, 4))
    width = 0 if marker == "o" else size / 5
    size *= 1 if marker == "o" else 1.6
    axes.plot(x, y, marker, ms=size, mew=width, color=colour, label=label, rasterized=len(x) > 500)


def _figure(panels: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9.5, 2.7 * panels + 0.3), layout="constrained")
    grid = figure.subplots(panels, squeeze=False, gridspec_kw={"hspace": 0.08})
    return figure, list(grid[:, 0])


def _label(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x[:80], parse_math=False)
    axes.set_ylabel(y[:60], parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def _legend(axes: Axes) -> None:
    legend = axes.legend(loc="lower left", bbox_to_anchor=(0.04, 1), ncols=5, frameon=False)
    for line in legend.get_lines():
        line.set_markersize(5)
