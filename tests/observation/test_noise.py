"""The whitening operators against dense covariance matrices, and estimates of the noise."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter
from scipy.special import gamma, kv

from basis_mismatch.kernels import Sinc
from basis_mismatch.observation.noise.autoregression import burg, with_autoregression
from basis_mismatch.observation.noise.covariance import Noise, Process, predictors
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.noise.white import with_outliers, with_scatter
from basis_mismatch.observation.observation import Observation


def plain(x, errors=None, is_complex=False):
    return Noise(Samples(Observation(Sinc(x), None, errors, "none", is_complex)))


def assert_whitens(noise, covariance):
    identity = np.eye(len(covariance))
    W = noise.whiten(identity).T
    assert_allclose(W @ covariance @ W.T, identity, atol=1e-7)
    assert_allclose(noise.transposed(identity), W, atol=1e-9)
    assert noise.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1], abs=1e-6)


def matern(distances, order):
    nu, u = order - 0.5, np.maximum(distances, 1e-12)
    return 2 ** (1 - nu) / gamma(nu) * u**nu * kv(nu, u)


@settings(max_examples=25)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.booleans(), st.integers(0, 999))
def test_processes_on_any_samples_have_their_matern_covariance(orders, is_complex, seed):
    rng, width = np.random.default_rng(seed), 1 + is_complex
    x = rng.uniform(0, 30, 25).round(rng.integers(3))  # Out of order, and some repeat.
    errors = rng.uniform(0.5, 2, 25)
    variances = (errors / np.median(errors)) ** 2 + 0.3 + 50 * (np.arange(25) == 4)
    covariance, processes = np.diag(variances.repeat(width)), []
    distances = np.abs(np.subtract.outer(x.repeat(width), x.repeat(width)))
    for order in orders:
        carriers, sizes = rng.normal(size=(2, 25 * width)), rng.uniform(0.1, 20, 2)
        processes.append(Process(carriers, sizes, order, rng.uniform(0.02, 2)))
        covariance += (
            (carriers.T * sizes) @ carriers * matern(processes[-1].rate * distances, order)
        )
    outlier = {"outliers": np.array([4]), "excess": np.array([50.0])}
    noise = replace(plain(x, errors, is_complex), scatter=0.3, processes=processes, **outlier)
    assert_whitens(noise, covariance)


@pytest.mark.parametrize("reflections", [[-0.9], [0.5, -0.3, 0.7], [0.6j, 0.3 - 0.4j]])
def test_an_autoregression_is_exact_within_each_run_of_samples(reflections):
    reflections = np.array(reflections)
    response = lfilter([1], predictors(reflections)[-1], np.eye(1, 3000)[0])
    lags = np.array([np.vdot(response[: 3000 - k], response[k:]) for k in range(12)])
    covariance = block_diag(toeplitz(lags), toeplitz(lags[:7]))
    if is_complex := np.iscomplexobj(reflections):
        covariance = np.kron(covariance.real, np.eye(2)) + np.kron(
            covariance.imag, [[0, -1], [1, 0]]
        )
    noise = plain(np.r_[0:12, 20:27], is_complex=is_complex)
    assert_whitens(replace(noise, reflections=reflections), covariance)


def test_an_autoregression_is_found_across_gaps():
    rng, taps = np.random.default_rng(0), [1, -1.2, 0.6]
    kept = np.flatnonzero(rng.random(8000) < 0.9)
    misfit = lfilter([1], taps, rng.normal(size=8000))[None, kept]
    found = predictors(with_autoregression(plain(kept), misfit).reflections)[-1]
    assert_allclose(found, taps, atol=4 * np.sqrt((1 - 0.6**2) / 5800))


def test_scatter_and_outliers_are_found():
    rng = np.random.default_rng(1)
    errors = np.exp(rng.normal(size=4000))
    misfit = rng.normal(0, np.hypot(errors, 2 * np.median(errors)))[None]
    noise = with_scatter(plain(np.arange(4000), errors), misfit)
    assert noise.scatter == pytest.approx(4, rel=0.35)  # The trials lie a factor of 1.8 apart.
    assert not len(with_outliers(noise, misfit, 1, 0).outliers)
    misfit[0, [7, 300]] = [1e3, -1e5]
    assert with_outliers(noise, misfit, 1, 0).outliers.tolist() == [300, 7]


@given(st.integers(0, 2**16), st.booleans())
def test_burgs_coefficients_each_minimise_the_errors_of_both_predictions(seed, is_complex):
    values = np.random.default_rng(seed).normal(size=(3, 2, 40, 2)) @ [1, 1j * is_complex]
    found, _ = burg(values, plain(np.arange(40), is_complex=is_complex), 4, 4)
    for record, reflections in zip(values, found, strict=True):
        forward = backward = record
        for reflection in reflections:
            f, b = forward[:, 1:], backward[:, :-1]
            best = np.linalg.lstsq(np.r_[b, f.conj()].reshape(-1, 1), -np.r_[f, b.conj()].ravel())
            assert_allclose(reflection, best[0][0], atol=1e-8)
            forward, backward = f + reflection * b, b + reflection.conj() * f
