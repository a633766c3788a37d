"""What the report's figures share: colours, panels, labels and marks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#555555"
# So many of the strongest components get their number in a figure.
NUMBERED = 8


def first(values: np.ndarray) -> np.ndarray:
    """The first snapshot."""
    return values if values.ndim == 1 else values[:, 0]


def parts(values: np.ndarray) -> list[tuple]:
    """For each real part of the values: what takes it, the end of its label, and its colour."""
    if np.iscomplexobj(values):
        return [(np.real, ", real", BLUE), (np.imag, ", imaginary", ORANGE)]
    return [(np.real, "", BLUE)]


def dots(
    axes: Axes, x: np.ndarray, y: np.ndarray, label: str, colour: str, marker: str = "o"
) -> None:
    """Every sample. Many are drawn as pixels, so that the page stays small."""
    if x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    size = float(np.clip(60 / np.sqrt(len(x) + 1), 1.4, 4))
    width = 0 if marker == "o" else size / 5
    size *= 1 if marker == "o" else 1.6
    axes.plot(x, y, marker, ms=size, mew=width, color=colour, label=label, rasterized=len(x) > 500)


def stacked(panels: int) -> tuple[Figure, list[Axes]]:
    """A figure with panels one above the other."""
    figure = Figure(figsize=(9.5, 2.7 * panels + 0.3), layout="constrained")
    grid = figure.subplots(panels, squeeze=False, gridspec_kw={"hspace": 0.08})
    return figure, list(grid[:, 0])


def label(axes: Axes, x: str, y: str) -> None:
    """Name the axes, in text that is never read as a formula."""
    axes.set_xlabel(x[:80], parse_math=False)
    axes.set_ylabel(y[:60], parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def legend(axes: Axes) -> None:
    """A legend above the panel."""
    box = axes.legend(loc="lower left", bbox_to_anchor=(0.04, 1), ncols=5, frameon=False)
    for line in box.get_lines():
        line.set_markersize(5)
