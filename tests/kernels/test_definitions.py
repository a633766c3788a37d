"""Each kernel against its formula, and the spacing that an axis implies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels.cases import BURST, K
from numpy.testing import assert_allclose
from scipy.special import spherical_jn

from basis_mismatch.kernels.sampling import spacing

T = np.arange(40.0)
seeded = settings(max_examples=40)


@seeded
@given(st.integers(0, 39), st.floats(-16, 0), st.sampled_from([-1, 1]))
def test_sinc_is_accurate_however_close_to_a_sample(sample, exponent, sign):
    position = sample + sign * 10**exponent
    kernel, x = K.Sinc(T), np.pi * (T - position)
    bessel = [spherical_jn(n, np.abs(x)) for n in range(3)]
    assert_allclose(kernel.atoms(position)[:, 0], np.sinc(T - position), atol=2e-15)
    assert_allclose(kernel.derivative(position)[:, 0], np.pi * np.sign(x) * bessel[1], atol=1e-13)
    second = np.pi**2 * (2 * bessel[2] - bessel[0]) / 3
    assert_allclose(kernel.derivative(position, 2)[:, 0], second, atol=1e-12)


def test_sinc_on_its_own_grid_is_the_identity():
    kernel = K.Sinc(T)
    assert (kernel.atoms(kernel.grid()) == np.eye(40)).all()


@pytest.mark.parametrize(
    ("kernel", "position", "expected"),
    [
        (K.Gaussian(T, 2), 7.3, np.exp(-((T - 7.3) ** 2) / 8)),
        (K.Tone(T + 1000), 0.13, np.exp(2j * np.pi * 0.13 * (T - 19.5))),
        (K.Tone(T + 1000, damping=0.1), 0.13, np.exp((2j * np.pi * 0.13 - 0.1) * T)),
        (K.Delay(T * 1e6), 2e-7, np.exp(-2j * np.pi * 0.2 * (T - 19.5))),
        (K.LineArray(T, wavelength=2), 30, np.exp(0.5j * np.pi * (T - 19.5))),
    ],
)
def test_formula(kernel, position, expected):
    assert_allclose(kernel.atoms(position)[:, 0], expected, atol=1e-12)


def test_template_interpolates_its_pulse_and_turns_its_phase():
    t = np.arange(100.0)
    lag = t - 20.4 - 24
    envelope = np.exp(-(lag**2) / 40)
    assert_allclose(K.Template(t, BURST).atoms(20.4)[:, 0], envelope * np.cos(0.9 * lag), atol=1e-3)
    analytic = K.Template(t, BURST, free_phase=True).atoms(20.4)[:, 0]
    assert_allclose(analytic, envelope * np.exp(0.9j * lag), atol=1e-3)


def test_custom_measures_one_bin_for_a_tone():
    kernel = K.Custom(T, lambda t, f: np.exp(2j * np.pi * f * t), limits=(0, 1))
    assert kernel.resolution == pytest.approx(1 / 40, rel=1e-2)


@seeded
@given(st.integers(0, 1000), st.floats(-9, 6), st.sampled_from([0.02, 0.1, 0.5]))
def test_a_subset_of_a_lattice_keeps_its_step(seed, exponent, share):
    chosen = np.random.default_rng(seed).choice(2000, int(2000 * share), replace=False)
    step, on_lattice = spacing((chosen + 12345) * 10**exponent)
    assert on_lattice and step == pytest.approx(10**exponent, rel=1e-9)


def test_calendar_months_and_a_jittered_clock_have_their_mean_step():
    months = np.arange("2001-01", "2015-01", dtype="datetime64[M]").astype("datetime64[D]")
    assert spacing(months.astype(float)) == (pytest.approx(30.44, abs=0.01), False)
    jittered = np.arange(500) + np.random.default_rng(0).normal(0, 0.02, 500)
    assert spacing(jittered) == (pytest.approx(1, abs=1e-3), False)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: K.Sinc(T, width=0), "width must be positive"),
        (lambda: K.Tone(T, damping=-1), "damping must not be negative"),
        (lambda: K.LineArray(T, wavelength=np.nan), "wavelength must be finite"),
        (lambda: K.Template(T, np.zeros(9)), "not all of them zero"),
        (lambda: K.Template(T, BURST, times=T), "48 values, but times has 40"),
        (lambda: K.Custom(T, lambda t, p: p), "one value a sample"),
        (lambda: K.Custom(T, lambda t, p: t * np.nan), "NaN or infinity at position"),
        (lambda: K.Sinc(T).derivative([1], order=3), "order must be 1 or 2"),
        (lambda: K.Gaussian(T).atoms([1, 2, 3], [1, 2]), "2 shapes for 3 positions"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()
