"""The posterior from two chains, which run for longer while they disagree.

A chain that is caught on a wrong support looks sure of itself. Only another one shows that.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from basis_mismatch.solvers.bayesian.chain import BREAKTHROUGH, QUIETEST, Moments, Prior, chain
from basis_mismatch.solvers.bayesian.iteration import SignalModel, State
from basis_mismatch.solvers.bayesian.sparsity import log_count_prior
from basis_mismatch.solvers.bayesian.support import Support, allocate

# The sweeps of each chain for one of the caller's rounds, at each attempt.
_SWEEPS = 2, 8, 32
# Chains agree if their means differ by less than this share of the smaller variance.
_AGREED = 0.5
# A mean that leaves so many times the noise may have been lost to rounding.
_BROKEN = 100
# A chain starts with at least this share of ‖y‖² as noise, so that it can drop wrong atoms.
_FIRST_NOISE = 1e-2
# The prior expects as many atoms as the measurements can tell apart. A direction that holds less
# than this share of the dictionary's mean energy does not count as a measurement.
_FAINT = 1e-2


class _Run(NamedTuple):
    """What one chain found."""

    mean: NDArray[Any]
    variance: NDArray[np.float64]
    probability: NDArray[np.float64]
    amplitude: float
    noise: float
    leaked: float  # the part of the noise that is due to mismatch


def sample(
    model: SignalModel, matrix: NDArray[Any], Y: NDArray[Any], state: State, rounds: int
) -> None:
    """Replace the posterior in `state`. One chain starts from it, and the other from no atoms.

    All vectors have the same seeds, so a result does not depend on its place in a batch.
    """
    N, K = matrix.shape
    widths = np.sqrt(model.slab)
    # Up to a sparsity of N, twice as many atoms lie several standard deviations out.
    capacity = min(K, 2 * N + 8)
    fit = allocate(np.ascontiguousarray((matrix * widths).T, Y.dtype), capacity)
    for b, y in enumerate(np.ascontiguousarray(Y)):
        prior = Prior(
            _support_prior(model, state.rate[b, 0], capacity),
            0.0 if model.learn_amplitude else state.amplitude[b, 0],
            -1.0 if model.learn_noise else state.sensor_noise[b, 0],
            model.leak * model.slab,
            *((1.0, 1j) if np.iscomplexobj(y) else (0.5, 0.0)),
        )
        levels = state.amplitude[b, 0], max(state.noise[b, 0], _FIRST_NOISE / N)
        found = _agreed(fit, y, prior, state.probability[b], levels, rounds)
        # A given noise far below the true one asks for more digits than coherent atoms have.
        misfit = np.linalg.norm(y - found.mean @ fit.atoms) ** 2
        if not model.learn_noise and misfit > _BROKEN * N * found.noise:
            free = prior._replace(sensor_noise=-1.0)
            found = _agreed(fit, y, free, state.probability[b], levels, rounds)
        state.mean[b], state.variance[b] = found.mean * widths, found.variance * model.slab
        state.probability[b], state.amplitude[b] = found.probability, found.amplitude
        if model.learn_rate:
            state.rate[b] = found.probability.mean()
        if model.learn_noise:
            state.sensor_noise[b] = max(found.noise - found.leaked, 0.0)


def _agreed(
    fit: Support,
    y: NDArray[Any],
    prior: Prior,
    start: NDArray[np.float64],
    levels: tuple[float, float],
    rounds: int,
) -> _Run:
    """Two chains as one, after they agree or have made their last attempt."""
    starts, random = [start, np.zeros(len(start))], np.random.default_rng(0)
    for sweeps in _SWEEPS:
        runs = [_run(fit, y, prior, own, levels, sweeps * rounds, random) for own in starts]
        gap = np.linalg.norm(runs[0].mean - runs[1].mean) ** 2
        if gap <= _AGREED * min(run.variance.sum() for run in runs):
            break
        starts = [run.probability for run in runs]
    return _pooled(runs)


def _run(
    fit: Support,
    y: NDArray[Any],
    prior: Prior,
    start: NDArray[np.float64],
    levels: tuple[float, float],
    sweeps: int,
    random: np.random.Generator,
) -> _Run:
    """A chain from the atoms that are probable at the `start`, and from the `levels` v and s."""
    K, probable = len(start), np.flatnonzero(start > 0.5)[: len(fit.members)]
    fit.members[: len(probable)] = probable
    moments = Moments(np.zeros(K, y.dtype), np.zeros(K, y.dtype), np.zeros(K), np.zeros(K))
    given = y, (fit.atoms @ y.conj()).conj(), prior, *levels, sweeps, random
    learnt = chain(fit, len(probable), *given, moments, np.empty((2, K)), np.empty_like(y))
    return _Run(moments.mean, moments.variance, moments.probability, *learnt)


def _pooled(runs: list[_Run]) -> _Run:
    """Both chains as one, with their difference as doubt, unless one has found far more of y."""
    quiet, loud = sorted(runs, key=lambda run: run.noise)
    if quiet.noise < BREAKTHROUGH * loud.noise:
        return quiet
    both = _Run._make(np.mean(pair, axis=0) for pair in zip(*runs, strict=True))
    return both._replace(variance=both.variance + np.abs(quiet.mean - loud.mean) ** 2 / 4)


def _support_prior(model: SignalModel, rate: float, capacity: int) -> NDArray[np.float64]:
    """The log probability of one support of each size from 0 to `capacity`, up to a constant."""
    K, energies = len(model.slab), model.singular**2
    N = np.count_nonzero(energies >= _FAINT * energies.mean())
    L = np.arange(capacity + 1.0)
    if model.learn_rate:
        return log_count_prior(np.maximum(L, 1), int(N)) + gammaln(L + 1) + gammaln(K - L + 1)
    return L * np.log(rate / max(1 - rate, QUIETEST))
