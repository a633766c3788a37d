"""Correlated noise behind a sensing matrix, against its covariance written out in full."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from basis_mismatch.kernels import Sinc
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.terms.correlation import Correlation


@settings(max_examples=25)
@given(st.booleans(), st.booleans(), st.sampled_from([0, 0.7, -2.1]), st.integers(0, 999))
def test_the_covariance_is_that_of_a_sensed_band_of_noise(is_complex, subsampled, turn, seed):
    rng, steps = np.random.default_rng(seed), np.arange(30)
    sensing = rng.normal(size=(12, 30)) + (1j * rng.normal(size=(12, 30)) if is_complex else 0)
    sensing = np.eye(30)[rng.choice(30, 12, replace=False)] if subsampled else sensing
    model = Observation(Sinc(1000 + steps / 4), sensing, None, "none", is_complex)
    lags, length, variance = steps[:, None] - steps, 3.0, 2.0
    band = np.exp(-np.abs(lags) / length + 1j * turn * lags)
    sensed = sensing @ (band if is_complex else band.real) @ sensing.conj().T
    expected = (np.eye(12) + variance * sensed / sensed.diagonal().mean()) / (1 + variance)
    term = Correlation(parameters=(np.log(length), np.log(variance)), turn=turn)
    np.testing.assert_allclose(term.dense(Samples(model), np.ones(12)), expected, atol=1e-12)
