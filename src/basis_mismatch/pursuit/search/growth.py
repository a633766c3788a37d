"""Adding components where the residual asks for them, and dropping those that do not pay."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.assessment import OVERLAPPING
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET
from basis_mismatch.pursuit.fit.refine import refine, refine_against
from basis_mismatch.pursuit.fit.score import FORBIDDEN, PARAMETER
from basis_mismatch.pursuit.search.series import missing_harmonics, tied
from basis_mismatch.pursuit.space.prices import HARMONIC

# Peaks within this factor of the highest join in one round. A tone's first sidelobe is at 1/21.
_PEER = 1 / 16
# A peak at this share of the threshold can still pass it once it and its neighbours have moved.
_HOPEFUL = 0.6
# The highest peaks of noise would add up to all of it, so peers take at most this share of it.
_PEERS_SHARE = 0.2
# A mixture that takes more multiplications than this is spared such trials, and takes fewer steps.
COSTLY = 2e8


def lowest(*mixtures: Mixture) -> Mixture:
    """The first of the mixtures with the lowest score, among those with the right count."""
    return min(mixtures, key=rank)


def rank(mixture: Mixture) -> float:
    """The score, raised if the number of components is not allowed.

    A given count says that the components are there. So where a colour and clear components fit
    about equally, the colour must not take them, and leave the count to insignificant ones.
    """
    problem = mixture.problem
    if problem.sparsity is None:
        return mixture.score + FORBIDDEN * max(mixture.count - problem.limit, 0)
    missing = 0 if mixture.is_exact else max(problem.sparsity - mixture.count, 0)
    # It is better to return too few components than some that cancel.
    price = FORBIDDEN * (max(mixture.count - problem.sparsity, 0) + missing / 1e3)
    if mixture.valid and mixture.noise.is_coloured:
        price += PARAMETER * np.count_nonzero(mixture.free_loss < mixture.threshold)
    return mixture.score + price


def grow(mixture: Mixture, most: int, least: int = 0) -> Iterator[Mixture]:
    """Add components in rounds: up to `least` in any case, and up to `most` while they may pay."""
    problem = mixture.problem
    most = min(most, problem.setup.capacity)
    while mixture.valid and mixture.count < most and not mixture.is_exact:
        wanted = min(4 + mixture.count, most - mixture.count)
        gains = problem.gains(mixture.residual)
        if len(gains) > 1 and (density := problem.setup.density) is not None:
            gains = np.maximum(gains + 2 * mixture.level * density, 1e-6 * gains)
        peaks, harmonics = problem.scan.peaks(gains, 8 + wanted)[0], missing_harmonics(mixture)
        peaks, harmonics = (p[:, ~mixture.owns(p).any(0)] for p in (peaks, harmonics))
        candidates = mixture.alike(np.c_[harmonics, peaks])
        forced = min(1 + mixture.count // 4, least - mixture.count)
        chosen = choose(mixture, candidates, harmonics.shape[1], wanted, forced)
        if not (chosen := chosen[: most - mixture.count]):
            return
        # While components are missing, finer steps would be wasted.
        before, larger = mixture, mixture.plus(candidates[:, chosen])
        mixture = refine(larger, 1 + mixture.dof / 1e3, steps=6 if larger.cost < COSTLY else 3)
        mixture = tied(non_negative(mixture))
        if not mixture.valid or (
            mixture.count <= before.count and not mixture.rss < before.rss - mixture.threshold
        ):
            return
        problem.setup.report(mixture.sources)
        yield mixture
        weak = before.rss - mixture.rss < mixture.threshold
        if weak and mixture.count >= least:
            return


def choose(mixture: Mixture, candidates: NDArray, cheap: int, most: int, least: int) -> list[int]:
    """The candidates that explain most, each beside the mixture and those chosen before it.

    The first `cheap` of them are harmonics, which need to explain less. Peers hide each other in a
    short record, so if the best does not pay, all are taken up to one that pays beside them.
    """
    problem, count = mixture.problem, candidates.shape[1]
    if not count:
        return []
    parts, each = problem.model.parts, np.arange(count)
    rows = problem.whitening.rows(candidates, 0)
    cross, gram, products = mixture.rows.cross(rows), rows.gram(), rows.atoms_on(mixture.residual)
    # The ridge keeps out an atom that is all but one of those present.
    gram.flat[:: len(gram) + 1] *= 1 + 1e-3
    gram -= cross.T @ mixture.inverse @ cross - 1e-300 * np.eye(len(gram))
    surprise = -2 * np.log(problem.region.density(candidates[: len(mixture.points)]))
    surprise[:cheap] = 2 * HARMONIC - problem.prices.threshold(mixture.sources + 1) * mixture.dof
    chosen: list[int] = []
    kernel, barred = problem.model.kernel, np.zeros(count, bool)
    points, cells = (each[: kernel.dimensions] for each in (candidates, kernel.units(candidates)))
    apart = problem.region.distance(points, points, cells)
    rss, top, is_hidden, hopeful = mixture.rss, 0.0, False, False
    peers = 1 + _PEERS_SHARE * mixture.dof // (problem.prices.linear + problem.model.own)
    peers = min(peers, problem.setup.capacity - mixture.count) * (mixture.cost < COSTLY)
    while len(chosen) < min(peers if is_hidden else most, count):
        blocks = gram.reshape(count, parts, count, parts)[each, :, each]
        gains = explained(blocks, products.reshape(count, parts, -1))
        gains[barred] = 0
        if sign := problem.setup.sign:
            gains[sign * products[:, 0] < 0] = 0
        merits = gains - surprise * np.maximum(rss - gains, 0) / mixture.dof
        best = int(np.where(gains > 0, merits, -np.inf).argmax())
        rss, top = rss - gains[best], max(top, gains[best])
        needed = problem.prices.threshold(mixture.sources + len(chosen) + 1) * rss
        lack = (needed - max(gains[best], merits[best])) * (len(chosen) >= least)
        if gains[best] <= _PEER * top or (lack > 0 and chosen and not is_hidden):
            break
        if not chosen and peers:
            hopeful = lack < (1 - _HOPEFUL) * (needed - problem.prices.linear * rss / mixture.dof)
        is_hidden = lack > 0
        chosen.append(best)
        barred[best] = True
        # Another shape at its place would only patch it, until it is refined.
        if kernel.shape_name:
            barred |= (apart[best] < 1) & (apart[:, best] < 1)
        lines = slice(best * parts, (best + 1) * parts)
        shares = np.linalg.solve(blocks[best], gram[lines]).T
        products, gram = products - shares @ products[lines], gram - shares @ gram[lines]
        gram[lines, lines] = blocks[best]
    return chosen[: int(hopeful)] if is_hidden else chosen


def explained(blocks: NDArray, products: NDArray) -> NDArray:
    """Σₜ pᵀG⁻¹p for each of some Gram matrices of one or two rows."""
    first = np.vecdot(products[:, 0], products[:, 0]) / blocks[:, 0, 0]
    if blocks.shape[1] == 1:
        return first
    share = blocks[:, 0, 1] / blocks[:, 0, 0]
    rest = products[:, 1] - share[:, None] * products[:, 0]
    return first + np.vecdot(rest, rest) / np.maximum(
        blocks[:, 1, 1] - share * blocks[:, 0, 1], 1e-300
    )


def settle(mixture: Mixture) -> Mixture:
    """Refine, then bring the count to the one that is given, or drop what does not pay."""
    mixture = tied(non_negative(refine(mixture)))
    if not mixture.valid:
        return mixture
    problem, sparsity = mixture.problem, mixture.problem.sparsity
    if sparsity is not None and mixture.count < sparsity:
        mixture = refine([mixture, *grow(mixture, sparsity, sparsity)][-1])
    most = problem.limit if sparsity is None else sparsity
    if problem.effort.is_short and mixture.cost > BUDGET / 100 and sparsity is None:
        mixture = _thinned(mixture)
        if mixture.count <= most and not mixture.forbidden.any():
            return mixture
    whole = mixture
    while mixture.count and (sparsity is None or mixture.count > most or mixture.forbidden.any()):
        smaller = non_negative(_without_weakest(mixture, most))
        if mixture.count <= most and not rank(smaller) < rank(mixture):
            break
        mixture = smaller
    return mixture if mixture is whole else lowest(non_negative(refine(mixture)), mixture)


def _thinned(mixture: Mixture) -> Mixture:
    """A large mixture without all that seem not to pay, but for the best of those that overlap."""
    losses = mixture.held_loss / mixture.discounts
    idle = (losses < mixture.threshold) | mixture.forbidden
    idle &= (mixture.inflation < OVERLAPPING) | (
        (mixture.apart < 1) & (losses > losses[:, None])
    ).any(1)
    return lowest(mixture, refine(mixture.minus(idle), 1, 1)) if idle.any() else mixture


def non_negative(mixture: Mixture) -> Mixture:
    """The mixture without the components whose amplitudes must not be negative, and are."""
    while mixture.valid and mixture.negative.any():
        losses = mixture.held_loss * mixture.negative
        # One may be negative only because a neighbour is, so of those that overlap the worst goes.
        worse = (mixture.apart < 2) & (losses > losses[:, None])
        mixture = refine(mixture.minus(mixture.negative & ~worse.any(1)), 1, 2)
    return mixture


def _without_weakest(mixture: Mixture, most: int) -> Mixture:
    """The best smaller mixture that a few trials find, or the same if none may pay."""
    held, free = np.array([mixture.held_loss, mixture.free_loss]) / mixture.discounts
    if mixture.forbidden.any():
        return refine(mixture.minus(np.where(mixture.forbidden, held, np.inf).argmin()), 1)
    chosen = mixture.problem.sparsity is None
    # Those far below the threshold and free of their neighbours can go together.
    idle = np.flatnonzero((held < 0.7 * mixture.threshold) & (mixture.inflation < 2))
    room = 1 + len(idle) // 2 if chosen else (mixture.count - most) // 2
    if len(idle := idle[np.argsort(held[idle])][:room]) > 1:
        smaller = refine(mixture.minus(idle), 1)
        if smaller.score < mixture.score:
            return smaller
    bar = 1.5 * mixture.threshold if mixture.count <= most else held.min() * (1 + 1e-9)
    best = None
    for index in [index for index in np.argsort(held) if free[index] <= bar][:3]:
        rival = best or (mixture if mixture.count <= most else None)
        smaller = mixture.minus(index)
        smaller = refine_against(smaller, rival) if rival else refine(smaller, 1)
        best = smaller if best is None or smaller.score < best.score else best
        if chosen and best.score < mixture.score:
            break
    return best or (mixture if mixture.count <= most else refine(mixture.minus(held.argmin()), 1))
