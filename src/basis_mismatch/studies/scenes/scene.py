"""One point of a scene's sweep, with every default filled in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Scene:
    """What is simulated at one point. Most names are those of `studies.config.model`.

    Attributes:
        search: The (D, 2) range that estimators search, if it is not the kernel's own.
        sensing: A law, `none`, or a `hash:variable`.
        count: The number of sources; None if only the generator knows it.
        positions: (L, D), or None if they are drawn.
        ranges: The (D, 2) ranges in which they are drawn.
        decay_db: The fall in power across the first of those.
        generator: The user's `function`, the parameters that it `takes`, and its `options`.
        positive: Whether real amplitudes keep a plus sign.
        tolerances: `gain_std`, `phase_std` and `sample_std`.
        units: The unit of each column of position errors, by its name.
        options: The swept options of the estimators.
    """

    kernel: dict[str, Any]
    search: list[list[float]] | None
    measurements: int
    samples: int
    sensing: str
    field: str
    real_part: bool
    count: int | None
    positions: list[list[float]] | None
    ranges: list[list[float]]
    separation: list[float]
    powers_db: float | list[float]
    decay_db: float
    correlation: float
    generator: dict[str, Any] | None
    amplitudes: str
    positive: bool
    snapshots: int
    noise_variance: float
    noise: dict[str, Any]
    tolerances: dict[str, float]
    tell_count: bool
    seed: int
    units: dict[str, str]
    options: dict[str, Any]

    @property
    def dimensions(self) -> int:
        """D, the coordinates of a position."""
        return len(self.ranges)

    @property
    def has_mismatch(self) -> bool:
        """Whether the sensors have errors."""
        return any(self.tolerances.values())


def read_scenes(path: Path) -> list[Scene | None]:
    """The points that the plan stored, with None for one that is skipped."""
    return [entry and Scene(**entry) for entry in json.loads(path.read_bytes())]
