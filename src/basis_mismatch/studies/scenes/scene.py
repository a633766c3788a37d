"""One point of a scene's sweep, with every default filled in."""

from dataclasses import dataclass
from typing import Any

from basis_mismatch.studies.trials.mismatch import is_own
from basis_mismatch.studies.trials.point import Description, Point

_PLACEMENT = ("seed", "kernel", "count", "positions", "ranges", "separation", "generator")


@dataclass(frozen=True, kw_only=True)
class Scene(Point):
    """Sources in the kernel's own units.

    Attributes:
        search: The (D, 2) range that estimators search, if it is not the kernel's own.
        count: The number of sources; None if only the generator knows it.
        positions: (L, D), or None if they are drawn.
        ranges: The (D, 2) ranges in which they are drawn.
        decay_db: The fall in power across the first of those.
        generator: The user's `function`, the parameters that it `takes`, and its `options`.
        positive: Whether real amplitudes keep a plus sign.
        tolerances: `gain_std`, `phase_std` and `sample_std`.
        units: The unit of each column of position errors, by its name.
    """

    search: list[list[float]] | None
    count: int | None
    positions: list[list[float]] | None
    ranges: list[list[float]]
    separation: list[float]
    powers_db: float | list[float]
    decay_db: float
    correlation: float
    generator: dict[str, Any] | None
    positive: bool
    noise: dict[str, Any]
    tolerances: dict[str, float]
    tell_count: bool
    units: dict[str, str]

    @property
    def dimensions(self) -> int:
        """D, the coordinates of a position."""
        return len(self.ranges)

    @property
    def placement(self) -> Description:
        """All that the true positions and atoms of a trial depend on."""
        names = (*_PLACEMENT, "snapshots", "field", "truth")
        own = bool(self.generator) or is_own(self.truth)
        return {name: getattr(self, name) for name in names} | {"own": own}

    def draws(self) -> dict[str, Description | None]:
        """Each trial has its own Ψ, which costs less to draw again than to read."""
        return {"mismatch": self.placement if self.truth or self.generator else None}
