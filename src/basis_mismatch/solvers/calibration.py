"""Calibration of a dictionary with unstructured errors, from the vectors that it carried."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import scaling
from basis_mismatch.solvers.linear.dictionary import Matrix
from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.solvers.omp import omp
from basis_mismatch.threads import single_threaded_blas

_FOLDS = 10
# A round must lower the held-out residual by this share to be kept, and leave it below that of
# the given dictionary with this confidence.
_PROGRESS, _CONFIDENCE = 0.01, 0.99
# No vector is trusted to less than this share of its own mismatch, which bounds the condition
# number of the update.
_LEAST_NOISE = 1e-10
# The share of the residual that is put down to noise, even if mismatch could explain it all: the
# coefficients have errors too.
_LEAST_SHARE = 0.2
# In bits. An error this far below a column is lost in its rounding, and one this far above it says
# nothing, so a wider gap between a column's size and σe changes no result.
_SPAN = 80


@dataclass(frozen=True, eq=False)
class Calibration(Fit):
    """OMP's fit with a corrected dictionary.

    Attributes:
        dictionary: The corrected dictionary, (N, K). It equals H if no round helped.
        held_out: The residual energy of the held-out vectors, relative to that with H (a geometric
            mean): 1, and then a value for each round that was kept.
    """

    dictionary: NDArray[Any]
    held_out: NDArray[np.float64]


@dataclass(frozen=True)
class _Fold:
    """Some vectors, coded with a dictionary that was fitted without them."""

    gram: Any  # XWXᴴ, sparse, where W is σe² over each vector's residual variance
    cross: NDArray[Any]  # (Y − HX)WXᴴ
    log_residuals: NDArray[np.float64]


def _sparse(fit: Fit) -> Any:
    """The coefficients of a batch as a sparse matrix."""
    used = fit.support >= 0
    return scipy.sparse.csc_array(
        (fit.values[used], (fit.support[used], np.nonzero(used)[1])),
        shape=(fit.atoms, used.shape[1]),
    )


def _energies(vectors: NDArray[Any]) -> NDArray[np.float64]:
    return np.vecdot(vectors.T, vectors.T).real


def _code(
    H: NDArray[Any], D: NDArray[Any], Y: NDArray[Any], counts: NDArray[np.int64], mismatch: float
) -> _Fold:
    """Code Y by OMP with D, and gather what that says about the errors in H."""
    fit = omp(D, Y, sparsity=counts)
    X = _sparse(fit)
    residual = _energies(Y - D @ X) / (len(Y) - counts)
    residual += _LEAST_NOISE * mismatch * _energies(fit.values)
    weighted = (X * (mismatch / residual)).conj().T
    return _Fold(X @ weighted, (Y - H @ X) @ weighted, np.log(residual))


def _update(H: NDArray[Any], folds: list[_Fold], share: float) -> NDArray[Any]:
    """The dictionary that fits these folds, with each column's scale then read from H.

    This `share` of each vector's residual variance is taken as its noise.
    """
    gram: Any = sum(fold.gram for fold in folds)
    cross: Any = sum(fold.cross for fold in folds)
    if not np.iscomplexobj(H):
        gram, cross = gram.real, cross.real
    seen = np.flatnonzero(gram.diagonal())
    system = gram[seen][:, seen].toarray() + share * np.eye(len(seen))
    factor = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
    atoms = H[:, seen] + scipy.linalg.cho_solve(factor, cross[:, seen].conj().T).conj().T
    D = H.copy()
    D[:, seen] = atoms * (np.vecdot(atoms.T, H[:, seen].T) / _energies(atoms))
    return D


def _alternate(
    H: NDArray[Any], Y: NDArray[Any], counts: NDArray[np.int64], mismatch: float, rounds: int
) -> tuple[NDArray[Any], list[float]]:
    """The corrected dictionary, and the held-out residual of each round that helped."""
    parts = [
        (np.ascontiguousarray(Y[:, k::_FOLDS]), counts[k::_FOLDS], mismatch) for k in range(_FOLDS)
    ]
    folds = [_code(H, H, *part) for part in parts]
    # Mismatch adds σe²‖x‖² to a residual variance, so the trace of XWXᴴ adds up its shares.
    explained = sum(fold.gram.trace().real for fold in folds) / len(counts)
    share = max(1 - explained, _LEAST_SHARE)

    # The training folds shape each other's codes, so only fold 0 can judge a round.
    unaided, training, held_out = folds[0].log_residuals, folds[1:], [1.0]
    for _ in range(rounds):
        verdict = _code(H, _update(H, training, share), *parts[0])
        total = verdict.log_residuals - unaided
        level = np.exp(total.mean())
        chance = stdtrit(total.size - 1, _CONFIDENCE) * total.std(ddof=1) / np.sqrt(total.size)
        if not (total.mean() < -chance and level < (1 - _PROGRESS) * held_out[-1]):
            break
        held_out.append(level)
        folds = [verdict, *training]
        training = [
            _code(H, _update(H, training[:k] + training[k + 1 :], share), *part)
            for k, part in enumerate(parts[1:])
        ]
    return (_update(H, folds, share) if len(held_out) > 1 else H), held_out


def _restraint(H: NDArray[Any], D: NDArray[Any], Y: NDArray[Any], fit: Fit) -> NDArray[np.float64]:
    """A factor for each value of the fit, which is 1 unless noise makes up much of the fit.

    The errors lengthen H's columns and so shrink its coefficients by ρ, which happens to help
    in strong noise. The James-Stein factor keeps as much of that as helps, and never adds to it.
    """
    (N, K), fitted = H.shape, D @ _sparse(fit)
    L = np.clip(np.count_nonzero(fit.support >= 0, axis=0), 1, N - 1)
    # The L atoms that match noise best take about 2·ln(K/L) times their share of it.
    taken = np.maximum(2 * np.log(K / L), 1) * L * _energies(Y - fitted) / (N - L)
    with np.errstate(divide="ignore", invalid="ignore"):
        rho = _energies(D) / _energies(H)
        return np.where(
            fit.support >= 0, np.fmax(1 - taken / _energies(fitted), rho[fit.support]), 1.0
        )


def _gains(sizes: NDArray[np.float64], unit: int) -> NDArray[np.float64]:
    """Measure columns in 2^unit, which is about σe, and bring each to within `_SPAN` of that."""
    exponents = scaling.exponent(sizes)
    shifts = np.clip(exponents - unit, -_SPAN, _SPAN) - exponents
    return np.ldexp(1.0, np.clip(shifts, -scaling.MAX_EXPONENT, scaling.MAX_EXPONENT))


def calibrate(
    H: ArrayLike,
    Y: ArrayLike,
    sparsity: ArrayLike,
    mismatch_variance: float,
    *,
    max_rounds: int = 30,
) -> Calibration:
    """Sparse coefficients for many vectors, and a correction of the dictionary that they share.

    `H` is the true dictionary plus independent errors of variance σe² in each entry. OMP
    alternates with the update

        D = argmin Σ ‖yᵦ − Dxᵦ‖²/sᵦ + ‖D − H‖²/σe²,

    where sᵦ is vector b's noise, taken from its residual. The vectors are dealt into ten folds.
    One is held out, and the rounds stop when its residuals no longer fall. Each of the others is
    coded with a dictionary fitted without it, so that no vector's errors confirm themselves. The
    data cannot tell a column's scale from that of its coefficients, so the scale is read from
    `H`: see `bounds.calibration_floor`.

    Args:
        H: The corrupted dictionary, (N, K), as an array. A real one stays real.
        Y: The vectors, (N, B). The gain is small until B passes K, and nil up to ten.
        sparsity: The number of atoms: one number, or one for each vector.
        mismatch_variance: σe², in the units of the entries of `H`.
        max_rounds: The most updates of the dictionary.
    """
    mismatch = float(checks.non_negative("mismatch_variance", mismatch_variance, (0,)))
    unit = int(scaling.exponent(np.sqrt(mismatch)))
    problem = LinearProblem(H, checks.finite("Y", Y, (1, 2)), lambda sizes: _gains(sizes, unit))
    if not isinstance(problem.H, Matrix):
        raise TypeError("H must be an array: calibration corrects each of its entries")
    counts = checks.sparsity(sparsity, problem.B, problem.N, problem.K)
    rounds = int(checks.whole("max_rounds", checks.non_negative("max_rounds", max_rounds, (0,))))
    if problem.H.gain is not None:
        mismatch = np.ldexp(mismatch, -2 * unit)
    given = problem.H.array

    # A vector that is zero, or that any dictionary fits exactly, says nothing.
    useful = (problem.energies > 0) & (counts > 0) & (counts < problem.N)
    dictionary, held_out = given, [1.0]
    with single_threaded_blas:
        if mismatch > 0 and np.count_nonzero(useful) > _FOLDS:
            dictionary, held_out = _alternate(
                given, problem.Y[:, useful], counts[useful], mismatch, rounds
            )
        fit = omp(dictionary, problem.Y, sparsity=counts)
        values = fit.values
        if len(held_out) > 1:
            values = values * _restraint(given, dictionary, problem.Y, fit)
    unscaled = problem.unscaled(values, fit.support)
    lost = scaling.is_lost(values, unscaled)

    def shaped(array: NDArray[Any]) -> Any:
        return array[..., 0][()] if problem.single else array

    return Calibration(
        shaped(fit.support),
        shaped(unscaled),
        problem.K,
        shaped(np.where(lost, "out of range", fit.stop_reason)),
        shaped(fit.solved & ~lost),
        dictionary / problem.H.gains(...),
        np.array(held_out),
    )
