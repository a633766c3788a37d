"""report.html: one page that needs no other file, no script and no network."""

import base64
import io
import math
import shlex
import warnings
from importlib.metadata import version
from typing import cast

import matplotlib.style
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.layout_engine import LayoutEngine

from basis_mismatch.kernels.decay import Decay
from basis_mismatch.measurements import wording
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.options import flag
from basis_mismatch.measurements.report import maps, periodic, plots, spectrum, stems
from basis_mismatch.measurements.report.comparison import Comparison, compare
from basis_mismatch.measurements.report.drawing import first
from basis_mismatch.measurements.report.numbers import prefixed, titled, with_error, with_unit
from basis_mismatch.measurements.settings import Record, listed

_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "font.size": 9.5}


def render_report(analysis: Analysis) -> str:
    """The page. Jinja escapes all that goes into it."""
    comparison = compare(analysis) if analysis.record.compare else None
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, in its own fonts.
        figures = _figures(analysis, comparison)
        images = {name: _data_url(figure) for name, figure in figures.items() if figure}
    unsteady = periodic.unsteady(analysis)
    environment = Environment(
        loader=PackageLoader("basis_mismatch.measurements.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("page.html.jinja", globals={"zip": zip}).render(
        file=analysis.record.file.name,
        reading=wording.reading(analysis),
        headline=wording.headline(analysis),
        verdict=wording.verdict(analysis),
        doubts=wording.doubts(analysis),
        remarks=wording.remarks(analysis),
        components=wording.component_columns(analysis),
        harmonics=wording.harmonic_columns(analysis),
        dimensions=analysis.model.kernel.dimensions,
        frame=analysis.data.is_frame,
        explanations=wording.explanations(analysis),
        snapshots=analysis.data.y.ndim == 2,
        images=images,
        comparison=comparison,
        asked_to_compare=analysis.record.compare,
        unsteady=None if unsteady is None else list(analysis.components.index).index(unsteady) + 1,
        isolated="spectrum" in images and spectrum.isolates(analysis),
        tapered="spectrum" in images and spectrum.is_tapered(analysis),
        cell=comparison and with_unit(comparison.cell, analysis.model.position.unit, 4),
        compared=comparison and _compared(analysis, comparison),
        command=command_line(analysis.record),
        version=version("basis-mismatch"),
    )


def command_line(record: Record) -> str:
    """The command that analyses a record."""
    words = ["basis-mismatch", "recover", str(record.file)]
    for name, value in record.model_dump(exclude={"file"}, exclude_defaults=True).items():
        for item in listed(value):
            if isinstance(item, bool):
                words.append(flag(name if item else f"no_{name}"))
            else:
                words += [flag(name), *map(str, item if isinstance(item, tuple) else [item])]
    return shlex.join(words)


def _figures(analysis: Analysis, comparison: Comparison | None) -> dict[str, Figure | None]:
    """Those that suit the kernel, by their names in the page."""
    kernel, count = analysis.model.kernel, analysis.fit.count
    figures: dict[str, Figure | None] = {}
    if kernel.dimensions > 1:
        figures["maps"] = maps.maps(analysis)
    elif plots.has_pulses(analysis):
        figures["pulses"] = plots.pulses(analysis)
    elif not isinstance(kernel, Decay):
        figures["spectrum"], figures["lines"] = spectrum.spectra(analysis)
    if comparison or (count and isinstance(kernel, Decay)):
        figures["components"] = stems.components(analysis, comparison)
    return figures | {
        "fit": plots.data_and_fit(analysis),
        "fold": periodic.fold(analysis),
        "course": periodic.course(analysis),
        "residual": plots.residual(analysis),
    }


def _data_url(figure: Figure) -> str:
    file = io.BytesIO()
    # With a layout engine, saving would draw the whole figure twice.
    cast(LayoutEngine, figure.get_layout_engine()).execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(file, format="svg", dpi=160, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _compared(analysis: Analysis, comparison: Comparison) -> dict[str, list[str]]:
    fit, order = analysis.fit, analysis.components.index[: comparison.count]
    amplitudes = abs(first(fit.amplitudes)), first(fit.amplitude_std)
    refined = {
        "positions": (analysis.model.position, fit.positions, fit.position_std),
        "amplitudes": (analysis.model.amplitude, *amplitudes),
    }
    columns = {"#": [str(number + 1) for number in range(len(order))]}
    for field, (quantity, values, errors) in refined.items():
        factor, unit = prefixed(abs(values[order]).max(), quantity.unit)
        name, scaled = titled(quantity.name, unit), np.array([values, errors]) / factor
        columns[f"{name},\nrefined"] = list(map(with_error, *scaled[:, order]))
        for method, estimate in comparison.estimates.items():
            found = np.append(getattr(estimate, field), np.nan) / factor
            columns[f"{name},\n{method}"] = [
                _beside(found[comparison.matches.get(k, -1)], scaled[1, k]) for k in order
            ]
    return columns


def _beside(value: float, error: float) -> str:
    """A value to as many digits as one with this error."""
    if math.isnan(value):
        return "–"
    text, _, rest = with_error(value, error).partition(" ±")
    return text.lstrip("(") + rest.partition(")")[2]
