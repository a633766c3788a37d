"""What the user should know about a fit, beyond its error bars."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.kernels.clock import Clock
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit import moves
from basis_mismatch.pursuit.learning import learn
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.problem import Problem
from basis_mismatch.pursuit.refine import at_wall
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.scan import MAX_CELLS, Scan

# Odds of 100 to 1, as a difference of scores.
_CLEAR = np.log(100)
_LISTED_OUTLIERS = 10


def on_components(mixture: Mixture, ranks: NDArray) -> Iterator[Note]:
    """Notes on single components, which the result lists at `ranks`."""
    problem, region = mixture.problem, mixture.problem.region
    kernel, aliases = problem.model.kernel, list(moves.aliases(mixture))

    def about(index: int, kind: str, text: str, position: float | None = None) -> Note:
        subject = f"The component at {mixture.positions[index]:.6g}"
        return Note(kind, f"{subject} {text}.", int(ranks[index]), position)

    for index, position in enumerate(mixture.positions):
        places = [p for p in kernel.images(position) if not region.low <= p <= region.high]
        for other in (other for moved, other in aliases if moved == index):
            # A fit in which the others have moved as well is another model, not an alias.
            cells = region.distance(other.positions, mixture.positions) / mixture.units[index]
            prior = np.log(region.density(other.positions) / region.density(mixture.positions))
            gaps = region.distance(np.array(places), other.positions[index]) / mixture.units[index]
            alone = np.flatnonzero(cells > 0.25).tolist() == [index] and (gaps > 0.25).all()
            if alone and other.score + prior.sum() < mixture.score + _CLEAR:
                places.append(other.positions[index])
        for place in map(float, places):
            text = f"has an alias at {place:.6g} that fits nearly as well"
            yield about(index, "alias", text, place)
    for parameter, index in np.argwhere(at_wall(mixture)):
        name = kernel.shape_name if parameter else "position"
        text = f"has its {name} at the end of the range, and may lie beyond"
        yield about(index, "edge", text if parameter else f"{text}; widen the search")
    for index in np.flatnonzero(mixture.held_back | mixture.cancelling).tolist():
        text = "is large only because others, or the background, cancel it; its size is unknown"
        yield about(index, "cancelling", text)
    if problem.sparsity and mixture.count and not mixture.is_exact:
        for index in np.flatnonzero(mixture.held_loss < mixture.threshold).tolist():
            text = "is no stronger than noise alone could make it; try a lower sparsity"
            yield about(index, "weak", text)


def on_count(mixture: Mixture, stop_reason: str) -> Iterator[Note]:
    """Notes on components that the result leaves out."""
    problem = mixture.problem
    if stop_reason == "unresolved":
        text = "More components would fit only by cancelling each other; try a lower sparsity."
        yield Note("cancelling", text)
    if problem.effort.cut_short:
        text = "The search was still finding better fits when it reached its limit on work"
        yield Note("limit", f"{text}; narrow the search, or lower max_components.")
    if stop_reason not in ("sparsity", "limit") or mixture.is_exact:
        return
    place, room = None, mixture.count < problem.setup.capacity
    if room:
        free = Problem(problem.setup, problem.snapshots, None, mixture.count + 1, problem.noise)
        same = Mixture(free, mixture.parameters, (mixture.rows, mixture.overlap))
        for other in chain(moves.add(same), moves.uncover(same)):
            if other.count > mixture.count and other.score < mixture.score:
                gaps = problem.region.distance(other.positions[:, None], mixture.positions)
                place = float(other.positions[gaps.min(1, initial=np.inf).argmax()])
                break
    advice = "raise " + ("sparsity" if problem.sparsity is not None else "max_components")
    if place is not None:
        text = f"The residual holds a further significant component, near {place:.6g}; {advice}."
        yield Note("incomplete", text, None, place)
    elif stop_reason == "limit":
        reason = f"; {advice}" if room else ", all that so few measurements can determine"
        yield Note("limit", f"The search stopped at {mixture.count} components{reason}.")


def on_the_rest_of_the_range(mixture: Mixture) -> Iterator[Note]:
    """A note on a strong peak that a narrowed search has left out."""
    problem, region = mixture.problem, mixture.problem.region
    whole = Region(problem.model.kernel, None, None, None)
    narrowed = not region.period and (region.low > whole.low or region.high < whole.high)
    too_wide = whole.high - whole.low > MAX_CELLS * whole.kernel.resolution
    if mixture.is_exact or too_wide or not narrowed:
        return
    scan, plain = Scan(problem.model, whole), problem.setup.stated
    residual = plain.split(plain.noise.whiten(mixture.misfit))[0]
    gains = scan.gains(plain.noise.transposed(residual))
    top, positions = int((gains * scan.allowed).argmax()), scan.parameters[0]
    cells = np.abs(positions - positions[top]) / whole.kernel.resolution
    level = np.median(gains[cells < 30]) / problem.prices.linear
    needed = 3 * problem.prices.threshold(1) * problem.prices.dof * level
    if gains[top] > needed and not region.low <= positions[top] <= region.high:
        text = f"A strong peak near {positions[top]:.6g} lies outside the search range; widen it."
        yield Note("incomplete", text, None, float(positions[top]))


def on_noise(mixture: Mixture, noise_variance: float, clock: Clock | None) -> Iterator[Note]:
    """What was learnt about the noise and the samples or, if that is off, what should have been."""
    problem, noise = mixture.problem, mixture.noise
    if clock:
        known = f", which is known to {clock.error:.1e} of itself" if clock.error else ""
        text = f"The samples fit better as regular ones, with a step of {clock.step:.9g}{known}"
        yield Note("clock", f"{text}, than as they are given, so that is how they were read.")
    if noise.drifts:
        yield Note("drift", "A smooth baseline was fitted along with the components.")
    if noise.transient is not None:
        text = "The first samples hold something that decays faster than a line may"
        yield Note("scatter", f"{text}, so they were given less weight.")
    if len(noise.reflections) or any(
        not p.is_mismatch for p in noise.without(*noise.drifts).processes
    ):
        text = "The noise is not white. Its spectrum was learnt, and the error bars follow it."
        yield Note("coloured noise", text)
    worst = noise.outliers[np.argsort(-noise.excess)]
    for sample in worst[:_LISTED_OUTLIERS].tolist():
        text = f"Measurement {sample} is an outlier, and was set aside."
        yield Note("outlier", text, sample=sample)
    if len(worst) > _LISTED_OUTLIERS:
        yield Note("outlier", f"In all, {len(worst):,} outliers were set aside.")
    if mixture.is_exact:
        return
    too_large = noise_variance > 2 and chdtrc(mixture.dof, noise_variance * mixture.dof) < 1e-4
    if noise.scatter or (problem.model.has_errors and too_large):
        text = (
            f"The residual is {np.sqrt(noise_variance):.3g} times the stated errors. The weights "
            "and the error bars follow the residual."
        )
        yield Note("scatter", text)
    if not problem.setup.learns:
        other = learn(mixture, quick=True, noise=True)
        found = other.noise.with_mismatch_of(Noise(noise.samples))
        if other.score < mixture.score - _CLEAR and not found.is_stated:
            fault = "has outliers" if len(found.outliers) else "is not white"
            sample = int(found.outliers[found.excess.argmax()]) if len(found.outliers) else None
            text = f"The model fits poorly: the residual {fault}, so the error bars may be wrong"
            yield Note("poor fit", f"{text}. Let the noise be learnt.", sample=sample)
