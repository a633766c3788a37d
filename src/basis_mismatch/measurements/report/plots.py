"""The figures of the data, the fit and the residual. Of snapshots, they show the first."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from basis_mismatch.kernels.decay import Decay
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.data import Axis, Quantity
from basis_mismatch.measurements.report.curve import cycles, fitted_curve, has_curve
from basis_mismatch.measurements.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    WIDE_RANGE,
    dots,
    extremes,
    first,
    label,
    legend,
    number,
    parts,
    stacked,
    tiled,
)
from basis_mismatch.measurements.report.windows import close_ups, extent, overview
from basis_mismatch.pursuit.search.counts import live_channels

_DETAIL_SAMPLES = 50


def has_pulses(analysis: Analysis) -> bool:
    """Whether the components lie along x, so that the data are their own spectrum."""
    return has_curve(analysis) and analysis.record.entry.position_unit == "x"


def data_and_fit(analysis: Analysis) -> Figure:
    """The whole record and, of waves or decays, a stretch short enough to follow the fit."""
    if analysis.data.is_frame:
        return _cuts(analysis)
    fit, x = analysis.fit, _abscissa(analysis)[0]
    views = [(x.min(), x.max())]
    if has_curve(analysis) and fit.count and len(x) > 2 * _DETAIL_SAMPLES:
        low, high = extent(analysis, fit.positions) if has_pulses(analysis) else _detail(analysis)
        views += [(low, high)] if high - low < np.ptp(x) / 4 else []
    figure, panels = stacked(len(views))
    for axes, view in zip(panels, views, strict=True):
        _stretch(axes, analysis, *view)
    if len(views) > 1:
        panels[0].axvspan(*views[1], color="#f0e442", alpha=0.4, label="shown below", zorder=0)
    legend(panels[0])
    return figure


def pulses(analysis: Analysis) -> Figure | None:
    """The data and the fit close to single pulses."""
    if not (windows := close_ups(analysis, np.ptp(analysis.data.x))):
        return None
    figure, panels = tiled(len(windows))
    for axes, window in zip(panels, windows, strict=True):
        _stretch(axes, analysis, *window)
        axes.locator_params("x", nbins=4)
    legend(panels[0])
    return figure


def overlay(
    axes: Axes,
    x: np.ndarray,
    y: np.ndarray,
    fitted: np.ndarray,
    curve: tuple[np.ndarray, np.ndarray] | None,
) -> None:
    """The data, with the fit as a curve or else at the samples."""
    for part, ending, colour in parts(y):
        dots(axes, x, part(y), f"data{ending}", colour if ending else GREY)
        if curve:
            line = "black" if ending and len(x) > 500 else colour  # Dense dots would hide it.
            width = 0.5 if line == "black" else 1
            axes.plot(curve[0], part(curve[1]), color=line, lw=width, label=f"fit{ending}")
        else:
            dots(axes, x, part(fitted), f"fit{ending}", colour, "+")


def _stretch(axes: Axes, analysis: Analysis, low: float, high: float) -> None:
    """The data and the fit between two values of x, with the outliers and any pulses marked."""
    fit, (x, name) = analysis.fit, _abscissa(analysis)
    y, fitted, live = first(analysis.data.y), first(fit.fitted), _live_rows(analysis)
    low, high = max(low, x[live].min()), min(high, x[live].max())
    shown = (x >= low) & (x <= high)
    curve = fitted_curve(analysis, low, high)
    overlay(axes, x[shown], y[shown], fitted[shown], curve)
    _outliers(axes, analysis, x, np.where(shown, y, np.nan))
    order = np.flatnonzero(shown)[np.argsort(x[shown])]
    drifts = any(note.kind == "drift" for note in fit.notes)
    if np.isrealobj(y) and has_curve(analysis) and (drifts or has_pulses(analysis)):
        axes.plot(x[order], first(fit.baseline)[order], color=GREEN, lw=1, label="background")
    if not len(order):
        return
    if np.isrealobj(y) and _calls_for_log(analysis, y[shown]):
        if analysis.record.poisson:
            axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        else:
            axes.set_yscale("log")
        axes.set_ylim(y[shown].min() / 2, 3 * y[shown].max())
    if has_pulses(analysis) and fit.count:
        axes.margins(y=0.12)
        places = fit.positions[analysis.components.index]
        heights = np.interp(places, *np.real(curve or (x[order], fitted[order])))
        inside = (places >= low) & (places <= high)
        axes.plot(places[inside], heights[inside], "o", color=ORANGE, ms=3, label="components")
        number(axes, places, heights, np.arange(1, fit.count + 1).astype(str))
    label(axes, name, analysis.data.y_axis)


def _calls_for_log(analysis: Analysis, y: np.ndarray) -> bool:
    """Whether pulses or decays rise so far above most values that those would look flat."""
    suits = has_pulses(analysis) or isinstance(analysis.model.kernel, Decay)
    positive = analysis.record.poisson or (suits and y.min() > 0)
    return positive and y.max() > WIDE_RANGE * max(np.quantile(y, 0.25), analysis.record.poisson)


def _live_rows(analysis: Analysis) -> np.ndarray:
    """All rows but a detector's dead channels, which the fit set aside."""
    data, live = analysis.data, np.ones(len(analysis.data.y), bool)
    if any(note.kind == "dead" for note in analysis.fit.notes):
        order = np.argsort(data.x)
        live[order] = live_channels(first(data.y)[order], isinstance(analysis.model.kernel, Pulse))
    return live


def _outliers(axes: Axes, analysis: Analysis, x: np.ndarray, y: np.ndarray) -> None:
    if len(aside := analysis.fit.outliers):
        style: dict = {"color": ORANGE, "ms": 5, "rasterized": len(aside) > 500}
        axes.plot(x[aside], y[aside].real, "x", label="set aside", **style)


def residual(analysis: Analysis) -> Figure:
    """The residual by sample and, for one coordinate, along the search range."""
    data, values, unit = analysis.data, *_scaled_residual(analysis)
    single = analysis.model.kernel.dimensions == 1
    views = _views(analysis) if single else []
    figure, panels = stacked(len(data.axes) + len(views))
    if data.is_frame:
        power = np.abs(values.reshape(analysis.model.kernel.data_shape)) ** 2
        for k, (axes, axis) in enumerate(zip(panels, data.axes, strict=True)):
            x, name = _along(axis)
            dots(axes, x, np.sqrt(power.swapaxes(0, k).reshape(len(x), -1).mean(1)), "", BLUE)
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
            label(axes, name, Quantity("rms of the residual", unit))
        return figure
    x, name = _abscissa(analysis)
    for part, ending, colour in parts(values):
        dots(panels[0], x, part(values), f"residual{ending}", colour)
    panels[0].axhline(0, color=GREY, lw=0.6)
    _outliers(panels[0], analysis, x, values)
    label(panels[0], name, Quantity("residual", unit))
    if np.iscomplexobj(values) or len(analysis.fit.outliers):
        legend(panels[0])
    for axes, view in zip(panels[1:], views, strict=True):
        _spectrum(axes, analysis, *view)
    if views and panels[1].lines:
        legend(panels[1])
    return figure


def _views(analysis: Analysis) -> list[tuple[float, float]]:
    """The search range and, if the components crowd into a small part of it, that part."""
    fit = analysis.fit
    if fit.count and not isinstance(analysis.model.kernel, Decay):
        low, high = overview(analysis, fit.positions)
        if high - low < np.ptp(fit.search) / 10:
            return [fit.search, (low, high)]
    return [fit.search]


def _cuts(analysis: Analysis) -> Figure:
    """One line of a frame along each axis, through the place where the fit is largest."""
    data, fit, shape = analysis.data, analysis.fit, analysis.model.kernel.data_shape
    y, fitted = first(data.y).reshape(shape), first(fit.fitted).reshape(shape)
    centre = np.unravel_index(np.abs(first(fit.fitted - fit.baseline)).argmax(), shape)
    figure, panels = stacked(len(shape))
    for k, (axes, axis) in enumerate(zip(panels, data.axes, strict=True)):
        line = (*centre[:k], slice(None), *centre[k + 1 :])
        x, name = _along(axis)
        order = np.argsort(x)
        overlay(axes, x, y[line], fitted[line], (x[order], fitted[line][order]))
        where = ", ".join(":" if j == k else str(i + 1) for j, i in enumerate(centre))
        label(axes, name, data.y_axis)
        axes.set_xlabel(f"{axes.get_xlabel()}, entries ({where})", parse_math=False)
    legend(panels[0])
    return figure


def _scaled_residual(analysis: Analysis) -> tuple[np.ndarray, str]:
    """The residual over the errors, if there are any, and its unit."""
    fit, data = analysis.fit, analysis.data
    values = first(fit.residual)
    if analysis.record.poisson:
        values = values / np.sqrt(np.maximum(first(fit.fitted), 1))
        return np.where(_live_rows(analysis), values, np.nan), "Poisson errors"
    return (values, data.y_axis.unit) if data.errors is None else (values / data.errors, "errors")


def _spectrum(axes: Axes, analysis: Analysis, low: float, high: float) -> None:
    """The residual along part of the search range, beside the noise level."""
    fit, spectrum = analysis.fit, analysis.fit.spectrum
    assert spectrum is not None
    inside = np.flatnonzero((spectrum.positions >= low) & (spectrum.positions <= high))
    if spectrum.power[inside].any():
        shown = inside[np.unique(extremes(spectrum.power[inside]))]
        for curve, name, style in (
            (spectrum.power, "residual", {"color": BLUE, "lw": 0.6}),
            (spectrum.level, "noise level", {"color": "black", "lw": 1}),
            (spectrum.threshold, "threshold for a component", {"color": ORANGE, "ls": "--"}),
        ):
            axes.semilogy(spectrum.positions[shown], curve[shown], label=name, **style)
        axes.set_ylim(bottom=max(axes.get_ylim()[0], spectrum.level[inside].min() / 300))
        axes.set_ylim(top=axes.get_ylim()[1] * 2)
        top = np.full(fit.count, 0.97)
        marks: dict = {"color": GREY, "ms": 4, "transform": axes.get_xaxis_transform()}
        axes.plot(fit.positions, top, "v", label="components", **marks)
        if isinstance(analysis.model.kernel, Decay):
            axes.set_xscale("log")
    label(axes, analysis.model.position, "power of the residual")


def _abscissa(analysis: Analysis) -> tuple[np.ndarray, Quantity | str]:
    data = analysis.data
    plain = data.sensing is None and data.x.ndim == 1
    return (data.x, data.x_axis) if plain else (data.rows, "row")


def _along(axis: Axis) -> tuple[np.ndarray, Quantity | str]:
    if axis.values.ndim == 1:
        return axis.values, axis.quantity
    return np.arange(1, len(axis.values) + 1), "sensor"


def _detail(analysis: Analysis) -> tuple[float, float]:
    """A stretch where the strongest component is strong."""
    fit, x = analysis.fit, np.sort(analysis.data.x)
    centre = fit.origin
    if centre is None:
        centre = analysis.data.x[np.abs(first(fit.fitted - fit.baseline)).argmax()]
    start = int(np.clip(x.searchsorted(centre) - _DETAIL_SAMPLES // 2, 0, len(x) - _DETAIL_SAMPLES))
    low, high = x[start], x[start + _DETAIL_SAMPLES - 1]
    middle = float(np.clip(centre, low, high))
    cycle = 1 / cycles(analysis)
    half = np.clip((high - low) / 2, min(cycle / 2, np.ptp(x) / 4), 10 * cycle)
    low = np.clip(middle - half, x[0], x[-1] - 2 * half)
    return low, low + 2 * half
