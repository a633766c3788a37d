"""What the user should know about a fit, beyond its error bars."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.pursuit import UNLIKELY, Pursuit
from basis_mismatch.pursuit.result import Note


def write_notes(pursuit: Pursuit, ranks: NDArray, noise_variance: float) -> tuple[Note, ...]:
    """The notes on a fit whose components the result lists at `ranks`."""
    notes = [*_on_components(pursuit, ranks)]
    if pursuit.drift:
        text = (
            f"The record drifts slowly. A polynomial of degree {pursuit.drift} was added to the "
            "background, in place of components that would cancel it."
        )
        notes.append(Note("drift", text))
    if pursuit.lead:
        text = (
            f"The first {pursuit.lead} samples hold a transient too short to measure as a line, "
            "and were left to the background."
        )
        notes.append(Note("transient", text))
    if pursuit.mixture.cost > pursuit.mixture.record.floor:
        notes += _on_residual(pursuit, noise_variance)
    return tuple(notes)


def _on_components(pursuit: Pursuit, ranks: NDArray) -> Iterator[Note]:
    mixture = pursuit.mixture

    def about(index: int, kind: str, text: str, position: float | None = None) -> Note:
        subject = f"The component at {pursuit.estimate.positions[index]:.6g}"
        return Note(kind, f"{subject} {text}.", int(ranks[index]), position)

    for index, place in pursuit.aliases:
        yield about(index, "alias", f"has an alias at {place:.6g} that fits nearly as well", place)
    pairs: dict[int, float | None] = dict.fromkeys(np.flatnonzero(pursuit.imperfect).tolist())
    strays = []
    for place in pursuit.tidier.removed:
        cells = mixture.record.region.distance(mixture.positions, np.array(place))
        cells /= mixture.units[: mixture.count]
        if cells.min(initial=np.inf) < 3:
            pairs[int(cells.argmin())] = place
        else:
            strays.append(place)
    for index, other in sorted(pairs.items(), key=lambda pair: ranks[pair[0]]):
        text = "would fit better as a close pair: it is two lines, or one that is not exact"
        yield about(index, "pair", text, other)
    if strays:
        text = f"Components near {strays[-1]:.6g} would fit only by cancelling, and were left out."
        yield Note("cancelling", text, None, strays[-1])
    if not mixture.count:
        return
    for parameter, index in np.argwhere(mixture.at_edge):
        name = mixture.record.model.kernel.shape_name if parameter else "position"
        yield about(index, "edge", f"has its {name} at the end of the range, and may lie beyond")
    if pursuit.stop_reason == "sparsity":
        for index in np.flatnonzero(mixture.worth[0] < pursuit.selector.bars(mixture)).tolist():
            yield about(index, "weak", "is no stronger than noise alone could make it")


def _on_residual(pursuit: Pursuit, noise_variance: float) -> Iterator[Note]:
    mixture, selector = pursuit.mixture, pursuit.selector
    model = mixture.record.model
    if pursuit.stop_reason in ("sparsity", "limit"):
        promise = selector.promise(mixture)
        if promise.max() > 1:
            place = float(selector.scan.positions[promise.argmax()])
            text = f"The residual holds a further significant component, near {place:.6g}."
            yield Note("incomplete", text, None, place)
    too_large = model.weighted and noise_variance > 2
    if too_large and chdtrc(mixture.dof, noise_variance * mixture.dof) < UNLIKELY:
        text = (
            f"The model fits poorly: the residual is {np.sqrt(noise_variance):.3g} times the "
            "stated errors. The error bars have been scaled to match."
        )
        yield Note("poor fit", text)
    unexplained = mixture.rss / mixture.record.energy
    if model.sensing is None and _is_correlated(mixture):
        if selector.local and unexplained < 0.1:
            text = "The residual is not white; error bars use its level near each component."
            yield Note("coloured noise", text)
        else:
            text = (
                f"The model fits poorly: the residual holds {100 * unexplained:.3g}% of the "
                "variance and is not white noise"
            )
            yield Note(
                "poor fit", text + ("." if selector.local else ", as the error bars assume.")
            )
        return
    power = np.abs(mixture.residual) ** 2
    worst, values = power.max() * mixture.dof / mixture.rss, 1 + model.is_complex
    if worst > 36 and power.size * chdtrc(values, worst) < UNLIKELY:
        text = (
            f"The model fits poorly at one measurement, which is {np.sqrt(worst / values):.0f} "
            "standard deviations off."
        )
        yield Note("poor fit", text, sample=int(power.max(0).argmax()))


def _is_correlated(mixture: Mixture) -> bool:
    """The portmanteau test of Box and Pierce (1970), on the residual in the samples' order."""
    model = mixture.record.model
    lags = min(20, model.size // 8)
    if not lags:
        return False
    residual = mixture.residual[:, np.argsort(model.kernel.samples, kind="stable")]
    products = [np.vdot(residual[:, :-lag], residual[:, lag:]) for lag in range(1, lags + 1)]
    statistic = mixture.dof * np.sum(np.abs(np.array(products) / mixture.rss) ** 2)
    return bool(chdtrc(lags * (1 + model.is_complex), statistic) < UNLIKELY)
