"""From the fits of a stack to a batch of results, in the caller's units."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.clear.fits import Fits
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.results import notes
from basis_mismatch.pursuit.results.error_bars import polar_variances
from basis_mismatch.pursuit.space.region import plain


def summarise_stack(
    fits: Fits,
    records: NDArray,
    offsets: NDArray,
    scales: NDArray,
    further: NDArray | None,
    snapshots: bool,
) -> Recovery:
    """The results for records (B, T, N) that were divided by `scales` (B, 1, 1).

    The fits are those of the records less the background with the coefficients `offsets`. If
    their count was given, `further` is where each has a component beyond it, or NaN.
    """
    setup, size, count = fits.setup, fits.size, len(records)
    model, region, kernel = setup.model, setup.region, setup.model.kernel
    covariance, level = np.linalg.inv(fits.hessian), fits.level[:, None, None]
    a, held = fits.amplitudes, fits.inverse.diagonal(0, 1, 2).real[..., None]
    # How each coefficient changes with each position, (B, R, T, L).
    response = fits.fold(fits.leak[:, :, None] * a[:, None, :size].mT)

    def spread(change: NDArray) -> NDArray:
        return np.vecdot(change, change @ covariance[:, None]).real

    amplitudes, changes, own, skew = a[:, :size], response[:, :size], held[:, :size], np.zeros(1)
    if kernel.real_part:
        skew = (held[:, :size:2] - held[:, 1:size:2]) / 2
        skew = skew + 1j * fits.inverse.diagonal(1, 1, 2)[:, :size:2, None]
        amplitudes, changes = (each[:, ::2] + 1j * each[:, 1::2] for each in (amplitudes, changes))
        own = (own[:, ::2] + own[:, 1::2]) / 2
    radial, angular = polar_variances(amplitudes, changes, own, skew, spread)
    energies = np.where(fits.used, np.vecdot(amplitudes, amplitudes).real, -1)
    order = np.arange(count)[:, None], np.argsort(-energies, kind="stable")[:, : fits.count.max()]

    def batched(values: NDArray) -> NDArray:
        """(B, ·, T) as the result has it."""
        return np.moveaxis(values if snapshots else values[..., 0], 0, -1)

    def listed(values: NDArray, padding: float = np.nan) -> NDArray:
        """A value (B, L), or one for each snapshot (B, L, T), in the order of the result."""
        if values.ndim == 3:
            return batched(np.where(fits.used[..., None], values, padding)[order])
        return np.where(fits.used, values, padding)[order].T

    background = (a[:, size:] + offsets) * scales
    doubt = model.width * held[:, size:] + spread(response[:, size:])
    to_variance, points = scales[:, 0] ** 2 * model.width, fits.points.reshape(1, -1)
    weak = fits.strengths < 1
    found: list[tuple] = [()] * count
    for row, rank in np.argwhere(weak[order]).tolist():
        found[row] += (notes.on_weak(fits.points[row, order[1][row, [rank]]], rank),)
    if further is not None:
        for row in np.flatnonzero(np.isfinite(further)).tolist():
            found[row] += (notes.on_further(further[[row]], "sparsity"),)
    support = region.support(points).reshape(fits.points.shape) if region.grid.size else None
    return Recovery(
        positions=listed(fits.points),
        position_std=listed(np.sqrt(level[:, 0] * covariance.diagonal(0, 1, 2))),
        coordinates=kernel.coordinates,
        amplitudes=listed(amplitudes * scales),
        amplitude_std=listed(np.sqrt(radial * level) * scales),
        phases=listed(np.angle(amplitudes)),
        phase_std=listed(np.sqrt(angular * level)),
        origin=kernel.origin,
        shape_name=None,
        shapes=listed(np.full(fits.points.shape, kernel.shape)),
        shape_std=listed(np.zeros(fits.points.shape)),
        shared={},
        shared_std={},
        count=fits.count,
        support=None if support is None else listed(support, -1),
        search=plain(region.ranges),
        samples=kernel.samples,
        gains=np.ones((count, len(kernel.samples))).T,
        shifts=np.zeros((count, len(kernel.samples))).T,
        mismatch=tuple({} for _ in found),
        background=batched(background),
        background_std=batched(np.sqrt(doubt * level) * scales),
        background_names=tuple(model.background_names),
        baseline=batched(model.from_rows(model.background[:: model.width]).T @ background),
        fitted=batched(((records - fits.residual) * scales).mT),
        residual=batched((fits.residual * scales).mT),
        outliers=np.empty((0, count), int),
        noise="local" if setup.learns else "white",
        noise_variance=fits.rss / fits.dof * to_variance[:, 0],
        local_variance=listed(level[:, 0] * to_variance * np.ones(fits.points.shape)),
        degrees_of_freedom=fits.dof.astype(float),
        stop_reason=np.full(count, "noise" if further is None else "sparsity"),
        notes=tuple(found),
        spectrum=None,
    )
