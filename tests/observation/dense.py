"""The covariance that a set of terms stands for, as full matrices from their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gamma, kv

from basis_mismatch.observation.noise.roles import Loadings, Variances
from basis_mismatch.observation.noise.samples import SNAPSHOTS


def in_real_numbers(matrix, width):
    """A matrix on measurements as one on their real and imaginary parts in turn."""
    if width == 1:
        return np.real(matrix)
    return np.kron(np.real(matrix), np.eye(2)) + np.kron(np.imag(matrix), [[0, -1], [1, 0]])


def matern(distances, order):
    nu, u = order - 0.5, np.maximum(distances, 1e-12)
    return 2 ** (1 - nu) / gamma(nu) * u**nu * kv(nu, u)


def along_measurements(noise):
    """The covariance of the real values of one snapshot."""
    model, order = noise.samples.model, noise.samples.order
    kernel, variances = model.kernel, model.errors**2
    for term in noise.of(Variances):
        if term.axis is None:
            variances = variances * term.factors
        elif term.axis != SNAPSHOTS:
            variances = variances * term.factors[np.indices(kernel.data_shape)[term.axis].ravel()]
    covariance = np.diag(variances.repeat(model.width))
    for term in noise.processes:
        x = kernel.samples.repeat(model.width)
        correlation = matern(term.rate * np.abs(x[:, None] - x), term.order)
        covariance += (term.carriers.T * term.variances) @ term.carriers * correlation
    if not noise.filters:
        return covariance
    # Filters correlate the innovations, which a triangular factor in order of x gives.
    root, inner = np.zeros_like(covariance), np.eye(len(order))
    root[np.ix_(order, order)] = np.linalg.cholesky(covariance[np.ix_(order, order)])
    for term in noise.filters:
        own = term.dense(noise.samples.along(term.axis), noise.outliers)
        inner = inner @ in_real_numbers(own, model.width)
    return root @ inner @ root.T


def across_snapshots(noise, snapshots):
    """The covariance (T, T) of one measurement, and the part that is each snapshot's own level."""
    levels = np.ones(snapshots)
    for term in noise.of(Variances):
        levels = levels * (term.factors if term.axis == SNAPSHOTS else 1)
    added = sum(term.loadings.T @ term.loadings.conj() for term in noise.of(Loadings))
    return np.diag(levels) + added, levels


def assert_whitens(noise, covariance):
    identity = np.eye(len(covariance))
    W = noise.whiten(identity).T
    assert_allclose(W @ covariance @ W.T, identity, atol=1e-5)
    assert_allclose(noise.transposed(identity), W, atol=1e-9 * np.abs(W).max())
    assert noise.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1], abs=1e-4)
