"""An approximate posterior mean for sparse coefficients, with or without unstructured mismatch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.solvers.bayesian.atoms import atoms_of
from basis_mismatch.solvers.bayesian.audit import unrivalled
from basis_mismatch.solvers.bayesian.iteration import SignalModel, State, iterate, start
from basis_mismatch.solvers.bayesian.sampling import sample
from basis_mismatch.solvers.bayesian.sparsity import averaged_probability
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear.dictionary import Matrix
from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.threads import map_chunks, single_threaded_blas

_CHUNK = 64
# The prior relates all columns' energies, so their norms may differ by at most this factor.
_WIDEST = 1e100
# The share of y that is taken for noise until the iteration knows better.
_FIRST_NOISE = 0.1
# With so few measurements the learnt noise can stay high although a few atoms fit y exactly. A
# second start without noise finds such a fit, which leaves less than this variance.
_FEW_MEASUREMENTS, _EXACT = 16, 1e-20
# The rounds that give the sampler its start. An iteration that does not settle amplifies rounding
# errors, which depend on the batch, so its last state would not do.
_FIRST_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class Posterior(Fit):
    """A posterior mean with its uncertainty. It is dense: see `probable` for the active atoms.

    Attributes:
        variances: The posterior variance of each coefficient, (K,) or (K, B).
        probabilities: The posterior probability that each coefficient is not zero, averaged over
            the sparsity unless that was given.
        sparsity: The prior's mean number of active atoms, given or learnt: a number, or (B,).
        amplitude_variance: The prior variance of an active coefficient, given or learnt. If
            learnt, it is that of an atom of root-mean-square norm.
        noise_variance: σ², given or learnt, without the part that the mismatch adds.
    """

    variances: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    sparsity: Any
    amplitude_variance: Any
    noise_variance: Any

    def probable(self, threshold: float = 0.5) -> NDArray[np.int64]:
        """The atoms whose probability exceeds `threshold`, in the form of `support`."""
        chosen = self.probabilities > checks.non_negative("threshold", threshold, (0,))
        return Fit.from_coefficients(chosen, "").support


def message_passing(
    H: ArrayLike,
    y: ArrayLike,
    sparsity: ArrayLike | None = None,
    noise_variance: ArrayLike | None = None,
    mismatch_variance: float = 0.0,
    *,
    amplitude_variance: ArrayLike | None = None,
    max_iterations: int = 150,
) -> Posterior:
    """The posterior mean of x under a Bernoulli-Gaussian prior, by damped message passing.

    `H` is the true dictionary plus independent errors of variance σe² in each entry. Then

        y given H and x  ~  N(H·diag(ρ)·x, σ² + σe²·Σ ρₖ|xₖ|²),

    where ρₖ is the share of column k's power that is not error. This is eq. 10 of Bernhardt et
    al. (2016), with the shrinkage that conditioning on the corrupted dictionary brings.

    If the atoms are coherent, or a vector does not settle or is fitted better by greedy selection,
    its posterior is averaged over the supports that a Gibbs sampler visits, and its stop reason is
    "averaged".

    Args:
        H: The dictionary, (N, K), as an array.
        y: One vector, (N,), or B independent problems, (N, B).
        sparsity: The mean number of active atoms.
        noise_variance: σ².
        mismatch_variance: σe², in the units of the entries of `H`.
        amplitude_variance: The variance of an active coefficient. If it is not given, every
            atom is taken to bring the same energy to y, so column norms do not matter.
        max_iterations: The most rounds of message passing. Each of the sampler's two chains
            makes twice as many sweeps, and more while they disagree.

    `sparsity`, `noise_variance` and `amplitude_variance` are one number or one for each vector.
    Those left out are learnt from each vector alone.
    """
    problem = LinearProblem(H, y)
    if not isinstance(problem.H, Matrix):
        raise TypeError("H must be an array: message passing needs its singular values")
    energies = problem.H.energies[np.asarray(H).any(axis=0)]
    if energies.min(initial=np.inf) < energies.max(initial=0) / _WIDEST**2:
        raise ValueError(
            f"the columns of H differ in norm by more than {_WIDEST:g} times; rescale them"
        )
    N, K, B = problem.N, problem.K, problem.B
    rounds = int(checks.whole("max_iterations", checks.positive("max_iterations", max_iterations)))
    mismatch = float(checks.non_negative("mismatch_variance", mismatch_variance, (0,)))
    atom_gain = problem.H.gain or 1.0

    with single_threaded_blas:
        atoms = atoms_of(problem.H.array, problem.H.energies, mismatch * atom_gain * atom_gain)
    U, singular, Vh = atoms.decomposed
    distinct = len(atoms.norms)

    # The iteration sees y/‖y‖, and the coefficients z of atoms whose true norms are about 1.
    lengths = np.sqrt(problem.energies)
    unit = np.where(lengths > 0, lengths, 1.0) / (1.0 if problem.gain is None else problem.gain)
    coefficient_unit = unit * atom_gain / atoms.typical

    if sparsity is None:
        count = np.full(B, min(N / 4, distinct / 2))
    else:
        count = checks.per_vector("sparsity", sparsity, B)
        checks.sparsity(np.ceil(count), B, N, K)
    if noise_variance is None:
        noise = np.full(B, _FIRST_NOISE / N)
    else:
        noise = checks.per_vector("noise_variance", noise_variance, B) / unit / unit
    if amplitude_variance is None:
        amplitude = (1 - _FIRST_NOISE) / np.maximum(count, 1)
    else:
        checks.positive("amplitude_variance", amplitude_variance)
        amplitude = checks.per_vector("amplitude_variance", amplitude_variance, B)
        amplitude = amplitude / coefficient_unit / coefficient_unit

    mean = np.zeros((K, B), problem.dtype)
    variances, probabilities = np.zeros((2, K, B))
    converged = np.ones(B, bool)
    vectors = np.flatnonzero((lengths > 0) & (count > 0) & (distinct > 0))
    idle = np.setdiff1d(np.arange(B), vectors)
    if noise_variance is None:
        noise[idle] = (lengths[idle] > 0) / N
    if sparsity is None:
        count[idle] = 0

    model = SignalModel(
        U.astype(problem.dtype, copy=False),
        singular,
        Vh.astype(problem.dtype, copy=False),
        slab=np.ones(distinct)
        if amplitude_variance is None
        else (atoms.norms / atoms.typical) ** 2,
        leak=atoms.leak,
        learn_rate=sparsity is None,
        learn_amplitude=amplitude_variance is None,
        learn_noise=noise_variance is None,
    )

    def record(b: NDArray[np.intp], state: State) -> None:
        x, variance, probabilities[:, b] = atoms.expand(
            state.mean.T, state.variance.T, state.probability.T
        )
        mean[:, b] = x * coefficient_unit[b]
        with np.errstate(over="ignore"):
            variances[:, b] = variance * coefficient_unit[b] * coefficient_unit[b]
        count[b] = state.rate[:, 0] * distinct
        amplitude[b], noise[b] = state.amplitude[:, 0], state.sensor_noise[:, 0]

    def solve(first: int, last: int) -> None:
        b = vectors[first:last]
        Y = (problem.Y[:, b] / lengths[b]).T.astype(problem.dtype)
        prior = np.minimum(count[b, None] / distinct, 1), amplitude[b, None]
        state = start(model, Y, *prior, noise[b, None])
        settled = np.zeros(len(b), bool) if atoms.coherent else iterate(model, state, rounds)
        if settled.any():
            settled[settled] = unrivalled(atoms.matrix, Y[settled], state.rows(settled))
        if model.learn_rate:
            state.probability[settled] = averaged_probability(model, state.rows(settled))
        if model.learn_noise and N <= _FEW_MEASUREMENTS:
            quiet = start(model, Y, state.rate, state.amplitude, np.zeros((len(b), 1)))
            exact = iterate(replace(model, learn_noise=False), quiet, rounds)
            exact &= quiet.probability.sum(axis=1) < len(singular) - 0.5
            exact &= quiet.variance.sum(axis=1) < _EXACT
            state.store(exact, quiet.rows(exact))
            settled |= exact
        if not settled.all():
            rest = start(model, Y, *prior, noise[b, None]).rows(~settled)
            iterate(model, rest, min(rounds, _FIRST_ROUNDS))
            sample(model, atoms.matrix, Y[~settled], rest, rounds)
            state.store(~settled, rest)
        converged[b] = settled
        record(b, state)

    map_chunks(solve, len(vectors), _CHUNK)

    def shaped(values: NDArray[Any]) -> Any:
        return values[..., 0][()] if problem.single else values

    with np.errstate(over="ignore"):
        return Posterior.from_coefficients(
            shaped(mean),
            shaped(np.where(converged, "converged", "averaged")),
            variances=shaped(variances),
            probabilities=shaped(probabilities),
            sparsity=shaped(count),
            amplitude_variance=shaped(amplitude * coefficient_unit * coefficient_unit),
            noise_variance=shaped(noise * unit * unit),
        )
