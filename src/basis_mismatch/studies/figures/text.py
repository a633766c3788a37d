"""Text in figures. A dollar sign is itself, unless the study asks for mathematics."""

import logging
import re
import textwrap
import unicodedata
from typing import Any

MATH = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$")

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
SCENE_LABELS = {
    "sources.powers_db": "Source power (dB)",
    "sources.decay_db": "Decay of the profile (dB)",
    "sources.correlation": "Source correlation",
    "noise.correlation": "Noise correlation",
    "mismatch.gain_std": "RMS gain error",
    "mismatch.phase_std": "RMS phase error (rad)",
    "mismatch.sample_std": "RMS error of the samples' places",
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


def key_label(key: str, position_unit: str = "") -> str:
    """The label of a swept key that has none of its own, from its name and its unit."""
    parts = key.split(".")
    name = next(part for part in reversed(parts) if not part.isdigit())
    places = ", ".join(part for part in parts if part.isdigit())
    unit = "dB" if name.endswith("_db") else position_unit * (name in ("positions", "range"))
    text = name.removesuffix("_db").replace("_", " ").capitalize()
    if places and parts[0] == "sources" and name != "range":
        text = f"{text.removesuffix('s')} of source"
    return " ".join(filter(None, [text, places, unit and f"({unit})"]))


def literal(text: str) -> str:
    """`text` in the form that Matplotlib draws letter for letter."""
    return text.replace("\t", " ").replace("$", r"\$")


def written(text: str, settings: dict[str, Any]) -> str:
    """A title or label of the user's, in the form that Matplotlib draws as it was meant."""
    return text.replace("\t", " ") if settings["math"] else literal(text)


def length(text: str) -> int:
    """How many Latin letters are as wide as `text`. A Chinese one counts as two."""
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def fill(text: str, letters: int) -> str:
    """`text` in lines of about this many letters, with no break within mathematics."""
    letters = letters * len(text) // length(text) if text else letters
    if "$" not in text:
        return textwrap.fill(text, letters)
    # Spaces in a formula are hidden as NUL, which textwrap takes for a letter.
    joined = MATH.sub(lambda formula: formula[0].replace(" ", "\0"), text)
    lines = textwrap.fill(joined, letters, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def check_math(text: str) -> None:
    """Refuse a label that Matplotlib could not draw."""
    for line in text.split("\n"):
        dollars = line.count("$") - line.count(r"\$")
        if dollars % 2:
            raise ValueError(f"a $ is not closed in '{line}'; write \\$ for a dollar sign")
        try:
            if dollars:
                _glyphs(line, "dejavusans")
        except (ValueError, RecursionError) as error:
            reason = re.sub(r"^\w+: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
            raise ValueError(f"'{line}' is not valid mathematics: {reason}") from None


def has_glyphs(formula: str, fontset: str) -> bool:
    """Whether one of Matplotlib's sets of fonts for mathematics has all that a formula needs."""
    # It draws a currency sign for what it lacks. Computer Modern has another symbol in that place.
    glyphs = _glyphs(formula.replace("¤", "x"), fontset)
    return all(
        code != ord("¤") or font.family_name.startswith("cm") for font, _, code, *_ in glyphs
    )


def _glyphs(line: str, fontset: str) -> list[Any]:
    # Matplotlib is slow to load, and few plans need it.
    from matplotlib.font_manager import FontProperties
    from matplotlib.mathtext import MathTextParser

    log = logging.getLogger("matplotlib.mathtext")
    log.addFilter(quiet := lambda _: False)  # It would report each missing glyph at the terminal.
    try:
        font = FontProperties(math_fontfamily=fontset)
        return list(MathTextParser("path").parse(line, prop=font).glyphs)
    finally:
        log.removeFilter(quiet)
