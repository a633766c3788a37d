"""Take out components that fit the data without being real: cancelling ones, and split lines."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.selection import Selector, coherence

# A component cancels others, or the background, if it has this many times the energy of their
# sum. Up to the second factor it may stay if its amplitude is five standard errors from zero.
_CANCELS, _CANCELS_FAR = 4.0, 100.0
# Under local noise, components closer than this many cells may be one imperfect line.
_CLOSE = 1.5
# They stay apart if both amplitudes are this many standard errors from zero,
_CONVINCING = 10.0
# or if one line in their place would miss this share of its own energy.
_IMPERFECTION = 0.04
# Misfit beside a line counts if noise would give as much with no more than this probability.
_UNLIKELY = 0.02
# It is measured with atoms at these distances, in cells.
_PROBES = np.array([-1.8, -0.8, 0.8, 1.8])
_BLOCK_ENTRIES = 2**18


class Tidier:
    """The checks on a fitted mixture.

    Attributes:
        careful: Whether lines may be imperfect, as under local noise.
        removed: The position of each significant component taken out.
    """

    def __init__(self, selector: Selector, absorbed: NDArray | float = 0.0) -> None:
        """`absorbed` is noise at each component that the residual no longer shows."""
        self.selector, self._absorbed = selector, absorbed
        self.careful = bool(selector.scan.margin)
        self.removed: list[float] = []
        self._last: tuple[Mixture, tuple[NDArray, NDArray, NDArray]] | None = None

    def levels(self, mixture: Mixture) -> NDArray:
        """The noise level at each component, with the misfit of imperfect lines near it."""
        levels, spill, _ = self._assess(mixture)
        return levels + spill.max(1, initial=0)

    def misfit_chance(self, mixture: Mixture) -> NDArray:
        """The probability that noise alone leaves as much misfit beside each component."""
        return self._assess(mixture)[2]

    def _assess(self, mixture: Mixture) -> tuple[NDArray, NDArray, NDArray]:
        """The levels, what each line's misfit (by column) adds to them, and its chance."""
        if self._last is None or self._last[0] is not mixture:
            record, noise = mixture.record, self.selector.noise(mixture)
            levels = noise.at(mixture.positions, mixture.shapes) + self._absorbed
            spill, chance = np.zeros((mixture.count,) * 2), np.ones(mixture.count)
            dof = len(_PROBES) * record.linear
            if self.careful and mixture.count and noise.dof > 2 * dof:
                misfit = _misfit(mixture)
                others = np.maximum((noise.dof * levels - misfit) / (noise.dof - dof), levels / 2)
                chance = fdtrc(dof, noise.dof - dof, misfit / (dof * others))
                # What shows beside a line is the measure of what has gone into its parameters.
                excess = np.maximum(misfit - dof * levels, 0) * (chance < _UNLIKELY)
                cells = _distances(mixture) / mixture.units[: mixture.count]
                spill = (
                    excess
                    / np.maximum(cells / _CLOSE, 1) ** 2
                    / (record.linear + record.model.free)
                )
            self._last = mixture, (levels, spill, chance)
        return self._last[1]

    def cancelling(self, mixture: Mixture) -> NDArray:
        """Which components are large only because others, or the background, undo them."""
        if mixture.inflation.max(initial=0) < _CANCELS:
            return np.zeros(mixture.count, bool)
        a = mixture.amplitudes
        products = mixture.fold((mixture.gram * (a.conj() @ a.T)).real)
        groups = coherence(mixture, mixture.gram) > 0.3
        together = ((groups @ products) * groups).sum(1)
        unsure = (mixture.worth[1] < 25 * self.levels(mixture)) | mixture.at_edge.any(0)
        return mixture.energies > np.where(unsure, _CANCELS, _CANCELS_FAR) * together

    def _split(self, mixture: Mixture, needed: NDArray) -> NDArray:
        """Which components are the weaker half of an unconvincing close pair."""
        cells = mixture.units[: mixture.count]
        apart = _distances(mixture) / np.minimum(cells[:, None], cells)
        unsure = mixture.worth[1] < _CONVINCING**2 * self.levels(mixture)
        doubtful = (apart < _CLOSE) & (unsure[:, None] | unsure) & ~needed[:, None]
        if mixture.record.model.free == 2:
            # Two widths about one centre are the shape of one line, however well they are known.
            doubtful |= apart < 0.3
        return (doubtful & (mixture.energies[:, None] < mixture.energies)).any(1)

    def _weak(self, mixture: Mixture) -> NDArray:
        """Which components are within the misfit of a far stronger line, or too broad."""
        levels, spill, _ = self._assess(mixture)
        stronger = mixture.energies[:, None] < _IMPERFECTION * mixture.energies
        bars = self.selector.noise(mixture).factor * (levels + (spill * stronger).max(1))
        return ((mixture.worth[0] < bars) & stronger.any(1)) | mixture.too_broad

    def tidy(self, mixture: Mixture, prune: bool) -> Mixture:
        """Remove the faulty components, the least useful first; with `prune`, the weak ones too."""
        selector = self.selector
        needed = np.zeros(mixture.count, bool)
        while mixture.count:
            cancelling = self.cancelling(mixture)
            split = weak = np.zeros(mixture.count, bool)
            if self.careful:
                split, weak = self._split(mixture, needed), prune & self._weak(mixture) & ~needed
            if not (faulty := cancelling | split | weak).any():
                break
            index = np.where(faulty, mixture.worth[0], np.inf).argmin()
            place = float(mixture.positions[index])
            significant = selector.bars(mixture)[index]
            smaller = selector.settle(mixture.minus(index))
            loss = smaller.outlook[1] - mixture.outlook[1]
            if loss > significant:
                excusable = split[index] and not (cancelling[index] or needed[index])
                if excusable and loss > _IMPERFECTION * _energy_near(smaller, place):
                    needed[index] = True
                    continue
                if cancelling[index] or split[index]:
                    self.removed.append(place)
            mixture, needed = smaller, np.delete(needed, index)
        return selector.prune(mixture) if prune and not self.careful else mixture


def _energy_near(mixture: Mixture, place: float) -> float:
    """The energy of the strongest line whose imperfection could show at `place`."""
    distances = mixture.record.region.distance(mixture.positions, np.array(place))
    near = distances < 2 * _CLOSE * mixture.units[: mixture.count]
    return float(mixture.energies[near].max()) if near.any() else np.inf


def _distances(mixture: Mixture) -> NDArray:
    return mixture.record.region.distance(mixture.positions[:, None], mixture.positions)


def _misfit(mixture: Mixture) -> NDArray:
    """The energy that atoms on either side of each component would take from the residual."""
    model, residual = mixture.record.model, mixture.outlook[0]
    count, parts = mixture.count, model.parts
    own = mixture.rows.reshape(-1, count, parts, model.size).swapaxes(0, 1)
    energies = []
    for block in np.array_split(
        np.arange(count), min(count, 1 + count * model.size // _BLOCK_ENTRIES)
    ):
        places = mixture.positions[block, None] + _PROBES * mixture.units[block, None]
        places = np.clip(places, *model.kernel.domain)
        probes = model.rows(places.ravel(), mixture.shapes[block].repeat(len(_PROBES)))[0][0]
        shape = (len(block), -1, model.size)
        rows = np.concatenate([own[block].reshape(shape), probes.reshape(shape)], axis=1)
        rows /= np.linalg.norm(rows, axis=2, keepdims=True) + 1e-300
        gram = rows.conj() @ rows.swapaxes(1, 2) + 1e-9 * np.eye(rows.shape[1])
        along = np.linalg.solve(np.linalg.cholesky(gram), rows.conj() @ residual.T)
        energies.append((np.abs(along[:, -len(_PROBES) * parts :]) ** 2).sum((1, 2)))
    return np.concatenate(energies)
