"""From a finished pursuit to its result, in the caller's units."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.notes import write_notes
from basis_mismatch.pursuit.pursuit import Pursuit
from basis_mismatch.pursuit.result import Recovery, Spectrum


def summarise(pursuit: Pursuit, scale: float, snapshots: bool, spectrum: bool) -> Recovery:
    """The result for a record whose data were divided by `scale`."""
    mixture, selector = pursuit.estimate, pursuit.selector
    record, count = mixture.record, mixture.count
    model, region = record.model, record.region
    noise = selector.noise(pursuit.mixture)
    white, dof = _white_level(pursuit.mixture)
    levels = pursuit.judge.levels(mixture) * (1.0 if selector.local else white / mixture.level)
    to_variance = scale * scale * (2 if model.is_complex else 1)

    amplitudes, radial, angular = _amplitudes(mixture)
    deviations = np.zeros((2, count))
    deviations[: model.free] = (np.sqrt(mixture.covariance.diagonal()) * mixture.units).reshape(
        model.free, count
    )
    deviations *= np.sqrt(levels)
    order = np.argsort(-(np.abs(amplitudes) ** 2).sum(1), kind="stable")

    on_basis = record.overlap - mixture.amplitudes.T @ mixture.overlap[0]
    named, kept = len(model.background_names), len(pursuit.mixture.record.model.basis)
    # Absorbed noise is still noise, and goes back into the residual.
    residual = mixture.residual + on_basis[:, kept:] @ model.basis[kept:]
    slowest = white
    if selector.local and model.kernel.spectral:
        slowest = noise.at(np.zeros(1), selector.scan.shapes[:1])[0]

    def shaped(values: NDArray) -> NDArray:
        return values if snapshots else values[:, 0]

    def unweighted(rows: NDArray) -> NDArray:
        return shaped((rows * (scale / model.weights)).T)

    residual_spectrum = None
    if spectrum:
        shown = np.flatnonzero(selector.scan.allowed[selector.scan.slices[0]])
        level = np.broadcast_to(noise.levels, noise.gains.shape)[shown] * to_variance
        residual_spectrum = Spectrum(
            selector.scan.positions[shown],
            noise.gains[shown] * (to_variance / record.linear),
            level,
            level * (noise.factor / record.linear),
        )
    return Recovery(
        positions=mixture.positions[order],
        position_std=deviations[0, order],
        amplitudes=shaped(scale * amplitudes[order]),
        amplitude_std=shaped(scale * np.sqrt(radial * levels[:, None])[order]),
        phases=shaped(np.angle(amplitudes[order])),
        phase_std=shaped(np.sqrt(angular * levels[:, None])[order]),
        origin=model.kernel.origin,
        shape_name=model.kernel.shape_name,
        shapes=mixture.shapes[order],
        shape_std=deviations[1, order],
        count=count,
        support=None if region.grid is None else region.support(mixture.positions[order]),
        background=shaped(scale * model.to_background @ on_basis.T[:named]),
        background_std=shaped(scale * np.sqrt(slowest * _background_variance(mixture))),
        background_names=tuple(model.background_names),
        baseline=unweighted(on_basis[:, :kept] @ model.basis[:kept]),
        fitted=unweighted(record.snapshots - residual),
        residual=unweighted(residual),
        noise="local" if selector.local else "white",
        noise_variance=white * to_variance,
        local_variance=levels[order] * to_variance,
        degrees_of_freedom=noise.dof if selector.local else dof,
        stop_reason=pursuit.stop_reason,
        notes=write_notes(pursuit, np.argsort(order), white * to_variance),
        spectrum=residual_spectrum,
    )


def _white_level(mixture: Mixture) -> tuple[float, float]:
    """The residual's variance and its degrees of freedom. A position held by a prior takes less."""
    dof, grid_std = float(mixture.dof), mixture.record.region.grid_std
    if grid_std:
        spread = (mixture.covariance.diagonal() * mixture.units**2)[: mixture.count].sum()
        dof += min(spread * mixture.rss / mixture.dof / grid_std**2, mixture.count)
    return mixture.rss / dof, dof


def _amplitudes(mixture: Mixture) -> tuple[NDArray, NDArray, NDArray]:
    """The (L, T) amplitudes, and the variances of their magnitudes and phases under unit noise."""
    a, inverse = mixture.amplitudes, mixture.inverse
    response = mixture.response(np.eye(len(a)))
    held = inverse.diagonal().real[:, None]
    if not mixture.record.model.is_complex and mixture.record.model.parts == 1:
        return a, held + _spread(mixture, response), np.zeros(a.shape)
    skew = np.zeros((mixture.count, 1), complex)
    if mixture.record.model.parts == 2:
        a, response = a[::2] + 1j * a[1::2], response[::2] + 1j * response[1::2]
        skew = (held[::2] - held[1::2]) / 2 + 1j * inverse.diagonal(1)[::2, None]
        held = (held[::2] + held[1::2]) / 2
    # Turned so that each amplitude is real, the real part is its magnitude.
    turn = np.exp(-1j * np.angle(a))
    response, skew = response * turn[..., None], (skew * turn**2).real
    across = held - skew + _spread(mixture, response.imag)
    with np.errstate(divide="ignore"):
        return a, held + skew + _spread(mixture, response.real), across / np.abs(a) ** 2


def _spread(mixture: Mixture, response: NDArray) -> NDArray:
    """The variance that uncertain positions and shapes add to quantities with this response."""
    return np.vecdot(response, response @ mixture.covariance).real


def _background_variance(mixture: Mixture) -> NDArray:
    """E|error|² of the background's coefficients under unit noise, (columns, T)."""
    model = mixture.record.model
    named = len(model.background_names)
    if not named:
        return np.empty((0, len(mixture.residual)))
    overlap = model.to_background @ mixture.overlap[..., :named].swapaxes(1, 2)
    held = np.vecdot(model.to_background, model.to_background).real
    held += ((overlap[0] @ mixture.inverse) * overlap[0].conj()).real.sum(1)
    response = mixture.response(overlap[0], np.concatenate(overlap[1:], axis=1))
    return held[:, None] * (2 if model.is_complex else 1) + _spread(mixture, response)
