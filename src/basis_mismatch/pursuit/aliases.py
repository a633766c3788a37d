"""Distant positions whose atom is nearly that of a component."""

from collections.abc import Iterator

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.scan import Scan, peaks
from basis_mismatch.pursuit.selection import Selector

# An alias is reported unless the data favour the component by more than 100 to 1.
_ODDS = 2 * np.log(100)
_MOST_TRIED = 4


def resolve_aliases(
    mixture: Mixture, selector: Selector
) -> tuple[Mixture, list[tuple[int, float]]]:
    """Move each component to its best alias, and list the others that fit nearly as well.

    Of exact aliases, the one in the kernel's default range is the component.
    """
    kernel, region = selector.scan.model.kernel, selector.scan.region
    found: list[tuple[int, float]] = []
    for index, points in list(_look_alikes(mixture, selector.scan)):
        level = selector.noise(mixture).at(mixture.positions, mixture.shapes)[index]
        tolerance = 1e-3 * level / mixture.level
        options = [refine(mixture, tolerance)]
        for point in points:
            positions = mixture.positions.copy()
            positions[index] = selector.scan.starts[point]
            try:
                options.append(
                    refine(Mixture(mixture.record, positions, mixture.shapes), tolerance)
                )
            except LinAlgError:
                continue
        # A fit in which the others have moved as well is another model, not an alias.
        options = [option for option in options if _others_stayed(option, options[0], index)]
        places = np.array([option.positions[index] for option in options])
        costs = np.array([max(option.cost, mixture.record.floor) for option in options]) / level
        outside = (places < kernel.limits[0]) | (places > kernel.limits[1])
        best = int((costs + 0.1 * outside).argmin())
        mixture, listed = options[best], [places[best]]
        for place in places[costs < costs[best] + _ODDS]:
            if region.distance(np.array(listed), place).min() > mixture.units[index] / 4:
                listed.append(place)
        found += [(index, float(place)) for place in listed[1:]]
    for index, position in enumerate(mixture.positions):
        images = kernel.images(position)
        found += [(index, float(p)) for p in images if not region.low <= p <= region.high]
    return mixture, found


def _others_stayed(option: Mixture, mixture: Mixture, index: int) -> bool:
    moves = mixture.record.region.distance(option.positions, mixture.positions)
    return bool(np.delete(moves / mixture.units[: mixture.count], index).max(initial=0) < 0.25)


def _look_alikes(mixture: Mixture, scan: Scan) -> Iterator[tuple[int, NDArray]]:
    """For each component, the scan's peaks outside its own lobe that hold half of its energy."""
    parts, limits = scan.model.parts, scan.model.kernel.limits
    strongest = np.abs(mixture.amplitudes).argmax(1).reshape(-1, parts)[:, 0].repeat(parts)
    signals = mixture.rows[0] * mixture.amplitudes[np.arange(len(strongest)), strongest, None]
    if parts == 2:
        signals = signals[::2] + signals[1::2]
    energies = np.vecdot(signals, signals).real + 1e-300
    cells = mixture.units[: mixture.count]
    nearest = np.abs(np.log(cells[:, None] / [rung.cell for rung in scan.rungs])).argmin(1)
    for number, (rung, part) in enumerate(zip(scan.rungs, scan.slices, strict=True)):
        members = np.flatnonzero(nearest == number)
        size = max(1, 2**20 // len(rung.positions))
        for block in (members[i : i + size] for i in range(0, len(members), size)):
            shares = rung.gains(signals[block]) / energies[block, None]
            alike = shares > 0.5
            lobes = alike[:, 0] + (alike[:, 1:] > alike[:, :-1]).sum(1)
            for row in np.flatnonzero(lobes > 1):
                points = peaks(shares[row], alike[row] & scan.allowed[part])
                places = rung.positions[points]
                away = scan.region.distance(places, mixture.positions[block[row]]) > rung.cell / 2
                inside = (places >= limits[0]) & (places <= limits[1])
                ranked = np.argsort(-(shares[row, points] + 0.1 * inside)[away])
                if away.any():
                    yield int(block[row]), part.start + points[away][ranked[:_MOST_TRIED]]
