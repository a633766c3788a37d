"""One trial of a scene: its sources, its sensors and its data, each from a stream of its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.files.arrays import read_matrix
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.simulation import noise, sources
from basis_mismatch.simulation.sensing import sensing_matrix
from basis_mismatch.simulation.streams import gaussian, stream, unit_variance
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.grid import make_kernel, periods_of
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.studies.trials.progress import Progress
from basis_mismatch.studies.trials.returned import given_components, has_positions


@dataclass(frozen=True, eq=False)
class Trial:
    """Trial `number` at the point `row`. `ranges` (D, 2) are those that estimators search."""

    scene: Scene
    kernel: Kernel
    ranges: np.ndarray
    files: dict[str, str]
    row: int
    number: int

    @property
    def where(self) -> str:
        """The trial, for a message."""
        return f"trial {self.number} (sweep point {self.row + 1})"

    def _stream(self, purpose: str) -> np.random.Generator:
        return stream(self.scene.seed, purpose, self.number)

    def call(self, own: dict[str, Any], /, **more: Any) -> Any:
        """Call a user's `function` with its `options`, and what it `takes` of the truth."""
        offered: dict[str, Callable[[], Any]] = {
            "kernel": lambda: self.kernel,
            "sensing": lambda: self.sensing,
            "y": lambda: self.as_given(self.y),
            "positions": lambda: self.kernel.positions(self.positions.T),
            "amplitudes": lambda: self.as_given(self.amplitudes),
            "powers": lambda: self.covariance,
        }
        given = vars(self.scene) | self.scene.tolerances | more
        named = {name: offered[name]() if name in offered else given[name] for name in own["takes"]}
        function = load(located(own["function"], self.files))
        seed = [self.scene.seed, self.number, 1]  # An estimator's ends in 0.
        return call_with(function, f"on {self.where}", seed, (), named | own["options"])

    def as_given(self, by_snapshot: np.ndarray) -> np.ndarray:
        """Without its last axis, if there is only one snapshot."""
        return by_snapshot[:, 0] if self.scene.snapshots == 1 else by_snapshot

    @cached_property
    def _generated(self) -> tuple[np.ndarray, np.ndarray | None]:
        assert self.scene.generator
        try:
            result = self.call(self.scene.generator, rng=self._stream("positions"))
            parts = (result.positions, result.amplitudes) if has_positions(result) else (result,)
            found = given_components(self.kernel, self.scene.snapshots, self.where, *parts)
        except ValueError as error:
            raise ValueError(f"the generator of sources {error}") from None
        if not all(np.isfinite(part).all() for part in found if part is not None):
            raise ValueError(f"the generator of sources returned NaN or infinity on {self.where}")
        return found

    @cached_property
    def positions(self) -> np.ndarray:
        """The true positions, (L, D)."""
        s = self.scene
        if s.generator:
            return self._generated[0]
        if s.positions is not None:
            return np.reshape(s.positions, (-1, s.dimensions))
        layout = np.array(s.ranges), np.array(s.separation), periods_of(self.kernel)
        return sources.random_positions(self._stream("positions"), s.count or 0, *layout)

    @property
    def _amplitude_field(self) -> str:
        return "complex" if self.scene.real_part else self.scene.field

    @cached_property
    def covariance(self) -> np.ndarray:
        """That of the amplitudes, (L, L), and complex if they are."""
        s = self.scene
        if s.generator and (given := self._generated[1]) is not None:
            P = given @ given.conj().T / s.snapshots
        else:
            low, high = s.ranges[0]
            levels = s.powers_db - s.decay_db * (self.positions[:, 0] - low) / (high - low)
            P = sources.source_covariance(10 ** (levels / 10), s.correlation)
        return P.astype(complex) if self._amplitude_field == "complex" else P

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """The true amplitudes, (L, T). More snapshots extend fewer."""
        s, field = self.scene, self._amplitude_field
        if s.generator and (given := self._generated[1]) is not None:
            if field == "real" and np.iscomplexobj(given):
                raise ValueError("the generator's amplitudes are complex; set `field: complex`")
            return given.astype(complex if field == "complex" else float)
        shape = (s.snapshots, len(self.positions))
        own = unit_variance(self._stream("amplitudes"), shape, s.amplitudes, field).T
        if s.correlation:
            common = gaussian(self._stream("common amplitude"), (s.snapshots,), field)
            own = np.sqrt(1 - s.correlation) * own + np.sqrt(s.correlation) * common
        if s.positive:
            own = np.abs(own)
        return np.sqrt(self.covariance.diagonal().real)[:, None] * own

    def signal(self, atoms: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
        """The sum (M, T) of some atoms."""
        total = atoms @ amplitudes
        return total.real if self.scene.real_part else total

    @cached_property
    def clean(self) -> np.ndarray:
        """What exact sensors would receive at all of the kernel's samples without noise, (M, T)."""
        return self.signal(self.kernel.atoms(self.positions), self.amplitudes)

    @cached_property
    def sensing(self) -> np.ndarray | None:
        """Ψ. A drawn one gives a measurement the mean power of a sample."""
        s = self.scene
        if s.sensing == "none":
            return None
        if ":" in s.sensing:
            return _matrix(s.sensing, located(s.sensing, self.files))
        Psi = sensing_matrix(self._stream("sensing"), s.measurements, s.samples, s.sensing, s.field)
        return np.sign(Psi) if s.sensing == "subsample" else Psi * (len(Psi) / s.samples) ** 0.5

    def measured(self, values: np.ndarray) -> np.ndarray:
        """Ψ times (…, M, P) values."""
        if self.sensing is None:
            return values
        if self.scene.sensing == "subsample":
            return values[..., self.sensing.argmax(axis=1), :]
        return self.sensing @ values

    def _received(self) -> np.ndarray:
        """Sample m of an atom is (1 + γₘ)·exp(iψₘ)·φ(xₘ + δₘ)."""
        if not self.scene.has_mismatch:
            return self.clean
        rng, std, kernel = self._stream("mismatch"), self.scene.tolerances, self.kernel
        gain, phase = rng.standard_normal((2, self.scene.samples, 1))
        if std["sample_std"]:
            kernel = kernel.moved(std["sample_std"] * rng.standard_normal(kernel.samples.shape))
        atoms = (1 + std["gain_std"] * gain) * kernel.atoms(self.positions)
        if std["phase_std"]:
            atoms = atoms * np.exp(1j * std["phase_std"] * phase)
        return self.signal(atoms, self.amplitudes)

    @cached_property
    def y(self) -> np.ndarray:
        """The data, (N, T). Every noise level scales the same draw."""
        s = self.scene
        draw = gaussian(self._stream("noise"), (s.snapshots, s.measurements), s.field)
        if degrees := s.noise["degrees_of_freedom"]:
            draw = noise.heavy_tailed(self._stream("tails"), draw, degrees)
        if s.noise["correlation"]:
            draw = noise.coloured(draw, s.noise["correlation"])
        y = self.measured(self._received()) + np.sqrt(s.noise_variance) * draw.T
        return noise.quantised(y, s.noise["bits"]) if s.noise["bits"] else y


@lru_cache(maxsize=1)
def _matrix(reference: str, place: str) -> np.ndarray:
    """A user's matrix. Its `reference` holds its hash, which keys the cache."""
    path, _, variable = place.rpartition(":")
    return read_matrix(Path(path), variable or None)


def score_block(
    scenes: list[Scene | None],
    block: Block,
    files: dict[str, str],
    score: Callable[[Trial], dict[str, Any]],
) -> dict[str, np.ndarray]:
    """A (points, trials) table for each name that `score` gives, with NaN where it gives none."""
    tables: dict[str, np.ndarray] = {}
    for slot, trial in _trials(scenes, block, files):
        for name, value in score(trial).items():
            if name not in tables:
                tables[name] = np.full((len(scenes), block.count), np.nan)
            tables[name][trial.row, slot] = value
    return tables


def _trials(
    scenes: list[Scene | None], block: Block, files: dict[str, str]
) -> Iterator[tuple[int, Trial]]:
    progress = Progress(block.count * sum(map(bool, scenes)))
    for row, scene in enumerate(scenes):
        if scene:
            kernel, ranges = make_kernel(scene.kernel, files)
            for slot, number in enumerate(block.trials.tolist()):
                yield slot, Trial(scene, kernel, ranges, files, row, number)
                progress.advance()
