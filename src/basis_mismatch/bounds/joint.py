"""The Cramér-Rao bound for amplitudes and positions together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.bounds.information import BLIND, RANK, inverse_information
from basis_mismatch.bounds.sensitivity import Sensitivity, sensitivity
from basis_mismatch.bounds.truth import Truth
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Background
from basis_mismatch.observation.whitening import Whitening


@dataclass(frozen=True, eq=False)
class JointBound:
    """The least variances of unbiased estimates of L components.

    An array of noise variances adds its shape in front of every array here. A parameter that the
    data do not determine has an infinite variance.

    Attributes:
        amplitude_variance: E|â − a|², real plus imaginary, in the shape of the amplitudes.
        position_variance: (L,), or (L, D) if a position has D coordinates.
        shape_variance: Of the free widths or dampings, (L,), or None.
        shared_variance: Of what all components have in common, by name.
        labels: The name of each row of `covariance`, such as "position[0]".
    """

    amplitude_variance: NDArray
    position_variance: NDArray
    shape_variance: NDArray | None
    shared_variance: dict[str, NDArray]
    labels: tuple[str, ...]
    _factors: tuple[NDArray, ...] = field(repr=False)

    @cached_property
    def covariance(self) -> NDArray:
        """The inverse Fisher information of all real parameters but the background's."""
        level, fixed, response, listed, inverse, unknown, root, excess = self._factors
        linear, response = len(response), np.vstack([response, listed])
        covariance = response @ inverse @ response.T
        covariance[..., :linear, :linear] += np.kron(np.eye(linear // max(len(fixed), 1)), fixed)
        covariance = covariance * level[..., None, None] + root @ excess @ root.T
        covariance[unknown[..., :, None] | unknown[..., None, :]] = np.nan
        covariance[unknown[..., None] & np.eye(len(response), dtype=bool)] = np.inf
        return covariance


def joint_crb(
    kernel: Kernel,
    positions: ArrayLike,
    amplitudes: ArrayLike,
    noise_variance: ArrayLike,
    sensing: ArrayLike | None = None,
    grid_std: ArrayLike | None = None,
    *,
    errors: ArrayLike | None = None,
    background: Background = "none",
    shapes: ArrayLike | None = None,
    shared: Mapping[str, float] | None = None,
    gain_std: float = 0.0,
    phase_std: float = 0.0,
    sample_std: float = 0.0,
) -> JointBound:
    """The bound when amplitudes, positions, free shapes and the background are all unknown.

    With the Jacobian J = [H, H′·diag(a)] of the measured atoms H, it is the inverse of

        JᵀJ/σ² + diag(0, I/grid_std²)

    for real data, with 2·Re(JᴴJ) in place of JᵀJ for complex data (Kay, Fundamentals of
    Statistical Signal Processing: Estimation Theory, 1993, chapters 3 and 15). It binds unbiased
    estimators that know the number of components. Amplitudes refer to `kernel.origin`.

    With `gain_std`, `phase_std` or `sample_std` it is the hybrid bound (Rockah and Schultheiss,
    1987): those errors are further unknowns, with a Gaussian prior of that standard deviation.

    Args:
        kernel: The atoms.
        positions: The L true positions, (L,) or (L, D). For `Harmonics`, give every line: those at
            exact multiples have one unknown between them.
        amplitudes: (L,), or (L, T) for snapshots that share the positions. Complex amplitudes of
            a real kernel mean complex data.
        noise_variance: E|noise|² of a measurement, or an array of such values. With `errors`, it
            multiplies their squares.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        grid_std: The standard deviation of a Gaussian reading of each position, such as a grid
            that is slightly wrong gives. Zero means that the positions are known. With D
            coordinates there may be one for each. Of a family of harmonics, the highest is read.
        errors: The relative standard deviation of each measurement.
        background: As for `recover`, but none by default.
        shapes: The true widths or dampings, if the kernel's own do not apply.
        shared: The same for what all components have in common, such as {"share": 0.3}.
        gain_std: Of each sample's gain, such as 0.05. All snapshots share the errors.
        phase_std: Of its phase, in radians.
        sample_std: Of its place or time, in the unit of the kernel's samples.
    """
    truth = Truth(
        kernel,
        positions,
        amplitudes,
        noise_variance,
        sensing,
        grid_std,
        errors,
        background,
        shapes,
        shared,
    )
    return bound_of(
        truth, truth.level, truth.readings, sensitivity(truth, gain_std, phase_std, sample_std)
    )


def bound_of(
    truth: Truth, level: NDArray, readings: NDArray, linear: Sensitivity | None
) -> JointBound:
    """The bound at these noise levels, with any readings of positions and kernel errors."""
    held, listed = truth.held, truth.unknowns.listed
    atoms, moves, scales = _jacobian(truth)
    fixed, lost, _ = inverse_information(atoms.T, scales[0])
    # What a move of each position does to the amplitudes, and what is left of it in the data.
    basis, values, turn = np.linalg.svd(atoms.T / scales[0], full_matrices=False)
    basis, values, turn = basis[:, values > RANK], values[values > RANK], turn[values > RANK]
    along = moves @ basis
    response = -((along / values) @ turn / scales[0]).reshape(len(moves), -1).T
    left = np.asarray(np.linalg.qr((moves - along @ basis.T).reshape(len(moves), -1).T, mode="r"))

    left[:, held] = response[:, held] = scales[1][held] = 0
    left = np.vstack([left, np.eye(len(held))[held]])
    if len(readings):
        prior = np.sqrt(level)[..., None, None] * readings
        left = np.concatenate([np.broadcast_to(left, level.shape + left.shape), prior], axis=-2)
    inverse, undetermined, blind = inverse_information(left, scales[1])
    inverse[..., held[:, None] & held] = 0

    snapshots = moves.shape[1]
    variances = np.concatenate(
        [
            np.tile(fixed.diagonal(), snapshots) + ((response @ inverse) * response).sum(-1),
            inverse.diagonal(0, -2, -1) @ listed.T**2,
        ],
        axis=-1,
    )
    carried = np.tile(scales[0], snapshots)[:, None] * response @ blind
    unknown = np.concatenate(
        [
            np.tile(lost, snapshots) | (np.abs(carried) > BLIND).any(-1),
            undetermined @ (listed.T > 0),
        ],
        axis=-1,
    )
    variances = np.where(unknown, np.inf, level[..., None] * variances)
    root = np.zeros((variances.shape[-1], 0))
    excess: NDArray = np.zeros((0, 0))
    if linear:
        root, prior = linear.root, linear.prior
        excess = np.empty(level.shape + prior.shape)
        for index, each in np.ndenumerate(level):
            pair = np.array([linear.information(each), np.eye(len(prior)) / each]) + prior
            excess[index] = np.subtract(*np.linalg.inv(pair))
        variances += linear.variances(excess)
    unknown = np.broadcast_to(unknown, variances.shape)
    factors = level, fixed, response, listed, inverse, unknown, root, excess
    return JointBound(*truth.split(variances), truth.labels, factors)


def _jacobian(truth: Truth) -> tuple[NDArray, NDArray, tuple[NDArray, NDArray]]:
    """Real derivatives of the data in the amplitudes and in the other parameters.

    They are (linear, N) and (nonlinear, T, N), without the background. Their norms with the
    background follow.
    """
    model, ties, coefficients = truth.unknowns.model, truth.unknowns.ties, truth.coefficients
    whitening = Whitening(model, Noise(Samples(model)))
    rows = np.concatenate(whitening.dense(truth.unknowns.parameters), axis=-1)
    count, length = len(coefficients), rows.shape[-1]
    slopes = rows[1:].reshape(model.free, count, model.parts, length)
    moves = (coefficients.swapaxes(1, 2) @ slopes).reshape(model.free * count, -1, length)
    if ties.shape[1] < len(moves):
        moves = np.tensordot(ties.T, moves, 1)
    norms = np.linalg.norm(rows[0], axis=1), np.linalg.norm(moves, axis=(1, 2))
    atoms, moves = rows[0, :, : model.length], moves[..., : model.length]
    return atoms, moves, (np.where(norms[0], norms[0], 1), norms[1])
