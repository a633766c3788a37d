"""The figure of components with one coordinate, and of grid OMP and BiCE beside them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.report.comparison import Comparison
from basis_mismatch.measurements.report.drawing import (
    BLUE,
    GREEN,
    NUMBERED,
    ORANGE,
    WIDE_RANGE,
    first,
    label,
    legend,
    stacked,
)

_METHODS = {"grid OMP": (ORANGE, "x"), "BiCE": (GREEN, "+")}
_BARS: dict = {"fmt": "o", "ms": 4, "capsize": 2, "color": BLUE, "label": "refined, 95% interval"}


def components(analysis: Analysis, comparison: Comparison | None) -> Figure:
    """Amplitude against position, and how far each method puts a component from the fit."""
    fit, frame = analysis.fit, analysis.components
    figure, (above, *below) = stacked(2 if comparison else 1)
    wide = stdtrit(fit.degrees_of_freedom, 0.975)
    size, spread = frame.sort_index()[["amplitude", "amplitude_std"]].to_numpy().T
    if comparison:
        size, spread = np.abs(first(fit.amplitudes)), first(fit.amplitude_std)
    above.errorbar(fit.positions, size, wide * spread, wide * fit.position_std, **_BARS)
    if comparison:
        _beside(above, below[0], analysis, comparison, wide)
    else:
        kernel = analysis.model.kernel
        cells = kernel.units(kernel.parameters(fit.positions[None], fit.shapes))[0]
        ends = np.clip([fit.positions - cells, fit.positions + cells], *fit.search)
        above.set_xlim(ends.min() - 0.03 * np.ptp(ends), ends.max() + 0.03 * np.ptp(ends))
        if fit.positions.max() > WIDE_RANGE * fit.positions.min() > 0:
            above.set_xlim(fit.positions.min() / 3, fit.positions.max() * 3)
            above.set_xscale("log")
    if size.max() > WIDE_RANGE * size.min() > 0:
        above.set_yscale("log")
        above.set_ylim(size.min() / 3, size.max() * 3)
    else:
        above.set_ylim(0, min(above.get_ylim()[1] * 1.08, 2 * size.max()) or 1)
    above.vlines(fit.positions, above.get_ylim()[0], size, color=BLUE, lw=0.5)
    for number, index in enumerate(frame.index[:NUMBERED], 1):
        place = fit.positions[index], size[index]
        above.annotate(str(number), place, (5, 4), textcoords="offset points", fontsize=8)
    label(above, analysis.model.position, analysis.model.amplitude)
    legend(above)
    return figure


def _beside(
    above: Axes, below: Axes, analysis: Analysis, comparison: Comparison, wide: float
) -> None:
    fit, order = analysis.fit, analysis.components.index[: comparison.count]
    numbers = np.arange(1, len(order) + 1)
    below.errorbar(numbers, 0 * numbers, wide * fit.position_std[order] / comparison.cell, **_BARS)
    for name, estimate in comparison.estimates.items():
        colour, marker = _METHODS[name]
        marks: dict = {"marker": marker, "color": colour, "ls": "", "ms": 7, "mew": 1.3}
        above.plot(estimate.positions, estimate.amplitudes, label=name, zorder=3, **marks)
        atoms = np.array([comparison.matches.get(index, -1) for index in order])
        shifts = np.where(atoms < 0, np.nan, estimate.positions[atoms] - fit.positions[order])
        below.plot(numbers, shifts / comparison.cell, zorder=3, **marks)
    if np.abs(below.get_ylim()).max() > 5:
        below.set_yscale("symlog", linthresh=1)
    # BiCE can throw an atom far off, and the axis should not follow it there.
    places = np.r_[fit.positions, comparison.estimates["grid OMP"].positions]
    margin = max(0.05 * np.ptp(places), comparison.cell)
    above.set_xlim(places.min() - margin, places.max() + margin)
    below.set_xlim(0.5, len(order) + 0.5)
    below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    label(below, "component", "distance from the refined\nposition (grid steps)")
