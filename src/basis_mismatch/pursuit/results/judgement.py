"""How the data's variance divides, and whether a result can be trusted."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.results.notes import spelled
from basis_mismatch.pursuit.search.evident import stands_out
from basis_mismatch.pursuit.space.region import plain

# The plain fit and the learnt one disagree if an evident component changes by this share.
_DISAGREE = 0.25


def on_what_is_left(fit: Mixture, left: NDArray) -> Iterator[Note]:
    """Notes on evident components that the fit has changed, or has `left` to noise and baseline."""
    problem = fit.problem
    if (np.abs(fit.evident_shares - 1) > _DISAGREE).any():
        text = "A fit in white noise gives the largest components other sizes"
        yield Note("poor fit", f"{text}; compare it with this one, and check the kernel.")
    if problem.sparsity is not None or fit.is_exact or fit.count >= problem.limit:
        return
    rest = Mixture.empty(problem.on(fit.noise.across.restored(left), fit.noise.uncoloured))
    peak = problem.scan.peaks(rest.problem.gains(rest.residual), 1)[0]
    if not (peak.size and (one := rest.plus(peak)).valid):
        return
    far = not fit.count or fit.cells_to(peak).min() > 2
    if far and stands_out(one, peak, rest.residual - one.residual, one.residual):
        text = f"What was taken for noise or baseline holds a peak near {spelled(one.points[:, 0])}"
        yield Note("incomplete", f"{text}; narrow the search to it.", None, plain(one.points[:, 0]))
