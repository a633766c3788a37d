"""One point of a grid study's sweep, with every default filled in."""

from dataclasses import dataclass

from basis_mismatch.studies.trials.mismatch import is_own
from basis_mismatch.studies.trials.point import Description, Point


@dataclass(frozen=True, kw_only=True)
class GridPoint(Point):
    """`dictionary` and `derivative` are each a `hash:variable`, and `lattice` counts the cells
    along each coordinate. Errors are divided by `divisor`."""

    atoms: int
    lattice: list[int]
    sparsity: float
    support: str | list[int]
    separation: int
    candidates: int
    amplitude_variance: float
    divisor: int
    dictionary: str | None
    derivative: str | None
    delay_offset: float
    model: str
    variance: float
    shape: float
    off_grid: bool

    @property
    def dimensions(self) -> int:
        """D, the coordinates of a position."""
        return len(self.lattice)

    @property
    def signal_energy(self) -> float:
        """σθ² = E‖θ‖²."""
        return self.amplitude_variance * self.sparsity

    def arrays(self) -> list[str]:
        return [*super().arrays(), *filter(None, (self.dictionary, self.derivative))]

    def draws(self) -> dict[str, Description | None]:
        """Errors e and E are drawn at unit variance, so that one draw serves every σe²."""
        sensing = mismatch = None
        if self.sensing != "none" and ":" not in self.sensing:
            field = "real" if self.sensing == "subsample" else self.field
            sizes = {"measurements": self.measurements, "samples": self.samples}
            sensing = {"seed": self.seed, "law": self.sensing, "field": field, **sizes}
        common = {"seed": self.seed, "model": self.model, "atoms": self.atoms}
        if self.truth:
            names = ("truth", "kernel", "grid", "delay_offset", "field")
            mismatch = common | {name: getattr(self, name) for name in names}
            mismatch["own"] = is_own(self.truth)
        elif self.model == "grid":
            mismatch = common | {"shape": self.shape, "dimensions": self.dimensions}
        elif self.model == "unstructured":
            mismatch = common | {"measurements": self.measurements, "field": self.field}
        return {"dictionary": sensing, "mismatch": mismatch}
