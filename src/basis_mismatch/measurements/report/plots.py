"""The figures of the data, the fit and the residual. Of snapshots, they show the first."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from basis_mismatch.kernels.decay import Decay
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.data import Axis
from basis_mismatch.measurements.report.curve import cycles, fitted_curve, has_curve, signal
from basis_mismatch.measurements.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    dots,
    first,
    label,
    legend,
    parts,
    stacked,
)
from basis_mismatch.measurements.wording import titled

_MOST_POINTS, _DETAIL_SAMPLES = 20_000, 50


def data_and_fit(analysis: Analysis) -> Figure:
    """The whole record, and a stretch short enough to follow the fit between the samples."""
    if analysis.data.is_frame:
        return _cuts(analysis)
    fit, (x, name) = analysis.fit, _abscissa(analysis)
    y, fitted = first(analysis.data.y), first(fit.fitted)
    views = [(x.min(), x.max())]
    folds = has_curve(analysis) and fit.count > 0 and fit.harmonics is not None
    if has_curve(analysis) and fit.count and len(x) > 2 * _DETAIL_SAMPLES and not folds:
        low, high = _detail(analysis)
        views += [(low, high)] if high - low < np.ptp(x) / 4 else []
    figure, panels = stacked(len(views) + folds)
    for axes, (low, high) in zip(panels, views, strict=False):
        shown = np.flatnonzero((x >= low) & (x <= high))
        _overlay(axes, x[shown], y[shown], fitted[shown], fitted_curve(analysis, low, high))
        label(axes, name, analysis.data.y_axis.label)
    if analysis.record.poisson and y.max() > 30 * np.quantile(y, 0.5):
        panels[0].set_yscale("symlog", linthresh=1, linscale=0.3)
        panels[0].set_ylim(y.min() / 2, 2 * y.max())
    if len(views) > 1:
        panels[0].axvspan(
            *views[1], color="#f0e442", alpha=0.4, lw=0, label="shown below", zorder=0
        )
    if folds:
        _fold(panels[1], analysis)
    legend(panels[0])
    return figure


def residual(analysis: Analysis) -> Figure:
    """The residual by sample and, for one coordinate, along the search range."""
    data, values, unit = analysis.data, *_scaled_residual(analysis)
    single = analysis.model.kernel.dimensions == 1
    figure, panels = stacked(len(data.axes) + single)
    if data.is_frame:
        power = np.abs(values.reshape(analysis.model.kernel.data_shape)) ** 2
        for k, (axes, axis) in enumerate(zip(panels, data.axes, strict=True)):
            x, name = _along(axis)
            dots(axes, x, np.sqrt(power.swapaxes(0, k).reshape(len(x), -1).mean(1)), "", BLUE)
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
            label(axes, name, titled("rms of the residual", unit))
        return figure
    x, name = _abscissa(analysis)
    for part, ending, colour in parts(values):
        dots(panels[0], x, part(values), f"residual{ending}", colour)
    panels[0].axhline(0, color=GREY, lw=0.6)
    label(panels[0], name, titled("residual", unit))
    if np.iscomplexobj(values):
        legend(panels[0])
    if single:
        _spectrum(panels[1], analysis)
    return figure


def _overlay(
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
            axes.plot(curve[0], part(curve[1]), color=colour, lw=1, label=f"fit{ending}")
        else:
            dots(axes, x, part(fitted), f"fit{ending}", colour, "+")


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
        _overlay(axes, x, y[line], fitted[line], (x[order], fitted[line][order]))
        where = ", ".join(":" if j == k else str(i + 1) for j, i in enumerate(centre))
        label(axes, f"{name}, entries ({where})", data.y_axis.label)
    legend(panels[0])
    return figure


def _fold(axes: Axes, analysis: Analysis) -> None:
    """The strongest family over one period, with the data less all the rest of the fit."""
    fit, x, strongest = analysis.fit, analysis.data.x, slice(1)
    turns, dense = (
        ((x - fit.origin) * fit.positions[0] + 0.5) % 1 - 0.5,
        np.linspace(-0.5, 0.5, 1000),
    )
    own = signal(analysis, x, strongest)
    times = fit.origin + dense / fit.positions[0]  # About the origin, which then stays.
    curve = dense, signal(analysis, times, strongest)
    _overlay(axes, turns, own + first(fit.residual), own, curve)
    label(axes, "phase of component 1 (cycles)", analysis.data.y_axis.label)


def _scaled_residual(analysis: Analysis) -> tuple[np.ndarray, str]:
    """The residual over the errors, if there are any, and its unit."""
    fit, data = analysis.fit, analysis.data
    values = first(fit.residual)
    if analysis.record.poisson:
        values = values / np.sqrt(np.maximum(first(fit.fitted), 1))
        if any(note.kind == "dead" for note in fit.notes):
            live = data.x[data.y > 0]
            values[(data.x < live.min()) | (data.x > live.max())] = np.nan
        return values, "Poisson errors"
    return (values, data.y_axis.unit) if data.errors is None else (values / data.errors, "errors")


def _spectrum(axes: Axes, analysis: Analysis) -> None:
    """The residual along the search range, beside the noise level."""
    fit, spectrum = analysis.fit, analysis.fit.spectrum
    if spectrum is not None and spectrum.power.any():
        shown = _extremes(spectrum.power)
        for curve, name, style in (
            (spectrum.power, "residual", {"color": BLUE, "lw": 0.6}),
            (spectrum.level, "noise level", {"color": "black", "lw": 1}),
            (spectrum.threshold, "threshold for a component", {"color": ORANGE, "ls": "--"}),
        ):
            axes.semilogy(spectrum.positions[shown], curve[shown], label=name, **style)
        axes.set_ylim(bottom=max(axes.get_ylim()[0], spectrum.level.min() / 300))
        axes.set_ylim(top=axes.get_ylim()[1] * 2)
        top = np.full(fit.count, 0.97)
        marks: dict = {"color": GREY, "ms": 4, "transform": axes.get_xaxis_transform()}
        axes.plot(fit.positions, top, "v", label="components", **marks)
        if isinstance(analysis.model.kernel, Decay):
            axes.set_xscale("log")
        legend(axes)
    label(axes, analysis.model.position.label, "power of the residual")


def _abscissa(analysis: Analysis) -> tuple[np.ndarray, str]:
    data = analysis.data
    plain = data.sensing is None and data.x.ndim == 1
    return (data.x, data.x_axis.label) if plain else (data.rows, "row")


def _along(axis: Axis) -> tuple[np.ndarray, str]:
    if axis.values.ndim == 1:
        return axis.values, axis.quantity.label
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


def _extremes(values: np.ndarray) -> np.ndarray:
    """At most `_MOST_POINTS` indices, with the lowest and highest value of every stretch."""
    length = -(-2 * len(values) // _MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % length), "edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    return np.unique([starts + stretches.argmin(1), starts + stretches.argmax(1)])
