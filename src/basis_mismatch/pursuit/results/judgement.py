"""How the data's variance divides, and whether a result can be trusted."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.results.notes import spelled
from basis_mismatch.pursuit.search.evident import stands_out
from basis_mismatch.pursuit.search.growth import grow
from basis_mismatch.pursuit.space.region import plain

# The plain fit and the learnt one disagree if an evident component changes by this share.
_DISAGREE = 0.25
# What has less than this share of the energy is not seen beside the rest.
_NOTICED = 1e-4
_FEW = 3


def on_what_is_left(fit: Mixture, left: NDArray) -> Iterator[Note]:
    """Notes on evident components that the fit has changed, or has `left` to noise and baseline."""
    problem = fit.problem
    if (np.abs(fit.evident_shares - 1) > _DISAGREE).any():
        text = "A fit in white noise gives the largest components other sizes"
        yield Note("poor fit", f"{text}; compare it with this one, and check the kernel.")
    if (
        problem.sparsity is not None
        or problem.evident.shown
        or fit.is_exact
        or fit.count >= problem.limit
    ):
        return
    rest = Mixture.empty(problem.on(fit.noise.across.restored(left), fit.noise.uncoloured))
    peak = problem.scan.peaks(rest.problem.gains(rest.residual), 1)[0]
    if not (peak.size and (one := rest.plus(peak)).valid):
        return
    far = not fit.count or fit.cells_to(peak).min() > 2
    large = rest.rss - one.rss > _NOTICED * problem.under(fit.noise.uncoloured).energy
    if (
        far
        and large
        and (stands_out(one, peak, rest.residual - one.residual, one.residual) or _is_few(rest))
    ):
        place = one.points[:, 0]
        text = f"What was taken for noise or baseline holds a peak near {spelled(place)}"
        yield Note("incomplete", f"{text}; narrow the search to it.", None, plain(place))


def _is_few(rest: Mixture) -> bool:
    """Whether, on scattered samples, a few clear components would do in place of a colour."""
    if rest.problem.model.kernel.on_lattice or not rest.problem.setup.can_be_coloured:
        return False
    last = [rest, *grow(rest, _FEW + 1)][-1]
    return 0 < last.count <= _FEW and bool((last.held_loss > WEAK * last.threshold).any())
