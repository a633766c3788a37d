"""The error of a least-squares fit of a kernel to a signal that the kernel cannot make."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds.mismatched import MismatchedError
from basis_mismatch.bounds.truth import Truth
from basis_mismatch.bounds.unknowns import Unknowns
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation

# In cells: the first step towards the best fit, and that of the finite differences.
_REACH, _STEP = 0.3, 1e-4


def misspecified_crb(
    kernel: Kernel,
    signal: ArrayLike,
    positions: ArrayLike,
    noise_variance: ArrayLike,
    sensing: ArrayLike | None = None,
    *,
    amplitudes: ArrayLike | None = None,
) -> MismatchedError:
    """The mean squared error of least squares under any mismatch, at a high SNR.

    The fit of the nominal model to the true `signal` has a bias, whose square is the floor. About
    that fit, noise adds the misspecified Cramér-Rao bound σ²·A⁻¹·JᵀJ·A⁻¹, where J is the model's
    Jacobian and A = JᵀJ − Σ residual·(second derivatives) (Fortunati, Gini, Greco and Richmond,
    IEEE Signal Processing Magazine, 2017). The best fit is the one nearest to the true positions.

    Args:
        kernel: The atoms that the fit assumes.
        signal: The true data without noise, (N,) or (N, T). With `sensing` it may also be given at
            the kernel's M samples, if M is not N.
        positions: The L true positions, (L,) or (L, D).
        noise_variance: E|noise|² of a measurement, or an array of such values.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        amplitudes: The true ones, (L,) or (L, T), from which the fit's are counted. By default
            they are those that fit the signal best at the true positions.
    """
    signal = checks.finite("signal", signal)
    model = Observation(kernel, sensing, None, "none", np.iscomplexobj(signal))
    signal = checks.numbers("signal", model.flat(signal), (1, 2))
    if len(signal) != model.size and len(signal) == len(kernel.samples):
        signal = model.measure(signal.T).T
    if len(signal) != model.size:
        raise ValueError(f"signal has {len(signal)} rows, but there are {model.size} measurements")
    unknowns = Unknowns(model, positions, None, None)
    data = model.to_rows(signal.reshape(model.size, -1).T).T
    start = _Fit(unknowns, data, np.zeros(unknowns.ties.shape[1]))
    if amplitudes is None:
        amplitudes = model.complex_amplitudes(start.coefficients).reshape(-1, *signal.shape[1:])
    given = np.asarray(amplitudes) + (0j if model.parts == 2 else 0)
    truth = Truth(kernel, positions, given, noise_variance, sensing, None, None, "none", None, None)
    if truth.coefficients.size != start.coefficients.size:
        raise ValueError(f"amplitudes has shape {given.shape}, but signal has {signal.shape}")

    best = _Fit(unknowns, data, _best_shift(start))
    listed = unknowns.listed * best.units
    linear, nonlinear = best.unit_variances()
    missed = best.coefficients - truth.coefficients.reshape(best.coefficients.shape)
    floor = np.r_[missed.T.ravel(), listed @ best.shift] ** 2
    unit = np.r_[linear.T.ravel(), np.vecdot(listed @ nonlinear, listed)]
    variances, floors = truth.split(floor + truth.level[..., None] * unit), truth.split(floor)
    takeover = floors[1] / truth.split(unit)[1] * model.width
    return MismatchedError(*variances[:3], *floors[:3], takeover, variances[3], floors[3])


class _Fit:
    """Least-squares coefficients for real data (length, T), with the unknowns moved by some cells.

    Attributes:
        moves: The derivative of the fitted signal in each unknown, (P, length, T).
    """

    def __init__(self, unknowns: Unknowns, data: NDArray, shift: NDArray) -> None:
        self.unknowns, self.data, self.shift = unknowns, data, shift
        cells = unknowns.model.kernel.units(unknowns.parameters).ravel()
        self.units = cells[np.abs(unknowns.ties).argmax(0)]
        self.atoms, self.slopes = self._rows(shift)
        self.inverse = np.linalg.pinv(self.atoms)
        self.coefficients = self.inverse @ data
        self.residual = data - self.atoms @ self.coefficients
        self.moves = self.slopes @ self.coefficients

    def _rows(self, shift: NDArray) -> tuple[NDArray, NDArray]:
        """The atoms (length, L·parts), and their derivative in each unknown."""
        model, true = self.unknowns.model, self.unknowns.parameters
        ties = (self.unknowns.ties * self.units).T.reshape(-1, *true.shape)
        rows = model.rows(true + np.tensordot(shift, ties, 1))
        return rows[0].T, np.einsum("pfk,fkn->pnk", ties.repeat(model.parts, 2), rows[1:])

    def unit_variances(self) -> tuple[NDArray, NDArray]:
        """In unit noise, each coefficient's variance (L·parts, T), and the unknowns' covariance.

        The coefficients are eliminated, so the work is linear in the snapshots.
        """
        pulls, count = self.residual @ self.coefficients.T, len(self.shift)
        gram_inverse = self.inverse @ self.inverse.T
        bends = [
            np.tensordot(self._rows(self.shift + s)[1] - self._rows(self.shift - s)[1], pulls, 2)
            for s in _STEP * np.eye(count)
        ]
        cross = self.atoms.T @ self.moves - self.slopes.mT @ self.residual
        leaks = gram_inverse @ cross
        hessian = _products(self.moves, self.moves) - _products(cross, leaks)
        hessian -= np.array(bends) / (2 * _STEP)
        # Row p is how the estimate of unknown p answers to the noise.
        answers = np.tensordot(np.linalg.pinv(hessian), self.moves - self.atoms @ leaks, 1)
        covariance = _products(answers, answers)
        carried = np.tensordot(covariance, leaks, 1) - 2 * self.inverse @ answers
        return gram_inverse.diagonal()[:, None] + (leaks * carried).sum(0), covariance


def _best_shift(start: _Fit) -> NDArray:
    """By variable projection, on as few snapshots as have the same covariance."""
    vectors, sizes, _ = np.linalg.svd(start.data, full_matrices=False)
    data = (vectors * sizes / (sizes[0] or 1))[:, sizes >= 1e-12 * sizes[0]]

    def residual(shift: NDArray) -> NDArray:
        return _Fit(start.unknowns, data, shift).residual.ravel()

    def jacobian(shift: NDArray) -> NDArray:
        fit = _Fit(start.unknowns, data, shift)
        return (fit.atoms @ (fit.inverse @ fit.moves) - fit.moves).reshape(len(shift), -1).T

    limits = {"ftol": 1e-13, "xtol": 1e-10, "gtol": 1e-15, "x_scale": _REACH}
    return scipy.optimize.least_squares(residual, start.shift, jacobian, **limits).x


def _products(first: NDArray, second: NDArray) -> NDArray:
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T
