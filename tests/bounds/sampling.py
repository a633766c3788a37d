"""Draws and comparisons for the tests that check a formula against simulation."""

import numpy as np
import pytest

both_fields = pytest.mark.parametrize("field", ["real", "complex"])


def normal(rng, shape, variance=1.0, field="real"):
    if field == "real":
        return np.sqrt(variance) * rng.standard_normal(shape)
    return normal(rng, shape, variance / 2) + 1j * normal(rng, shape, variance / 2)


def squares(errors, axis=0):
    return np.sum(abs(errors) ** 2, axis=axis)


def z_score(samples, value):
    """By how many standard errors the mean of independent samples exceeds `value`."""
    return (np.mean(samples) - value) / (np.std(samples, ddof=1) / np.sqrt(np.size(samples)))


def assert_agrees(samples, value):
    assert abs(z_score(samples, value)) < 4, (np.mean(samples), value)


def assert_rejects(samples, value):
    assert abs(z_score(samples, value)) > 6, (np.mean(samples), value)


def sparse_vectors(rng, atoms, sparsity, vectors, field="real"):
    """Supports (L, B) and coefficients (K, B) of unit mean energy."""
    supports = np.sort(np.argsort(rng.random((atoms, vectors)), axis=0)[:sparsity], axis=0)
    values = normal(rng, supports.shape, 1 / sparsity, field)
    X = np.zeros((atoms, vectors), values.dtype)
    np.put_along_axis(X, supports, values, axis=0)
    return supports, X


def mismatched(N, K, L, vectors, snr_db, mismatch, seed=0, field="real"):
    """H, H̃, Y, X, the supports and σ² of the unstructured model."""
    rng = np.random.default_rng(seed)
    H = normal(rng, (N, K), 1 / N, field)
    corrupted = H + normal(rng, H.shape, mismatch, field)
    supports, X = sparse_vectors(rng, K, L, vectors, field)
    noise = 10 ** (-snr_db / 10) / N
    return H, corrupted, H @ X + normal(rng, (N, vectors), noise, field), X, supports, noise
