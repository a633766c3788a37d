"""The moves. Each yields changed mixtures, and the search keeps the first that is better."""

from collections.abc import Iterator
from dataclasses import replace
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.aliases import aliases
from basis_mismatch.pursuit.envelopes import dominant, with_envelopes
from basis_mismatch.pursuit.growth import grow, lowest, non_negative, settle
from basis_mismatch.pursuit.learning import learn, with_baseline
from basis_mismatch.pursuit.mixture import ENVELOPE_CELLS, Mixture
from basis_mismatch.pursuit.processes import refitted
from basis_mismatch.pursuit.refine import at_wall, refine
from basis_mismatch.pursuit.score import FORBIDDEN
from basis_mismatch.pursuit.starts import other_starts

Moves = Iterator[Mixture]

# Up to this many values of atoms, a path goes on although its last round gained nothing.
_AFFORDABLE = 2**19
# About what a component adds to the score.
_COMPONENT = 12
# A component below this many thresholds may be noise that the noise model has missed.
WEAK = 3
# A component overlaps others if they raise the variance of its amplitude by this factor.
_TANGLED = 4
# A component that turns fewer times than this within the record may be part of a baseline.
SMOOTH_CYCLES = 6
# Fewer such complex components have fewer parameters than the narrowest baseline.
SLOW_TONES = 4
# A weak component within this many cells of a line may be part of its envelope.
NEIGHBOUR_CELLS = 8
# An error of the kernel with more than the first share of the signal's energy may be a neighbour.
# With more than the second it probably is, or a whole group of them.
_SUSPECT, _CARRIED = 0.02, 0.08


def climb(
    mixture: Mixture, least: int = 0, mismatch: bool = True, baseline: bool = False
) -> Mixture:
    """Grow under the mixture's noise, judging each round under the noise that it leaves.

    Learnt noise would hide what is still missing, so the path itself does not take it on. It does
    take on a small `mismatch` of the kernel, or else it would fill that with components. On
    request it takes on a `baseline` too, which grows smoother as the peaks are taken out of it.
    """
    problem = mixture.problem
    mixture = mixture.under(with_baseline(mixture)) if baseline else mixture
    most = max(problem.limit if problem.sparsity is None else problem.sparsity, least)
    best, last, misses = learn(mixture, quick=True), mixture, 0
    path = grow(mixture, most, least)
    while (step := next(path, None)) is not None:
        brisk, last = step.count >= 1.4 * last.count, step
        if baseline:
            last = non_negative(last.under(with_baseline(last)))
            path = grow(last, most, least)
        judged = learn(last, quick=True)
        misses = 0 if judged.score <= best.score else misses + 1
        best = best if misses else judged
        dear = last.count * problem.model.length > _AFFORDABLE
        if (misses > 1 and not brisk) or (misses and dear):
            break
        errors = _small(judged.noise, _CARRIED)
        clear = errors.has_mismatch and judged.score < last.score - 2 * _COMPONENT
        if mismatch and (clear or last.noise.has_mismatch):
            last = refine(judged.under(last.noise.with_mismatch_of(errors)), 1, 2)
            path = grow(last, most, least)
    return lowest(settle(best), settle(last)) if may_win(last, best) else settle(best)


def may_win(mixture: Mixture, rival: Mixture) -> bool:
    """Whether dropping or adding components could make a mixture the better."""
    if mixture is rival or not mixture.valid:
        return False
    margin = (
        _COMPONENT * (1 + abs(mixture.count - rival.count)) + FORBIDDEN * mixture.forbidden.sum()
    )
    return mixture.score < rival.score + margin


def relearn(mixture: Mixture) -> Moves:
    """Change the noise model."""
    if (other := learn(mixture)) is not mixture:
        yield settle(other)
    # An autoregression that stands in for an error of the kernel hides it.
    if mixture.noise.has_mismatch and len(mixture.noise.reflections):
        plain = mixture.noise.without(*(p for p in mixture.noise.processes if p.kinds))
        yield settle(learn(mixture.under(replace(plain, reflections=np.empty(0)))))


def add(mixture: Mixture) -> Moves:
    """Add what the residual still holds. With a given count, that exchanges components."""
    problem, count = mixture.problem, mixture.count
    if problem.sparsity is None:
        if (larger := next(grow(mixture, problem.limit + 1), None)) is not None:
            yield climb(larger)
        return
    if mixture.is_doubtful:
        for larger in grow(mixture, count + 3, count + 1):
            yield settle(larger)
            yield settle(learn(larger, quick=True))


def uncover(mixture: Mixture) -> Moves:
    """Add components that the learnt noise may have taken in, under a plainer noise."""
    noise = mixture.noise
    if noise.is_coloured:
        yield climb(mixture, mixture.count + 1)
    # The first coefficients of an autoregression hold its broad shape, and later ones its peaks.
    if (order := len(noise.reflections)) > 2:
        yield climb(mixture.under(replace(noise, reflections=noise.reflections[: isqrt(order)])))
    if (drifts := noise.drifts) and max(p.rate for p in drifts) * noise.samples.span > 2:
        stiff = [
            replace(p, rate=1 / noise.samples.span, variances=10 * p.variances) for p in drifts
        ]
        yield climb(
            mixture.under(replace(_uncoloured(noise), processes=tuple(stiff))), mismatch=False
        )
    if any(process.share > _SUSPECT for process in noise.processes):
        yield climb(mixture.under(_small(noise, _SUSPECT)), mismatch=False)
    if noise.has_mismatch or (noise.is_coloured and (len(noise.outliers) or noise.scatter)):
        baseline = mixture.problem.setup.has_peaks and any(p.is_baseline for p in noise.processes)
        yield climb(mixture.under(_uncoloured(noise)), mismatch=False, baseline=baseline)


def drop(mixture: Mixture) -> Moves:
    """Leave weak components to the noise, which is learnt again without them.

    Several may stand in for one feature of the noise, so they also go together: all that are weak,
    and all below the widest gap in strength.
    """
    setup = mixture.problem.setup
    if not (
        mixture.count and mixture.problem.sparsity is None and (setup.learns or setup.learns_kernel)
    ):
        return
    order = np.argsort(mixture.free_loss)
    weak = np.count_nonzero(mixture.free_loss < WEAK * mixture.threshold)
    groups = list(order[: min(weak, 3), None])
    if weak and mixture.count > 1:
        strengths = np.log(np.maximum(mixture.free_loss[order], mixture.threshold))
        groups += [order[:n] for n in {weak, 1 + np.diff(strengths).argmax()} if n > 1]
    for group in groups:
        yield settle(learn(refine(mixture.minus(group)), quick=True))


def flatten(mixture: Mixture) -> Moves:
    """Leave the smoothest components to a baseline: all, or those up to a gap in smoothness."""
    setup, model = mixture.problem.setup, mixture.problem.model
    # Even in white noise, a drift is better than huge components that stand in for it.
    strained = mixture.held_back.any() or at_wall(mixture).any()
    if not ((setup.learns or strained) and setup.can_be_coloured):
        return
    cycles = np.empty(mixture.count)
    for k in range(mixture.count):
        atom = model.kernel.jacobian(mixture.parameters[:, [k]], 0)[0, 0]
        change = np.linalg.norm(np.diff(atom[mixture.noise.samples.turns])) / np.linalg.norm(atom)
        cycles[k] = change * model.size / (2 * np.pi)
    smooth = np.argsort(cycles)[: np.count_nonzero(cycles < SMOOTH_CYCLES)]
    plain = mixture.noise.is_stated and not (strained or mixture.unresolved[smooth].any())
    if plain and model.is_complex and len(smooth) < SLOW_TONES:
        return
    gaps = 1 + np.argsort(-np.diff(np.log(cycles[smooth] + 1e-9)))[:2]
    if counts := {len(smooth), *gaps} - {0}:
        yield lowest(*(_on_a_baseline(mixture, smooth[:count]) for count in counts))


def _on_a_baseline(mixture: Mixture, chosen: NDArray) -> Mixture:
    rest = mixture.minus(chosen)
    noise = with_baseline(rest, mixture.misfit + mixture.signal(chosen))
    return settle(learn(refine(rest.under(noise), 1), quick=True))


def merge(mixture: Mixture) -> Moves:
    """Leave a line's weak neighbours to its envelope: all of them, or the nearest."""
    setup, single = mixture.problem.setup, len(mixture.residual) == 1
    if not (
        setup.learns_kernel and setup.can_be_coloured and setup.model.kernel.can_fade and single
    ):
        return
    energies, apart, reaches = mixture.plain_energies, mixture.apart, (NEIGHBOUR_CELLS, 1.5)
    for line in dominant(mixture):
        tangled = (apart[line] < ENVELOPE_CELLS) | mixture.unresolved
        weaker = energies < energies[line] * np.where(tangled, 1, 0.1)
        groups = {tuple(np.flatnonzero(weaker & (apart[line] < reach))) for reach in reaches}
        for near in map(np.array, sorted(groups - {()}, key=len, reverse=True)):
            other = refine(_centred(mixture, line, near).minus(near), 1, 5)
            other = _enveloped(other, line - np.less(near, line).sum())
            other = learn(other) if mixture.unresolved[near].any() else other
            if may_win(other, mixture):
                yield settle(other)
                yield settle(learn(other))
    # An autoregression may hold what several lines' envelopes should, and then no one merge pays.
    minor = mixture.inflation > _TANGLED
    minor[dominant(mixture)] = False
    if minor.any() and len(mixture.noise.reflections):
        rest = mixture.minus(minor)
        yield settle(learn(refine(rest.under(_uncoloured(rest.noise)), 1, 5)))


def _centred(mixture: Mixture, line: int, near: NDArray) -> Mixture:
    """The mixture with a line at the peak of its sum with others, which it may lie far from."""
    if mixture.inflation[line] < _TANGLED:
        return mixture
    scan, parameters = mixture.problem.scan, mixture.parameters.copy()
    total = mixture.signal(np.r_[line, near]) / np.sqrt(mixture.problem.setup.stated.noise.white)
    parameters[:, [line]] = mixture.alike(
        scan.parameters[:, [(scan.gains(total) * scan.allowed).argmax()]]
    )
    return Mixture(mixture.problem, parameters)


def _enveloped(mixture: Mixture, line: int) -> Mixture:
    noise = refitted(mixture, mixture.noise, lambda process: process.owner == line)
    return refine(mixture.under(with_envelopes(mixture, noise, [int(line)], 1)), 1, 5)


def split(mixture: Mixture) -> Moves:
    """Replace a component, and those that overlap it, by its two halves.

    A blend of two peaks is first taken for one broad peak, which further ones then only patch.
    """
    problem, tangled = mixture.problem, mixture.inflation > _TANGLED
    if not tangled.any():
        return
    region, kernel, count = problem.region, problem.model.kernel, len(mixture.points)
    for index in [k for k in dominant(mixture) if tangled[k]][:3]:
        for along in np.diag(mixture.cells[:, index]):
            halves = mixture.parameters[:, [index, index]]
            halves[:count] = region.wrap(halves[:count] + np.outer(along, [-0.3, 0.3]))
            halves[:count] = halves[:count].clip(region.ranges[:, :1], region.ranges[:, 1:])
            if kernel.shape_name:
                halves[count] = np.maximum(0.8 * halves[count], kernel.shape_limits[0])
            yield settle(mixture.minus(mixture.apart[index] < 1).plus(halves))


def release(mixture: Mixture) -> Moves:
    """Tie each position to the grid point that the data alone would take it to.

    On a fine grid a first choice is easily one point off, and a tight prior would hold it there.
    """
    region, points = mixture.problem.region, mixture.points
    if region.grid_std is not None and mixture.count:
        parameters = mixture.parameters.copy()
        wanted = points + mixture.changes(mixture.free_step)[: points.size].reshape(points.shape)
        parameters[: len(points)] = region.wrap(region.nearest(region.wrap(wanted)))
        if (parameters[: len(points)] != region.wrap(region.nearest(points))).any():
            yield settle(Mixture(mixture.problem, parameters))


def spread(mixture: Mixture) -> Moves:
    """Replace components that share a grid point by one at each point within two cells of them.

    Two such can imitate a neighbour that is missing, and no small step leads from there to it.
    """
    region, count = mixture.problem.region, len(mixture.points)
    if region.grid_std is None or not (shared := mixture.inflation > _TANGLED).any():
        return
    steps = np.kron(np.eye(count), np.arange(-4, 5) / 2)
    rest, parameters = (
        mixture.minus(shared),
        mixture.parameters[:, shared].repeat(steps.shape[1], 1),
    )
    points = parameters[:count] + (mixture.cells[:, shared, None] * steps[:, None]).reshape(
        count, -1
    )
    parameters[:count] = region.wrap(region.nearest(region.wrap(points)))
    taken, first = np.unique(region.support(parameters[:count]), return_index=True)
    yield settle(rest.plus(parameters[:, first[~np.isin(taken, region.support(rest.points))]]))


def hop(mixture: Mixture) -> Moves:
    """Move a component to an alias."""
    return (other for _, other in aliases(mixture))


def restart(mixture: Mixture) -> Moves:
    """Start again from each alias of the strongest component, or from a whole crowd at once.

    After a wrong first choice, later ones make up for it and hold it in place. In a crowd each
    component is noise to the others, so that none is significant on its own.
    """
    problem = mixture.problem
    if problem.noise.is_coloured or problem.noise.errors:
        problem = problem.under(_uncoloured(problem.noise))
    if mixture.count:
        alone = Mixture(problem, mixture.parameters[:, [mixture.plain_energies.argmax()]])
        if problem.model.kernel.is_complex:  # Waves have aliases that only coloured noise shows.
            alone = alone.under(_small(learn(alone, quick=True).noise, 0))
        if others := [climb(other, mismatch=False) for other in hop(alone)]:
            yield lowest(*others)
    for parameters in other_starts(mixture, problem):
        start = refine(Mixture(problem, parameters), 1, steps=3)
        if may_win(start, mixture):
            yield climb(settle(start), mismatch=False)


def _uncoloured(noise: Noise) -> Noise:
    return replace(
        noise, processes=(), reflections=noise.reflections[:0], errors=None, transient=None
    )


def _small(noise: Noise, share: float) -> Noise:
    """The noise without errors of the kernel above a share of the signal, or that are white."""
    small = noise.without(*(p for p in noise.processes if p.kinds or p.share > share))
    return replace(small, errors=None) if noise.errors and noise.errors.share > share else small
