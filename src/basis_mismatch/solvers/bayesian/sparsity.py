"""Probabilities of being active when the number of active atoms is not known.

A few atoms in strong noise say little about their number. A vector whose noise resembles atoms
learns too high a number, which then lends those atoms more weight. Averaging over it mends that.
"""

import numpy as np
from scipy.special import softmax

from basis_mismatch.solvers.bayesian.iteration import Real, SignalModel, State, linear_step

_NODES = 16
# The readings are correlated, and the noise and the signal's energy were fitted to them, so they
# say less about the count than independent readings would. Their likelihood is raised to this
# power. It and the prior's cut-off balance the calibration of 10 and of 50 atoms at 0 dB, with
# N = 200 and K = 300.
_EVIDENCE = 0.45
_MEASUREMENTS_PER_ATOM = 3


def log_count_prior(count: Real, measurements: int) -> Real:
    """The log of exp(−3L/N)/L, which favours no order of magnitude of L below N/3."""
    return -np.log(count) - _MEASUREMENTS_PER_ATOM * count / measurements


def averaged_probability(model: SignalModel, state: State) -> Real:
    """Each atom's probability, averaged over the posterior of the mean number of atoms.

    Given that number L, a reading is N(0, τ + v) with probability L/(K + 1), and N(0, τ) if not.
    A learnt v goes as 1/L, since y fixes the signal's energy far better than either factor.
    """
    N, K = len(model.U), len(model.slab)
    reading, spread, _ = linear_step(model, state)
    half = 1.0 if np.iscomplexobj(reading) else 0.5
    score = half * abs(reading) ** 2 / spread

    # The midpoint rule from 1 to K, in a variable that crowds the nodes about the learnt count.
    learnt = state.rate * K
    width = 1 / np.sqrt(_EVIDENCE * learnt)
    low, high = (np.arcsinh(np.log(end / learnt) / width) for end in (1, K))
    nodes = low + (high - low) * ((np.arange(_NODES) + 0.5) / _NODES)[:, None, None]
    counts = learnt * np.exp(width * np.sinh(nodes))
    log_weights = log_count_prior(counts, N) + np.log(counts * np.cosh(nodes))

    probabilities = np.empty((_NODES, *score.shape))
    for j, count in enumerate(counts):
        slab = state.amplitude * (learnt / count if model.learn_amplitude else model.slab)
        rate = count / (K + 1)
        # The log densities of a reading and an active or idle atom, less a term common to all.
        active = np.log(rate) - half * np.log1p(slab / spread) - score * (spread / (slab + spread))
        idle = np.log1p(-rate) - score
        either = np.maximum(active, idle) + np.log1p(np.exp(-abs(active - idle)))
        probabilities[j] = np.exp(active - either)
        log_weights[j] += _EVIDENCE * either.sum(axis=1, keepdims=True)
    return np.minimum(np.sum(softmax(log_weights, axis=0) * probabilities, axis=0), 1)
