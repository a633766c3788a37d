"""Keep strong noise at one position from reaching the components at others.

With irregular samples, atoms far apart are not orthogonal, so a hump of coloured noise spreads over
the whole range. Fitting the hump along with the background takes that share out of every estimate,
much as generalised least squares would.
"""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.correction.pursuit.mixture import Mixture, Record
from basis_mismatch.correction.pursuit.noise import WINDOW_CELLS, WhiteNoise
from basis_mismatch.correction.pursuit.scan import peaks
from basis_mismatch.correction.pursuit.selection import Selector

# No atom is absorbed within this many cells of a component, whose estimate it would change.
_CLEARANCE = 2.5
_MOST_ATOMS, _MOST_ENTRIES, _ROUNDS = 100, 2**23, 12


def absorb_noise(mixture: Mixture, selector: Selector) -> tuple[Mixture, NDArray]:
    """The mixture with the residual's humps in its background, and their level at each component."""
    scan, record, region = selector.scan, mixture.record, mixture.record.region
    model, kernel = record.model, record.model.kernel
    absorbed = np.zeros(mixture.count)
    complete = kernel.on_lattice and len(kernel.samples) > 0.98 * kernel.span / kernel.step
    if not selector.local or not mixture.count or (complete and model.sensing is None):
        return mixture, absorbed

    cells = mixture.units[: mixture.count]
    room = min(_MOST_ATOMS, _MOST_ENTRIES // model.size, mixture.dof // (5 * record.linear))
    clear = np.concatenate([rung.usable for rung in scan.rungs])
    reach = kernel.cells(scan.shapes)
    for position, cell in zip(mixture.positions, cells, strict=True):
        clear &= region.distance(scan.positions, position) > _CLEARANCE * np.maximum(cell, reach)
    for _ in range(_ROUNDS):
        noise = WhiteNoise(mixture, scan, selector.threshold)
        gains = noise.gains * clear
        found = peaks(gains, gains > max(0.7 * noise.factor * mixture.level, gains.max() / 2))[
            :room
        ]
        if not len(found):
            break
        room -= len(found)
        model = model.with_rows(model.rows(scan.positions[found], scan.shapes[found])[0][0])
        try:
            wider = Record(model, region, record.snapshots, record.precision)
            trial = Mixture(wider, mixture.positions, mixture.shapes)
        except LinAlgError:
            break
        # An absorbed atom that is an alias of a component would take the component's place.
        if (trial.inflation > 1.5 * mixture.inflation).any():
            break
        mixture = trial
        near = region.distance(mixture.positions[:, None], scan.positions[found])
        absorbed += (near < cells[:, None] * WINDOW_CELLS / 2) @ gains[found]
    return mixture, absorbed / (WINDOW_CELLS * record.linear)
