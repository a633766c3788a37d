"""What all figures share: the scales of swept keys, the heading and the legend."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from basis_mismatch.studies.figures.text import fill, length, literal, written

MOST_PANELS = 12
_LETTERS_AN_INCH = 15  # of 8 pt type, with some to spare


def fitted(text: str, inches: float) -> str:
    """`text` in lines of about this length. A unit in brackets is the first to move down."""
    letters = int(_LETTERS_AN_INCH * inches)
    name, bracket, unit = text.rpartition(" (")
    if length(text) > letters >= length(name) and bracket and "$" not in text:
        return f"{name}\n{fill(f'({unit}', letters)}"
    return "\n".join(fill(line, letters) for line in text.split("\n"))


def scale_axis(axes: Axes, name: str, values: np.ndarray, settings: dict[str, Any]) -> None:
    """Choose the scale and ticks of the axis `x` or `y` for these sorted values of a swept key."""
    axis, set_scale = (
        (axes.xaxis, axes.set_xscale) if name == "x" else (axes.yaxis, axes.set_yscale)
    )
    chosen = settings[f"{name}_scale"]
    wide = values[0] > 0 and values[-1] > 30 * values[0] and settings[name] != ["snr_db"]
    cells = settings["kind"] == "heat-map"
    even = cells and np.allclose(np.diff(values, 2), 0, atol=1e-6 * np.ptp(values))
    wide = wide and not (even or (cells and len(settings[name]) == 2))
    if chosen == "log" or (wide and not chosen):
        if values[0] > 0:
            set_scale("log")
            if not wide:
                axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
                axis.set_major_formatter("{x:g}")
                axis.set_tick_params(which="minor", label1On=False)
        else:
            set_scale("symlog", linthresh=min(np.abs(values[values != 0]), default=1))
    elif even:
        axis.set_ticks(values[:: math.ceil(len(values) / 8)])
    elif 2 < len(values) < 10 and np.allclose(np.diff(values), values[1] - values[0]):
        axis.set_ticks(values)
    elif values.dtype.kind == "i":
        axis.set_major_locator(MaxNLocator(integer=True))


def thin_ticks(figure: Figure) -> None:
    """Label only as many ticks of each x axis as have room."""
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = sorted(axes.get_xlim())
        ticks = [t for t in axes.xaxis.get_major_ticks() if t.label1.get_visible()]
        ticks = [t for t, at in zip(ticks, axes.get_xticks(), strict=False) if low <= at <= high]
        boxes = [tick.label1.get_window_extent().padded(0.02 * figure.dpi) for tick in ticks]
        step = 1
        while any(a.overlaps(b) for a, b in zip(boxes, boxes[step:], strict=False)):
            step += 1
        if step > 1 and axes.xaxis.have_units():  # Every name is needed.
            for tick in ticks:
                tick.label1.set(rotation=30, ha="right", rotation_mode="anchor")
        elif step > 1:
            places, labels = zip(*((t.get_loc(), t.label1.get_text()) for t in ticks), strict=True)
            axes.set_xticks(places[::step], labels[::step])


def add_heading(figure: Figure, notes: list[str], settings: dict[str, Any]) -> float:
    """Set the title above the shared settings and `notes`. Returns the inches that they take."""
    if not settings["heading"]:
        return 0
    notes = [literal(note) for note in (settings["subtitle"], *notes) if note]
    if settings["width"]:  # No line ends within "N = 12".
        notes = [note.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for note in notes]
    letters = int(14 * figure.get_figwidth())
    joined = "; ".join(notes)
    parts = [written(settings["title"], settings), *(notes if len(joined) > letters else [joined])]
    heading = "\n".join(fill(part, letters) for part in parts)
    text = figure.suptitle(heading, fontsize=8 if settings["width"] else 9.5)
    return text.get_window_extent().height / figure.dpi + 0.1


def add_legend(figure: Figure, handles: Sequence[Artist], columns: int | None = None) -> float:
    """Set a legend below the panels, by default in as many columns as fit. Returns its inches."""
    labels = [str(handle.get_label()) for handle in handles]
    if not columns:
        labels = [fitted(label, figure.get_figwidth() - 0.5) for label in labels]
    for count in [columns] if columns else range(len(handles), 0, -1):
        figure.legends.clear()
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=count)
        if columns or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            break
    return legend.get_window_extent().height / figure.dpi + 0.1


def panels(count: int, settings: dict[str, Any]) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, in up to three columns."""
    printed = settings["width"]
    columns = min(2 if count == 4 else 3, count, max(int(printed / 2.3), 1) if printed else 3)
    width, down = printed or max(6.4, 3.6 * columns), math.ceil(count / columns)
    figure = Figure(figsize=(width, min(0.7 * width / columns, 3.4) * down), layout="constrained")
    return figure, [figure.add_subplot(down, columns, number + 1) for number in range(count)]


def finished(
    figure: Figure, notes: list[str], handles: Sequence[Artist], settings: dict[str, Any]
) -> Figure:
    """It with a heading and a legend, and with room for them."""
    more = add_heading(figure, notes, settings) + (add_legend(figure, handles) if handles else 0)
    figure.set_figheight(figure.get_figheight() + more)
    return figure
