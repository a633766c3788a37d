"""The errors of a fit's amplitudes, and what widens all error bars where the model is in doubt."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.assessment import OVERLAPPING
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.projection import solve
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.search.evident import beside
from basis_mismatch.pursuit.terms.term import Findings

# A remainder is taken to lie along so few directions, any of which may be that of a parameter.
_DIRECTIONS = 4
# What lies between so many cells from a line shows the noise at it.
_BESIDE = 1.5, 5
# A pulse has another shape if this share of its energy is left, at so many times the median level.
_MISSHAPEN, _LOCAL = 0.01, 50
# A row is in doubt if what its atom leaves is this large beside it, in root mean square.
_SHAPELESS = 0.5


def estimates(
    mixture: Mixture, remainders: Mapping[int, NDArray], findings: Findings, residual: NDArray
) -> tuple[NDArray, ...]:
    """The points, the parameters' standard errors, and what `_amplitudes` gives, with all doubts.

    A note on each of the `remainders` is added to the `findings`.
    """
    problem, noise, model = mixture.problem, mixture.noise, mixture.problem.model
    kernel, points = model.kernel, mixture.points.copy()
    amplitudes, radial, angular = _amplitudes(mixture)
    if findings.owned and not kernel.is_damped:
        # The amplitude is then the mean over the record, which the term leaves certain.
        variances = _amplitudes(mixture.under(noise.where(lambda term: term.owner is None)))[1:]
        steady = copy(model)
        steady.gains = {}
        for k, owned in findings.owned.items():
            atoms = steady.rows(mixture.parameters[:, [k]], 0)[0]
            amplitudes[k] += model.complex_amplitudes(np.linalg.lstsq(atoms.T, owned)[0])
            radial[k], angular[k] = variances[0][k], variances[1][k]
    has_lines = kernel.can_fade and problem.setup.can_be_coloured and not kernel.is_damped
    if has_lines and len(problem.data) == 1 and (findings.owned or model.gains or remainders):
        radial = np.maximum(radial, _variation_as_noise(mixture))
    radial = radial + np.abs(findings.amplitude_doubt * amplitudes) ** 2 / mixture.level
    # Estimated weights miss the level and the best fit, each by Akaike's 2p/N (1969).
    doubt = 1 + 4 * findings.estimated / problem.data.size
    deviations = mixture.deviations * np.sqrt(doubt)
    deviations[0] = np.sqrt(deviations[0] ** 2 + findings.position_variance)
    for k, remainder in remainders.items():
        share = _add_remainder(mixture, k, remainder, deviations, (radial, angular), amplitudes[k])
        text = f"is not quite one atom: {100 * share:.2g}% of it (rms) has another shape"
        findings.notes.append(
            Note("poor fit", f"{text}. It may sweep, or be several; try a shorter stretch.", k)
            if share > _SHAPELESS
            else Note("mismatch", f"{text}. Its error bars include that.", k)
        )
    whole = mixture.holds_evident & ~np.isin(np.arange(mixture.count), list(remainders))
    if noise.is_coloured and whole.any():
        _add_disagreement(mixture, whole, findings, deviations, amplitudes, radial)
    if kernel.is_pulse and model.sensing is None and noise.terms and problem.setup.learns_kernel:
        points[0] += _matched_shifts(mixture, remainders, residual)
    return points, deviations, amplitudes, radial * doubt, angular * doubt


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


def background_variance(mixture: Mixture) -> NDArray:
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


def _add_disagreement(
    mixture: Mixture,
    chosen: NDArray,
    findings: Findings,
    deviations: NDArray,
    amplitudes: NDArray,
    radial: NDArray,
) -> None:
    """Widen the error bars of some components by what a fit in white noise changes beyond them.

    Under a right model of the colour both fits differ little. Under a wrong one, neither is sure.
    """
    problem, noise = mixture.problem, mixture.noise
    taken = noise.across.restored(0 * mixture.misfit + findings.drift)
    white = noise.where(lambda term: term in noise.variances or term in noise.effects)
    other = Mixture(problem.on(problem.snapshots - taken, white), mixture.parameters)
    if not other.valid:
        return
    own, chosen = problem.model.own, chosen & (mixture.inflation < OVERLAPPING)
    steady = chosen & ~np.isin(np.arange(mixture.count), noise.owners)
    # Effects are held, since their priors scale with the noise level, which the colour has set.
    (hessian, gradient), size = other.free_system, len(other.units)
    step = solve(hessian[:size, :size], gradient[:size])
    moves = other.changes(step).reshape(deviations.shape)[:own]
    excess = np.maximum(moves**2 - 9 * deviations[:own] ** 2, 0) / 4
    deviations[:own] = np.sqrt(deviations[:own] ** 2 + excess * steady)
    changes = (np.abs(_amplitudes(other)[0]) - np.abs(amplitudes)) ** 2 / mixture.level
    radial += np.maximum(changes - 9 * radial, 0) * chosen[:, None]


def _add_remainder(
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
        doubt = share / _DIRECTIONS * np.sum(atoms**2) / (np.sum(turn**2) + 1e-300)
        deviations[k, index] = np.sqrt(deviations[k, index] ** 2 + doubt)
    for variance, size in zip(variances, [np.abs(amplitudes) ** 2, model.parts - 1], strict=True):
        variance[index] += size * share / _DIRECTIONS / mixture.level
    return float(np.sqrt(share))


def _variation_as_noise(mixture: Mixture) -> NDArray:
    """The variance (L, 1) of each evident amplitude if its changes were noise beside the line.

    One record cannot tell the two apart, but for a steady swell or drift.
    """
    problem, steady = mixture.problem, copy(mixture.problem.model)
    steady.gains = {}
    rest = mixture.misfit + mixture.signal(slice(None))
    rest -= steady.signal(mixture.parameters, mixture.mean_amplitudes)
    kernel, track = steady.kernel, problem.scan.tracks[0]
    swells = legvander((kernel.samples - kernel.centre).repeat(steady.width) * 2 / kernel.span, 3).T
    for k in (evident := np.flatnonzero(mixture.holds_evident).tolist()):
        rows = (mixture.atoms_of(k)[:, None] * swells).reshape(-1, steady.length)
        rest -= np.linalg.lstsq(rows.T, rest.T)[0].T @ rows
    powers = track.gains(problem.setup.stated.noise.whiten(rest), False) / steady.parts
    variances = np.zeros((mixture.count, 1))
    for k, ring in enumerate(beside(mixture, *_BESIDE)):
        if k in evident and len(ring):
            atoms = problem.setup.stated.noise.whiten(mixture.atoms_of(k))
            variances[k] = np.median(powers[ring]) * steady.parts / np.vdot(atoms, atoms)
    return variances / mixture.level


def _matched_shifts(mixture: Mixture, remainders: Mapping[int, NDArray], rest: NDArray) -> NDArray:
    """How far a matched filter puts each evident pulse of another shape from the learnt fit.

    What that fit leaves (`rest`) right at a pulse belongs to the pulse, and is no noise to weigh
    down. The filter's peak is averaged over the doubt that this leaves.
    """
    model, shifts = copy(mixture.problem.model), np.zeros(mixture.count)
    model.addition, usual, offsets = None, np.median(rest**2), np.linspace(-0.5, 0.5, 21)
    for k in np.flatnonzero(mixture.holds_evident).tolist():
        whole = mixture.signal([k]) + rest + remainders.get(k, 0)
        places = mixture.parameters[:, [k] * len(offsets)]
        places[0] += offsets * mixture.cells[0, k]
        atoms = model.rows(places, 0)[0].reshape(len(offsets), model.parts, -1)
        bases = np.linalg.qr(atoms.mT)[0]
        gains = np.sum((whole @ bases) ** 2, (1, 2))
        best = bases[gains.argmax()]
        profile = (best**2).sum(1)
        flaw = (whole - whole @ best @ best.T)[:, profile > 0.01 * profile.max()]
        if np.sum(flaw**2) < _MISSHAPEN * gains.max() or np.mean(flaw**2) < _LOCAL * usual:
            continue
        weights = np.exp((gains - gains.max()) / (2 * np.sum(flaw**2) / _DIRECTIONS))
        shifts[k] = np.average(offsets, weights=weights) * mixture.cells[0, k]
    return shifts
