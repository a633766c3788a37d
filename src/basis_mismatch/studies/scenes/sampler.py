"""One trial of a scene: its sources, its sensors and its data, each from a stream of its own."""

from functools import cached_property
from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.simulation import noise, sources
from basis_mismatch.simulation.sensing import sensing_matrix
from basis_mismatch.simulation.streams import gaussian, stream, unit_variance
from basis_mismatch.studies.scenes.scanned import ScannedAtoms, is_scanned
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.batch import Batch, TrueComponents
from basis_mismatch.studies.trials.estimates import field
from basis_mismatch.studies.trials.grid import Grid, make_grid
from basis_mismatch.studies.trials.kernel import cells_at, make_kernel, periods_of
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.mismatch import true_atoms_of
from basis_mismatch.studies.trials.point import Description
from basis_mismatch.studies.trials.returned import given_components, has_positions
from basis_mismatch.studies.trials.store import table


class Trial(Batch):
    """Each trial is a realisation of its own, so the batch has one record."""

    point_class, noise_chance, scales_penalty = Scene, 0.01, True
    kernel: Kernel

    @classmethod
    def draw(cls, draw: Description, realisation: int, files: dict[str, str]) -> np.ndarray:
        """One row, with the `positions`, and any `amplitudes` and true `atoms`."""
        kernel, amplitudes = make_kernel(draw["kernel"], files)[0], None
        rng, ranges = stream(draw["seed"], "positions", realisation), np.array(draw["ranges"])
        if draw["generator"]:
            positions, amplitudes = _generated(draw, kernel, rng, realisation, files)
        elif draw["positions"] is not None:
            positions = np.reshape(draw["positions"], (-1, len(ranges)))
        else:
            layout = ranges, np.array(draw["separation"]), periods_of(kernel)
            positions = sources.random_positions(rng, draw["count"], *layout)
        fields = {"positions": positions, "amplitudes": amplitudes}
        if draw["truth"]:
            given = kernel.positions(positions.T)
            fields["atoms"] = true_atoms_of(draw, given, realisation, f"trial {realisation}", files)
        return table(1, **{name: each[None] for name, each in fields.items() if each is not None})

    def _stream(self, purpose: str) -> np.random.Generator:
        return stream(self.point.seed, purpose, self.realisation)

    @cached_property
    def _drawn(self) -> np.ndarray:
        return self.work.drawn(self.point.placement, self.realisation)[0]

    @property
    def positions(self) -> np.ndarray:
        """The true positions, (L, D)."""
        return self._drawn["positions"]

    @property
    def ranges(self) -> np.ndarray:
        """Those (D, 2) that estimators search."""
        return make_kernel(self.point.kernel, self.work.files)[1]

    @property
    def _amplitude_field(self) -> str:
        return "complex" if self.point.real_part else self.point.field

    @cached_property
    def covariance(self) -> np.ndarray:
        """That of the amplitudes, (L, L), and complex if they are."""
        s = self.point
        if (given := field(self._drawn, "amplitudes")) is not None:
            P = given @ given.conj().T / s.snapshots
        else:
            low, high = s.ranges[0]
            levels = s.powers_db - s.decay_db * (self.positions[:, 0] - low) / (high - low)
            P = sources.source_covariance(10 ** (levels / 10), s.correlation)
        return P.astype(complex) if self._amplitude_field == "complex" else P

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """The true amplitudes, (L, T). More snapshots extend fewer."""
        s, kind = self.point, self._amplitude_field
        if (given := field(self._drawn, "amplitudes")) is not None:
            if kind == "real" and np.iscomplexobj(given):
                raise ValueError("the generator's amplitudes are complex; set `field: complex`")
            return given.astype(complex if kind == "complex" else float)
        shape = (s.snapshots, len(self.positions))
        own = unit_variance(self._stream("amplitudes"), shape, s.amplitudes, kind).T
        if s.correlation:
            common = gaussian(self._stream("common amplitude"), (s.snapshots,), kind)
            own = np.sqrt(1 - s.correlation) * own + np.sqrt(s.correlation) * common
        if s.positive:
            own = np.abs(own)
        return np.sqrt(self.covariance.diagonal().real)[:, None] * own

    @cached_property
    def truth(self) -> TrueComponents:
        cells = cells_at(self.kernel, self.positions) if len(self.positions) else self.positions
        return TrueComponents(self.positions[None], self.amplitudes[None], cells[None])

    def signal(self, atoms: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        """The sum (M, T) of some atoms."""
        total = atoms @ amplitudes
        return total.real if self.point.real_part else total

    @cached_property
    def clean(self) -> np.ndarray:
        """What exact sensors would receive at all of the kernel's samples without noise, (M, T)."""
        return self.signal(self.kernel.atoms(self.positions), self.amplitudes)

    @cached_property
    def sensing(self) -> np.ndarray | None:
        """A drawn one gives a measurement the mean power of a sample."""
        s = self.point
        if s.sensing == "none":
            return None
        if ":" in s.sensing:
            return self.work.drawn(s.sensing)
        Psi = sensing_matrix(self._stream("sensing"), s.measurements, s.samples, s.sensing, s.field)
        return np.sign(Psi) if s.sensing == "subsample" else Psi * (len(Psi) / s.samples) ** 0.5

    def measured(self, values: np.ndarray) -> np.ndarray:
        """Ψ times (…, M, P) values."""
        if self.sensing is None:
            return values
        if self.point.sensing == "subsample":
            return values[..., self.sensing.argmax(axis=1), :]
        return self.sensing @ values

    @cached_property
    def received(self) -> np.ndarray:
        """The measurements without noise, (N, T)."""
        atoms = field(self._drawn, "atoms")
        return self.measured(self.clean if atoms is None else self.signal(atoms, self.amplitudes))

    @cached_property
    def _unit_noise(self) -> np.ndarray:
        s = self.point
        draw = gaussian(self._stream("noise"), (s.snapshots, s.measurements), s.field)
        if degrees := s.noise["degrees_of_freedom"]:
            draw = noise.heavy_tailed(self._stream("tails"), draw, degrees)
        return (noise.coloured(draw, s.noise["correlation"]) if s.noise["correlation"] else draw).T

    def y(self, level: int) -> np.ndarray:
        y, bits = (
            self.received + np.sqrt(self.noise[level]) * self._unit_noise,
            self.point.noise["bits"],
        )
        return (noise.quantised(y, bits) if bits else y)[:, None]

    @cached_property
    def axis(self) -> Grid:
        return make_grid(self.point.kernel, self.point.grid, self.work.files)

    @property
    def grid(self) -> np.ndarray:
        return self.axis.grid

    @cached_property
    def _H(self) -> np.ndarray:
        return self._in_field(self.measured(self.axis.atoms))

    @property
    def products(self) -> np.ndarray | ScannedAtoms:
        """The dictionary, for a solver that needs only products with it."""
        if not (isinstance(self.kernel, Fourier) and is_scanned(self.point, self.work.files)):
            return self._H
        kept = self.measured(np.arange(self.point.samples)[:, None])[:, 0]
        return ScannedAtoms(self.kernel, self.grid, kept)

    def _in_field(self, H: np.ndarray) -> np.ndarray:
        return H.astype(complex, copy=False) if self.point.field == "complex" else H

    def columns(self, order: int, used: np.ndarray | slice = slice(None)) -> np.ndarray:
        if order:
            slopes = self.measured(self.kernel.derivative(self.grid[used]))
            return slopes * self.axis.cells[used].T[..., None, :]
        if isinstance(used, slice):
            return self._H[:, used]
        return self._in_field(self.measured(self.kernel.atoms(self.grid[used])))

    @property
    def sparsity(self) -> int | None:
        return len(self.positions) if self.point.tell_count else None

    @property
    def search(self) -> np.ndarray | None:
        return None if self.point.search is None else np.squeeze(self.point.search)

    def peaks(self, support: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """All, if they are no more than the count, and otherwise the largest local maxima."""
        used = support >= 0
        if self.sparsity is not None and used.sum() <= self.sparsity:
            return used
        values = np.zeros(len(self.grid))
        values[support[used]] = sizes[used]
        atoms = values if self.axis.peaks.is_lattice else self.axis.atoms
        return np.isin(support, self.axis.peaks.highest(values, atoms, self.sparsity))

    def offered(self, name: str, level: int, record: int) -> Any:
        if name in self.point.tolerances:
            return self.point.tolerances[name]
        return self.covariance if name == "powers" else super().offered(name, level, record)


def _generated(
    draw: Description, kernel: Kernel, rng: np.random.Generator, trial: int, files: dict[str, str]
) -> tuple[np.ndarray, np.ndarray | None]:
    own, where, offered = draw["generator"], f"trial {trial}", draw | {"rng": rng, "kernel": kernel}
    named = {name: offered[name] for name in own["takes"]} | own["options"]
    try:
        function = load(located(own["function"], files))
        result = call_with(function, f"on {where}", [draw["seed"], trial, 1], (), named)
        parts = (result.positions, result.amplitudes) if has_positions(result) else (result,)
        found = given_components(kernel, draw["snapshots"], where, *parts)
    except ValueError as error:
        raise ValueError(f"the generator of sources {error}") from None
    if not all(np.isfinite(part).all() for part in found if part is not None):
        raise ValueError(f"the generator of sources returned NaN or infinity on {where}")
    return found
