"""How series look: one colour for a solver and its BiCE form, and greys for bounds."""

import itertools
from typing import Any

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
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
_MARKERS = "os^DvP<X>"
_DASHES = ("-", (0, (6, 2)), (0, (6, 2, 1, 2)), (0, (2, 1.5)), (0, (8, 2, 1, 2, 1, 2)))
_DOTS = ((0, (1, 1.5)), (0, (3, 1.5, 1, 1.5)), (0, (4, 3)))

AXIS_LABELS = {
    "snr_db": "SNR (dB)",
    "measurements": "Measurements N",
    "atoms": "Atoms K",
    "sparsity": "Sparsity L",
    "probability": "Probability P",
    "noise_variance": "Noise variance σ²",
    "signal_energy": "Signal energy",
    "mismatch.variance": "Mismatch variance σₑ²",
    "mismatch.shape": "Shape s of the grid errors",
    "delay_offset": "Delay offset (cells)",
    "vectors": "Vectors through one dictionary",
}
SYMBOLS = {
    "snr_db": "SNR (dB)",
    "measurements": "N",
    "atoms": "K",
    "sparsity": "L",
    "probability": "P",
    "noise_variance": "σ²",
    "mismatch.variance": "σₑ²",
    "mismatch.shape": "s",
}


def styles(lines: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Matplotlib's line properties for each series."""
    families = list(dict.fromkeys(line["family"] for line in lines if "family" in line))
    spare = [colour for name, colour in _COLOURS.items() if name not in families]
    colours = itertools.cycle(spare or _COLOURS.values())
    colour = {family: _COLOURS.get(family) or next(colours) for family in families}
    marker = dict(zip(families, itertools.cycle(_MARKERS)))
    # Later markers are smaller, so that series which coincide all stay visible.
    size = {family: 3.5 + 1.5 * min(rank, 3) for rank, family in enumerate(reversed(families))}
    dashes, dots = itertools.cycle(_DASHES), itertools.cycle(_DOTS)
    result = {}
    for line in lines:
        if line["kind"] == "bound":
            printed = line["name"].endswith("-as-printed")
            result[line["name"]] = {
                "color": "0.5" if printed else "black",
                "linestyle": next(dots if printed else dashes),
                "linewidth": 1.5 if printed else 1.0,
                "zorder": 3,
            }
        else:
            own, corrected = colour[line["family"]], line["kind"] == "corrected"
            result[line["name"]] = {
                "color": own,
                "linestyle": "--" if corrected else "-",
                "linewidth": 1.4,
                "marker": marker[line["family"]],
                "markersize": size[line["family"]] + (len(families) < 3),
                "markerfacecolor": "white" if corrected else own,
            }
    return result
