"""Whether any move of the search would have a reason to change the fit of a record."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.pursuit.clear.fits import Fits
from basis_mismatch.pursuit.fit.assessment import OWNED_CELLS, SMOOTH_CYCLES, WEAK
from basis_mismatch.pursuit.fit.refine import ROUGH
from basis_mismatch.pursuit.results.notes import CLEAR
from basis_mismatch.pursuit.search.starts import TANGLED, hides_a_crowd
from basis_mismatch.pursuit.terms.autoregression import burg
from basis_mismatch.pursuit.terms.baseline import SLOW_TONES
from basis_mismatch.pursuit.terms.envelope import NEIGHBOUR_CELLS
from basis_mismatch.pursuit.terms.registry import blanks
from basis_mismatch.pursuit.terms.term import MARGIN

# White noise is taken for a crowd this rarely.
_RARELY = 1e-3
# An atom that explains this share of another, far from it, may be its alias.
_ALIKE = 0.3


def doubted(fits: Fits, whole: NDArray, counted: bool, limit: int) -> NDArray:
    """Which records need the whole search, given their `whole` residuals, and if `counted`."""
    doubts = _any(*_on_components(fits, counted, limit), *_on_terms(fits, whole))
    if counted or not (fits.setup.learns or fits.setup.learns_kernel):
        return doubts
    # A weak component may stand in for a fault, which then shows without it.
    weak = fits.strengths < WEAK
    doubts |= weak.sum(1) >= fits.count.clip(1, 2)
    if (tried := weak.any(1) & ~doubts).any():
        rest = Fits(fits.setup, fits.data[tried], fits.points[tried], (fits.used & ~weak)[tried])
        doubts[tried] = _any(
            *_on_terms(rest, whole[tried] if whole.shape != fits.residual.shape else rest.residual)
        )
    return doubts


def _any(*doubts: NDArray) -> NDArray:
    return np.any([each.reshape(len(each), -1).any(1) for each in doubts], axis=0)


def _on_components(fits: Fits, counted: bool, limit: int) -> Iterator[NDArray]:
    setup, used, ratios = fits.setup, fits.used, fits.ratios()
    region, model = setup.region, setup.model
    low, high = region.walls[0]
    yield ~(fits.fall < ROUGH * fits.level)
    yield fits.inflation > TANGLED
    yield used & (np.minimum(fits.points - low, high - fits.points) < 1e-3 * fits.cells)
    if region.grid_std is not None:
        yield _fits_elsewhere(fits)
    if counted:  # Each weak one may hold the place of one that the others of its kind hide.
        yield (fits.strengths < 2).sum(1) * ratios > 0.25
    else:
        yield fits.strengths < 1
        hidden = np.array([hides_a_crowd(setup, n, limit) for n in range(fits.count.max() + 1)])
        if hidden[fits.count].any():
            yield hidden[fits.count] & (_predictable(fits, limit) if setup.is_regular else True)
    if setup.learns and setup.can_be_coloured:
        period = region.periods[0]
        turns = fits.points - period * np.rint(fits.points / (period or np.inf))
        slow = used & (np.abs(turns) * model.kernel.span < SMOOTH_CYCLES)
        yield slow.sum(1) >= (SLOW_TONES if model.is_complex else 1)
    if setup.learns_kernel and setup.can_be_coloured and setup.snapshots == 1:
        energies, apart = fits.held_loss, fits.cells_to(fits.points)
        minor = energies[:, None] < energies[..., None] * np.where(apart < OWNED_CELLS, 1, 0.1)
        yield minor & (apart < NEIGHBOUR_CELLS) & used[:, None]
    if not setup.is_regular:
        yield used & _has_lookalike(fits)


def _fits_elsewhere(fits: Fits) -> NDArray:
    """Whether other grid points, to which the data alone would lead, fit nearly as well."""
    wanted = fits.nearest(fits.points + fits.free_step)
    # Noise alone sets the step of a component that is not significant.
    moved = fits.used & (wanted != fits.nearest(fits.points)) & (fits.strengths > 1)
    if (tried := moved.any(1)).any():
        points = np.where(moved, wanted, fits.points)[tried]
        other = Fits(fits.setup, fits.data[tried], points, fits.used[tried])
        tried[tried.copy()] = other.rss - other.fall < (fits.rss + 2 * MARGIN * fits.level)[tried]
    return tried


def _predictable(fits: Fits, limit: int) -> NDArray:
    """Whether a long filter predicts more of the residual than of noise, as it does of a crowd."""
    model, noise = fits.setup.model, fits.setup.stated.noise
    order = min(model.size // 2, fits.each * limit * 5 // 4)
    gains = burg(fits.residual[:, :1], noise, order=order)[1].sum(1)
    # Each fitted parameter leaves a notch in the noise, which can be predicted too.
    notches = 2 * (fits.setup.prices.dof - fits.dof) / fits.setup.prices.linear * model.parts
    return 2 * gains > chdtri(model.width * order + notches, _RARELY)


def _has_lookalike(fits: Fits) -> NDArray:
    """Whether each atom is also that of a place outside the range, or like another within it."""
    setup, track = fits.setup, fits.setup.scan.tracks[0]
    indices = track.nearest(fits.points.reshape(1, -1))
    alike = setup.scan.lookalikes(indices, _ALIKE)
    if type(kernel := setup.model.kernel).images is not Kernel.images:
        alike |= [len(kernel.images(point)) > 0 for point in fits.points.ravel().tolist()]
    return alike.reshape(fits.points.shape)


def _on_terms(fits: Fits, whole: NDArray) -> Iterator[NDArray]:
    """Where the noise is not learnt, a clear fault of it still calls for a note."""
    residuals = fits.residuals(whole)
    for blank in blanks(fits.setup):
        margin = MARGIN if fits.setup.learns or blank.is_mismatch else CLEAR
        yield blank.evidence(residuals) > margin
