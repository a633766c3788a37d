"""Families of harmonics: which lines a family still lacks, and which lines are one family."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.harmonics import HIGHEST, LOWEST
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import refine

# A family is offered the harmonics up to so many beyond its highest, and the lowest so many gaps.
_BEYOND, _GAPS = 3, 12
# A line within so many standard errors of a multiple may be that harmonic.
_NEAR = 5
# So many of the strongest families may take on other lines.
_STRONGEST = 12


def missing_harmonics(mixture: Mixture) -> NDArray:
    """The parameters of the lines that each family is most likely to have besides its own."""
    found = [np.empty((mixture.problem.model.free, 0))]
    if mixture.families:
        labels, numbers = mixture.families
        for head in np.flatnonzero(mixture.heads):
            own = numbers[labels == labels[head]]
            missing = np.setdiff1d(np.arange(1, min(own.max() + _BEYOND, HIGHEST) + 1), own)
            missing = np.union1d(missing[:_GAPS], missing[-_BEYOND:])
            found.append(mixture.points[:, [head]] / numbers[head] * missing)
    return np.hstack(found)


def tied(mixture: Mixture) -> Mixture:
    """The mixture with those lines at exact multiples for which that lowers the score."""
    while mixture.valid and mixture.families and mixture.sources > 1:
        heads = [k for k in np.argsort(-mixture.sizes)[:_STRONGEST] if mixture.heads[k]]
        trials = (min(_joined(mixture, k), key=lambda m: m.score, default=mixture) for k in heads)
        better = (t for t in trials if t.score < mixture.score and t.sources < mixture.sources)
        if (other := next(better, None)) is None:
            break
        mixture = other
    return mixture


def _joined(mixture: Mixture, head: int) -> Iterator[Mixture]:
    """A family with others that lie near the multiples of its fundamental, or of a part of it."""
    assert mixture.families
    labels, numbers = mixture.families
    fundamentals, spreads = mixture.points[0] / numbers, mixture.deviations[0] / numbers
    own = labels == labels[head]
    for part in range(1, LOWEST + 1):
        base = fundamentals[head] / part
        multiples = np.rint(fundamentals / base)
        gaps = np.abs(fundamentals - multiples * base)
        misses = gaps / (np.hypot(spreads, multiples * spreads[head] / part) + 1e-13 * fundamentals)
        near = (misses < _NEAR) & (gaps < mixture.cells[0] / 2) & (multiples > 0) & ~own
        near &= multiples * numbers <= HIGHEST
        if not near.any() or base < mixture.problem.region.ranges[0, 0]:
            continue
        nearest = labels == labels[np.where(near, multiples + misses, np.inf).argmin()]
        for joining in [near, nearest][: 1 + (near != nearest).any()]:
            if np.gcd.reduce(np.r_[part, multiples[joining]].astype(int)) == 1:
                positions = np.where(joining | own, base * (multiples * numbers), mixture.points)
                yield refine(Mixture(mixture.problem, positions), 1, 3)
