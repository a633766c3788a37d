"""Fonts for the letters that Matplotlib's own font lacks. Text that none can draw is refused."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

from basis_mismatch.studies.figures.statistics import Statistic
from basis_mismatch.studies.figures.text import MATH, has_glyphs, literal, written

MAIN = "DejaVu Sans"
SERIF = "STIXGeneral"
# All of these are in the main font, so most plans need not load Matplotlib, which is slow.
COMMON = re.compile("[\n -~\xa0-\u017fα-ωₑ−]")


def with_fonts(settings: dict[str, Any], sweep: dict[str, list[Any]]) -> dict[str, Any]:
    """A figure's settings, with the `fonts` for all text in it and in its table."""
    own = {key: settings[key] or "" for key in ("x_label", "y_label")}
    own |= {f"label of {one['name']}": one["label"] for one in settings["lines"]}
    own |= {f"label of {one['column']}": one["label"] or "" for one in settings["show"]}
    plain = {f"name of {one['column']}": Statistic(**one).text for one in settings["show"]}
    for key, values in sweep.items():
        plain[f"sweep of {key}"] = " ".join([settings["axis_labels"][key], *map(str, values)])
    if settings["heading"]:
        own["title"], plain["heading"] = settings["title"], settings["subtitle"]
    texts = {key: written(text, settings) for key, text in own.items()}
    texts |= {key: literal(text) for key, text in plain.items()}
    return settings | {"fonts": _families(texts)}


def _families(texts: dict[str, str]) -> list[str]:
    """The fonts that draw `texts`, in the order to try them. A key says what its text is."""
    rare = {key: set(COMMON.sub("", text)) for key, text in texts.items()}
    chosen, missing = [MAIN], set().union(*rare.values())
    if missing:
        missing -= _letters(MAIN)
    while missing:
        chosen.append(_best(missing))
        if not missing & _letters(chosen[-1]):
            key = next(key for key in rare if rare[key] & missing)
            raise ValueError(
                f"{key}: no font on this machine has {_named(min(rare[key] & missing))}; "
                "install one that does, such as a Noto font, or change the text"
            )
        missing -= _letters(chosen[-1])
    return list(dict.fromkeys([_beside_formulas(texts), *chosen]))


def font_rc(names: list[str]) -> dict[str, Any]:
    """Matplotlib's settings for these fonts, which a cluster's node may lack."""
    from matplotlib import rcParams

    if set(names) - set(_installed()):
        _look_for_new_fonts()
    if lacking := set(names) - set(_installed()):
        raise ValueError(f"the figure needs the font {min(lacking)}, which this machine lacks")
    # Type 42 holds only TrueType outlines. Fonts with others have version 0.5 of the table `maxp`.
    truetype = all(_font(name).get_sfnt_table("maxp")["version"][0] for name in names)
    # A font that the user's matplotlibrc names keeps its place, unless formulas need another.
    own = rcParams["font.family"] if names[0] == MAIN else []
    return {"font.family": [*own, *names], "pdf.fonttype": 42 if truetype else 3}


def _beside_formulas(texts: dict[str, str]) -> str:
    """The first font. Matplotlib takes no other for the text of a line that holds a formula."""
    needed = set("0123456789.−×")  # The ticks of a logarithmic axis are such lines.
    family = MAIN
    for key, text in texts.items():
        for line in filter(MATH.search, text.split("\n")):
            for formula in MATH.finditer(line):
                if not has_glyphs(formula[0], "dejavusans"):
                    raise ValueError(
                        f"{key}: the fonts for mathematics lack a letter of {formula[0]}; "
                        "put it outside the dollar signs"
                    )
            needed |= set(MATH.sub("", line))
            family = _best(needed)
            if lacking := needed - _letters(family):
                raise ValueError(
                    f"{key}: the text beside formulas takes one font, and none on this machine has "
                    f"{_named(min(lacking))} with the rest; install one, or leave out the formula"
                )
    return family


def _named(letter: str) -> str:
    name = unicodedata.name(letter, "")
    shown = f"'{letter}' " if letter.isprintable() else ""
    return f"{shown}(U+{ord(letter):04X}{name and ', '}{name})"


def _best(letters: set[str]) -> str:
    """The first font that has all of the letters, or else the one that has most."""
    seen = []
    for family in _candidates():
        if letters <= _letters(family):
            return family
        seen.append(family)
    return max(seen, key=lambda family: len(letters & _letters(family)))


def _candidates() -> Iterator[str]:
    """Matplotlib's own fonts, which every machine has, and then the system's, sans-serif first."""
    yield from (MAIN, SERIF)
    _look_for_new_fonts()
    yield from sorted(_installed(), key=lambda family: ("Sans" not in family, family))


def _installed() -> dict[str, Any]:
    """The families that Matplotlib knows in an upright style, with the weight nearest to normal."""
    from matplotlib import font_manager, get_data_path

    # The rest of Matplotlib's fonts hold pieces of formulas, or boxes for missing letters.
    fonts = [
        (font.name, font_manager.weight_dict.get(str(font.weight), font.weight))
        for font in font_manager.fontManager.ttflist
        if font.style == "normal"
        and (font.name in (MAIN, SERIF) or not font.fname.startswith(get_data_path()))
    ]
    return dict(sorted(fonts, key=lambda font: -abs(int(font[1]) - 400)))


@cache
def _letters(family: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, _font(family).get_charmap()))
    except (KeyError, OSError, RuntimeError, ValueError):  # It was removed, or holds only bitmaps.
        return frozenset()


def _font(family: str) -> Any:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    wanted = FontProperties(family=[family], weight=_installed()[family])
    return get_font(findfont(wanted, fallback_to_default=False))


def _look_for_new_fonts() -> None:
    """Matplotlib lists the system's fonts only once, and so misses any installed since."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
