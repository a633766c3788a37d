"""The whitening operators against dense covariance matrices, and estimates of the noise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from observation.dense import along_measurements, assert_whitens, in_real_numbers
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter

import basis_mismatch as bm
from basis_mismatch.kernels import Sinc
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.terms.autoregression import Autoregression, burg, predictors
from basis_mismatch.pursuit.terms.baseline import Baseline
from basis_mismatch.pursuit.terms.outliers import Outliers


def plain(x, errors=None, is_complex=False):
    return Noise(Samples(Observation(Sinc(x), None, errors, "none", is_complex)))


@settings(max_examples=25)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.booleans(), st.integers(0, 999))
def test_processes_on_any_samples_have_their_matern_covariance(orders, is_complex, seed):
    rng, width = np.random.default_rng(seed), 1 + is_complex
    x = rng.uniform(0, 30, 25).round(rng.integers(3))  # Out of order, and some repeat.
    terms = [Outliers(factors=1 + 50 * (np.arange(25) == 4))]
    for order in orders:
        carriers, sizes = rng.normal(size=(2, 25 * width)), rng.uniform(0.1, 20, 2)
        rate = rng.uniform(0.02, 2)
        terms.append(Baseline(carriers=carriers, variances=sizes, order=order, rate=rate))
    noise = plain(x, rng.uniform(0.5, 2, 25), is_complex).plus(*terms)
    assert_whitens(noise, along_measurements(noise))


@pytest.mark.parametrize("is_complex", [False, True])
def test_the_filters_go_on_from_tile_to_tile(is_complex):
    rng, x = np.random.default_rng(0), np.r_[0:200, 230:330]
    carriers = rng.normal(size=(2, 300 * (1 + is_complex)))
    process = Baseline(carriers=carriers, variances=np.array([3.0, 8]), order=3, rate=0.05)
    colour = Autoregression(reflections=np.array([0.6, -0.3, 0.4j if is_complex else 0.4]))
    for term in process, colour:
        noise = plain(rng.permutation(x), is_complex=is_complex).plus(term)
        assert_whitens(noise, along_measurements(noise))


@pytest.mark.parametrize("reflections", [[-0.9], [0.5, -0.3, 0.7], [0.6j, 0.3 - 0.4j]])
def test_an_autoregression_is_exact_within_each_run_of_samples(reflections):
    reflections = np.array(reflections)
    response = lfilter([1], predictors(reflections)[-1], np.eye(1, 3000)[0])
    lags = np.array([np.vdot(response[: 3000 - k], response[k:]) for k in range(12)])
    covariance = block_diag(toeplitz(lags), toeplitz(lags[:7]))
    noise = plain(np.r_[0:12, 20:27], is_complex=np.iscomplexobj(reflections))
    noise = noise.plus(Autoregression(reflections=reflections))
    assert_whitens(noise, in_real_numbers(covariance, noise.samples.width))


def test_an_autoregression_is_found_across_gaps():
    rng, taps = np.random.default_rng(0), [1, -1.2, 0.6]
    kept = np.flatnonzero(rng.random(8000) < 0.9)
    misfit = lfilter([1], taps, rng.normal(size=8000))[None, kept]
    found = predictors(burg(misfit[None], plain(kept), order=2)[0][0].real)[-1]
    assert_allclose(found, taps, atol=4 * np.sqrt((1 - 0.6**2) / 5800))


def test_scatter_and_outliers_are_found():
    rng = np.random.default_rng(1)
    errors = np.exp(rng.normal(size=4000))
    kernel, spreads = bm.kernels.Sinusoid(np.arange(4000)), np.hypot(errors, 2 * np.median(errors))
    y = np.cos(kernel.samples) + rng.normal(0, spreads)
    fit = bm.recover(y, kernel, errors=errors)
    bound = bm.bounds.joint_crb(kernel, fit.positions, fit.amplitudes, 1, errors=spreads)
    assert fit.position_std**2 == pytest.approx(bound.position_variance, rel=4 * np.sqrt(2 / 4000))
    assert not len(fit.outliers)
    y[[7, 300]] = [1e3, -1e5]
    assert bm.recover(y, kernel, errors=errors).outliers.tolist() == [7, 300]


@given(st.integers(0, 2**16), st.booleans())
def test_burgs_coefficients_each_minimise_the_errors_of_both_predictions(seed, is_complex):
    values = np.random.default_rng(seed).normal(size=(3, 2, 40, 2)) @ [1, 1j * is_complex]
    found, _ = burg(values, plain(np.arange(40), is_complex=is_complex), order=4)
    for record, reflections in zip(values, found, strict=True):
        forward = backward = record
        for reflection in reflections:
            f, b = forward[:, 1:], backward[:, :-1]
            best = np.linalg.lstsq(np.r_[b, f.conj()].reshape(-1, 1), -np.r_[f, b.conj()].ravel())
            assert_allclose(reflection, best[0][0], atol=1e-8)
            forward, backward = f + reflection * b, b + reflection.conj() * f
