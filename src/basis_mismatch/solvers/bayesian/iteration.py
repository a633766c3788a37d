"""Message passing under a Bernoulli-Gaussian prior that it learns.

Each atom's prior is stood in for by a Gaussian "site". All sites share one variance, so a round
takes two products. This is VAMP (Rangan, Schniter and Fletcher).

Arrays hold one vector a row, each y has unit norm, and the atoms nearly so.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Real = NDArray[np.float64]

# A vector has converged when a full step would move it by this many standard deviations.
TOLERANCE = 1e-2
STEP = 0.7
# Noise below this share of ‖y‖² is rounding error.
ROUNDING = 1e-30
# The prior on the number of atoms is exponential, with this many measurements for each atom.
MEASUREMENTS_PER_ATOM = 4
# The weights, in measurements, of the guesses that the signal and the noise are of the order of y.
SIGNAL_WEIGHT, NOISE_WEIGHT = 0.7, 0.25
# A learnt σ² counts once it exceeds this many standard errors of the noise that mismatch adds.
NOISE_SIGNIFICANCE = 0.8


@dataclass(frozen=True)
class SignalModel:
    """y = U·diag(singular)·Vᴴz + noise, and which parts of the prior are to be learnt."""

    U: NDArray[Any]
    singular: Real
    Vh: NDArray[Any]
    slab: Real  # the prior variance of each active zₖ, over the common amplitude variance
    leak: Real  # the noise variance that mismatch adds, for each unit of |zₖ|²
    learn_rate: bool
    learn_amplitude: bool
    learn_noise: bool


@dataclass
class State:
    """The iteration for a batch. A number for each vector is a column, (B, 1)."""

    data: NDArray[Any]  # Uᴴy
    outside: Real  # the energy of y outside the span of U
    rate: Real  # the prior probability of being active
    amplitude: Real  # the variance of an active coefficient
    sensor_noise: Real  # σ²
    noise: Real  # σ² and the mismatch together
    site_mean: NDArray[Any]  # the Gaussian that stands in for the prior
    site_variance: Real
    mean: NDArray[Any]
    variance: Real
    probability: Real
    change: Real

    def rows(self, which: NDArray[Any]) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[which] for f in fields(self)})

    def store(self, which: NDArray[Any], part: Self) -> None:
        for f in fields(self):
            getattr(self, f.name)[which] = getattr(part, f.name)


def _total(values: NDArray[Any]) -> NDArray[Any]:
    return values.sum(axis=1, keepdims=True)


def _square(values: NDArray[Any]) -> Real:
    return (values * values.conj()).real


def start(model: SignalModel, Y: NDArray[Any], rate: Real, amplitude: Real, noise: Real) -> State:
    """The state that knows only the prior."""
    data = Y @ model.U.conj()
    outside = _total(_square(Y - data @ model.U.T))
    zeros = np.zeros((len(Y), len(model.slab)))
    mean = zeros.astype(Y.dtype)
    variance = rate * amplitude * model.slab
    return State(
        data=data,
        outside=outside,
        rate=rate.copy(),
        amplitude=amplitude.copy(),
        sensor_noise=noise.copy(),
        noise=np.maximum(noise + _total(variance * model.leak), ROUNDING),
        site_mean=mean.copy(),
        site_variance=variance.mean(axis=1, keepdims=True),
        mean=mean,
        variance=variance,
        probability=zeros + rate,
        change=np.full_like(rate, np.inf),
    )


def linear_step(model: SignalModel, state: State) -> tuple[NDArray[Any], Real, Real]:
    """What y and the other atoms' sites say of each zₖ: a reading r and its variance τ.

    With sites N(m, d), C = dAAᴴ + sI and q the mean of aₖᴴC⁻¹aₖ, these are r = m + AᴴC⁻¹(y − Am)/q
    and τ = (1 − dq)/q. The third result is MacKay's estimate of s: the residual's energy over its
    degrees of freedom, s·Tr C⁻¹.
    """
    (N, rank), K = model.U.shape, len(model.slab)
    misfit = state.data - (state.site_mean @ model.Vh.T) * model.singular
    precision = 1 / (state.site_variance * model.singular**2 + state.noise)
    information = _total(precision * model.singular**2) / K
    whitened, freedom = misfit * precision, state.noise * _total(precision)
    reading = state.site_mean + (whitened * model.singular) @ model.Vh.conj() / information
    residual = state.noise**2 * _total(_square(whitened)) + state.outside
    guess = NOISE_WEIGHT * state.noise
    noise = (residual + guess) / (N - rank + freedom + 2 * N * guess)
    return reading, (K - rank + freedom) / K / information, noise


def _denoise(model: SignalModel, state: State, reading: NDArray[Any], spread: Real) -> None:
    """The exact posterior of each zₖ given its reading, and the prior that fits the readings."""
    N, K = len(model.U), len(model.slab)
    half = 1.0 if np.iscomplexobj(reading) else 0.5
    energy = _square(reading)
    slab = state.amplitude * model.slab
    gain = slab / (slab + spread)
    rate = state.rate
    trials = K + 1 + MEASUREMENTS_PER_ATOM * K / N
    if model.learn_rate:  # from the other atoms, so that none vouches for itself
        rate = (_total(state.probability) - state.probability + 1) / trials
    with np.errstate(divide="ignore"):
        odds = np.log(rate) - np.log1p(-rate)
    p = expit(odds + half * (gain * energy / spread - np.log1p(slab / spread)))
    state.probability = p
    state.mean = p * gain * reading
    state.variance = p * gain * (spread + (1 - p) * gain * energy)

    if model.learn_rate:
        state.rate = (_total(p) + 1) / trials
    if model.learn_amplitude:
        guess = SIGNAL_WEIGHT / (state.rate * K)
        explained = _total(p * gain**2 * energy)
        state.amplitude = (explained + guess) / (_total(p * gain) + SIGNAL_WEIGHT)


def _advance(model: SignalModel, state: State) -> None:
    """One round: the linear step, the denoiser, and a damped move of the sites."""
    reading, spread, noise = linear_step(model, state)
    _denoise(model, state, reading, spread)

    leaked = _total((_square(state.mean) + state.variance) * model.leak)
    if model.learn_noise:
        excess = np.maximum(noise - leaked, ROUNDING)
        chance = (NOISE_SIGNIFICANCE * leaked) ** 2 * 2 / len(model.U)
        state.sensor_noise = np.maximum(excess - chance / excess, 0)
    noise = np.maximum(state.sensor_noise + leaked, ROUNDING)

    # A site N(m, d) and a reading give the variance share·τ, where share = d/(d + τ). The target
    # site gives the denoiser's mean and variance, but is never wider than the prior of an active
    # atom: near-equal atoms would otherwise drive each other apart.
    target = (state.variance / spread).mean(axis=1, keepdims=True)
    slab = state.amplitude * model.slab.max()
    widest = np.minimum(slab / (slab + spread), 1 - 1e-6)
    target = np.clip(target, 1e-12 * widest, widest)
    site = state.mean + (state.mean - reading) * target / (1 - target)

    share = state.site_variance / (state.site_variance + spread)
    mean = state.site_mean + share * (reading - state.site_mean)
    move = site + target * (reading - site) - mean
    state.change = (
        np.sqrt(_total(_square(move)) / (_total(state.variance) + 1e4 * ROUNDING))
        + abs(target - share) / (target + share)
        + abs(np.log(noise / state.noise))
    )
    mean, share = mean + STEP * move, share + STEP * (target - share)
    state.site_variance = spread * share / (1 - share)
    state.site_mean = mean + (mean - reading) * share / (1 - share)
    state.noise = noise


def iterate(model: SignalModel, state: State, rounds: int) -> NDArray[np.bool_]:
    """Run each vector until it converges or the rounds are spent, and say which converged."""
    running = np.arange(len(state.data))
    part = state.rows(running)
    for _ in range(rounds):
        _advance(model, part)
        done = part.change[:, 0] < TOLERANCE
        if done.any():
            state.store(running[done], part.rows(done))
            running, part = running[~done], part.rows(~done)
        if not running.size:
            break
    state.store(running, part)
    return state.change[:, 0] < TOLERANCE
