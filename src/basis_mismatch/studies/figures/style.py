"""How series look: one colour for a solver and its BiCE form, and greys for bounds."""

import itertools
import re
from typing import Any

from basis_mismatch.studies.figures.fonts import font_rc

_RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "savefig.dpi": 150,
    "hatch.linewidth": 0.5,
}
_PRINTED_RC = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0.1,
    "savefig.dpi": 300,
}

FAILURE: dict[str, Any] = {"color": "black", "marker": "x", "markersize": 9, "linestyle": "none"}
SKIPPED: dict[str, Any] = {
    "color": "0.4",
    "marker": r"$\oslash$",
    "markersize": 7,
    "markeredgewidth": 0.3,
    "linestyle": "none",
    "clip_on": False,
    "zorder": 4,
}
FAILED_CELL: dict[str, Any] = FAILURE | {
    "marker": "X",
    "markersize": 4,
    "mfc": "white",
    "markeredgewidth": 0.4,
}
SKIPPED_CELL: dict[str, Any] = {
    "facecolor": "0.93",
    "edgecolor": "0.6",
    "hatch": "/////",
    "linewidth": 0,
}

# Okabe and Ito's colour-blind-safe palette, extended by three of Paul Tol's colours.
_COLOURS = {
    "omp": "#0072B2",
    "cosamp": "#E69F00",
    "bp": "#CC79A7",
    "oracle": "#009E73",
    "refined-pursuit": "#D55E00",
    "lmmse": "#56B4E9",
    "lasso": "#999933",
    "message-passing": "#882255",
    "calibrated-omp": "#332288",
}
# These take the colour of a solver that they seldom meet, and a spare one when they do.
_BORROWED = {
    "root-music": _COLOURS["oracle"],
    "esprit": _COLOURS["bp"],
    "nomp": _COLOURS["lmmse"],
    "sparse-bayesian": _COLOURS["cosamp"],
}
_MARKERS = "os^DvP<X>"
_DASHES = ("-", (0, (6, 2)), (0, (6, 2, 1, 2)), (0, (2, 1.5)), (0, (8, 2, 1, 2, 1, 2)))
_DOTS = ((0, (1, 1.5)), (0, (3, 1.5, 1, 1.5)), (0, (4, 3)))
_VARIANTS = ("-", (0, (1, 1)), (0, (4, 1, 1, 1)), (0, (4, 1, 1, 1, 1, 1)))


def rc(settings: dict[str, Any]) -> dict[Any, Any]:
    """Matplotlib's settings, for the screen or for the width at which the figure is printed."""
    return _RC | font_rc(settings["fonts"]) | (_PRINTED_RC if settings["width"] else {})


def styles(lines: list[dict[str, Any]], settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Matplotlib's line properties for each series.

    Curves of one series differ in their dashes, or in their colours if there is one estimator.
    """
    series = {line.get("of", line["name"]): line for line in lines}
    plain, result = _plain_styles([line | {"name": n} for n, line in series.items()], settings), {}
    coloured = sum(line["kind"] != "bound" for line in series.values()) <= 1
    for line in lines:
        look = dict(plain[line.get("of", line["name"])])
        if (case := line.get("case")) is not None and coloured:
            look["color"] = [*_COLOURS.values()][case % len(_COLOURS)]
        elif case is not None:
            look["linestyle"] = (*_DASHES, *_DOTS)[case % (len(_DASHES) + len(_DOTS))]
        look |= line.get("style", {})
        if look.get("markerfacecolor") != "white":
            look["markerfacecolor"] = look["color"]
        result[line["name"]] = look
    return result


def _plain_styles(
    lines: list[dict[str, Any]], settings: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    families = list(dict.fromkeys(line["family"] for line in lines if "family" in line))
    # In a scene, one solver at several oversamplings has one colour, and several dashes.
    solver = {family: _solver(family) if settings["scene"] else family for family in families}
    colour = _colours(list(dict.fromkeys(solver.values())))
    variants = {name: itertools.cycle(_VARIANTS) for name in colour}
    dash = {family: next(variants[solver[family]]) for family in families}
    marker = dict(zip(families, itertools.cycle(_MARKERS)))
    # Later markers are smaller, so that series which coincide all stay visible.
    size = {family: 3.5 + 1.5 * min(rank, 3) for rank, family in enumerate(reversed(families))}
    dashes, dots = itertools.cycle(_DASHES), itertools.cycle(_DOTS)
    inks = itertools.cycle(("black", "0.5") if settings["scene"] else ("black",))
    scale = 0.7 if settings["width"] else 1
    result = {}
    for line in lines:
        if line["kind"] == "bound":
            printed = line["name"].endswith("-as-printed")
            result[line["name"]] = {
                "color": "0.5" if printed else next(inks),
                "linestyle": next(dots if printed else dashes),
                "linewidth": 1.5 if printed else 1.0,
                "zorder": 3,
            }
        else:
            family, corrected = line["family"], line["kind"] == "corrected"
            result[line["name"]] = {
                "color": colour[solver[family]],
                "linestyle": "--" if corrected else dash[family],
                "linewidth": 1.4 * scale,
                "marker": marker[family],
                "markersize": (size[family] + (len(families) < 3)) * scale,
                "markeredgewidth": scale,
                "markerfacecolor": "white" if corrected else colour[solver[family]],
            }
    return result


def _solver(family: str) -> str:
    """The built-in solver that a series is named after, or else its own name."""
    words = re.sub(r"[\W_]+", "-", family.lower()) + "-"
    named = (name for name in _COLOURS | _BORROWED if words.startswith(f"{name}-"))
    return family if ".py" in family else next(named, family)


def _colours(solvers: list[str]) -> dict[str, str]:
    own = {name: _COLOURS[name] for name in solvers if name in _COLOURS}
    own |= {n: c for n, c in _BORROWED.items() if n in solvers and c not in own.values()}
    spare = [colour for colour in _COLOURS.values() if colour not in own.values()]
    colours = itertools.cycle(spare or _COLOURS.values())
    return {name: own.get(name) or next(colours) for name in solvers}
