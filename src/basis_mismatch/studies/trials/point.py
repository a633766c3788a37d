"""One point of a sweep, with every default filled in, and the trials that a job covers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.fingerprint import digest


@dataclass(frozen=True)
class Point:
    """What is simulated at one point. The names are those of `studies.config.model.Setting`.

    `sensing` is a law, `none`, or like `dictionary` and `derivative` a `hash:variable`. `samples`
    counts the columns of Ψ, and `lattice` the cells along each coordinate. `real_part` marks real
    data with complex amplitudes. Errors are divided by `divisor`. `options` are the swept ones
    of the estimators.
    """

    measurements: int
    samples: int
    atoms: int
    lattice: list[int]
    sparsity: float
    support: str | list[int]
    separation: int
    candidates: int
    amplitudes: str
    amplitude_variance: float
    noise_variance: float
    divisor: int
    field: str
    real_part: bool
    sensing: str
    dictionary: str | None
    derivative: str | None
    kernel: dict[str, Any] | None
    delay_offset: float
    model: str
    variance: float
    shape: float
    off_grid: bool
    vectors: int | None
    seed: int
    options: dict[str, Any]

    @property
    def dimensions(self) -> int:
        """D, the coordinates of a position."""
        return len(self.lattice)

    @property
    def signal_energy(self) -> float:
        """σθ² = E‖θ‖²."""
        return self.amplitude_variance * self.sparsity

    def sensing_draw(self) -> dict[str, Any] | None:
        """All that Ψ depends on, or None if it is not random."""
        if self.sensing == "none" or ":" in self.sensing:
            return None
        field = "real" if self.sensing == "subsample" else self.field
        sizes = {"measurements": self.measurements, "samples": self.samples}
        return {"seed": self.seed, "law": self.sensing, "field": field, **sizes}

    def matrices(self) -> list[str]:
        """The user's matrices that the point needs."""
        return [m for m in (self.sensing, self.dictionary, self.derivative) if m and ":" in m]

    def mismatch_draw(self) -> dict[str, Any] | None:
        """All that the errors depend on once scaled to unit variance, or None without any."""
        common = {"seed": self.seed, "model": self.model, "atoms": self.atoms}
        if self.model == "grid":
            return {**common, "shape": self.shape, "dimensions": self.dimensions}
        if self.model == "unstructured":
            return {**common, "measurements": self.measurements, "field": self.field}
        return None


def read_points(path: Path) -> list[Point | None]:
    """The points that the plan stored, with None for one that is skipped."""
    return [entry and Point(**entry) for entry in json.loads(path.read_bytes())]


def member(draw: dict[str, Any] | str, realisation: int = 0) -> str:
    """The name under which a draw, or a user's matrix, is stored."""
    return f"{digest(json.dumps(draw, sort_keys=True))}-{realisation}"


@dataclass(frozen=True)
class Block:
    """`count` trials from trial `size`·`index` on, dealt in turn to `width` realisations."""

    index: int
    count: int
    size: int
    width: int

    @property
    def trials(self) -> np.ndarray:
        """The numbers of the trials."""
        return self.size * self.index + np.arange(self.count)

    @property
    def owners(self) -> np.ndarray:
        """The realisation of each trial."""
        return self.width * self.index + np.arange(self.count) % self.width

    @property
    def realisations(self) -> range:
        """The numbers of the realisations in use."""
        first = self.width * self.index
        return range(first, first + min(self.count, self.width))
