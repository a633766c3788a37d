import numpy as np
import pytest
from docutils.core import publish_parts
from studies.helpers import rows, run, small

from basis_mismatch.studies.figures.study import draw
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
