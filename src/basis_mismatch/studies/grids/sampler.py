"""The trials of a grid study that share one sensing matrix and one mismatch."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from basis_mismatch.simulation import signals
from basis_mismatch.simulation.mismatch import grid_errors, unstructured_errors
from basis_mismatch.simulation.sensing import sensing_matrix
from basis_mismatch.simulation.streams import gaussian, stream
from basis_mismatch.studies.grids.point import GridPoint
from basis_mismatch.studies.trials.batch import Batch, TrueComponents
from basis_mismatch.studies.trials.estimates import at
from basis_mismatch.studies.trials.grid import Grid, make_grid
from basis_mismatch.studies.trials.kernel import periods_of
from basis_mismatch.studies.trials.mismatch import true_atoms_of
from basis_mismatch.studies.trials.point import Description


class Realisation(Batch):
    """Its signals are sparse vectors. Without a kernel, an atom's position is its number."""

    point_class = GridPoint

    @classmethod
    def draw(cls, draw: Description, realisation: int, files: dict[str, str]) -> np.ndarray:
        if "law" in draw:
            arguments = {name: value for name, value in draw.items() if name != "seed"}
            return sensing_matrix(stream(draw["seed"], "sensing", realisation), **arguments)
        if "truth" in draw:
            axis = make_grid(draw["kernel"], draw["grid"], files)
            positions = axis.grid + axis.cells * draw["delay_offset"]
            return true_atoms_of(draw, positions, realisation, f"realisation {realisation}", files)
        rng, atoms = stream(draw["seed"], "mismatch", realisation), draw["atoms"]
        if draw["model"] == "unstructured":
            return unstructured_errors(rng, (draw["measurements"], atoms), 1.0, draw["field"])
        errors = grid_errors(rng, atoms * draw["dimensions"], 1.0, draw["shape"])
        return errors.reshape(atoms, -1) if draw["dimensions"] > 1 else errors

    def _streams(self, purpose: str) -> Iterator[np.random.Generator]:
        return (stream(self.point.seed, purpose, trial) for trial in self.trials)

    @cached_property
    def axis(self) -> Grid | None:
        p = self.point
        return make_grid(p.kernel, p.grid, self.work.files) if p.kernel else None

    @cached_property
    def support(self) -> np.ndarray:
        """The true supports, (S, C), sorted and padded with −1."""
        p = self.point
        if isinstance(p.support, list):
            return np.tile(np.array(p.support)[:, None], len(self.trials) * self.vectors)
        if p.support == "bernoulli":
            arguments = (self.vectors, p.atoms, p.candidates, p.sparsity / p.candidates)
            drawn = [
                signals.bernoulli_supports(rng, *arguments) for rng in self._streams("support")
            ]
        elif self.axis and p.dimensions > 1:
            layout = (
                p.lattice,
                list(periods_of(self.axis.kernel) > 0),
                int(p.sparsity),
                p.separation,
            )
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
        """The true coefficients, (K, C)."""
        dense = np.zeros((self.point.atoms + 1, self.support.shape[1]), self.amplitudes.dtype)
        np.put_along_axis(dense, self.support, self.amplitudes, axis=0)
        return dense[:-1]

    @cached_property
    def truth(self) -> TrueComponents:
        support = self.support.T
        cells = at(self.axis.cells if self.axis else np.ones(self.point.atoms), support)
        return TrueComponents(
            at(self._positions(True), support), self.amplitudes.T[..., None], cells
        )

    @cached_property
    def clean(self) -> np.ndarray:
        """The measurements without noise, (N, C)."""
        clean = self.true_H @ self.theta
        return clean.real if self.point.real_part else clean

    @cached_property
    def _unit_noise(self) -> np.ndarray:
        p, rngs = self.point, self._streams("noise")
        return np.vstack([gaussian(rng, (self.vectors, p.measurements), p.field) for rng in rngs]).T

    def y(self, level: int) -> np.ndarray:
        return (self.clean + np.sqrt(self.noise[level]) * self._unit_noise)[..., None]

    @cached_property
    def sensing(self) -> np.ndarray | None:
        """It is scaled to give the kernel's atoms unit energy."""
        p, gain = self.point, self.axis.gain if self.axis else 1.0
        if draw := p.draws()["dictionary"]:
            return gain * self.work.drawn(draw, self.realisation)
        if p.sensing != "none":
            return gain * self.work.drawn(p.sensing)
        return None if gain == 1 or p.dictionary else gain * np.eye(p.samples)

    @cached_property
    def _errors(self) -> np.ndarray:
        """The true atoms, or else e or E."""
        drawn = self.work.drawn(self.point.draws()["mismatch"], self.realisation)
        return drawn if self.point.truth else np.sqrt(self.point.variance) * drawn

    def _perturbed(self, model: str, true: bool) -> bool:
        return self.point.model == model and true == self.point.off_grid

    def _positions(self, true: bool) -> np.ndarray:
        """The K positions that made the data, or those that the estimator believes in."""
        if not self.axis:
            return np.arange(float(self.point.atoms))
        cells = self.point.delay_offset + (self._errors if self._perturbed("grid", true) else 0)
        return self.axis.grid + self.axis.cells * cells

    @cached_property
    def grid(self) -> np.ndarray:
        return self._positions(False)

    def dictionary(self, true: bool, order: int = 0, used: np.ndarray | None = None) -> np.ndarray:
        """The true dictionary or the estimator's, or its derivative per grid cell.

        Given the `used` atoms, only their columns are sure to be right. With several coordinates
        the derivative is (D, N, K).
        """
        p = self.point
        if self.axis:
            columns = np.arange(p.atoms) if used is None else np.unique(np.maximum(used, 0))
            kernel, positions = self.axis.kernel, self._positions(true)[columns]
            if true and p.truth:
                atoms = self._errors[:, columns]
            else:
                atoms = kernel.derivative(positions, order) if order else kernel.atoms(positions)
            atoms = atoms if self.sensing is None else self.sensing @ atoms
            H = np.zeros((*atoms.shape[:-1], p.atoms), atoms.dtype)
            H[..., columns] = (
                atoms * self.axis.cells[columns].T[..., None, :] ** order if order else atoms
            )
        elif p.dictionary:
            H = self.work.drawn(p.derivative if order else p.dictionary)
            if self._perturbed("grid", true) and not order:  # eq. 6: there is no kernel to move
                H = H + self.work.drawn(p.derivative) * self._errors
        else:
            H = np.eye(p.atoms) if self.sensing is None else self.sensing
        if self._perturbed("unstructured", true) and not order:
            H = H + self._errors
        return H.astype(complex, copy=False) if p.field == "complex" else H

    @cached_property
    def _dictionaries(self) -> dict[int, np.ndarray]:
        return {}

    def columns(self, order: int, used: np.ndarray | slice = slice(None)) -> np.ndarray:
        if order not in self._dictionaries:
            self._dictionaries[order] = self.dictionary(False, order)
        return self._dictionaries[order][..., used]

    @cached_property
    def oracle_H(self) -> np.ndarray:
        """The estimator's dictionary, right on the true supports."""
        return self.dictionary(true=False, used=self.support)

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

    @property
    def sparsity(self) -> Any:
        """A Bernoulli support has its own size, and the estimator is told that in the same way."""
        if self.point.support != "bernoulli":
            return int(self.point.sparsity)
        return (self.support >= 0).sum(axis=0)

    @property
    def search(self) -> np.ndarray | None:
        if not self.axis or self.axis.is_even:
            return None
        return self.axis.ranges + self.point.delay_offset * self.axis.cells[[0, -1]].T
