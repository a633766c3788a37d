import itertools
import re
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from docutils.core import publish_parts
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from studies.helpers import ROOT, rows, run, small

from basis_mismatch.studies.config.drawing import scene_figure_settings
from basis_mismatch.studies.config.figure import Figure
from basis_mismatch.studies.figures.latex import latex_table
from basis_mismatch.studies.figures.study import draw
from basis_mismatch.studies.figures.style import rc, styles
from basis_mismatch.workflow.planning import make_plan
from basis_mismatch.workflow.rules.gallery import plain


def drawn(**changes):
    config = small(**changes)
    summary, _ = run(config)
    figure = draw(summary, make_plan(config).results["figures", "s"].settings)
    figure.draw_without_rendering()
    return figure, summary


def test_the_default_figure_shows_the_table_with_its_legend_clear_of_the_curves():
    figure, summary = drawn(estimators=["omp", "bice-omp"], bounds=["ecrb"])
    for axes, column in zip(figure.axes, ("value", "median"), strict=True):
        omp, bice, ecrb = (line for line in axes.lines if len(line.get_xdata()))
        for line, series in ((omp, "omp"), (bice, "bice-omp"), (ecrb, "ecrb")):
            np.testing.assert_array_equal(line.get_ydata(), rows(summary, series)[column])
        assert omp.get_color() == bice.get_color() != ecrb.get_color() == "black"
        assert (axes.get_xlabel(), axes.get_yscale()) == ("SNR (dB)", "log")
        assert not axes.get_tightbbox().overlaps(figure.legends[0].get_window_extent())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "panels"),
    [
        ({"sweep": None, "snr_db": 30, "bounds": ["ecrb"]}, 1),
        ({"sweep": {"amplitudes": ["gaussian", "sign"]}, "snr_db": 30}, 1),
        ({"sweep": {"mismatch.variance": [0, 1e-4]}, "snr_db": 3, "figure": {"x_scale": "log"}}, 1),
        ({"sweep": {"snr_db": [0, 9], "seed": list(range(13))}, "trials": 1}, 12),
        (
            {
                "estimators": [],
                "bounds": ["efficiency-gap"],
                "mismatch": {"model": "grid", "variance": 0},
            },
            1,
        ),
        ({"figure": {"title": r"$\nonsense{$", "labels": {"omp": "_$a^^b$"}}}, 1),
    ],
)
def test_odd_studies_still_get_a_figure(changes, panels):
    figure, _ = drawn(**changes)
    assert len(figure.axes) == panels
    assert figure.legends[0].get_texts()


def test_unsolved_trials_are_shown():
    figure, summary = drawn(measurements=12, support="bernoulli", sparsity=6, estimators="bice-omp")
    assert f"{summary['failures'].sum()} unsolved" in figure.legends[0].get_texts()[0].get_text()


@pytest.mark.parametrize(
    "text", ["<script>x</script> `a`_ *b* |c| :math:`d`", ".. raw:: html\n\n <b>", "1. a", "- a"]
)
def test_a_caption_stays_text_in_the_report(text):
    html = publish_parts(plain(text), writer="html")["body"]
    escaped = " ".join(text.split()).replace("<", "&lt;").replace(">", "&gt;")
    assert html == f"<p>{escaped}</p>\n"


SOLVERS = ["refined-pursuit", "root-music", "esprit", "nomp", "sparse-bayesian", "omp", "omp-4x"]
BOUNDS = ["joint-crb", "stochastic-crb", "hybrid-crb", "mismatched-error", "ziv-zakai"]


def scene(sweep=None, estimators=("esprit",), bounds=(), units=None, **figure):
    """A scene's made-up summary and its settings. A first swept value of 0 is impossible."""
    sweep, units = sweep or {"snr_db": [1, 10, 100]}, units or {"rmse": "°"}
    series = [SimpleNamespace(name=n, family=n, label=n, corrected=False) for n in estimators]
    settings = scene_figure_settings(
        "s",
        Figure(**figure),
        sweep,
        series,
        bounds={name: name for name in bounds},
        position_units=units,
        measures=["my_score"],
    )
    records = []
    for name, point in itertools.product(
        [*estimators, *bounds], itertools.product(*sweep.values())
    ):
        value = 1 / np.prod([np.sum(part) for part in point]) if point[0] else np.nan
        measures = dict.fromkeys(units, value)
        measures |= dict.fromkeys(["nmse", "coverage"], np.nan if name in bounds else value)
        measures["my_score"] = -value
        records.append(
            dict(zip(sweep, point, strict=True))
            | {"series": name, "kind": "bound" if name in bounds else "estimator"}
            | {"trials": 9 * bool(point[0]), "failures": 0, "skipped": not point[0]}
            | measures
            | {f"{column}_stderr": abs(value) / 10 for column, value in measures.items()}
        )
    return pd.DataFrame(records), settings


def rendered(summary, settings):
    with matplotlib.rc_context(rc(settings)):
        figure = draw(summary, settings)
        figure.draw_without_rendering()
    return figure


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def planned(**changes):
    return make_plan(small(**changes)).results["figures", "s"].settings


def test_a_scene_shows_the_rmse_of_each_coordinate_in_its_unit():
    figure = rendered(*scene(units={"rmse_delay": "s", "rmse_angle": "°"}))
    assert [a.get_ylabel() for a in figure.axes] == ["RMSE of delay (s)", "RMSE of angle (°)"]
    np.testing.assert_allclose(figure.axes[1].lines[0].get_ydata(), [1, 0.1, 0.01])


def test_decibels_square_an_rmse_and_leave_other_measures_alone():
    figure = rendered(*scene(show=["rmse", "nmse", "my_score"], decibels=True, y_range=[-50, 5]))
    expected = ([0, -20, -40], [0, -10, -20], [-1, -0.1, -0.01])
    for axes, values in zip(figure.axes, expected, strict=True):
        np.testing.assert_allclose(axes.lines[0].get_ydata(), values)
    assert figure.axes[0].get_ylim() == (-50, 5) != figure.axes[1].get_ylim()
    band = figure.axes[1].collections[0].get_paths()[0].vertices[:, 1]
    np.testing.assert_allclose([band.min(), band.max()], 10 * np.log10([0.008, 1.2]))


def test_a_skipped_point_is_marked_and_a_bound_without_values_is_reported():
    figure = rendered(*scene({"snapshots": [0, 1, 2]}, bounds=["joint-crb"], show="nmse"))
    assert legend(figure) == [
        "esprit",
        "joint-crb (not shown: it has no such value)",
        "Skipped: impossible",
    ]
    assert list(figure.axes[0].lines[-1].get_xdata()) == [0]
    assert figure.axes[0].get_xlim()[0] < 0


def test_every_series_of_a_scene_has_its_own_look():
    _, settings = scene(estimators=SOLVERS, bounds=BOUNDS)
    looks = styles(settings["lines"], settings)
    assert len({(look["color"], look["linestyle"]) for look in looks.values()}) == len(looks)
    assert len({looks[name]["marker"] for name in SOLVERS}) == len(SOLVERS)
    assert looks["omp"]["color"] == looks["omp-4x"]["color"]
    assert all(len(set(to_rgb(looks[name]["color"]))) == 1 for name in BOUNDS)


@pytest.mark.parametrize(
    "changes",
    [
        {"estimators": SOLVERS, "bounds": BOUNDS, "show": ["rmse", "coverage"]},
        {"sweep": {"sources.positions": [[k, 10.25, 14.25] for k in range(5)]}},
        {
            "sweep": {"snapshots": list(range(0, 900, 100)), "snr_db": [1, 2]},
            "estimators": ["omp", "sparse-bayesian"],
            "kind": "heat-map",
            "x": "snapshots",
        },
    ],
)
def test_at_a_columns_width_all_text_is_legible_and_on_the_page(changes):
    figure = rendered(*scene(width="column", title=False, **changes))
    assert figure.get_figwidth() == pytest.approx(3.5)
    assert not figure.get_suptitle()
    assert {text.get_fontsize() for text in figure.findobj(Text) if text.get_text()} == {8}
    boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends)]
    assert all(figure.bbox.padded(1).contains(*corner) for b in boxes for corner in b.corners())
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def colour_at(axes, point):
    """The value of the heat map's cell at a point, or None if it has no colour."""
    cells = axes.collections[0]
    pairs = zip(cells.get_paths(), cells.get_array(), strict=True)
    return next((value for path, value in pairs if path.contains_point(point)), None)


def test_a_heat_map_puts_each_value_in_its_cell_and_hatches_the_skipped():
    sweep = {"snr_db": [0, 1, 2], "snapshots": [100, 1, 10]}
    figure = rendered(*scene(sweep, bounds=["joint-crb"], kind="heat-map", show="coverage"))
    axes, bar = figure.axes
    assert (axes.get_yscale(), bar.get_ylabel()) == ("log", "Coverage of the error bars")
    assert [colour_at(axes, p) for p in [(2, 1), (1, 10), (2, 40), (0, 1)]] == [
        0.5,
        0.1,
        0.005,
        None,
    ]
    assert len(axes.collections[1].get_paths()) == 3
    assert legend(figure) == ["Skipped: impossible"]


def test_a_phase_transition_can_have_ratios_for_axes():
    figure, summary = drawn(
        sweep={"measurements": [12, 24], "sparsity": [2, 4, 6]},
        snr_db=60,
        figure={"kind": "heat-map", "x": "measurements/atoms", "y": "sparsity/measurements"},
    )
    for row in summary.itertuples():
        place = (row.measurements / 48, row.sparsity / row.measurements)
        assert colour_at(figure.axes[0], place) == row.value


def test_a_dollar_is_text_unless_mathematics_is_asked_for():
    def width(math):
        figure = rendered(*scene(x_label=r"$\alpha\beta$", math=math))
        return figure.axes[0].xaxis.label.get_window_extent().width

    assert width(math=False) > 4 * width(math=True)


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"math": True, "y_label": r"$\alhpa$"}, r"y_label: .* not valid mathematics: .*alhpa"),
        ({"math": True, "labels": {"omp": "5 $"}}, r"label of omp: a \$ is not closed"),
        ({"kind": "heat-map"}, "x is snr_db and y is missing"),
        ({"kind": "heat-map", "y_range": [1, 2]}, "y_range: a heat map takes colour_range"),
        ({"y": "snr_db"}, "y: needs kind: heat-map"),
        ({"show": "rmse"}, "show: this study has mean, .* but not 'rmse'"),
        ({"y_range": [-60, 0]}, "y_range: must be greater than 0 .* decibels: true"),
        ({"width": 3.5}, "width: must be column, page, or a number of mm"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_in_planning(figure, message):
    with pytest.raises(ValueError, match=f"study 's': figure.*{message}"):
        planned(figure=figure)


def test_the_latex_table_has_a_row_for_each_point_and_series():
    text = latex_table(*scene({"snapshots": [0, 4000]}, bounds=["crb"], show=["rmse", "nmse"]))
    assert [line for line in text.splitlines() if "&" in line] == [
        r"Snapshots & Series & RMSE (°) & NMSE (dB) \\",
        r"$0$ & esprit & skipped & skipped \\",
        r" & crb & skipped & skipped \\",
        r"$4000$ & esprit & $(2.50 \pm 0.25) \times 10^{-4}$ & $-36.0 \pm 0.4$ \\",
        r" & crb & $(2.50 \pm 0.25) \times 10^{-4}$ & -- \\",
    ]


@pytest.mark.parametrize(
    ("label", "math", "cell"),
    [
        ("[a_b] 5% &\n$x$", False, r"{[}a\_b{]} 5\% \& \$x\$"),
        (r"\input{σ²}", False, r"\textbackslash{}input\{$\sigma$\textsuperscript{2}\}"),
        (r"$\ell_1$ at \$5 #", True, r"$\ell_1$ at \$5 \#"),
        (r"$\text{\bye}$", True, r"\$\textbackslash{}text\{\textbackslash{}bye\}\$"),
    ],
)
def test_a_label_stays_text_in_the_latex_table(label, math, cell):
    assert f" & {cell} & " in latex_table(*scene(labels={"esprit": label}, math=math))


def test_a_released_table_can_be_drawn():
    summary = pd.read_parquet(ROOT / "tests/released/format-1/summary.parquet")
    figure = rendered(summary, planned(bounds=["ecrb"]))
    np.testing.assert_array_equal(
        figure.axes[0].lines[0].get_ydata(), rows(summary, "omp")["value"]
    )


def test_the_manuals_study_gives_a_pdf_of_one_columns_width_and_its_table():
    page = (ROOT / "docs/study-reference.md").read_text(encoding="utf-8")
    config = yaml.safe_load(
        re.search(r"```yaml(.*?)```", page.partition("## Figures")[2], re.DOTALL)[1]
    )
    config["studies"]["for-the-paper"]["trials"] = 4
    run(config, figures=True)
    folder = Path("results/for-the-paper")
    assert b"/MediaBox [ 0 0 252 " in (folder / "figure.pdf").read_bytes()
    table = (folder / "summary.tex").read_text(encoding="utf-8")
    assert r"SNR (dB) & Series & RMSE of $\hat\theta$ (°)" in table
    assert table.count(" & Stochastic CRB & $") == 4
