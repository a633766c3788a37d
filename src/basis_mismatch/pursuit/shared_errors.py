"""Learning the errors that all components share: of sensors, of the pulse, or of the line shape.

Each kind is linearised about the present fit, where restricted likelihood gives its variances.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.observation.mismatch.axis import AxisGains, sensors_of
from basis_mismatch.observation.mismatch.effects import random_effects
from basis_mismatch.observation.mismatch.envelope import SharedEnvelope, slow_waves
from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.mismatch.sensors import SensorErrors, sensor_slopes
from basis_mismatch.observation.mismatch.shape import PulseShape, shifted_copies, stretched_copies
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.prices import PARAMETER, share_price
from basis_mismatch.pursuit.envelopes import QUICK_LINES, dominant
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.projection import solve
from basis_mismatch.pursuit.setup import MAX_SENSORS

Grouping = list[tuple[int, ...]]
Trial = tuple[float, KernelErrors | None]

# The kinds of error (0 gain, 1 phase, 2 place) that are tried together. Those in one tuple have
# one variance, as the two parts of a complex gain do.
_GROUPINGS: list[Grouping] = [[], [(0, 1)], [(2,)], [(0, 1), (2,)], [(0,)], [(1,)]]
_GROUPINGS += [[(0,), (1,)], [(0,), (2,)], [(0,), (1,), (2,)]]
# The most values of the derivatives in the gains along an axis, which are kept in memory.
_MOST_SLOPES = 2**24


def with_sensors(mixture: Mixture) -> Noise:
    """The errors of each sample that are given, and those that pay."""
    setup, noise = mixture.problem.setup, mixture.noise
    free, known = np.flatnonzero(setup.unknown_errors), setup.known_errors
    present = isinstance(noise.errors, SensorErrors)
    if not (known.any() or present or (not noise.errors and _repeats(mixture, free))):
        return noise
    # In these units each kind of error changes the signal by about its own size.
    signal, *places = np.linalg.norm(_sensor_slopes(mixture, np.r_[0, 2 : len(known)]), axis=(1, 2))
    units = np.r_[1, 1, [signal / (max(places, default=0) + 1e-300)] * len(places)]
    units = units * (setup.unknown_errors | (known > 0))
    zeros = np.zeros((len(known), len(setup.model.kernel.samples)))
    errors = SensorErrors(
        noise.errors.values if noise.errors and present else zeros, zeros + units[:, None]
    )
    groupings = [each for each in _GROUPINGS if set().union(*each) <= set(free)]
    groupings = [
        [tuple(range(2, len(known))) if g == (2,) else g for g in each] for each in groupings
    ]
    return replace(noise, errors=_best(mixture, errors, groupings, known)[1])


def with_axis_gains(mixture: Mixture) -> Noise:
    """The gains of the sensors along the first axis of a product that has some, if they pay."""
    model, noise = mixture.problem.model, mixture.noise
    axis = next((k for k, factor in enumerate(model.kernel.factors) if factor.is_array), None)
    if axis is None or not model.is_complex or mixture.problem.setup.known_errors.any():
        return noise
    count = model.kernel.data_shape[axis]
    if count > MAX_SENSORS or 2 * count * mixture.residual.size > _MOST_SLOPES:
        return noise
    if not noise.errors:
        signal = model.from_rows(noise.whiten(mixture.signal(slice(None))))
        pulls = (signal.conj() * model.from_rows(mixture.residual)).sum(0)
        terms = pulls.real, pulls.imag, (np.abs(signal) ** 2).sum(0)
        sums = np.array([np.bincount(sensors_of(model, axis), each) for each in terms])
        if not _too_large(sums[:2], sums[2], mixture.level):
            return noise
    values = noise.errors.values if noise.errors else np.zeros((2, count))
    groupings = [each for each in _GROUPINGS if set().union(*each) <= {0, 1}]
    return _with_best(
        noise, [_best(mixture, AxisGains(values, np.ones((2, count)), axis=axis), groupings)]
    )


def with_shape(mixture: Mixture) -> Noise:
    """An error in the pulse's shape, if one pays. Only its odd part can move a position."""
    noise, kernel = mixture.noise, mixture.problem.model.kernel
    if isinstance(present := noise.errors, PulseShape):
        starts = [replace(present, spreads=np.ones(present.values.shape))]
    elif isinstance(kernel, Pulse) and not present and _gathers(mixture):
        shape = float(np.median(kernel.shapes(mixture.parameters)))
        kernel = kernel.sharing(kernel.shared_values(mixture.parameters))
        tables = shifted_copies(kernel, shape), stretched_copies(kernel, shape)
        starts = [
            PulseShape(np.zeros(t.shape[:2]), np.ones(t.shape[:2]), copies=t, width=shape)
            for t in tables
        ]
    else:
        return noise
    trials = (_best(mixture, start, [[], [(0,)], [(0,), (1,)]]) for start in starts)
    return _with_best(noise, trials)


def with_shared_envelope(mixture: Mixture) -> Noise:
    """One envelope for all damped lines, with a power law for its spectrum, if that pays."""
    noise = mixture.noise
    present = isinstance(noise.errors, SharedEnvelope)
    many = mixture.problem.model.kernel.is_damped and len(dominant(mixture)) > QUICK_LINES
    if not (present or (many and not noise.errors and _varies(mixture))):
        return noise
    waves, numbers = slow_waves(mixture.problem.model)
    values = noise.errors.values if noise.errors else np.zeros((2, len(numbers)))
    starts = (SharedEnvelope(values, np.ones((2, 1)) / numbers**n, waves=waves) for n in (1, 2))
    return _with_best(noise, (_best(mixture, start, [[], [(0, 1)]]) for start in starts))


def with_expected_spreads(mixture: Mixture) -> Noise:
    """The same kinds of error, with the variances that are expected of them at this fit.

    The score is lowest at the likeliest variances, which are smaller. So the search keeps any
    earlier estimate that fell short, and error bars would inherit it.
    """
    if not (errors := mixture.noise.errors):
        return mixture.noise
    rows = np.flatnonzero(errors.spreads.any(1))
    labels = np.unique(errors.spreads[rows], axis=0, return_inverse=True)[1]
    grouping = [tuple(rows[labels == label]) for label in np.unique(labels)]
    return replace(mixture.noise, errors=_best(mixture, errors, [grouping])[1] or errors)


def _with_best(noise: Noise, trials: Iterable[Trial]) -> Noise:
    errors = min(trials, key=lambda trial: trial[0])[1]
    return noise if errors is noise.errors else replace(noise, errors=errors)


def _best(
    mixture: Mixture, errors: KernelErrors, groupings: list[Grouping], known: NDArray | None = None
) -> Trial:
    """The best values and spreads, if each group of rows has one factor on the present spreads."""
    hessian, gradient = mixture.with_errors(mixture.coupled(errors))
    size, now, used = len(mixture.units), errors.strain, errors.spreads > 0
    leak = solve(hessian[:size, :size], np.c_[hessian[:size, size:], gradient[:size]])
    gram = hessian[size:, size:] - hessian[size:, :size] @ leak[:, :-1]
    pulls = gradient[size:] - hessian[size:, :size] @ leak[:, -1]
    energy = np.vdot(mixture.residual, mixture.residual) + now @ (2 * pulls + gram @ now)
    rows, spreads = np.nonzero(used)[0], errors.spreads[used]
    given = np.zeros(len(rows)) if known is None else (known[rows] / spreads) ** 2

    best: Trial = np.inf, None
    for grouping in groupings:
        groups = [np.flatnonzero(np.isin(rows, group)) for group in grouping]
        mixture.problem.effort.spend(5 * sum(map(len, groups)) ** 3)
        fit = random_effects(gram, pulls + gram @ now, energy, mixture.dof, groups, given)
        learnt = fit.values * (given == 0)
        share = learnt @ hessian[size:, size:] @ learnt / mixture.problem.energy
        price = PARAMETER * len(groups) + share_price(share)
        if fit.cost + price < best[0]:
            values, scaled = np.zeros((2, *used.shape))
            values[used], scaled[used] = fit.values * spreads, np.sqrt(fit.variances) * spreads
            found = replace(errors, values=values, spreads=scaled, price=price, share=share)
            best = fit.cost + price, found if scaled.any() else None
    return best


def _sensor_slopes(mixture: Mixture, kinds: NDArray) -> NDArray:
    return sensor_slopes(mixture.problem.model, mixture.parameters, mixture.amplitudes, kinds)


def _repeats(mixture: Mixture, kinds: NDArray) -> bool:
    """Whether each sample's misfit follows the signal through the snapshots, beyond chance."""
    model, weights = mixture.problem.model, 1 / mixture.noise.white
    slopes, shape = _sensor_slopes(mixture, kinds), (len(kinds), -1, model.size, model.width)
    pulls = (slopes * mixture.misfit * weights).reshape(shape).sum((1, 3))
    norms = (slopes**2 * weights).reshape(shape).sum((1, 3))
    return _too_large(pulls, norms, np.mean(mixture.misfit**2 * weights))


def _varies(mixture: Mixture) -> bool:
    """Whether the misfit follows the signal along stretches of the record, beyond chance."""
    noise = mixture.noise
    slopes = noise.whiten(_sensor_slopes(mixture, np.arange(2))[:, 0])
    pulls, norms = (noise.samples.binned(slopes * each, 32) for each in (mixture.residual, slopes))
    return _too_large(pulls, norms, mixture.level)


def _too_large(pulls: NDArray, norms: NDArray, level: float) -> bool:
    """Whether such variances may pay. The fit has taken up to half of their gain away."""
    return bool(2 * separate_gain(pulls, norms, level) > PARAMETER)


def separate_gain(pulls: NDArray, norms: NDArray, level: NDArray | float) -> NDArray:
    """What a variance for each row of some separate regressions (…, rows, M) gains."""
    excess = np.maximum(np.mean(pulls**2 / (level * norms + 1e-300), -1), 1)
    return pulls.shape[-1] * (excess - 1 - np.log(excess)).sum(-1) / 2


def _gathers(mixture: Mixture) -> bool:
    """Whether the misfit is larger at the pulses than elsewhere, by two standard errors."""
    # Pulses that are still missing count as misfit, though they are set aside as runs of outliers.
    few = len(mixture.noise.outliers) < 0.02 * mixture.problem.model.size
    noise = mixture.noise if few else mixture.problem.setup.stated.noise
    weights = np.abs(mixture.signal(slice(None))) / np.sqrt(noise.white)
    baselines = tuple(process for process in mixture.noise.processes if process.is_baseline)
    squares = replace(noise, processes=baselines).innovations(mixture.misfit) ** 2
    weights -= weights.mean()
    return bool(np.vdot(weights, squares) > 2 * np.linalg.norm(weights) * squares.mean() * 2**0.5)
