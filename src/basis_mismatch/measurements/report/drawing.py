"""What the report's figures share: colours, panels, labels and marks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogFormatter, MaxNLocator

from basis_mismatch.measurements.data import Quantity
from basis_mismatch.measurements.report.numbers import prefixed, titled

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#555555"
PALE = "#b4b4b4"
# So many of the strongest components get their number in a figure.
NUMBERED = 8
# Values that differ by more than this factor get a log axis.
WIDE_RANGE = 30
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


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


def tiled(panels: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure with panels side by side, in as many rows as they need."""
    columns = min(columns, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(9.5, 2.4 * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(panels)]


def label(axes: Axes, x: Quantity | str, y: Quantity | str) -> None:
    """Name the finished axes, with prefixes that suit them, in text that is never a formula."""
    for axis, name, length in (axes.xaxis, x, 80), (axes.yaxis, y, 60):
        factor, text = 1.0, name if isinstance(name, str) else name.label
        if axis.get_scale() == "linear":
            if isinstance(name, Quantity) and name.origin is None:
                ends = axes.get_xlim() if axis is axes.xaxis else axes.get_ylim()
                factor, unit = prefixed(max(map(abs, ends)), name.unit)
                text = titled(name.name, unit)
            axis.set_major_formatter(FuncFormatter(lambda v, _, f=factor: _tick(v / f)))
        else:
            axis.set_major_formatter(FuncFormatter(_log_tick))
            axis.set_minor_formatter(_MinorLogTicks())
        axis.set_label_text(text[:length], parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def _tick(value: float) -> str:
    text = f"{value:z.12g}"
    if abs(value) >= 1e7:
        text = min(text, np.format_float_scientific(value, 11, trim="-"), key=len)
    return text.replace("-", "−")


def _log_tick(value: float, _: object = None) -> str:
    """A power of ten, as text. Matplotlib's own is a formula, which takes long to lay out."""
    if not value or 1e-2 <= abs(value) < 1e4:
        return _tick(value)
    factor, exponent = np.format_float_scientific(value, 6, trim="-").split("e")
    power = "10" + str(int(exponent)).translate(_RAISED)
    return (f"{factor}×" if factor.lstrip("-") != "1" else factor[:-1]).replace("-", "−") + power


class _MinorLogTicks(LogFormatter):
    """Those that Matplotlib would label, as it does where an axis spans a decade or less."""

    def __call__(self, value: float, place: int | None = None) -> str:
        return super().__call__(value, place) and _log_tick(value)


def number(axes: Axes, x: np.ndarray, y: np.ndarray, names: np.ndarray) -> None:
    """Write names above the first few points in view, leaving out those that would collide."""
    (low, high), written = axes.get_xlim(), np.empty((0, 2))
    style: dict = {"textcoords": "offset points", "ha": "center", "size": 8}
    style["bbox"] = {"boxstyle": "square,pad=0.05", "fc": "white", "lw": 0, "alpha": 0.75}
    axes.get_ylim()  # This settles the limits, which the transform needs.
    for k in np.flatnonzero((x >= low) & (x <= high))[: 3 * NUMBERED]:
        place = axes.transData.transform((x[k], y[k]))
        if (np.abs(written - place) > (9 + 3 * len(names[k]), 14)).any(1).all():
            written = np.vstack([written, place])
            axes.annotate(names[k], (x[k], y[k]), (0, 5), **style)


def extremes(values: np.ndarray, stretches: int = 2000) -> np.ndarray:
    """The indices (2, n) of the lowest and highest value in each of at most so many stretches."""
    length = -(-len(values) // stretches)
    rows = np.pad(values, (0, -len(values) % length), "edge").reshape(-1, length)
    return length * np.arange(len(rows)) + np.array([rows.argmin(1), rows.argmax(1)])


def legend(axes: Axes) -> None:
    """A legend above the panel. That of the first is the figure's."""
    style: dict = {"ncols": 6, "frameon": False, "columnspacing": 1.4}
    if axes is axes.figure.axes[0]:
        entries = axes.get_legend_handles_labels()
        box = axes.figure.legend(*entries, loc="outside upper center", **style)
    else:
        box = axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **style)
    for line in box.get_lines():
        line.set_markersize(5)
