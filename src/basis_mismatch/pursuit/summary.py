"""From a finished search to its result, in the caller's units."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.clock import Clock
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit import notes
from basis_mismatch.pursuit.findings import Findings
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.result import Recovery, Spectrum


def summarise(
    mixture: Mixture, clock: Clock | None, scale: float, snapshots: bool, alone: bool
) -> Recovery:
    """The result for a record whose data were divided by `scale`; `alone` if it is no batch."""
    problem, count = mixture.problem, mixture.count
    model, region, noise = problem.model, problem.region, problem.noise
    kernel, level = model.kernel, mixture.level
    if mixture.is_exact:
        level = mixture.rss / mixture.dof
    to_variance = (scale / model.unit) ** 2 * model.width

    amplitudes, radial, angular = _amplitudes(mixture)
    envelopes = _envelopes(mixture)
    if envelopes and not kernel.is_damped:
        # The amplitude of a line with an envelope is its mean, which the envelope leaves certain.
        steady = mixture.under(noise.without(*(p for p in noise.processes if p.owner is not None)))
        variances = _amplitudes(steady)[1:]
        for k, envelope in envelopes.items():
            atoms = mixture.atoms_of(k)
            amplitudes[k] += model.complex_amplitudes(np.linalg.lstsq(atoms.T, envelope)[0])
            radial[k], angular[k] = variances[0][k], variances[1][k]
    deviations = np.zeros((2, count))
    # A learnt autoregression misses the level and the weights, each by Akaike's 2p/N (1969).
    doubt = 1 + 4 * len(noise.reflections) / (model.size * len(problem.data))
    deviations[: model.free] = mixture.deviations * np.sqrt(doubt)
    if clock:
        reference = kernel.centre if kernel.origin is None else 0
        deviations[0] = np.hypot(deviations[0], clock.error * (mixture.positions - reference))
    order = np.argsort(-(np.abs(amplitudes) ** 2).sum(1), kind="stable")

    residual = mixture.misfit - sum(envelopes.values())
    drift = _drift(noise, residual)
    residual = residual - drift
    good = np.ones(model.size, bool)
    good[noise.outliers] = False
    power = np.abs(model.from_rows(residual) / model.errors)[:, good] ** 2
    dof = mixture.dof - residual.size * (1 - good.mean())
    noise_variance = float(power.sum() / max(dof, 1)) * to_variance

    def shaped(values: NDArray) -> NDArray:
        return values if snapshots else values[:, 0]

    def measurements(rows: NDArray) -> NDArray:
        return shaped(scale * model.from_rows(rows).T)

    stop_reason = _stop_reason(mixture)
    findings = Findings(mixture, order)
    found = [
        *notes.on_components(mixture, np.argsort(order)),
        *notes.on_count(mixture, stop_reason),
        *(notes.on_the_rest_of_the_range(mixture) if not len(region.grid) else ()),
        *findings.notes(),
        *notes.on_noise(mixture, noise_variance, clock),
    ]
    # The noise variance that the fit assumes along the first track of the scan.
    track, plain = problem.scan.slices[0], problem
    if not noise.is_stated:
        plain = problem.under(problem.setup.stated.noise)
    places = problem.scan.parameters[0]
    levels = (np.full(len(places), level * to_variance) * plain.weights / problem.weights)[track]
    return Recovery(
        positions=mixture.positions[order],
        position_std=deviations[0, order],
        amplitudes=shaped(scale * amplitudes[order]),
        amplitude_std=shaped(scale * np.sqrt(radial * level * doubt)[order]),
        phases=shaped(np.angle(amplitudes[order])),
        phase_std=shaped(np.sqrt(angular * level * doubt)[order]),
        origin=kernel.origin,
        shape_name=kernel.shape_name,
        shapes=model.shapes(mixture.parameters)[order],
        shape_std=deviations[1, order],
        count=count,
        support=region.support(mixture.positions[order]) if len(region.grid) else None,
        search=(float(region.low), float(region.high)),
        samples=problem.setup.model.kernel.samples,
        gains=findings.gains,
        shifts=findings.shifts,
        mismatch=findings.sizes,
        background=measurements(mixture.background),
        background_std=shaped(scale * np.sqrt(level * _background_variance(mixture))),
        background_names=tuple(model.background_names),
        baseline=measurements(mixture.background @ model.background + drift),
        fitted=measurements(problem.snapshots - residual),
        residual=measurements(residual),
        outliers=np.sort(noise.outliers),
        noise="local" if problem.setup.learns else "white",
        noise_variance=noise_variance,
        local_variance=np.interp(mixture.positions[order], places[track], levels),
        degrees_of_freedom=dof,
        stop_reason=stop_reason,
        notes=tuple(found),
        spectrum=_spectrum(mixture, levels) if alone else None,
    )


def _stop_reason(mixture: Mixture) -> str:
    sparsity = mixture.problem.sparsity
    if mixture.count == sparsity:
        return "sparsity"
    if mixture.is_exact:
        return "exact"
    if sparsity is not None:
        return "unresolved"
    return "limit" if mixture.count >= mixture.problem.limit else "noise"


def _envelopes(mixture: Mixture) -> dict[int, NDArray]:
    """What each line's envelope is expected to add to the signal, given the misfit."""
    noise = mixture.noise
    totals: dict[int, NDArray] = {}
    for process in noise.processes:
        if process.owner is not None:
            factors = noise.expected(process, mixture.misfit[0]).repeat(noise.samples.width, 1)
            totals[process.owner] = totals.get(process.owner, 0) + (factors * process.carriers).sum(
                0
            )
    return totals


def _drift(noise: Noise, misfit: NDArray) -> NDArray:
    """The expected value of the smooth baselines, given the misfit."""
    if not noise.drifts:
        return np.zeros_like(misfit)
    alone = replace(noise, processes=noise.drifts, reflections=np.empty(0))
    return misfit - alone.white * alone.transposed(alone.whiten(misfit))


def _spectrum(mixture: Mixture, levels: NDArray) -> Spectrum:
    problem = mixture.problem
    shown = np.flatnonzero(problem.scan.allowed[problem.scan.slices[0]])
    positions, level = problem.scan.parameters[0, shown], levels[shown]
    per_value = mixture.level * problem.prices.linear
    needed = problem.prices.threshold(min(mixture.count + 1, problem.setup.capacity)) * mixture.dof
    needed = (needed - 2 * np.log(problem.region.density(positions))) / problem.prices.linear
    power = problem.gains(mixture.residual)[shown] / per_value
    return Spectrum(positions, level * power, level, level * needed)


def _amplitudes(mixture: Mixture) -> tuple[NDArray, NDArray, NDArray]:
    """The (L, T) amplitudes, and the variances of their magnitudes and phases under unit noise."""
    a, inverse = mixture.amplitudes, mixture.inverse
    response = mixture.response(np.eye(len(a)))
    held = inverse.diagonal()[:, None]
    if mixture.problem.model.parts == 1:
        return a.copy(), held + _spread(mixture, response), np.zeros(a.shape)
    a, response = map(mixture.problem.model.complex_amplitudes, (a, response))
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
    return np.vecdot(response, response @ mixture.covariance)


def _background_variance(mixture: Mixture) -> NDArray:
    """E|error|² of the background's coefficients under unit noise, (columns, T)."""
    problem = mixture.problem
    if not len(problem.model.background):
        return np.empty((0, len(problem.data)))
    from_basis = np.linalg.inv(problem.whitening.triangle)
    overlap = from_basis @ mixture.overlap.swapaxes(1, 2)
    held = np.vecdot(from_basis, from_basis) + np.vecdot(overlap[0] @ mixture.inverse, overlap[0])
    response = mixture.response(overlap[0], np.concatenate(overlap[1:], axis=1))
    variances = held[:, None] + _spread(mixture, response)
    return variances.reshape(-1, problem.model.width, len(problem.data)).sum(1)
