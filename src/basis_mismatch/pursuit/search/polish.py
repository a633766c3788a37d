"""The last digits of a fit, and what its terms impose for the sake of the error bars."""

import numpy as np

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET
from basis_mismatch.pursuit.fit.refine import ROUGH, refine
from basis_mismatch.pursuit.search.growth import COSTLY, non_negative
from basis_mismatch.pursuit.terms.registry import blanks

# Expected variances cost a little of the score. A fit that loses more than this has gone astray.
_IMPOSED = 100


def polished(best: Mixture) -> Mixture:
    """The mixture at its optimum, with all that the terms impose."""
    if best.is_exact and best.noise.terms:  # They may date from before the fit was good.
        plain = refine(best.under(best.problem.setup.stated.noise))
        best = plain if plain.is_exact else best
    setup = best.problem.setup
    # A given tolerance is relative to the noise level, which it changes, so it takes a second turn.
    for blank in blanks(setup) * (1 + setup.known_errors.any()):
        if (noise := blank.imposed(best)) is not best.noise:
            other = refine(best.under(noise))
            is_near = other.score < best.score + _IMPOSED or setup.known_errors.any()
            best = other if is_near and _is_no_worse(other, best) else best
    # A large fit is costly, so fewer digits do there too.
    rough = setup.region.grid_std is not None or best.cost > COSTLY
    steps = int(np.clip(BUDGET / 3 / (1 + best.cost), 3, 60))
    final = non_negative(refine(best, ROUGH if rough else 1e-12, steps))
    best = final if _is_no_worse(final, best) else best
    for term in best.noise.kinds:
        best = other if _is_no_worse(other := term.finished(best), best) else best
    return best


def _is_no_worse(other: Mixture, mixture: Mixture) -> bool:
    """Whether it has no more components that are forbidden, and no more evident ones lost."""
    if not other.valid:
        return False
    return other.forbidden.sum() <= mixture.forbidden.sum() and other.lost <= mixture.lost
