"""Rebuild a cluster of neighbouring components from every choice of the cells that it covers.

Components in adjacent cells can settle between their true places, where no small step and no
single exchange improves the fit. At a high SNR one such trial in a thousand rules the mean error.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.record import Record
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.selection import Selector, is_better

# A cluster is what lies within this many cells of its centre, on at most so many places.
_REACH, _PLACES = 3.5, 8
_TRIED, _ROUNDS = 3, 4
# Signs of a tangle: a position that lies, or is pulled, this far off the grid in standard
# deviations; a residual this unlikely beside a component; or a residual that peaks beside a
# neighbour with less than this share of the energy.
_STRAINED, _UNLIKELY, _FAINT = 3.6, 3e-3, 0.01
# Above this many samples of atoms the search costs too much, and the record is seldom exact.
_MOST_ENTRIES = 50_000


def untangle(mixture: Mixture, selector: Selector) -> Mixture:
    """Improve a fit with a given number of components whose residual gathers beside one."""
    count = mixture.count
    for attempt in range(_ROUNDS):
        if not _is_affordable(mixture) or (centre := _trouble(mixture, selector)) is None:
            break
        strongest = (mixture.energies * (_cells_from(mixture, centre) < 2 * _REACH)).argmax()
        nearest = _cells_from(mixture, centre).argmin()
        pivot = nearest if attempt % 2 else strongest
        members = _cells_from(mixture, mixture.positions[pivot]) < _REACH + 1
        size = int(members.sum())
        options = [
            selector.shrink(selector.fill(option, count), count)
            for option in _rebuilt(mixture, selector, members, range(max(size - 1, 1), size + 2))
        ]
        best = min(options, key=lambda option: option.outlook[1], default=mixture)
        if is_better(best, mixture):
            mixture = selector.exchange(best)
        elif attempt % 2 or nearest == strongest:
            break
    return mixture


def simplify(mixture: Mixture, selector: Selector) -> Mixture:
    """Replace a crowd of chosen components by fewer, if those fit as well."""
    for _ in range(_ROUNDS):
        if not _is_affordable(mixture):
            break
        around = _cells_from(mixture, mixture.positions[:, None]) < _REACH
        if not (crowded := around.sum(1) > 2).any():
            break
        members = around[(mixture.energies * crowded).argmax()]
        sizes = range(2, min(members.sum(), 6))
        options = [selector.prune(option) for option in _rebuilt(mixture, selector, members, sizes)]
        price = selector.bars(mixture).min()
        best = min([mixture, *options], key=lambda option: option.outlook[1] + price * option.count)
        if best.count >= mixture.count:
            break
        mixture = best
    return mixture


def _trouble(mixture: Mixture, selector: Selector) -> NDArray | None:
    """Where a fit shows a sign of being tangled, if it does anywhere."""
    scan, noise = selector.scan, selector.noise(mixture)
    if scan.region.grid_std and max(np.abs(mixture.strain).max(), mixture.tension) > _STRAINED:
        return mixture.positions[np.abs(mixture.strain).argmax()]
    peak = scan.positions[noise.gains.argmax()]
    nearby = mixture.energies[_cells_from(mixture, peak) < 2 * _REACH]
    if not len(nearby):
        return None
    around = scan.region.distance(scan.positions, peak) < _REACH * scan.rungs[0].cell
    energy = 2 * _REACH * (noise.gains / noise.levels)[around].mean()
    gathers = chdtrc(2 * _REACH * mixture.record.linear, energy) < _UNLIKELY
    patched = nearby.min() < min(_FAINT * nearby.max(), 5 * mixture.outlook[1])
    return peak if gathers or patched else None


def _is_affordable(mixture: Mixture) -> bool:
    record = mixture.record
    small = 0 < mixture.count * record.data.size <= _MOST_ENTRIES
    return small and record.model.free == 1 and mixture.outlook[1] > record.floor


def _cells_from(mixture: Mixture, place: NDArray) -> NDArray:
    return mixture.record.region.distance(mixture.positions, place) / mixture.units


def _rebuilt(
    mixture: Mixture, selector: Selector, members: NDArray, sizes: Iterable[int]
) -> Iterator[Mixture]:
    """Refined mixtures with the `members` replaced by the best few choices of each size."""
    record, model = mixture.record, mixture.record.model
    lines = members.repeat(model.parts)
    share = mixture.residual + mixture.amplitudes[lines].T @ mixture.rows[0, lines]
    cluster = Record(model, record.region, share, record.precision)
    places = _places(mixture, members)
    shapes = np.full(len(places), model.kernel.shape)
    rows, overlap = model.rows(places, shapes)
    rest = mixture.minus(members)
    for size in sizes:
        if rest.count + size > record.capacity:
            break
        fits = []
        for choice in combinations(range(len(places)), size):
            chosen = np.isin(np.arange(len(places)), choice)
            lines = chosen.repeat(model.parts)
            with suppress(LinAlgError):
                fit = Mixture(
                    cluster, places[chosen], shapes[chosen], (rows[:, lines], overlap[:, lines])
                )
                fits.append((fit.outlook[1], choice, fit))
        for _, _, fit in sorted(fits)[:_TRIED]:
            with suppress(LinAlgError):
                yield refine(
                    rest.plus(fit.positions, fit.shapes, (fit.rows, fit.overlap)), 0.05, steps=20
                )


def _places(mixture: Mixture, members: NDArray) -> NDArray:
    """The cells in and beside a cluster, on the prior's grid or about its strongest member."""
    region = mixture.record.region
    strongest = (mixture.energies * members).argmax()
    steps = np.array([0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6])
    places = region.wrap(mixture.positions[strongest] + mixture.units[strongest] * steps)
    if region.grid_std and region.grid is not None:
        places = region.grid[np.argsort(region.distance(region.grid, places[0]))[: len(steps)]]
    near = _cells_from(mixture, places[:, None])[:, members].min(1) < 1.6
    return places[near & (places >= region.low) & (places <= region.high)][:_PLACES]
