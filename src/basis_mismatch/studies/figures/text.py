"""Text in figures. A dollar sign is itself, unless the study asks for mathematics."""

import re
import textwrap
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


def literal(text: str) -> str:
    """`text` in the form that Matplotlib draws letter for letter."""
    return text.replace("$", r"\$")


def written(text: str, settings: dict[str, Any]) -> str:
    """A title or label of the user's, in the form that Matplotlib draws as it was meant."""
    return text if settings["math"] else literal(text)


def fill(text: str, letters: int) -> str:
    """`text` in lines of about this many letters, with no break within mathematics."""
    if "$" not in text:
        return textwrap.fill(text, letters)
    # Spaces in a formula are hidden as NUL, which textwrap takes for a letter.
    joined = MATH.sub(lambda formula: formula[0].replace(" ", "\0"), text)
    lines = textwrap.fill(joined, letters, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def check_math(text: str) -> None:
    """Refuse a label that Matplotlib could not draw."""
    from matplotlib.mathtext import MathTextParser  # Slow to load, and few plans need it.

    for line in text.split("\n"):
        dollars = line.count("$") - line.count(r"\$")
        if dollars % 2:
            raise ValueError(f"a $ is not closed in '{line}'; write \\$ for a dollar sign")
        try:
            if dollars:
                MathTextParser("path").parse(line)
        except (ValueError, RecursionError) as error:
            reason = re.sub(r"^\w+: |\s*\(at char.*", "", str(error).strip().splitlines()[-1])
            raise ValueError(f"'{line}' is not valid mathematics: {reason}") from None
