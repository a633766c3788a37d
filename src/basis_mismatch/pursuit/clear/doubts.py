"""Whether any move of the search would have a reason to change the fit of a record."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.autoregression import burg, highest_order
from basis_mismatch.observation.noise.prices import COEFFICIENT, PARAMETER, outlier_threshold
from basis_mismatch.observation.noise.smoothing import SUSPECT, stretch_gains
from basis_mismatch.pursuit.clear.fits import Fits
from basis_mismatch.pursuit.mixture import ENVELOPE_CELLS
from basis_mismatch.pursuit.moves import NEIGHBOUR_CELLS, SLOW_TONES, SMOOTH_CYCLES, WEAK
from basis_mismatch.pursuit.notes import CLEAR
from basis_mismatch.pursuit.refine import ROUGH
from basis_mismatch.pursuit.shared_errors import separate_gain
from basis_mismatch.pursuit.signal_noise import heteroscedastic, kind_groups
from basis_mismatch.pursuit.starts import TANGLED, hides_a_crowd

# A model of noise or kernel is a reason if it seems to beat its price by this much. One that gains
# less changes the error bars little, and white noise would offer one in every tenth record.
MARGIN = 2.0
# White noise is taken for a crowd this rarely.
_RARELY = 1e-3
# An atom that explains this share of another, far from it, may be its alias.
_ALIKE = 0.3


def doubted(fits: Fits, counted: bool, limit: int) -> NDArray:
    """Which records need the whole search. `counted` says that their count was given."""
    doubts = _any(*_on_components(fits, counted, limit), *_on_noise(fits), *_on_kernel(fits))
    if counted or not (fits.setup.learns or fits.setup.learns_kernel):
        return doubts
    # A weak component may stand in for a fault, which then shows without it.
    weak = fits.strengths < WEAK
    doubts |= weak.sum(1) >= fits.count.clip(1, 2)
    if (tried := weak.any(1) & ~doubts).any():
        rest = Fits(fits.setup, fits.data[tried], fits.points[tried], (fits.used & ~weak)[tried])
        doubts[tried] = _any(*_on_noise(rest), *_on_kernel(rest))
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
        turns = fits.points - region.periods * np.rint(fits.points / (region.periods + 1e-300))
        slow = used & (np.abs(turns) * model.kernel.span < SMOOTH_CYCLES)
        yield slow.sum(1) >= (SLOW_TONES if model.is_complex else 1)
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
    gains = burg(fits.residual[:, :1], noise, order, order)[1].sum(1)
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


def _on_noise(fits: Fits) -> Iterator[NDArray]:
    """Where the noise is not learnt, a clear fault of it still calls for a note."""
    setup, residual, noise = fits.setup, fits.residual, fits.setup.stated.noise
    margin, width = MARGIN if setup.learns else CLEAR, setup.model.width
    values = setup.prices.linear // setup.model.parts * width
    squares = np.sort((np.abs(residual) ** 2).sum(1))[:, : -1 - setup.model.size // 5 : -1]
    ranks = 1 + np.arange(squares.shape[1])
    # Each is judged against what it and the larger ones leave, so that they hide none.
    rest = (fits.rss[:, None] - squares.cumsum(1)) / (fits.dof[:, None] - values * ranks).clip(1)
    yield squares > rest * (values * outlier_threshold(noise, ranks) + 2 * margin)
    if not setup.can_be_coloured:
        return
    gains = burg(residual, noise, highest_order(setup.model.size))[1] * _compression(fits)
    yield (gains - width * COEFFICIENT).cumsum(1) > PARAMETER + margin
    if setup.learns:
        carriers = np.ones((1, 1, setup.model.size))
        yield _along_stretches(fits, carriers, 1024) > SUSPECT * 2 * PARAMETER + MARGIN


def _on_kernel(fits: Fits) -> Iterator[NDArray]:
    setup, kernel = fits.setup, fits.setup.model.kernel
    single = setup.prices.linear == setup.model.parts
    if setup.unknown_errors.any() and (setup.learns or not single):
        yield _sample_gain(fits, single) > PARAMETER + MARGIN
    if setup.learns_kernel and setup.can_be_coloured and single:
        energies, apart = fits.held_loss, fits.cells_to(fits.points)
        minor = energies[:, None] < energies[..., None] * np.where(apart < ENVELOPE_CELLS, 1, 0.1)
        yield minor & (apart < NEIGHBOUR_CELLS) & fits.used[:, None]
        atoms, a = fits.atoms[:, : fits.size], fits.amplitudes[:, : fits.size]
        if kernel.real_part:
            atoms, a = atoms[:, ::2] - 1j * atoms[:, 1::2], a[:, ::2] + 1j * a[:, 1::2]
        gains = _along_stretches(fits, atoms * a, 32)
        # One line of many has as many chances.
        yield gains > SUSPECT * 2 * PARAMETER + MARGIN + np.log(fits.count.clip(1))[:, None]


def _compression(fits: Fits) -> float:
    """How many snapshots each row of the residual stands for."""
    return fits.setup.prices.linear / fits.setup.model.parts / fits.residual.shape[1]


def _along_stretches(fits: Fits, carriers: NDArray, finest: int) -> NDArray:
    """What a smooth random factor on each of some (B, C, N) carriers seems to gain, (B, C)."""
    model, samples = fits.setup.model, fits.setup.stated.noise.samples
    pulls = samples.binned(carriers.conj()[:, :, None] * fits.residual[:, None], finest)
    sums = np.stack([pulls.real, pulls.imag], 2) if np.iscomplexobj(pulls) else pulls[:, :, None]
    powers = [np.abs(carriers) ** 2] if model.is_complex else [carriers.real**2, carriers.imag**2]
    norms = samples.binned(np.stack(powers[: sums.shape[2]], 2), finest)
    level = fits.rss / (model.length * fits.residual.shape[1])
    return stretch_gains(sums, norms, level[:, None])[0].max(0)


def _sample_gain(fits: Fits, single: bool) -> NDArray:
    """What the likeliest error of each sample's gain, phase or place seems to gain."""
    setup, model = fits.setup, fits.setup.model
    a, step = fits.amplitudes[:, : fits.size].mT, 1e-5 * model.kernel.step
    signal = a @ fits.atoms[:, : fits.size]
    slopes = [signal, 1j * signal]
    if model.kernel.movable:
        slopes.append((a @ fits.rows(model.kernel.moved(step), 0)[0] - signal) / step)
    free = np.flatnonzero(setup.unknown_errors)
    if not single:
        own = np.stack([slopes[kind] for kind in free], 1).mT
        pulls, norms = np.vecdot(own, fits.residual[:, None].mT).real, np.vecdot(own, own).real
        return separate_gain(pulls, norms, fits.level[:, None, None])
    residual = model.to_rows(fits.residual)[:, 0]
    groups = (np.hstack([slopes[kind] for kind in group]) for group in kind_groups(setup))
    gains = [heteroscedastic(model.to_rows(each), residual, model.width)[0] for each in groups]
    return np.max(gains, axis=0, initial=0) * np.ones(len(residual))
