"""The unit of work: one realisation's trials, at all the points that differ only in their noise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from basis_mismatch.simulation import signals
from basis_mismatch.simulation.streams import gaussian, stream
from basis_mismatch.studies.trials.grid import Grid, make_axis
from basis_mismatch.studies.trials.point import Block, Point, member
from basis_mismatch.studies.trials.progress import Progress

# The most noise levels in one batch, so that its memory does not grow with the sweep.
MOST_LEVELS = 16


@dataclass(frozen=True, eq=False)
class Batch:
    """Signals and dictionaries for `trials` of one realisation, at each of the `noise` variances.

    A batch has a column for each noise level, trial and vector, in that order. `rows` and `slots`
    place its points and trials in the block's tables.
    """

    point: Point
    noise: np.ndarray
    realisation: int
    trials: np.ndarray
    rows: list[int]
    slots: np.ndarray
    axis: Grid | None
    stored: Mapping[str, Mapping[str, np.ndarray]]

    def _streams(self, purpose: str) -> Iterator[np.random.Generator]:
        return (stream(self.point.seed, purpose, trial) for trial in self.trials)

    @property
    def vectors(self) -> int:
        """The vectors of one trial."""
        return self.point.vectors or 1

    @cached_property
    def support(self) -> np.ndarray:
        """The true supports, (S, signals), sorted and padded with −1."""
        p = self.point
        if isinstance(p.support, list):
            return np.tile(np.array(p.support)[:, None], len(self.trials) * self.vectors)
        if p.support == "bernoulli":
            arguments = (self.vectors, p.atoms, p.candidates, p.sparsity / p.candidates)
            drawn = [
                signals.bernoulli_supports(rng, *arguments) for rng in self._streams("support")
            ]
        elif self.axis and p.dimensions > 1:
            layout = (p.lattice, list(self.axis.periods > 0), int(p.sparsity), p.separation)
            rngs = self._streams("support")
            drawn = [signals.lattice_supports(rng, self.vectors, *layout) for rng in rngs]
        else:
            sizes = (self.vectors, p.candidates, int(p.sparsity), p.separation)
            drawn = [signals.random_supports(rng, *sizes) for rng in self._streams("support")]
        return np.vstack(drawn).T

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """The true amplitudes, in the shape of `support`."""
        p = self.point
        field = "complex" if p.real_part else p.field
        supports = np.split(self.support.T, len(self.trials))
        return np.vstack(
            [
                signals.amplitudes(rng, support, p.amplitude_variance, p.amplitudes, field)
                for rng, support in zip(self._streams("amplitudes"), supports, strict=True)
            ]
        ).T

    @cached_property
    def theta(self) -> np.ndarray:
        """The true coefficients, (K, signals)."""
        dense = np.zeros((self.point.atoms + 1, self.support.shape[1]), self.amplitudes.dtype)
        np.put_along_axis(dense, self.support, self.amplitudes, axis=0)
        return dense[:-1]

    @cached_property
    def y(self) -> np.ndarray:
        """The measurements, (N, columns). Every noise level scales the same draw."""
        p = self.point
        shape = (self.vectors, p.measurements)
        noise = np.vstack([gaussian(rng, shape, p.field) for rng in self._streams("noise")]).T
        clean = self.true_H @ self.theta
        clean = clean.real if p.real_part else clean
        return np.hstack([clean + np.sqrt(variance) * noise for variance in self.noise])

    def by_column(self, by_signal: np.ndarray) -> np.ndarray:
        """Repeat what belongs to each signal, along the last axis, for every noise level."""
        return np.tile(by_signal, len(self.noise))

    def enter(self, table: np.ndarray, by_column: np.ndarray) -> None:
        """Put the mean over each trial's vectors into a (points, trials) table of the block."""
        by_trial = by_column.reshape(len(self.noise), len(self.trials), self.vectors).mean(axis=2)
        table[np.array(self.rows)[:, None], self.slots] = by_trial

    @cached_property
    def sensing(self) -> np.ndarray | None:
        """Ψ, scaled to give the kernel's atoms unit energy; None if it would change nothing."""
        p, gain = self.point, self.axis.gain if self.axis else 1.0
        if draw := p.sensing_draw():
            return gain * self.stored["dictionary"][member(draw, self.realisation)]
        if p.sensing != "none":
            return gain * self.stored["dictionary"][member(p.sensing)]
        return None if gain == 1 or p.dictionary else gain * np.eye(p.samples)

    @cached_property
    def _errors(self) -> np.ndarray:
        draw = self.point.mismatch_draw()
        assert draw
        return (
            np.sqrt(self.point.variance) * self.stored["mismatch"][member(draw, self.realisation)]
        )

    def _perturbed(self, model: str, true: bool) -> bool:
        return self.point.model == model and true == self.point.off_grid

    def positions(self, true: bool) -> np.ndarray:
        """The K positions that made the data, or those that the estimator believes in."""
        assert self.axis
        cells = self.point.delay_offset + (self._errors if self._perturbed("grid", true) else 0)
        return self.axis.grid + self.axis.cells * cells

    def dictionary(self, true: bool, order: int = 0, used: np.ndarray | None = None) -> np.ndarray:
        """The true dictionary or the estimator's, or its derivative per grid cell.

        Given the `used` atoms, only their columns are sure to be right. With several coordinates
        the derivative is (D, N, K).
        """
        p = self.point
        if self.axis:
            columns = np.arange(p.atoms) if used is None else np.unique(np.maximum(used, 0))
            kernel, positions = self.axis.kernel, self.positions(true)[columns]
            atoms = kernel.derivative(positions, order) if order else kernel.atoms(positions)
            atoms = atoms if self.sensing is None else self.sensing @ atoms
            H = np.zeros((*atoms.shape[:-1], p.atoms), atoms.dtype)
            H[..., columns] = (
                atoms * self.axis.cells[columns].T[..., None, :] ** order if order else atoms
            )
        elif p.dictionary:
            fixed = self.stored["dictionary"]
            H = fixed[member(str(p.derivative if order else p.dictionary))]
            if self._perturbed("grid", true) and not order:  # eq. 6: there is no kernel to move
                H = H + fixed[member(str(p.derivative))] * self._errors
        else:
            H = np.eye(p.atoms) if self.sensing is None else self.sensing
        if self._perturbed("unstructured", true) and not order:
            H = H + self._errors
        return H.astype(complex, copy=False) if p.field == "complex" else H

    @cached_property
    def true_H(self) -> np.ndarray:
        """The true dictionary, right on the true supports."""
        return self.dictionary(true=True, used=self.support)

    @property
    def grid_std(self) -> float | list[float] | None:
        """σe in the unit of each coordinate, under grid mismatch and if all cells are alike."""
        if self.point.model != "grid" or (self.axis and not self.axis.is_even):
            return None
        cell = self.axis.cells[0] if self.axis else 1.0
        return np.multiply(cell, self.point.variance**0.5).tolist()


@dataclass(frozen=True)
class Work:
    """A block of trials at every point of a sweep, and the files with its draws.

    `files` says where each of the user's files is, by the hash of its content.
    """

    points: list[Point | None]
    block: Block
    dictionary: Path
    mismatch: Path
    files: dict[str, str]

    def table(self, *more: int, fill: float = np.nan) -> np.ndarray:
        """An array with an entry for each point and trial."""
        return np.full((len(self.points), self.block.count, *more), fill)

    def batches(self) -> Iterator[Batch]:
        """Every batch of the block."""
        alike = defaultdict(list)
        points = {row: point for row, point in enumerate(self.points) if point}
        for row, point in points.items():
            alike[row if point.vectors else repr(replace(point, noise_variance=0))].append(row)
        groups = [
            rows[start : start + MOST_LEVELS]
            for rows in alike.values()
            for start in range(0, len(rows), MOST_LEVELS)
        ]
        trials, owners = self.block.trials, self.block.owners
        progress = Progress(len(points) * self.block.count)
        with np.load(self.dictionary) as matrices, np.load(self.mismatch) as errors:
            stored = {"dictionary": matrices, "mismatch": errors}
            for rows in groups:
                point = points[rows[0]]
                noise = np.array([points[row].noise_variance for row in rows])
                axis = make_axis(point.kernel, point.lattice, self.files) if point.kernel else None
                for realisation in self.block.realisations:
                    slots = np.flatnonzero(owners == realisation)
                    yield Batch(point, noise, realisation, trials[slots], rows, slots, axis, stored)
                    progress.advance(len(rows) * len(slots))
