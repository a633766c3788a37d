"""What the user should know about a fit, beyond its error bars."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.kernels.clock import Clock
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.refine import at_wall
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.search import moves
from basis_mismatch.pursuit.search.aliases import aliases
from basis_mismatch.pursuit.search.growth import COSTLY, grow
from basis_mismatch.pursuit.search.learning import learn
from basis_mismatch.pursuit.space.region import Region, plain
from basis_mismatch.pursuit.space.scan import MAX_POINTS, Scan, scan_size
from basis_mismatch.pursuit.space.track import MAX_EVALUATIONS
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.term import Findings

# Odds of 100 to 1, as a difference of scores.
CLEAR = np.log(100)


def spelled(point: NDArray) -> str:
    values = ", ".join(f"{value:.6g}" for value in point)
    return f"({values})" if len(point) > 1 else values


def on_components(mixture: Mixture, ranks: NDArray) -> Iterator[Note]:
    """Notes on single components, which the result lists at `ranks`."""
    problem, region = mixture.problem, mixture.problem.region
    kernel, others = problem.model.kernel, list(aliases(mixture))
    labels, numbers = mixture.families or (np.arange(mixture.count), np.ones(mixture.count))

    def about(index: int, kind: str, text: str, position: Any = None) -> Note:
        subject = f"The component at {spelled(mixture.points[:, index] / numbers[index])}"
        return Note(kind, f"{subject} {text}.", int(ranks[index]), position)

    for index, point in enumerate(mixture.points.T):
        places = np.reshape(kernel.images(kernel.positions(point[:, None])[0]), (-1, len(point))).T
        places = places[:, ~region.holds(places)]
        for other in (other for moved, other in others if moved == index):
            # A fit in which the others have moved as well is another model, not an alias.
            moved = labels[mixture.cells_to(other.points).diagonal() > 0.25]
            priors = [
                region.density(each.points / numbers)[mixture.heads] for each in (other, mixture)
            ]
            alone = set(moved) == {labels[index]} and (other.cells_to(places)[index] > 0.25).all()
            if alone and other.score + np.log(priors[0] / priors[1]).sum() < mixture.score + CLEAR:
                places = np.c_[places, other.points[:, index]]
        for place in places.T / numbers[index]:
            text = f"has an alias at {spelled(place)} that fits nearly as well"
            yield about(index, "alias", text, plain(place))
    names = kernel.coordinates if kernel.dimensions > 1 else ["position"]
    for parameter, index in np.argwhere(at_wall(mixture) & mixture.heads):
        name = [*names, kernel.shape_name][parameter]
        text = f"has its {name} at the end of the range, and may lie beyond"
        if not parameter and _is_at_half_the_rate(mixture, index):
            text = "is at half the sampling rate, as from converters that take turns"
            yield about(index, "nyquist", f"{text}; the samples show only its cosine part")
        else:
            yield about(index, "edge", text + "; widen the search" * int(parameter < len(names)))
    for index in np.flatnonzero(mixture.held_back | mixture.cancelling).tolist():
        text = "is large only because others, or the background, cancel it; its size is unknown"
        yield about(index, "cancelling", text)
    if problem.sparsity and mixture.count and not mixture.is_exact:
        for index in np.flatnonzero(mixture.held_loss < mixture.threshold).tolist():
            yield on_weak(mixture.points[:, index], int(ranks[index]))


def _is_at_half_the_rate(mixture: Mixture, index: int) -> bool:
    """Beyond that, a real wave on regular samples has only mirror images."""
    kernel = mixture.problem.model.kernel
    is_folded = kernel.is_wave and kernel.real_part and kernel.on_lattice
    return is_folded and abs(mixture.points[0, index] - 0.5 / kernel.step) < kernel.resolution / 2


def on_weak(point: NDArray, rank: int) -> Note:
    """The note on a component that is there only because the count was given."""
    text = "is no stronger than noise alone could make it; try a lower sparsity"
    return Note("weak", f"The component at {spelled(point)} {text}.", rank)


def on_further(place: NDArray, option: str) -> Note:
    """The note on a component for which an option left no room."""
    text = f"The residual holds a further significant component, near {spelled(place)}"
    return Note("incomplete", f"{text}; raise {option}.", None, plain(place))


def on_count(mixture: Mixture, stop_reason: str) -> Iterator[Note]:
    """Notes on components that the result leaves out."""
    problem = mixture.problem
    if stop_reason == "unresolved":
        text = "More components would fit only by cancelling each other; try a lower sparsity."
        yield Note("cancelling", text)
    if problem.effort.cut_short:
        text = "The search was still finding better fits when it reached its limit on work"
        yield Note("limit", f"{text}; narrow the search, or fit a shorter stretch.")
    if stop_reason not in ("sparsity", "limit") or mixture.is_exact:
        return
    place, room = None, mixture.count < problem.setup.capacity
    if room:
        free = Problem(problem.setup, problem.snapshots, None, mixture.count + 1, problem.noise)
        same = Mixture(free, mixture.parameters, mixture.rows)
        # Most often one more pays as it stands, and nothing needs to be learnt again.
        for other in chain(grow(same, free.limit), moves.add(same) if same.noise.terms else ()):
            if other.count > mixture.count and other.score < mixture.score:
                place = other.points[
                    :, other.cells_to(mixture.points).min(1, initial=np.inf).argmax()
                ]
                break
    option = "sparsity" if problem.sparsity is not None else "max_components"
    if place is not None:
        yield on_further(place, option)
    elif stop_reason == "limit":
        reason = f"; raise {option}" if room else ", all that so few measurements can determine"
        yield Note("limit", f"The search stopped at {mixture.count} components{reason}.")


def on_the_rest_of_the_range(mixture: Mixture) -> Iterator[Note]:
    """A note on a strong peak that a narrowed search has left out."""
    problem, region = mixture.problem, mixture.problem.region
    whole = Region(problem.model.kernel, None, None, None)
    within = (region.ranges[:, 0] > whole.ranges[:, 0]) | (region.ranges[:, 1] < whole.ranges[:, 1])
    narrowed, size = (within & (region.periods == 0)).any(), scan_size(whole)
    values = 0 if whole.kernel.has_fft else size * len(whole.kernel.samples)
    if mixture.is_exact or not narrowed or size > MAX_POINTS or values > MAX_EVALUATIONS:
        return
    scan, stated = Scan(problem.model, whole), problem.setup.stated
    residual = stated.split(stated.noise.whiten(mixture.misfit))[0]
    gains = scan.gains(stated.noise.transposed(residual))
    top = [int((gains * scan.allowed).argmax())]
    point, cells = (
        scan.points[:, top],
        whole.kernel.units(scan.parameters[:, top])[: len(scan.points)],
    )
    near = whole.distance(point, scan.points, cells)[0] < 30
    needed = 3 * problem.prices.threshold(1) * problem.prices.dof / problem.prices.linear
    if gains[top] > needed * np.median(gains[near]) and not region.holds(point):
        text = f"A strong peak near {spelled(point[:, 0])} lies outside the search range; widen it."
        yield Note("incomplete", text, None, plain(point[:, 0]))


def on_noise(
    mixture: Mixture, findings: Findings, ranks: NDArray, noise_variance: float, clock: Clock | None
) -> Iterator[Note]:
    """What was learnt about kernel, noise and samples or, if that is off, what should have been."""
    problem = mixture.problem
    if findings.errors:
        text = f"The kernel is not exact: {'; '.join(findings.errors)} (rms)."
        yield Note("mismatch", f"{text} The error bars include that.")
    for note in dict.fromkeys(findings.notes):
        if note.component is not None:
            rank = int(ranks[note.component])
            note = Note(note.kind, f"Component {rank + 1} {note.text}", rank)
        yield note
    if clock:
        known = f", which is known to {clock.error:.1e} of itself" if clock.error else ""
        text = f"The samples fit better as regular ones, with a step of {clock.step:.9g}{known}"
        yield Note("clock", f"{text}, than as they are given, so that is how they were read.")
    if count := len(problem.setup.dead):
        text = f"{count:,} channels at the ends of the record were taken for dead"
        yield Note("dead", f"{text}, and set aside.")
    if mixture.is_exact:
        return
    too_large = noise_variance > 2 and chdtrc(mixture.dof, noise_variance * mixture.dof) < 1e-4
    if problem.model.has_errors and too_large:
        text = f"The residual is {np.sqrt(noise_variance):.3g} times the stated errors."
        yield Note("scatter", f"{text} The error bars follow the residual.")
    if not (problem.setup.learns or problem.setup.given.known_values):
        other = _plainly_better(mixture) or learn(mixture, quick=True, noise=True)
        found = other.noise.where(lambda term: not term.is_mismatch)
        if other.score < mixture.score - CLEAR and found.terms:
            fault = "has outliers" if len(found.outliers) else "is not white"
            sample = int(found.outliers[0]) if len(found.outliers) else None
            text = f"The model fits poorly: the residual {fault}, so the error bars may be wrong"
            yield Note("poor fit", f"{text}. Let the noise be learnt.", sample=sample)


def _plainly_better(mixture: Mixture) -> Mixture | None:
    """A large mixture under the first term of the noise that gains much as it stands."""
    kinds = [blank for blank in blanks(mixture.problem.setup) if not blank.is_mismatch]
    noises = (noise for blank in kinds for noise in blank.propose(mixture, True))
    others = map(mixture.under, noises) if mixture.cost > COSTLY else ()
    return next((other for other in others if other.score < mixture.score - 10 * CLEAR), None)
