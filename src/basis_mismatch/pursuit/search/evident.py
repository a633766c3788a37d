"""The components that anyone can see: those that stand far above their neighbourhood on both sides.

The score asks what makes the data most predictable, and on a clean record a flexible noise can
predict a slow wave or a broad pulse almost perfectly. So these are found first, in white noise
under the exact kernel, and no term may then take them.
"""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.assessment import OVERLAPPING
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Evident, Problem
from basis_mismatch.pursuit.fit.projection import solve
from basis_mismatch.pursuit.search.growth import grow

# The most components in the plain fit.
PLAIN_COUNT = 12
# The energy of an evident component over the median beside it. Noise with a smooth spectrum
# reaches that on both sides in about one cell of ten million.
_CONTRAST = 50
# Components within so many cells are one group, and its neighbourhood lies between the other two.
_GROUP, _NEAR, _FAR = 2.0, 1.5, 12.0
# A component that is this many times as broad as another is background to it.
BROADER = 8
# At a distance of d cells, an imperfect component may have a skirt with this share over d².
_SKIRT = 0.2
# An evident component rests on at least this share of the measurements that its atom covers.
_SPREAD = 0.3
# The fewest points of the scan that measure one side.
_POINTS = 3
# Groups that differ by less than this share of their energy are not told apart.
_RIDGE = 0.02


def evident_in(plain: Mixture) -> tuple[NDArray, Evident]:
    """The parameters of the strongest member of each evident group, and the groups' signals."""
    problem, energies = plain.problem, plain.plain_energies
    widths = plain.cells.prod(0)
    groups: dict[int, list[int]] = {}
    for k in np.argsort(-energies).tolist():
        near = (h for h in groups if plain.apart[h, k] < _GROUP and widths[k] * BROADER > widths[h])
        groups.setdefault(next(near, k), []).append(k)
    groups = {_head(plain, members): members for members in groups.values()}
    signals = {head: _whitened(plain, members) for head, members in groups.items()}
    totals = {head: float(np.vdot(signal, signal)) for head, signal in signals.items()}
    found: list[int] = []
    for head in sorted(groups, key=lambda head: -totals[head]):
        # Those far away would count only by their sidelobes.
        close = (plain.apart[head] < _FAR + _GROUP) & (widths < BROADER * widths[head])
        others = (h for h in groups if close[h] and h not in [head, *found])
        rest = sum((signals[h] for h in others), plain.residual)
        skirt = any(totals[head] * plain.apart[h, head] ** 2 < _SKIRT * totals[h] for h in found)
        if not skirt and stands_out(plain, plain.parameters[:, [head]], signals[head], rest):
            found.append(head)
    # With these, the product with a sum of components is the share of each group that it holds.
    rows = np.reshape([*signals.values()], (len(signals), problem.data.size))
    gram = rows @ rows.T
    duals = solve(gram + _RIDGE * np.diag(gram.diagonal()), rows)[
        [[*signals].index(h) for h in found]
    ]
    probes = [problem.noise.transposed(dual.reshape(problem.data.shape)) for dual in duals]
    rows = np.reshape(probes, (len(found), problem.data.size))
    return plain.parameters[:, found], Evident(rows, BROADER * max(widths[found], default=0))


def common_sign(problem: Problem) -> int:
    """1 for a record of peaks, and −1 if its evident components are mostly dips."""
    free = Problem(
        problem.setup.exact(learns=False).signed(0), problem.snapshots, None, PLAIN_COUNT
    )
    empty = Mixture.empty(free)
    fit = [empty, *grow(empty, PLAIN_COUNT)][-1]
    heads, evident = evident_in(fit)
    atoms = problem.model.rows(heads, 0)[0]
    signs = np.sign(np.vecdot(atoms, evident.probes))
    return -1 if signs @ np.vecdot(evident.probes, evident.probes) ** -1 < 0 else 1


def _head(fit: Mixture, members: list[int]) -> int:
    """The largest of a group, unless others cancel it; then the one that is most like their sum."""
    if fit.inflation[members[0]] < OVERLAPPING:
        return members[0]
    total, each = _whitened(fit, members), (_whitened(fit, [k]) for k in members)
    return members[int(np.argmax([np.vdot(own, total) / np.linalg.norm(own) for own in each]))]


def _whitened(fit: Mixture, members: list[int]) -> NDArray:
    chosen = np.isin(np.arange(fit.count), members).repeat(fit.problem.model.parts)
    return fit.rows.combined(fit.amplitudes * chosen[:, None])


def beside(fit: Mixture, near: float, far: float) -> list[NDArray]:
    """For each component, the points of the scan's first track between so many cells from it."""
    track, distance = fit.problem.scan.tracks[0], fit.problem.region.distance
    each = (
        distance(fit.points[:, [k]], track.points, fit.cells[:, [k]])[0] for k in range(fit.count)
    )
    return [np.flatnonzero(track.usable & (cells > near) & (cells < far)) for cells in each]


def stands_out(fit: Mixture, parameters: NDArray, signal: NDArray, rest: NDArray) -> bool:
    """Whether a whitened signal at one place is evident beside the `rest` of the data."""
    problem, kernel = fit.problem, fit.problem.model.kernel
    each = (signal * (signal + rest)).reshape(len(signal), -1, problem.model.width).sum((0, 2))
    weighted = (signal**2).reshape(len(signal), len(each), -1).sum((0, 2))
    is_uneven = _spread(weighted) < _SPREAD * _spread(weighted * fit.noise.samples.stated)
    is_uneven |= _spread(np.vecdot(signal, signal)) < _SPREAD * len(signal)
    # It may be one wild measurement, a few whose stated errors are too small, or bad snapshots.
    if each.max() > each.sum() / 2 or is_uneven:
        return False
    scan, index = problem.scan, 0
    if kernel.shape_name:
        cells = kernel.cells(
            np.r_[[track.shape for track in scan.tracks], kernel.shapes(parameters)]
        )
        index = int(np.abs(np.log(cells[:-1] / cells[-1])).argmin())
    track, point = scan.tracks[index], parameters[: kernel.dimensions]
    weights = np.broadcast_to(problem.weights, scan.allowed.shape)[scan.slices[index]]
    own, around = (track.gains(fit.noise.transposed(v), False) / weights for v in (signal, rest))
    units = kernel.units(parameters)[: len(point)]
    distances = problem.region.distance(point, track.points, units)[0]
    ring = track.usable & (distances > _NEAR) & (distances < _FAR)
    above = track.points[0] > point[0]
    sides = [ring] if problem.region.periods[0] else [ring & above, ring & ~above]
    if len(point) > 1:  # Noise may form a ridge along any one coordinate.
        across = (np.where(free[:, None], 1e300, units) for free in np.eye(len(point), dtype=bool))
        sides = [ring & (problem.region.distance(point, track.points, u)[0] < 1) for u in across]
        sides = [ring, *(side for side in sides if np.count_nonzero(side) >= _POINTS)]
    if min(map(np.count_nonzero, sides)) < _POINTS:
        return False
    height = own[distances < 1].max(initial=0)
    return bool(height > _CONTRAST * max(np.median(around[side]) for side in sides))


def _spread(energies: NDArray) -> float:
    """The number of measurements over which some energies are spread."""
    return float(energies.sum() ** 2 / (energies @ energies + 1e-300))
