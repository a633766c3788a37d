"""Outlines of the text that pdfTeX may be unable to print, so that a table needs no package.

Whether it can print Cyrillic, say, depends on the document. So the table tries each doubtful piece
in a box that it throws away, and draws the outline if LaTeX complains or lacks a command.
"""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from basis_mismatch.studies.figures.fonts import SERIF
from basis_mismatch.studies.figures.text import has_glyphs, literal

_EM = 1000  # units of an outline in the font's size
_MACROS = r"""% pdfTeX draws an outline for any \bmtext that the document's packages cannot print.
\begingroup\makeatletter
\def\bm@outline#1#2{\@namedef{bm@\detokenize{#1}}{#2}}%
\def\bm@lacks{\global\let\bm@choice\@secondoftwo}%
\def\bm@needs#1{\ifcsname#1\endcsname\else\bm@lacks\fi}%
\def\bm@draw#1#2#3#4#5#6{%
  \ifx\bm@choice\@firstoftwo\setbox\z@\hbox{\def\GenericError##1##2##3##4{\bm@lacks}%
    \def\@inmathwarn##1{\ifmmode\bm@lacks\fi}\let\accent\count@\tracinglostchars\z@#6}\fi
  \bm@choice{#6}{\hbox to#1\dimexpr\f@size pt\relax{%
    \vrule width\z@ height#2\dimexpr\f@size pt\relax depth#3\dimexpr\f@size pt\relax
    \pdfliteral{q \f@size\space0 0 \f@size\space0 0 cm .000996 0 0 .000996 0 0 cm #5 f Q}%
    \pdfliteral page{/Span<</ActualText<FEFF#4>>>BDC 3 Tr}.\hss.\pdfliteral page{0 Tr EMC}}}}%
\def\bmtext#1{\leavevmode\global\let\bm@choice\@firstoftwo
  \ifnum0\ifdefined\pdftexversion\ifcsname bm@\detokenize{#1}\endcsname\the\pdfoutput\fi\fi>\z@
    \expandafter\@firstoftwo\else\expandafter\@secondoftwo\fi
  {\@nameuse{bm@\detokenize{#1}}}{\@firstofone}{#1}}%"""


@dataclass(frozen=True)
class Piece:
    """Text that a document may be unable to print.

    Attributes:
        latex: What LaTeX is given.
        text: What the user wrote.
        formula: Whether that is mathematics.
        needs: The commands in `latex` that only a package may define.
    """

    latex: str
    text: str
    formula: bool = False
    needs: tuple[str, ...] = ()

    @property
    def cell(self) -> str:
        """How it stands in the table."""
        return rf"\bmtext{{{self.latex}}}"


def with_outlines(table: str, pieces: list[Piece], fonts: list[str]) -> str:
    """`table`, in a group with the outlines of its doubtful pieces if it has any."""
    if not pieces:
        return table
    outlines = [_definition(piece, fonts) for piece in dict.fromkeys(pieces)]
    return "\n".join([_MACROS, *outlines, r"\makeatother", table + r"\endgroup"])


def _definition(piece: Piece, fonts: list[str]) -> str:
    fontset = "cm" if piece.formula and has_glyphs(piece.text, "cm") else "dejavusans"
    font = FontProperties(family=[SERIF, *fonts], size=_EM, math_fontfamily=fontset)
    text = piece.text if piece.formula else literal(piece.text)
    vertices, codes = text_to_path.get_text_path(font, text, piece.formula)
    points = np.reshape(vertices, (-1, 2)) * _EM / text_to_path.FONT_SCALE
    width = text_to_path.get_text_width_height_descent(piece.text, font, piece.formula)[0]
    heights = np.append(points[np.not_equal(codes, Path.CLOSEPOLY), 1], 0)
    box = "".join(f"{{{size / _EM:.3f}}}" for size in (width, heights.max(), abs(heights.min())))
    needs = "".join(rf"\bm@needs{{{name}}}" for name in piece.needs)
    # Readers copy and search this text, which stands in for two invisible full stops.
    actual = piece.text.encode("utf-16-be").hex().upper()
    drawing = textwrap.fill(" ".join(_operators(Path(points, codes))), 100)
    return f"\\bm@outline{{{piece.latex}}}{{{needs}\\bm@draw{box}{{{actual}}}{{%\n{drawing}}}}}%"


def _operators(path: Path) -> list[str]:
    """A path in the language of PDF, whose curves are all cubic."""
    operators, last = [], np.zeros(2)
    for numbers, code in path.iter_segments(simplify=False):
        points = numbers.reshape(-1, 2)
        if code == Path.CURVE3:
            points = np.array(
                [(last + 2 * points[0]) / 3, (2 * points[0] + points[1]) / 3, points[1]]
            )
        if code != Path.CLOSEPOLY:
            operators += [str(round(number)) for number in points.flat]
        operators.append({Path.MOVETO: "m", Path.LINETO: "l", Path.CLOSEPOLY: "h"}.get(code, "c"))
        last = points[-1]
    return operators
