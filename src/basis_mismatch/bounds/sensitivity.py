"""How errors in each sample's gain, phase and place spread into the estimates, to first order."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.bounds.information import MOST_ENTRIES, RANK
from basis_mismatch.bounds.truth import Truth
from basis_mismatch.observation.sensors import sensor_slopes, tolerances


class Sensitivity:
    """The model linearised about the truth: y = J·(parameters) + U·(errors) + noise.

    The parameters are in the order of `JointBound.labels`. Snapshots are first turned so that all
    but a few are empty, and without sensing the errors are eliminated one sample at a time, so the
    work is linear in both.

    Args:
        deviations: The standard deviation of each kind of error.
    """

    def __init__(self, truth: Truth, deviations: NDArray) -> None:
        model, parameters = truth.unknowns.model, truth.unknowns.parameters
        turn, triangle = np.linalg.qr(np.concatenate(truth.coefficients).T)
        a, count, kinds = triangle.T, parameters.shape[1], np.flatnonzero(deviations)
        snapshots, length, weights = a.shape[1], model.length, 1 / model.errors.repeat(model.width)
        columns = snapshots * (len(a) + len(model.background)) + parameters.size
        columns += 0 if model.sensing is None else len(kinds) * len(model.kernel.samples)
        if columns * snapshots * length > MOST_ENTRIES:
            raise ValueError(
                f"with kernel errors, {count} components in {model.size:,} measurements need a "
                f"matrix of {columns * snapshots * length:,} entries, above {MOST_ENTRIES:,}"
            )
        atoms, *slopes = model.rows(parameters) * weights
        sizes = a.reshape(count, model.parts, snapshots).swapaxes(1, 2)
        moves = (sizes @ np.reshape(slopes, (-1, count, model.parts, length))).reshape(
            -1, snapshots * length
        )
        moves = (truth.unknowns.ties * ~truth.held).T @ moves
        each = np.eye(snapshots)
        jacobian = np.vstack(
            [np.kron(each, atoms), moves, np.kron(each, model.background * weights)]
        )

        norms = np.linalg.norm(jacobian, axis=1) + 1e-300
        basis, values, axes = np.linalg.svd(jacobian.T / norms, full_matrices=False)
        basis, root = (
            basis[:, values > RANK],
            (axes[values > RANK].T / values[values > RANK]) / norms[:, None],
        )
        linear = snapshots * len(a)
        amplitudes = np.tensordot(turn, root[:linear].reshape(snapshots, len(a), -1), 1)
        # In the coordinates of `basis` the information is the identity. `root` leads back.
        unknowns = root[linear : linear + len(moves)] * ~truth.held[:, None]
        listed, readings = truth.unknowns.listed @ unknowns, truth.readings @ unknowns
        self.root = np.vstack([amplitudes.reshape(-1, root.shape[1]), listed])
        # The information of a Gaussian reading of each position.
        self.prior = readings.T @ readings

        errors = sensor_slopes(model, parameters, a, kinds) * deviations[kinds, None, None]
        if model.sensing is None:
            shape = snapshots, model.size, model.width, -1
            self._basis, blocks = (
                np.reshape(each, shape)
                .swapaxes(0, 1)
                .reshape(model.size, snapshots * model.width, -1)
                for each in (basis, (errors * weights).transpose(1, 2, 0))
            )
        else:
            seen = model.from_rows(errors).swapaxes(1, 2)[..., None] * model.sensing.T[:, None]
            rows = model.to_rows(seen) * weights
            self._basis, blocks = (
                basis[None],
                rows.reshape(1, -1, snapshots * length).swapaxes(1, 2),
            )
        self._directions, self._sizes, _ = np.linalg.svd(blocks, full_matrices=False)
        self._along = self._directions.swapaxes(1, 2) @ self._basis

    def information(self, level: float) -> NDArray:
        """What the data tell in noise of this variance, once the errors are integrated out."""
        shrink = 1 - 1 / np.sqrt(1 + self._sizes**2 / level)
        whitened = self._basis - self._directions @ (shrink[..., None] * self._along)
        whitened = whitened.reshape(-1, whitened.shape[-1])
        return whitened.T @ whitened / level

    def scatter(self) -> NDArray:
        """The covariance that the errors alone give a least-squares fit."""
        pulls = (self._sizes[..., None] * self._along).reshape(-1, self._along.shape[-1])
        return pulls.T @ pulls

    def variances(self, covariance: NDArray) -> NDArray:
        """Those of the parameters, from a covariance in the coordinates of the basis."""
        return np.vecdot(self.root @ covariance, self.root)


def sensitivity(truth: Truth, *deviations: float) -> Sensitivity | None:
    """That to errors of each sample's gain, phase and place, or None if there are none."""
    given = np.nan_to_num(tolerances(truth.unknowns.model, *deviations))
    return Sensitivity(truth, given) if given.any() else None
