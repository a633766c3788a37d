"""Widen the background of a finished fit by what would otherwise bias its components."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.noise import WINDOW_CELLS, WhiteNoise
from basis_mismatch.pursuit.record import Record
from basis_mismatch.pursuit.scan import peaks
from basis_mismatch.pursuit.selection import Selector

# No atom is absorbed within this many cells of a component, whose estimate it would change.
_CLEARANCE = 2.5
_MOST_ATOMS, _MOST_ENTRIES, _ROUNDS = 100, 2**23, 12


def absorb_line_shapes(mixture: Mixture, imperfect: NDArray) -> Mixture:
    """Let the envelope of each lone, imperfect, damped line depart from an exponential.

    The terms t²·φ and t³·φ join the background. They vanish at the start of the record, so the
    amplitude is still the line's value there, which is its area in the spectrum. The best pure
    exponential can miss that by a tenth.
    """
    record, model, kernel = mixture.record, mixture.record.model, mixture.record.model.kernel
    if kernel.shape_name != "damping":
        return mixture
    cells = mixture.units[: mixture.count]
    apart = record.region.distance(mixture.positions[:, None], mixture.positions) / cells[:, None]
    rivals = (apart < 4) & (mixture.energies > 0.01 * mixture.energies[:, None])
    lines = imperfect & (rivals.sum(1) == 1) & (mixture.shapes > 1 / kernel.span)
    if not lines.any() or mixture.dof < 8 * record.linear * lines.sum():
        return mixture
    atoms = kernel.atoms(mixture.positions[lines], mixture.shapes[lines]).T
    elapsed = (kernel.samples - kernel.samples.min()) / kernel.span
    terms = np.vstack([atoms * elapsed**2, atoms * elapsed**3])
    terms = np.vstack([terms.real, terms.imag]) if kernel.real_part else terms
    wider = Record(
        model.with_rows(model.measure(terms)), record.region, record.snapshots, record.precision
    )
    return Mixture(wider, mixture.positions, mixture.shapes)


def absorb_noise(mixture: Mixture, selector: Selector) -> tuple[Mixture, NDArray]:
    """The mixture with the residual's humps in its background, and their level at each component.

    With irregular samples, atoms far apart are not orthogonal, so a hump of coloured noise spreads
    over the whole range. Fitting the hump takes that share out of every estimate, much as
    generalised least squares would.
    """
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
