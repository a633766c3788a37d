"""One chain of a Gibbs sampler, for vectors on which message passing cannot be trusted.

Atoms that resemble each other give a posterior with many peaks, and any one Gaussian is too
narrow for it. The chain moves among supports, with the coefficients integrated out. With noise s,
amplitude variance v and λ = s/v, an atom with the remainder q and the correlation c (see
`support`) multiplies the likelihood of the support that it joins by

    [λ/q · exp(|c|²/(qs))]^h,    where h is ½ for real data and 1 for complex data.

A sweep offers members' places to all atoms, lets each atom enter or leave, and draws s and v.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.solvers.bayesian.iteration import (
    NOISE_WEIGHT,
    SIGNAL_WEIGHT,
)
from basis_mismatch.solvers.bayesian.support import (
    Support,
    add,
    entry_point,
    independent,
    inner,
    refit,
    remove,
    square,
)

# Noise below this share of ‖y‖² would let the rounding errors of the fit pass for atoms.
QUIETEST = 1e-22
# A fall of the noise to this share of its average shows that the chain had not yet found the
# support, and the averages start again.
BREAKTHROUGH = 0.02
# Atoms that only pay together would never enter one by one. While the chain settles, so many join
# it at random in each sweep, and the exchanges can then turn them into such a group.
_GUESTS = 2
# An atom whose exponent is this far below the best one's is never drawn.
_NEGLIGIBLE = 30.0


class Prior(NamedTuple):
    supports: NDArray[np.float64]  # the log probability of one support of each size
    amplitude: float  # v, or 0 if it is learnt
    sensor_noise: float  # σ², or −1 if it is learnt
    leak: NDArray[np.float64]
    half: float  # h
    imaginary: Any  # i for complex data and 0 for real data


class Moments(NamedTuple):
    """Running averages over the sweeps."""

    mean: NDArray[Any]  # of whole fits, so that it explains y as well as each of them does
    centre: NDArray[Any]  # of each atom's mean given the other atoms
    variance: NDArray[np.float64]
    probability: NDArray[np.float64]


@inner
def _exchange(
    fit: Support, L: int, noise: float, half: float, random: Any, work: NDArray[np.float64]
) -> None:
    """Draw the atom in one member's place from all atoms, by their likelihoods."""
    i = int(random.random() * L)
    pivot = 1 / fit.inverse[i, i].real
    value, regression = fit.values[i] * pivot, fit.regressions[i]
    weights, exponents = work[0], work[1]
    K = len(weights)
    for k in range(K):
        weights[k] = fit.remainders[k] + square(regression[k]) * pivot
        correlation = fit.correlations[k] + regression[k].conjugate() * value
        exponents[k] = half * square(correlation) / (weights[k] * noise)
    best = total = 0.0
    for k in range(K):
        free = fit.places[k] < 0 or fit.places[k] == i
        if not (free and independent(weights[k], fit.energies[k])):
            exponents[k] = -np.inf
        best = max(best, exponents[k])
    for k in range(K):
        if exponents[k] - best > -_NEGLIGIBLE:
            volume = weights[k] if half == 1 else math.sqrt(weights[k])
            total += math.exp(exponents[k] - best) / volume
        weights[k] = total
    drawn = random.random() * total
    for k in range(K):
        if weights[k] > drawn:
            if k != fit.members[i]:
                add(fit, remove(fit, L, i), k)
            break


@inner
def _prior_odds(prior: Prior, L: int, amplitude: float) -> float:
    """The log odds for one more atom beside L. A learnt v is expected to be about 1/L."""
    odds = prior.supports[L + 1] - prior.supports[L]
    if prior.amplitude == 0 and L > 0:
        odds += SIGNAL_WEIGHT / 2 * (1 / (L * (L + 1) * amplitude) - math.log1p(1 / L))
    return odds


@inner
def _scan(
    fit: Support,
    L: int,
    prior: Prior,
    amplitude: float,
    noise: float,
    random: Any,
    moments: Moments,
    weight: float,
) -> int:
    """Draw whether each atom is active, and mix its posterior given the others into `moments`."""
    counted, odds = -1, 0.0
    for k in range(len(fit.places)):
        i = fit.places[k]
        if i < 0:
            others, remainder = L, fit.remainders[k]
            value = fit.correlations[k] * (1 / remainder)
        else:
            others, remainder, value = L - 1, 1 / fit.inverse[i, i].real, fit.values[i]
        p, mean, variance = 0.0, 0 * fit.energies[k] * prior.imaginary, 0.0
        if others < len(fit.members) and independent(remainder, fit.energies[k]):
            if others != counted:
                counted, odds = others, _prior_odds(prior, others, amplitude)
            spread = noise / remainder
            width = amplitude / spread if prior.half == 1 else math.sqrt(amplitude / spread)
            p = 1 / (1 + width * math.exp(-odds - prior.half * square(value) / spread))
            mean, variance = p * value, p * (spread + (1 - p) * square(value))

        move = mean - moments.centre[k]
        moments.centre[k] += weight * move
        moments.variance[k] *= 1 - weight
        moments.variance[k] += weight * (variance + (1 - weight) * square(move))
        moments.probability[k] += weight * (p - moments.probability[k])

        if (random.random() < p) != (i >= 0):
            L = add(fit, L, k) if i < 0 else remove(fit, L, i)
    return L


@inner
def _draw_values(fit: Support, L: int, prior: Prior, noise: float, random: Any) -> None:
    """Replace the members' means by a draw, each given the later ones. This spoils `inverse`."""
    inverse = fit.inverse
    for i in range(L - 1, -1, -1):
        spread = inverse[i, i].real
        if spread > 0:
            normal = random.standard_normal() + prior.imaginary * random.standard_normal()
            step = math.sqrt(noise * spread / (2 * prior.half)) * normal
            fit.values[i] += step
            for m in range(i):
                share = inverse[m, i] * (1 / spread)
                fit.values[m] += share * step
                for j in range(i):
                    inverse[m, j] -= share * inverse[i, j]


@entry_point
def chain(
    fit: Support,
    L: int,
    y: NDArray[Any],
    correlations: NDArray[Any],
    prior: Prior,
    amplitude: float,
    noise: float,
    sweeps: int,
    random: Any,
    moments: Moments,
    work: NDArray[np.float64],
    residual: NDArray[Any],
) -> tuple[float, float, float]:
    """Fill `moments` from the last three quarters of the sweeps. Return v, s and the leak."""
    N, half, settling = len(y), prior.half, sweeps // 4
    first, log_amplitude, log_noise, mean_leaked = settling, 0.0, 0.0, 0.0
    for sweep in range(sweeps):
        weight = 1 / max(sweep - first + 1, 1)
        L = refit(fit, L, correlations, noise / amplitude)
        for _ in range(_GUESTS if 4 * sweep < 3 * settling else 0):
            k = int(random.random() * len(fit.places))
            room = len(fit.members) > L and fit.places[k] < 0
            if room and independent(fit.remainders[k], fit.energies[k]):
                L = add(fit, L, k)
        for _ in range(L):
            _exchange(fit, L, noise, half, random, work)
        L = _scan(fit, L, prior, amplitude, noise, random, moments, weight)
        for k in range(len(moments.mean)):
            moments.mean[k] *= 1 - weight
        for i in range(L):
            moments.mean[fit.members[i]] += weight * fit.values[i]

        _draw_values(fit, L, prior, noise, random)
        energy = leaked = misfit = 0.0
        for n in range(N):
            residual[n] = y[n]
        for i in range(L):
            k, value = fit.members[i], fit.values[i]
            energy += square(value)
            leaked += square(value) * prior.leak[k]
            for n in range(N):
                residual[n] -= value * fit.atoms[k, n]
        for n in range(N):
            misfit += square(residual[n])

        if prior.amplitude == 0:
            scale = half * energy + SIGNAL_WEIGHT / 2 / max(L, 1)
            amplitude = scale / random.standard_gamma(half * L + SIGNAL_WEIGHT / 2)
        # A Metropolis step: the draw leaves out the cut-off of the noise's prior.
        drawn = half * misfit / random.standard_gamma(half * N - NOISE_WEIGHT / 2)
        if random.random() < math.exp(NOISE_WEIGHT * N * (noise - drawn)):
            noise = drawn
        # At a low noise a wrong support is hard to leave, so a given noise is learnt at first.
        if prior.sensor_noise >= 0 and sweep >= 7 * settling // 8:
            noise = 0.0
        noise = max(noise, max(prior.sensor_noise, 0.0) + leaked, QUIETEST)

        if first <= sweep < sweeps - settling and noise < BREAKTHROUGH * math.exp(log_noise):
            first = sweep + 1
        log_amplitude += weight * (math.log(amplitude) - log_amplitude)
        log_noise += weight * (math.log(noise) - log_noise)
        mean_leaked += weight * (leaked - mean_leaked)
    return math.exp(log_amplitude), math.exp(log_noise), mean_leaked
