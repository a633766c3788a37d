"""Message passing under a Bernoulli-Gaussian prior that it learns.

Each atom's prior is stood in for by a Gaussian "site". With one variance tied across the sites
this is VAMP (Rangan, Schniter and Fletcher), at two products a round. Untied, it is expectation
propagation (Minka), at one factorisation a round, which also copes with coherent atoms.

Arrays hold one vector a row, each y has unit norm, and the atoms nearly so.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, qr
from scipy.special import expit

Real = NDArray[np.float64]

# A vector has converged when a full step would move it by this many standard deviations.
TOLERANCE = 1e-2
TIED_STEP, UNTIED_STEP = 0.7, 0.5
# A site's mean stays within this many standard deviations of an active coefficient.
REACH = 2.0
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

    @property
    def tied(self) -> bool:
        return self.site_variance.shape[1] == 1

    def untie(self) -> Self:
        """The same state with a site variance for each atom."""
        return replace(self, site_variance=self.site_variance.repeat(self.mean.shape[1], axis=1))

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
        rate=rate,
        amplitude=amplitude,
        sensor_noise=noise,
        noise=np.maximum(noise + _total(variance * model.leak), ROUNDING),
        site_mean=mean.copy(),
        site_variance=variance.mean(axis=1, keepdims=True),
        mean=mean,
        variance=variance,
        probability=zeros + rate,
        change=np.full_like(rate, np.inf),
    )


def _tied_step(model: SignalModel, state: State, misfit: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """The linear step when all sites share one variance, so that the SVD inverts C."""
    rank, K = model.Vh.shape
    precision = 1 / (state.site_variance * model.singular**2 + state.noise)
    information = _total(precision * model.singular**2) / K
    freedom = state.noise * _total(precision)
    return misfit * precision, information, (K - rank + freedom) / K, freedom


def _untied_step(
    model: SignalModel, state: State, misfit: NDArray[Any]
) -> tuple[NDArray[Any], ...]:
    """The linear step with a variance for each site: one QR for each vector, C = RᴴR."""
    rank, K = model.Vh.shape
    atoms = model.Vh.conj().T * model.singular
    whitened = np.empty_like(misfit)
    leverage = np.empty((len(misfit), K + rank))
    for b, (variance, noise) in enumerate(zip(state.site_variance, state.noise, strict=True)):
        root = np.vstack([np.sqrt(variance)[:, None] * atoms, np.sqrt(noise) * np.eye(rank)])
        Q, R = qr(root, mode="economic", overwrite_a=True, check_finite=False)
        leverage[b] = _square(Q).sum(axis=1)
        whitened[b] = cho_solve((R, False), misfit[b], check_finite=False)
    information = np.maximum(leverage[:, :K], ROUNDING) / state.site_variance
    return whitened, information, np.maximum(1 - leverage[:, :K], 1e-14), _total(leverage[:, K:])


def _linear_step(model: SignalModel, state: State) -> tuple[NDArray[Any], Real, Real]:
    """What y and the other atoms' sites say of each zₖ: a reading r and its variance τ.

    With sites N(m, D), C = ADAᴴ + sI and qₖ = aₖᴴC⁻¹aₖ, these are r = m + AᴴC⁻¹(y − Am)/q and
    τ = (1 − Dq)/q. The third result is MacKay's estimate of s: the residual's energy over its
    degrees of freedom, s·Tr C⁻¹.
    """
    N, rank = model.U.shape
    misfit = state.data - (state.site_mean @ model.Vh.T) * model.singular
    step = _tied_step if state.tied else _untied_step
    whitened, information, slack, freedom = step(model, state, misfit)
    reading = state.site_mean + (whitened * model.singular) @ model.Vh.conj() / information
    residual = state.noise**2 * _total(_square(whitened)) + state.outside
    guess = NOISE_WEIGHT * state.noise
    noise = (residual + guess) / (N - rank + freedom + 2 * N * guess)
    return reading, slack / information, noise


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
    reading, spread, noise = _linear_step(model, state)
    _denoise(model, state, reading, spread)

    leaked = _total((_square(state.mean) + state.variance) * model.leak)
    if model.learn_noise:
        excess = np.maximum(noise - leaked, ROUNDING)
        chance = (NOISE_SIGNIFICANCE * leaked) ** 2 * 2 / len(model.U)
        state.sensor_noise = np.maximum(excess - chance / excess, 0)
    noise = np.maximum(state.sensor_noise + leaked, ROUNDING)

    # A site N(m, d) and a reading give the variance share·τ, where share = d/(d + τ). The target
    # site gives the denoiser's mean and variance, but is never wider than the prior of an active
    # atom, nor far outside it: near-equal atoms would otherwise drive each other apart.
    target, slab = state.variance / spread, state.amplitude * model.slab
    if state.tied:
        target, slab = target.mean(axis=1, keepdims=True), slab.max(axis=1, keepdims=True)
    widest = np.minimum(slab / (slab + spread), 1 - 1e-6)
    target = np.clip(target, 1e-12 * widest, widest)
    site = state.mean + (state.mean - reading) * target / (1 - target)
    if not state.tied:
        site /= np.maximum(1, abs(site) / (REACH * np.sqrt(slab)))

    share = state.site_variance / (state.site_variance + spread)
    mean = state.site_mean + share * (reading - state.site_mean)
    move = site + target * (reading - site) - mean
    state.change = (
        np.sqrt(_total(_square(move)) / (_total(state.variance) + 1e4 * ROUNDING))
        + _total(abs(target - share)) / _total(target + share)
        + abs(np.log(noise / state.noise))
    )
    step = TIED_STEP if state.tied else UNTIED_STEP
    mean, share = mean + step * move, share + step * (target - share)
    state.site_variance = spread * share / (1 - share)
    state.site_mean = mean + (mean - reading) * share / (1 - share)
    state.noise = noise


def _mix(average: State, state: State, weight: float) -> None:
    """Make `average` the mixture of itself and, with this weight, of `state`."""
    move = state.mean - average.mean
    average.mean += weight * move
    average.variance *= 1 - weight
    average.variance += weight * (state.variance + (1 - weight) * _square(move))
    average.probability += weight * (state.probability - average.probability)


def iterate(model: SignalModel, state: State, rounds: int) -> NDArray[np.bool_]:
    """Run each vector until it converges or the rounds are spent, and say which converged.

    A vector that does not converge is moving between rival explanations of y. Its posterior is
    the mixture of those of the second half of the rounds.
    """
    running = np.arange(len(state.data))
    part, average = state.rows(running), state.rows(running)
    for completed in range(1, rounds + 1):
        _advance(model, part)
        if completed > rounds // 2:
            _mix(average, part, 1 / (completed - rounds // 2))
        done = part.change[:, 0] < TOLERANCE
        if done.any():
            state.store(running[done], part.rows(done))
            running, part, average = running[~done], part.rows(~done), average.rows(~done)
        if not running.size:
            break
    part.mean, part.variance, part.probability = average.mean, average.variance, average.probability
    state.store(running, part)
    return state.change[:, 0] < TOLERANCE
