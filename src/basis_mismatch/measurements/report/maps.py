"""Maps of the search range, for positions with several coordinates."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from scipy.special import stdtrit

from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.components import by_coordinate
from basis_mismatch.measurements.report.drawing import BLUE, NUMBERED, ORANGE, label
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.track import Track

# The data's map gets about so many points, and evaluates no more than so many values of atoms.
_POINTS, _VALUES = 2**16, 2**23
_PIXELS = 400


def data_power(analysis: Analysis) -> tuple[list[np.ndarray], np.ndarray]:
    """The axes of a lattice over the search range, and what an atom there explains of the data."""
    data, fit = analysis.data, analysis.fit
    region = Region(analysis.model.kernel, None, None, analysis.record.search)
    kernel = region.kernel
    wanted = _POINTS if kernel.has_fft else min(_POINTS, _VALUES / len(kernel.samples))
    cells = kernel.lattice_sizes(region.ranges, kernel.shape, 1).prod()
    per_cell = max(int((wanted / cells) ** (1 / kernel.dimensions)), 2)
    axes = kernel.lattice(region.ranges, kernel.shape, per_cell)
    model = Observation(kernel, data.sensing, None, "none", np.iscomplexobj(data.y))
    rows = model.to_rows((data.y - fit.baseline).reshape(len(data.y), -1).T)
    track = Track(model, kernel.shape, axes)
    return axes, track.gains(rows, False).reshape(track.sizes)


def maps(analysis: Analysis) -> Figure:
    """The data's power and the residual's, in a row for each pair of coordinates."""
    fit, spectrum = analysis.fit, analysis.fit.spectrum
    assert spectrum is not None
    names = [*analysis.model.coordinates.values()]
    pairs = list(combinations(range(len(names)), 2))
    figure = Figure(figsize=(9.5, 0.8 + (4 if len(pairs) == 1 else 3.2) * len(pairs)))
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(pairs), 2, squeeze=False, sharex="row", sharey="row")
    axes, power = data_power(analysis)
    power = _decibels(power, power.max())
    excess = _decibels(spectrum.power, spectrum.threshold)
    floor = np.clip(np.quantile(power, 0.25), -80, -10)
    columns = (
        ("power of the data (dB relative to its peak)", axes, power, "Blues", Normalize(floor, 0)),
        (
            "power of the residual (dB relative to the threshold)",
            spectrum.positions,
            excess,
            "RdGy_r",
            TwoSlopeNorm(0, -20, 10),
        ),
    )
    ranges = np.reshape(fit.search, (-1, 2))
    for panels, (title, lattice, values, colours, norm) in zip(grid.T, columns, strict=True):
        for panel, pair in zip(panels, pairs, strict=True):
            x, y, image = _view(lattice, ranges, values, pair)
            mesh = panel.pcolormesh(x, y, image.T, cmap=colours, norm=norm, rasterized=True)
            _mark(panel, analysis, pair, panel in grid[:, 0])
            panel.set(xlim=ranges[pair[0]], ylim=ranges[pair[1]])
            label(panel, names[pair[0]], names[pair[1]] if panel in grid[:, 0] else "")
        figure.colorbar(mesh, ax=panels[0], location="top", label=title, aspect=30)
    return figure


def _decibels(power: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power / np.maximum(reference, 1e-300), 1e-12))


def _view(
    lattice: list[np.ndarray], ranges: np.ndarray, values: np.ndarray, pair: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges of pixels along two coordinates, and the highest value that each one holds."""
    image = values.max(tuple(set(range(values.ndim)) - set(pair)))
    edges = []
    for side, k in enumerate(pair):
        points = lattice[k]
        starts = np.arange(0, len(points), -(-len(points) // _PIXELS))
        image = np.maximum.reduceat(image, starts, side)
        borders = np.r_[ranges[k, 0], (points[1:] + points[:-1]) / 2]
        edges.append(np.r_[borders[starts], ranges[k, 1]])
    return edges[0], edges[1], image


def _mark(axes: Axes, analysis: Analysis, pair: tuple[int, int], in_full: bool) -> None:
    """A ring about each component and, `in_full`, its 95% intervals and its number."""
    (x, y), spreads = by_coordinate(analysis.fit)[:, list(pair)]
    if not in_full:
        axes.plot(x, y, "o", ms=7, mfc="none", mec=BLUE, mew=0.6)
        return
    dx, dy = stdtrit(analysis.fit.degrees_of_freedom, 0.975) * spreads
    axes.errorbar(x, y, dy, dx, fmt="o", ms=7, mfc="none", color=ORANGE, mew=0.9, elinewidth=0.9)
    backing = {"boxstyle": "square,pad=0.1", "fc": "white", "lw": 0, "alpha": 0.75}
    for number, index in enumerate(analysis.components.index[:NUMBERED], 1):
        place = x[index], y[index]
        axes.annotate(str(number), place, (5, 5), textcoords="offset points", size=8, bbox=backing)
