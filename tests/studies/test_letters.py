"""Letters beyond ASCII: the figure has a glyph for each, and pdfTeX compiles the table."""

import re
import shutil
import subprocess
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib._mathtext_data import tex2uni
from studies.helpers import run, small

from basis_mismatch.studies.figures import fonts, latex_text
from basis_mismatch.studies.figures.latex_outlines import with_outlines
from basis_mismatch.studies.figures.style import rc
from basis_mismatch.studies.figures.text import check_math, fill
from basis_mismatch.workflow.planning import make_plan

RARE = "\U0010fff0"  # A code for private use, which no real font has.
PLANE = [chr(code) for code in range(0x10000)]


def planned(**figure):
    return make_plan(small(figure=figure)).results["figures", "s"].settings


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a font whose letters are all squares, after Matplotlib has listed the fonts."""
    monkeypatch.setattr(font_manager.fontManager, "ttflist", font_manager.fontManager.ttflist[:])

    def install(letters):
        pen = TTGlyphPen(None)
        pen.moveTo((100, 0))
        for corner in (100, 700), (800, 700), (800, 0):
            pen.lineTo(corner)
        pen.closePath()
        builder = FontBuilder(1000)
        builder.setupGlyphOrder([".notdef", "square"])
        builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "square"))
        builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
        builder.setupHorizontalMetrics({".notdef": (900, 0), "square": (900, 100)})
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Sq"})
        builder.setupOS2(usWeightClass=400, sTypoAscender=800, sTypoDescender=-200)
        builder.setupPost()
        builder.save(tmp_path / "squares.ttf")
        monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [f"{tmp_path}/squares.ttf"])
        fonts._letters.cache_clear()

    yield install
    fonts._letters.cache_clear()
    font_manager.fontManager._findfont_cached.cache_clear()


def test_the_main_font_has_the_letters_that_planning_takes_on_trust():
    assert set(filter(fonts.COMMON.match, PLANE)) - fonts._letters(fonts.MAIN) == {"\n"}


@pytest.mark.parametrize(
    ("figure", "first"),
    [
        ({"title": f"Шум\t≈ 𝒜 {RARE}"}, "DejaVu Sans"),
        ({"labels": {"omp": f"{RARE} $σ^2$"}, "math": True}, "Squares"),
    ],
)
def test_a_letter_is_drawn_in_whichever_font_has_it(figure, first, install, caplog):
    install(f"{RARE} 0123456789.−×")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        run(small(figure=figure), figures=True)
    assert "glyph" not in caplog.text
    assert planned(**figure)["fonts"][0] == first
    assert b"+Sq" in Path("results/s/figure.pdf").read_bytes()


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"title": RARE}, r"title: no font on this machine has \(U\+10FFF0\)"),
        ({"x_label": f"a{RARE}"}, "x_label: no font"),
        ({"y_label": RARE}, "label of value: no font"),
        ({"labels": {"omp": "a\x07"}}, r"label of omp: no font on this machine has \(U\+0007\)"),
    ],
)
def test_a_letter_that_no_font_has_is_refused_in_planning(figure, message):
    with pytest.raises(ValueError, match=f"study 's': figure: {message}"):
        planned(**figure)


def test_text_that_the_figure_does_not_show_needs_no_font():
    assert planned(caption=RARE)["fonts"] == ["DejaVu Sans"]


@pytest.mark.parametrize(
    ("title", "message"),
    [("$x_谱$", "put it outside the dollar signs"), (f"{RARE} $x$", "takes one font")],
)
def test_a_letter_that_mathematics_cannot_take_is_refused(title, message, install, caplog):
    install(f"谱{RARE}")
    with pytest.raises(ValueError, match=f"title: .*{message}"):
        planned(title=title, math=True)
    assert not caplog.text


def test_a_font_from_the_users_matplotlibrc_stays_first():
    with matplotlib.rc_context({"font.family": "serif"}):
        assert rc(planned())["font.family"] == ["serif", "DejaVu Sans"]


def test_wide_letters_are_wrapped_sooner():
    assert fill("谱" * 10, 10).split() == ["谱" * 5] * 2


def test_a_node_without_the_planned_font_says_so():
    with pytest.raises(ValueError, match="needs the font Squares, which this machine lacks"):
        rc(planned() | {"fonts": ["DejaVu Sans", "Squares"]})


def compiled(table, preamble=""):
    """The uncompressed PDF of a document that holds `table`."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdfTeX")
    Path("table.tex").write_text(table, encoding="utf-8")
    Path("paper.tex").write_text(
        rf"\pdfcompresslevel=0 \documentclass{{article}}{preamble}"
        r"\begin{document}\input{table}\end{document}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    done = subprocess.run([*command, "paper"], capture_output=True)
    log = Path("paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[-1500:]
    assert not re.findall(".*(?:Missing character|invalid in math).*", log)
    return Path("paper.pdf").read_bytes().decode("latin-1")


def outlined(pdf):
    """The text that a PDF shows as outlines."""
    return [bytes.fromhex(text).decode("utf-16") for text in re.findall(r"ActualText<(\w+)>", pdf)]


def typeset(labels):
    """These labels as LaTeX, a paragraph for each."""
    tex = latex_text.Typesetter(math=True)
    for label in labels:
        check_math(label)
    return with_outlines("\n\n".join(map(tex.label, labels)), tex.doubtful, ["DejaVu Sans"])


def test_a_studys_table_compiles_without_a_package(install):
    install(RARE)
    labels = {"omp": f"Метод Прони, x ≈ √N, {RARE}"}
    run(small(figure={"labels": labels, "y_label": "$σ^2$ (µV²)", "math": True}), figures=True)
    pdf = compiled(Path("results/s/summary.tex").read_text(encoding="utf-8"))
    assert outlined(pdf) == ["Метод Прони", RARE] * 2
    for glyph in "approxequal", "radical", "sigma":
        assert re.search(rf"/CharSet \([^)]*/{glyph}\b", pdf)
    corners = re.findall(r"(\d+) (\d+) [ml]", re.findall(r"cm ([^Q]*) f Q", pdf)[1])
    np.testing.assert_allclose(np.unique(np.array(corners, float)), [0, 100, 700, 800], atol=1)


def test_what_is_left_to_latex_needs_no_outline():
    letters = [c for c in PLANE if latex_text._PRINTED.match(c) and c != "$"]
    symbols = list(latex_text._SYMBOLS)
    commands = [
        rf"$\{name}{{A}}{{B}}$" for name in latex_text._OTHER_NAMES if name not in ("left", "right")
    ]
    labels = [*letters, *symbols, f"$x^{'x^'.join(symbols)}$", *commands, r"$\left(x²₁\right)$"]
    assert outlined(compiled(typeset(labels))) == []


PACKAGES = r"\usepackage[T1]{fontenc}\usepackage{amsmath,amssymb}"
PACKAGED = [r"$\mathbb{R}^n$", r"$a \lesssim b$", r"$\operatorname{tr}$", r"$\text{if}$", "«", "ą"]
FOREIGN = ["Ελληνικά", "θ̂", "שלום עולם", "😀", "ℝ", "$x_{ср}$", r"$\text{да}$", r"$1\degree$"]
NOT_LATEX = [
    *(r"$x_\sup$", r"$x^\sqrt{2}$", r"$x^2'$", r"$a\hspace{1}b$", r"$\"o$", r"$\mathcal{l}$"),
    *(r"$\text{a_b}$", r"$\hat\sin$", r"$\genfrac{(}{)}{0}{}{a}{b}$", r"$\AA$", r"$\O$", r"$\o$"),
    *(r"$\vec\mathrm{a}$", "$x^'$", r"$\hspace{1}$"),
]


def test_outlines_stand_in_for_what_the_document_cannot_print():
    table = typeset(PACKAGED + FOREIGN + NOT_LATEX)
    assert outlined(compiled(table)) == PACKAGED + FOREIGN + NOT_LATEX
    assert outlined(compiled(table, PACKAGES)) == FOREIGN + NOT_LATEX


@pytest.mark.slow
def test_every_symbol_of_mathtext_compiles():
    labels = [rf"$\{name}{{x}}$" for name in tex2uni if name.isalpha()]
    table = typeset(labels)
    assert len(outlined(compiled(table, PACKAGES))) < len(outlined(compiled(table))) < len(labels)
