"""From a finished search to its result, in the caller's units."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.clock import Clock
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note, Recovery, Spectrum
from basis_mismatch.pursuit.results import judgement, notes
from basis_mismatch.pursuit.results.error_bars import (
    background_variance,
    estimates,
)
from basis_mismatch.pursuit.results.grouping import beyond_the_count, grouped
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
    mixture, remainders, trends = grouped(mixture)
    beyond = beyond_the_count(mixture)
    problem, count = mixture.problem, mixture.count
    model, region, noise = problem.model, problem.region, problem.noise
    kernel, level = model.kernel, mixture.level
    if mixture.is_exact:
        level = max(mixture.rss / mixture.dof, problem.setup.least_level)
    to_variance = (scale / model.unit) ** 2 * model.width

    findings = Findings(
        model.amplified(np.ones(len(kernel.samples))),
        np.zeros(kernel.samples.shape if kernel.movable > 1 else len(kernel.samples)),
    )
    # What a component owns is no part of a baseline, so it is described first.
    for term in sorted(noise.kinds, key=lambda term: term.owner is None):
        term.describe(mixture, findings)
    residual = mixture.misfit - sum(findings.owned.values()) - findings.drift
    centres, deviations, amplitudes, radial, angular = estimates(
        mixture, remainders, findings, residual
    )
    findings.notes += [DRIFT] * bool(np.ndim(trends))
    if clock:
        reference = kernel.centre if kernel.origin is None else 0
        deviations[0] = np.hypot(deviations[0], clock.error * (mixture.points[0] - reference))
    labels, numbers = mixture.families or (np.arange(count), np.ones(count, int))
    energies = np.bincount(labels, (np.abs(amplitudes) ** 2).sum(1), count)[labels]
    order = np.argsort(-energies, kind="stable")
    order = order[mixture.heads[order] & ~np.isin(order, beyond)]
    ranks = (labels[:, None] == labels[order]).argmax(1) if count else order
    ranks[beyond] = -1
    points, deviations[: len(mixture.points)] = (
        np.array([centres, deviations[: len(mixture.points)]]) / numbers
    )
    amplitudes, spreads = scale * amplitudes, scale * np.sqrt(radial * level)
    phase_std, series = np.sqrt(angular * level), None
    if mixture.families:
        series, amplitudes, spreads, phase_std = _by_family(
            ranks, numbers, amplitudes, spreads, phase_std
        )
    else:
        amplitudes, spreads, phase_std = amplitudes[order], spreads[order], phase_std[order]

    unlisted = mixture.signal(beyond) if len(beyond) else 0.0
    unlisted += sum(
        v for own in (findings.owned, remainders) for k, v in own.items() if k in beyond
    )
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
            *(notes.on_further(mixture.points[:, k], "sparsity") for k in beyond[:1]),
            *(() if len(beyond) else notes.on_count(mixture, stop_reason)),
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
        background_std=shaped(scale * np.sqrt(level * background_variance(mixture))),
        background_names=tuple(model.background_names),
        baseline=measurements(mixture.background @ model.background + findings.drift + trends),
        fitted=measurements(
            problem.turned + sum(remainders.values()) + trends - residual - unlisted
        ),
        residual=measurements(residual + unlisted),
        outliers=np.union1d(noise.outliers, findings.outliers).astype(int),
        noise="local" if problem.setup.learns else "white",
        noise_variance=noise_variance,
        local_variance=levels[track.nearest(mixture.points)][order],
        degrees_of_freedom=dof,
        stop_reason=stop_reason,
        notes=tuple(note for note in found if note.component != -1),
        spectrum=residual_spectrum(mixture, levels) if alone else None,
    )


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
