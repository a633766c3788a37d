"""Other places at which a component would explain nearly as much."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.search.growth import COSTLY, explained

# An alias that leaves so many more noise variances is not worth a fit. At the place that a scan
# gives it, it explains at least this share of what it would after one.
_NEARLY, _CLOSE = 40, 0.9


def aliases(mixture: Mixture) -> Iterator[tuple[int, Mixture]]:
    """Each component moved to other places that explain nearly as much, with its index."""
    problem, model, heads = mixture.problem, mixture.problem.model, np.flatnonzero(mixture.heads)
    amplitudes = mixture.amplitudes.reshape(mixture.count, model.parts, len(problem.data))
    loudest = (amplitudes**2).sum(1).argmax(1)

    def whitened(own: NDArray, sizes: NDArray | float = 1.0) -> NDArray:
        coefficients = np.zeros(amplitudes.shape[:2])
        coefficients[own] = amplitudes[own, :, loudest[own]] / np.reshape(sizes, (-1, 1))
        return mixture.rows.combined(coefficients.reshape(-1, 1))

    def far(gains: NDArray, least: float, own: NDArray) -> tuple[NDArray, NDArray]:
        places, indices = problem.scan.peaks(gains * (gains > least), 6 * len(own))
        distant = (mixture.cells_to(places)[own] > 0.5).all(0)
        return mixture.alike(places[:, distant]), indices[distant]

    # One scan shows whether any of a group has a lookalike. Their sidelobes must not add up to one.
    size, each = 1 + model.length // 50, np.arange(mixture.count)
    blocks = mixture.gram.reshape(amplitudes.shape[:2] * 2)[each, :, each]
    norms = (
        np.einsum("ka,kab,kb->k", (a := amplitudes[each, :, loudest]), blocks, a) ** 0.5 + 1e-300
    )
    for group in np.split(heads, range(size, len(heads), size)) if len(heads) else ():
        places = far(problem.gains(whitened(group, norms[group])), 0.3, group)[0]
        for index in _resembling(mixture, group, places):
            signal = whitened(index[None])
            own = problem.scan.gains(problem.noise.transposed(signal))
            gains = problem.gains(signal + mixture.residual[loudest[index]])
            places, points = far(gains, 0.6 * gains.max(), index[None])
            for place, point in zip(places[: len(mixture.points)].T, points, strict=True):
                # An alias resembles the component. Any other peak is something else.
                if own[point] > 0.4 * own.max() and _may_pay(mixture, index, place):
                    other = refine(_displaced(mixture, index, place), 1, steps=2)
                    if other.score < mixture.score + 20:
                        yield index, refine(other, 1e-3)


def _resembling(mixture: Mixture, group: NDArray, places: NDArray) -> NDArray:
    """Those of a group whose atom is like one at some places, and in a large mixture fits alike."""
    if len(group) == 1 or not places.size:
        return group[: places.size]
    model, residual = mixture.problem.model, mixture.residual
    rows = mixture.problem.whitening.rows(places, 0)
    cross, gram = mixture.rows.cross(rows), rows.gram()
    norms = np.outer(mixture.gram.diagonal(), gram.diagonal()) + 1e-300
    shares = mixture.fold(cross**2 / norms) / model.parts
    group = group[shares[group].max(1) > 0.2]
    if not _is_large(mixture) or model.kernel.shape_name:
        return group
    count, parts, each = places.shape[1], model.parts, np.arange(places.shape[1])
    blocks, left = gram.reshape(count, parts, count, parts)[each, :, each], rows.atoms_on(residual)

    def is_close(k: int) -> bool:
        own = slice(k * parts, (k + 1) * parts)
        products = (left + cross[own].T @ mixture.amplitudes[own]).reshape(count, parts, -1)
        least = _CLOSE * mixture.held_loss[k] - _NEARLY * mixture.level
        return k in mixture.noise.owners or explained(blocks, products).max() > least

    return group[[*map(is_close, group.tolist())]] if len(group) else group


def _is_large(mixture: Mixture) -> bool:
    """Whether each alias is first tried while the other components stay as they are."""
    return mixture.cost >= COSTLY and not mixture.families


def _may_pay(mixture: Mixture, index: int, place: NDArray) -> bool:
    """In a large mixture, whether a component fits nearly as well elsewhere if the others stay."""
    if not _is_large(mixture) or index in mixture.noise.owners:
        return True
    own = mixture.noise.across.restored(mixture.misfit + mixture.signal([index]))
    problem = mixture.problem.on(own, mixture.noise.keeping(np.arange(mixture.count) == index))
    parameters = mixture.parameters[:, [index]]
    parameters[: len(place), 0] = place
    return (
        refine(Mixture(problem, parameters), 1, steps=2).rss < mixture.rss + _NEARLY * mixture.level
    )


def _displaced(mixture: Mixture, index: int, place: NDArray) -> Mixture:
    """The mixture with one component elsewhere. Its harmonics go with it."""
    parameters = mixture.parameters.copy()
    if mixture.families:
        labels, numbers = mixture.families
        own = labels == labels[index]
        parameters[0, own] = place / numbers[index] * numbers[own]
    else:
        parameters[: len(place), index] = place
    return Mixture(mixture.problem, parameters)
