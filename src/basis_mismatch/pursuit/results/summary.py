"""From a finished search to its result, in the caller's units."""

from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.clock import Clock
from basis_mismatch.pursuit.fit.assessment import OVERLAPPING
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note, Recovery, Spectrum
from basis_mismatch.pursuit.results import judgement, notes
from basis_mismatch.pursuit.results.grouping import DIRECTIONS, grouped
from basis_mismatch.pursuit.search.onset import Onset
from basis_mismatch.pursuit.space.region import plain
from basis_mismatch.pursuit.terms.term import DRIFT, Findings


def summarise(
    mixture: Mixture,
    clock: Clock | None,
    onset: Onset | None,
    scale: float,
    snapshots: bool,
    alone: bool,
    unfinished: str = "",
) -> Recovery:
    """The result for a record whose data were divided by `scale`; `alone` if it is no batch.

    If the search is `unfinished`, that says what this fit is, and no notes need a further search.
    """
    stop_reason = _stop_reason(mixture)
    mixture, remainders, trends, unlisted, further = grouped(mixture)
    problem, count = mixture.problem, mixture.count
    model, region, noise = problem.model, problem.region, problem.noise
    kernel, level = model.kernel, mixture.level
    if mixture.is_exact:
        level = max(mixture.rss / mixture.dof, problem.setup.least_level)
    to_variance = (scale / model.unit) ** 2 * model.width

    amplitudes, radial, angular = _amplitudes(mixture)
    findings = Findings(
        model.amplified(np.ones(len(kernel.samples))),
        np.zeros(kernel.samples.shape if kernel.movable > 1 else len(kernel.samples)),
    )
    # What a component owns is no part of a baseline, so it is described first.
    for term in sorted(noise.kinds, key=lambda term: term.owner is None):
        term.describe(mixture, findings)
    if findings.owned and not kernel.is_damped:
        # The amplitude is then the mean over the record, which the term leaves certain.
        variances = _amplitudes(mixture.under(noise.where(lambda term: term.owner is None)))[1:]
        steady = copy(model)
        steady.gains = {}
        for k, owned in findings.owned.items():
            atoms = steady.rows(mixture.parameters[:, [k]], 0)[0]
            amplitudes[k] += model.complex_amplitudes(np.linalg.lstsq(atoms.T, owned)[0])
            radial[k], angular[k] = variances[0][k], variances[1][k]
    # Estimated weights miss the level and the best fit, each by Akaike's 2p/N (1969).
    doubt = 1 + 4 * findings.estimated / problem.data.size
    deviations = mixture.deviations * np.sqrt(doubt)
    deviations[0] = np.sqrt(deviations[0] ** 2 + findings.position_variance)
    for k, remainder in remainders.items():
        share = _add_doubt(mixture, k, remainder, deviations, (radial, angular), amplitudes[k])
        text = f"is not quite one atom: {100 * share:.2g}% of it (rms) has another shape"
        findings.notes.append(Note("mismatch", f"{text}. Its error bars include that.", k))
    findings.notes += [DRIFT] * bool(np.ndim(trends))
    if noise.is_coloured and mixture.holds_evident.any():
        _add_disagreement(mixture, findings, deviations, amplitudes, radial)
    if clock:
        reference = kernel.centre if kernel.origin is None else 0
        deviations[0] = np.hypot(deviations[0], clock.error * (mixture.points[0] - reference))
    labels, numbers = mixture.families or (np.arange(count), np.ones(count, int))
    energies = np.bincount(labels, (np.abs(amplitudes) ** 2).sum(1), count)[labels]
    order = np.argsort(-energies, kind="stable")
    order = order[mixture.heads[order]]
    ranks = (labels[:, None] == labels[order]).argmax(1) if count else order
    points, deviations[: len(mixture.points)] = (
        np.array([mixture.points, deviations[: len(mixture.points)]]) / numbers
    )
    amplitudes, spreads = scale * amplitudes, scale * np.sqrt(radial * level * doubt)
    phase_std, series = np.sqrt(angular * level * doubt), None
    if mixture.families:
        series, amplitudes, spreads, phase_std = _by_family(
            ranks, numbers, amplitudes, spreads, phase_std
        )
    else:
        amplitudes, spreads, phase_std = amplitudes[order], spreads[order], phase_std[order]

    residual = mixture.misfit - sum(findings.owned.values()) - findings.drift
    good = np.ones(model.size, bool)
    good[noise.outliers] = False
    power = np.abs(model.from_rows(residual) / model.errors)[:, good] ** 2
    dof = mixture.dof - residual.size * (1 - good.mean())
    noise_variance = float((power.sum() + problem.setup.slack) / max(dof, 1)) * to_variance

    def shaped(values: NDArray) -> NDArray:
        return values if snapshots else values[..., 0]

    def measurements(rows: NDArray) -> NDArray:
        return shaped(scale * model.from_rows(noise.across.restored(rows)).T)

    if unfinished:
        text = f"{unfinished}. The search is unfinished, so rows and error bars may change."
        stop_reason, found = "unfinished", [Note("limit", text)]
    else:
        found = [
            *notes.on_components(mixture, ranks),
            *(notes.on_count(mixture, stop_reason) if further is None else ()),
            *([] if further is None else [notes.on_further(further, "sparsity")]),
            *(notes.on_the_rest_of_the_range(mixture) if not region.grid.size else ()),
            *judgement.on_what_is_left(mixture, residual + findings.drift + trends),
            *notes.on_noise(mixture, findings, ranks, noise_variance, clock),
        ]
    # The noise variance that the fit assumes along the first track of the scan.
    track, stated = problem.scan.tracks[0], problem
    if not noise.is_stated:
        stated = problem.under(problem.setup.stated.noise)
    levels = np.broadcast_to(stated.weights / problem.weights, problem.scan.allowed.shape)
    levels = levels[: track.size] * level * to_variance
    shape_std = deviations[kernel.dimensions] if kernel.shape_name else np.zeros(count)
    shared, shared_std = (
        dict.fromkeys(kernel.shared, np.nan)
        | kernel.shared_values(values)
        | {
            name: pair[k]
            for name, pair in (findings.shared | ({"onset": onset} if onset else {})).items()
        }
        for k, values in enumerate([mixture.parameters, deviations])
    )
    return Recovery(
        positions=kernel.positions(points)[order],
        position_std=kernel.positions(deviations)[order],
        coordinates=kernel.coordinates,
        amplitudes=shaped(amplitudes),
        amplitude_std=shaped(spreads),
        phases=shaped(np.angle(amplitudes)),
        phase_std=shaped(phase_std),
        harmonics=series and shaped(series[0]),
        harmonic_std=series and shaped(series[1]),
        origin=kernel.origin,
        shape_name=kernel.shape_name,
        shapes=kernel.shapes(mixture.parameters)[order],
        shape_std=shape_std[order],
        shared=shared,
        shared_std=shared_std,
        count=len(order),
        support=region.support(points)[order] if region.grid.size else None,
        search=plain(region.ranges),
        samples=problem.setup.model.kernel.samples,
        gains=findings.gains,
        shifts=findings.shifts,
        mismatch={k: v[order] if np.ndim(v) else v for k, v in findings.sizes.items()},
        background=measurements(mixture.background),
        background_std=shaped(scale * np.sqrt(level * _background_variance(mixture))),
        background_names=tuple(model.background_names),
        baseline=measurements(mixture.background @ model.background + findings.drift + trends),
        fitted=measurements(problem.turned + sum(remainders.values()) + trends - residual),
        residual=measurements(residual + unlisted),
        outliers=np.union1d(noise.outliers, findings.outliers).astype(int),
        noise="local" if problem.setup.learns else "white",
        noise_variance=noise_variance,
        local_variance=levels[track.nearest(mixture.points)][order],
        degrees_of_freedom=dof,
        stop_reason=stop_reason,
        notes=tuple(found),
        spectrum=residual_spectrum(mixture, levels) if alone else None,
    )


def _add_disagreement(
    mixture: Mixture, findings: Findings, deviations: NDArray, amplitudes: NDArray, radial: NDArray
) -> None:
    """Widen the error bars of evident components by what a fit in white noise changes beyond them.

    Under a right model of the colour both fits differ little. Under a wrong one, neither is sure.
    """
    problem, noise = mixture.problem, mixture.noise
    taken = noise.across.restored(0 * mixture.misfit + findings.drift)
    white = noise.where(lambda term: term in noise.variances or term in noise.effects)
    other = Mixture(problem.on(problem.snapshots - taken, white), mixture.parameters)
    if not other.valid:
        return
    own, chosen = problem.model.own, mixture.holds_evident & (mixture.inflation < OVERLAPPING)
    steady = chosen & ~np.isin(np.arange(mixture.count), noise.owners)
    moves = other.changes(other.free_step).reshape(deviations.shape)[:own]
    excess = np.maximum(moves**2 - 9 * deviations[:own] ** 2, 0) / 4
    deviations[:own] = np.sqrt(deviations[:own] ** 2 + excess * steady)
    changes = (np.abs(_amplitudes(other)[0]) - np.abs(amplitudes)) ** 2 / mixture.level
    radial += np.maximum(changes - 9 * radial, 0) * chosen[:, None]


def _add_doubt(
    mixture: Mixture,
    index: int,
    remainder: NDArray,
    deviations: NDArray,
    variances: tuple[NDArray, NDArray],
    amplitudes: NDArray,
) -> float:
    """Widen a component's error bars for its remainder, and return the share that this has."""
    model = mixture.problem.model
    atoms, *slopes = model.rows(mixture.parameters[:, [index]])[: 1 + model.own]
    energy = np.sum(atoms**2) / model.parts
    share = np.sum(remainder**2) / (energy * np.sum(np.abs(amplitudes) ** 2) + 1e-300)
    for k, slope in enumerate(slopes):
        turn = slope - np.linalg.lstsq(atoms.T, slope.T)[0].T @ atoms
        doubt = share / DIRECTIONS * np.sum(atoms**2) / (np.sum(turn**2) + 1e-300)
        deviations[k, index] = np.sqrt(deviations[k, index] ** 2 + doubt)
    for variance, size in zip(variances, [np.abs(amplitudes) ** 2, model.parts - 1], strict=True):
        variance[index] += size * share / DIRECTIONS / mixture.level
    return float(np.sqrt(share))


def _by_family(
    ranks: NDArray, numbers: NDArray, amplitudes: NDArray, spreads: NDArray, phase_std: NDArray
) -> tuple[tuple[NDArray, NDArray], NDArray, NDArray, NDArray]:
    """The lines' amplitudes and errors by family and number, then those of each family as one."""
    shape = ranks.max(initial=-1) + 1, numbers.max(initial=1), amplitudes.shape[1]
    lines, errors, turns = (
        np.zeros(shape, each.dtype) for each in (amplitudes, spreads, phase_std)
    )
    for table, values in (lines, amplitudes), (errors, spreads), (turns, phase_std):
        table[ranks, numbers - 1] = values
    sizes, lowest = np.linalg.norm(lines, axis=1), (np.arange(shape[0]), lines.any(2).argmax(1))
    spread = np.linalg.norm(np.abs(lines) * errors, axis=1) / (sizes + 1e-300)
    return (lines, errors), sizes * np.exp(1j * np.angle(lines[lowest])), spread, turns[lowest]


def _stop_reason(mixture: Mixture) -> str:
    sparsity = mixture.problem.sparsity
    if mixture.count == sparsity:
        return "sparsity"
    if mixture.is_exact:
        return "exact"
    if sparsity is not None:
        return "unresolved"
    return "limit" if mixture.count >= mixture.problem.limit else "noise"


def residual_spectrum(mixture: Mixture, levels: NDArray) -> Spectrum:
    """For these noise variances along the first track of the scan."""
    problem = mixture.problem
    track, per_value = problem.scan.tracks[0], mixture.level * problem.prices.linear
    needed = problem.prices.threshold(min(mixture.count + 1, problem.setup.capacity)) * mixture.dof
    if (density := problem.setup.density) is not None:
        needed = needed - 2 * density[: track.size]
    power = problem.gains(mixture.residual)[: track.size] / per_value
    curves = levels * power, levels, levels * needed / problem.prices.linear
    if len(track.sizes) > 1:
        return Spectrum(tuple(track.axes), *(curve.reshape(track.sizes) for curve in curves))
    shown = problem.scan.allowed[: track.size]
    positions = problem.model.kernel.positions(problem.scan.points)[: track.size]
    return Spectrum(positions[shown], *(curve[shown] for curve in curves))


def _amplitudes(mixture: Mixture) -> tuple[NDArray, NDArray, NDArray]:
    """The (L, T) amplitudes, and the variances of their magnitudes and phases under unit noise."""
    across, inverse = mixture.noise.across, mixture.inverse
    a = across.restored(mixture.amplitudes.T).T
    response = _restored(mixture, mixture.response(np.eye(len(a))))
    held = inverse.diagonal()[:, None] * across.variances
    skew = np.zeros(1)
    if mixture.problem.model.parts == 2:
        a, response = map(mixture.problem.model.complex_amplitudes, (a, response))
        skew = (held[::2] - held[1::2]) / 2 + 1j * inverse.diagonal(1)[::2, None] * across.variances
        held = (held[::2] + held[1::2]) / 2
    return a.copy(), *polar_variances(a, response, held, skew, partial(_spread, mixture))


def polar_variances(
    a: NDArray, response: NDArray, held: NDArray, skew: NDArray, spread: Callable
) -> tuple[NDArray, NDArray]:
    """The variances of the magnitudes and the phases of amplitudes `a`.

    At fixed positions their errors e have E|e|²/2 = `held` (or E e², if real) and E e²/2 = `skew`.
    `spread` gives the variance that uncertain positions add to a quantity with some `response`.
    """
    if not np.iscomplexobj(a):
        return held + spread(response), np.zeros(a.shape)
    # Turned so that each amplitude is real, the real part is its magnitude.
    turn = np.exp(-1j * np.angle(a))
    response, skew = response * turn[..., None], (skew * turn**2).real
    with np.errstate(divide="ignore", invalid="ignore"):
        angular = (held - skew + spread(response.imag)) / np.abs(a) ** 2
    return held + skew + spread(response.real), angular


def _restored(mixture: Mixture, response: NDArray) -> NDArray:
    """A response (K, T, unknowns) of turned snapshots as that of the given ones."""
    rows = response.transpose(1, 2, 0)
    restored = mixture.noise.across.restored(rows.reshape(len(rows), -1))
    return restored.reshape(rows.shape).transpose(2, 0, 1)


def _spread(mixture: Mixture, response: NDArray) -> NDArray:
    """The variance that uncertain positions and shapes add to quantities with this response."""
    return np.vecdot(response, response @ mixture.covariance)


def _background_variance(mixture: Mixture) -> NDArray:
    """E|error|² of the background's coefficients under unit noise, (columns, T)."""
    problem = mixture.problem
    if not len(problem.model.background):
        return np.empty((0, len(problem.data)))
    from_basis = np.linalg.inv(problem.whitening.triangle)
    overlap = from_basis @ mixture.rows.overlap.swapaxes(1, 2)
    held = np.vecdot(from_basis, from_basis) + np.vecdot(overlap[0] @ mixture.inverse, overlap[0])
    response = mixture.response(overlap[0], np.concatenate(overlap[1:], axis=1))
    variances = held[:, None] * mixture.noise.across.variances + _spread(
        mixture, _restored(mixture, response)
    )
    return variances.reshape(-1, problem.model.width, len(problem.data)).sum(1)
