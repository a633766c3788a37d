"""Users' text as LaTeX that needs no package, and the pieces for which that may not be enough."""

import re
import unicodedata
from dataclasses import dataclass, field

from matplotlib.mathtext import get_unicode_index

from basis_mismatch.studies.figures.latex_outlines import Piece
from basis_mismatch.studies.figures.text import MATH

_ESCAPES = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    # After the end of a row, LaTeX would read [ or * as part of that command.
    **{letter: f"{{{letter}}}" for letter in "[]*`"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# What LaTeX prints in its default fonts: most of the Latin alphabets, and some punctuation.
_PRINTED = re.compile("(?![«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[ -~\xa0-\u017f–—‘’“”†‡•…‰€™]")
# The commands for mathematics that Matplotlib shares with LaTeX itself. Libraries that translate
# Unicode, such as pylatexenc, do not tell these from the commands that need a package.
_SYMBOL_NAMES = """
    alpha beta gamma delta zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho varrho
    sigma varsigma tau upsilon phi varphi chi psi omega epsilon varepsilon Gamma Delta Theta Lambda
    Xi Pi Sigma Upsilon Phi Psi Omega ell hbar aleph Re Im wp partial nabla infty emptyset forall
    exists neg top bot sum prod int oint pm mp times div cdot ast star circ oplus ominus otimes odot
    cap cup wedge vee setminus dagger leq geq ll gg neq approx sim simeq cong equiv propto perp
    parallel mid in ni notin subset supset subseteq supseteq prec succ preceq succeq leftarrow
    rightarrow uparrow downarrow leftrightarrow Leftarrow Rightarrow Leftrightarrow mapsto langle
    rangle lfloor rfloor lceil rceil ldots cdots Vert
""".split()  # noqa: SIM905
_OTHER_NAMES = """
    ne to vert prime dots quad qquad left right frac sqrt hat bar tilde dot ddot vec breve
    acute grave widehat widetilde overline mathrm mathit mathbf mathsf mathtt mathcal arg cos cosh
    det dim exp inf lim ln log max min sin sinh sup tan tanh Pr
""".split()  # noqa: SIM905
_SYMBOLS = {chr(get_unicode_index(f"\\{name}")): f"\\{name} " for name in _SYMBOL_NAMES} | {
    "ε": r"\varepsilon ",
    "ϵ": r"\epsilon ",
    "·": r"\cdot ",
    "√": r"\surd ",
    "−": "-",
    "°": r"{{}^\circ}",
    "′": r"{{}^\prime}",
}
# What Matplotlib accepts in a formula without reading it, and LaTeX would act on.
_ACTIVE = re.compile(r"\^\^|(?<!\\)[%#&]|\\\\|\\text\s*\{[^}]*[\\{$]")
# Some symbols are several tokens to LaTeX, and so need braces as a script.
_BARE_SCRIPT = re.compile(
    rf"(?<!\\)([_^])\s*(\\(?:{'|'.join(_SYMBOL_NAMES)}|surd|max|min))(?![A-Za-z])"
)
# What Matplotlib reads and LaTeX does not, whatever its packages.
_MATHTEXT_ONLY = re.compile(
    rf"""\\(hspace|genfrac|middle|["'`~.^\[\]])  # other arguments, or another meaning
    | \\(left|right)\s*\\(left|right)  # \leftparen and its like
    | \^\s*(\\[A-Za-z]+|.|\{{.*\}})\s*' | '\s*_.*\^  # a prime as a second superscript
    | (?<!\\)[_^]\s*('|$|\\(?!prime|math(rm|it|bf|sf|tt|cal)))  # a script without braces
    | \\(hat|bar|tilde|d+ot|vec|breve|acute|grave|(wide|over)[a-z]+|mathring)(?![a-z])\s*
      ([_^'}}]|$|\\(?!({"|".join(_SYMBOL_NAMES)})(?![A-Za-z])))  # an accent without them
    | \\mathcal\s*\{{[^}}]*[^A-Z}} ]  # it has only capitals
    """,
    re.VERBOSE,
)


@dataclass
class Typesetter:
    """Turns text into LaTeX.

    Attributes:
        math: Whether labels may hold formulas. Those passed `check_math` in planning.
        doubtful: The pieces so far that a document may be unable to print.
    """

    math: bool
    doubtful: list[Piece] = field(default_factory=list)

    def label(self, text: str) -> str:
        """A label of the user's."""
        parts = MATH.split(text)
        if not self.math or any(map(_ACTIVE.search, parts[1::2])):
            return self.text(text)
        return "".join(
            self._formula(part) if number % 2 else self.text(part.replace(r"\$", "$"))
            for number, part in enumerate(parts)
        )

    def text(self, text: str) -> str:
        """`text` on one line, in the form that LaTeX prints letter for letter."""
        text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
        # Foreign letters stay together, since many scripts join or reorder them. A run takes in
        # the letter that an accent stands on, and the Greek letters of a word.
        kinds = "".join(map(_kind, text))
        pieces = re.finditer(r"(.?m|g*f)([mfg]| +g*f)*|.", kinds)
        return "".join(
            self._doubt(text[slice(*run.span())]) if run[1] else self._letter(text[run.start()])
            for run in pieces
        )

    def _letter(self, letter: str) -> str:
        if script := _script(letter):
            command = r"\textsubscript" if script == "_" else r"\textsuperscript"
            return f"{command}{{{self.text(unicodedata.normalize('NFKC', letter))}}}"
        if _PRINTED.match(letter):
            return _ESCAPES.get(letter, letter)
        return f"${_SYMBOLS[letter].strip()}$" if letter in _SYMBOLS else ""

    def _doubt(self, text: str) -> str:
        self.doubtful.append(Piece("".join(_ESCAPES.get(c, c) for c in text), text))
        return self.doubtful[-1].cell

    def _formula(self, formula: str) -> str:
        latex = re.sub(r"\\text\s*\{[^}]*\}|[^\0-~]+", _in_formula, formula)
        latex = _BARE_SCRIPT.sub(r"\1{\2}", latex)
        needs = set(re.findall(r"\\([A-Za-z]+)", latex)) - {*_SYMBOL_NAMES, *_OTHER_NAMES, "surd"}
        # Text within a formula is as active as any other.
        if _MATHTEXT_ONLY.search(latex) or re.search(r"\\text\s*\{[^}]*[_^]", latex):
            needs = {"bm@never"}
        if not needs:
            return f"${latex}$"
        self.doubtful.append(Piece(f"${latex}$", f"${formula}$", True, tuple(sorted(needs))))
        return self.doubtful[-1].cell


def _script(letter: str) -> str:
    """`_` for a subscript, `^` for a superscript, and otherwise nothing."""
    form = unicodedata.decomposition(letter).partition(" ")[0]
    return {"<sub>": "_", "<super>": "^"}.get(form, "")


def _kind(letter: str) -> str:
    """`m` for a mark, `g` for Greek, `f` for a foreign letter, else a space or `-`."""
    if unicodedata.category(letter).startswith("M"):
        return "m"
    if letter in _SYMBOLS and unicodedata.name(letter).startswith("GREEK"):
        return "g"
    if _PRINTED.match(letter) or letter in _SYMBOLS or _script(letter):
        return " " if letter == " " else "-"
    return "f" if letter.isprintable() or unicodedata.category(letter) == "Co" else "-"


def _in_formula(match: re.Match[str]) -> str:
    """A run of letters beyond ASCII as a formula takes them. `\\text{...}` stays as it is."""
    if match[0].startswith("\\"):
        return match[0]
    # A script takes one letter, so each is a command or a group of its own.
    parts = []
    for letter in match[0]:
        if script := _script(letter):
            plain = re.sub(r"[^\0-~]+", _in_formula, unicodedata.normalize("NFKC", letter))
            parts.append(f"{{{{}}{script}{{{plain}}}}}")
        else:
            parts.append(_SYMBOLS.get(letter) or rf"{{\text{{{letter}}}}}")
    return "".join(parts)
