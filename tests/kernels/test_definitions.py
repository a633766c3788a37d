"""Each kernel against its formula, and the spacing that an axis implies."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels.cases import BURST, K, axis
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import erfc, spherical_jn
from scipy.stats import cauchy, norm

from basis_mismatch.kernels.sampling import spacing

T = np.arange(40.0)
PLACES = np.random.default_rng(0).uniform(-2, 2, (12, 3))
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
        (K.Tone(T, 0.1, onset=6.5), 0.13, np.exp((0.26j * np.pi - 0.1) * (T - 6.5)) * (T > 6)),
        (K.Harmonics(T), 0.13, np.exp(2j * np.pi * 0.13 * (T - 19.5))),
        (K.Decay(T[::-1] + 1000), 0.2, np.exp(-0.2 * T[::-1])),
        (K.Peak(T, 3, 1), 7.3, cauchy.pdf(T, 7.3, 1.5)),
        (K.Peak(T, 3, 0), 7.3, norm.pdf(T, 7.3, 3 / np.sqrt(8 * np.log(2)))),
        (
            K.Product(K.Tone(T[:5]), K.Gaussian(T[:3], 2), K.Decay(T[:4])),
            [0.13, 1.2, 0.3],
            [
                np.exp(0.26j * np.pi * (a - 2) - (b - 1.2) ** 2 / 8 - 0.3 * c)
                for a in range(5)
                for b in range(3)
                for c in range(4)
            ],
        ),
        (
            K.Custom(PLACES, lambda r, p: np.cos(r[:, :2] @ p), [(0, 1), (0, 2)]),
            [0.3, 1.1],
            np.cos(0.3 * PLACES[:, 0] + 1.1 * PLACES[:, 1]),
        ),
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


@pytest.mark.parametrize("columns", [2, 3])
def test_an_array_sees_a_far_source_in_the_direction_of_its_angles(columns):
    """The source lies 10⁷ wavelengths away at an azimuth of 120° and an elevation of 30°."""
    sensors = PLACES * (np.arange(3) < columns)
    source = 1e7 * np.array([-np.sqrt(3) / 4, 3 / 4, 1 / 2])
    paths = np.linalg.norm(source - sensors, axis=1) - np.linalg.norm(source - sensors.mean(0))
    kernel = K.Array(sensors[:, :columns], 0.8)
    assert_allclose(kernel.atoms([120, 30])[:, 0], np.exp(-2j * np.pi * paths / 0.8), atol=1e-5)
    assert kernel.limits == ((-180, 180), (0 if columns == 2 else -90, 90))


def test_an_upright_array_sees_one_side_and_a_line_gives_a_line_array():
    assert_allclose(K.Array(PLACES * [0, 1, 1]).limits, [(-90, 90), (-90, 90)], atol=1e-9)
    assert_allclose(K.Array(PLACES * [1, 0, 1]).limits, [(0, 180), (-90, 90)], atol=1e-9)
    assert_allclose(K.Array(T, 2).atoms(30), K.LineArray(T, 2).atoms(30))


@pytest.mark.parametrize(
    ("limits", "position", "names"),
    [
        ([(-3, 3), (-3, 3), (3, 6)], [1, -2, 4], "xyz"),
        ([(-3, 3), (-2, -2), (3, 6)], [1, 4], "xz"),
        ([(1, 1), (-3, 3), (4, 4)], [-2], "y"),
    ],
)
def test_the_near_field_is_greens_function_over_its_value_at_the_centre(limits, position, names):
    def green(place):
        distance = math.dist(place, (1, -2, 4))
        return np.exp(-2j * np.pi * distance / 0.8) / (4 * np.pi * distance)

    kernel = K.NearField(PLACES, 0.8, limits)
    expected = [green(place) / green(PLACES.mean(0)) for place in PLACES]
    assert_allclose(kernel.atoms(position)[:, 0], expected, atol=1e-12)
    assert kernel.coordinates == tuple(names)


@pytest.mark.parametrize("period", [None, 360])
def test_a_table_passes_through_its_responses_and_follows_them_between(period):
    def responses(angles):
        return np.exp(1j * np.outer(PLACES[:, 0], np.cos(np.radians(angles) - 1)))

    angles = np.random.default_rng(0).permutation(np.arange(0, 360, 5))
    kernel = K.Tabulated(angles, responses(angles), period)
    assert_allclose(kernel.atoms(angles), responses(angles), atol=1e-12)
    between = [12.5, 201.7, *([358, -3, 722] if period else [])]
    assert_allclose(kernel.atoms(between), responses(between), atol=1e-6)


@pytest.mark.parametrize("shift", [0, 0.37])
def test_a_decay_through_a_gaussian_response_is_the_exponentially_modified_gaussian(shift):
    times, rate, width = np.arange(0, 12, 0.05), 0.3, 1.2
    kernel = K.Decay(T, 7 * norm.pdf(times, 6, width), times).sharing({"shift": shift})
    lag = T - 6 - shift
    expected = np.exp((rate * width) ** 2 / 2 - rate * lag) / 2
    expected *= erfc((rate * width - lag / width) / np.sqrt(2))
    assert_allclose(kernel.atoms(rate)[:, 0], expected, atol=1e-4)


def test_a_peak_has_unit_area_and_its_width_at_half_height():
    def height(x):
        return K.Peak([x, 7.3 + 1e3], 3, 0.35).atoms(7.3)[0, 0]

    assert height(7.3 + 1.5) == pytest.approx(height(7.3) / 2)
    assert quad(height, 7.3, 37.3)[0] == pytest.approx(0.5 - 0.35 * cauchy.sf(30, 0, 1.5))


def test_harmonics_are_the_lines_at_exact_multiples():
    lines = np.array([[0.07 * 3, 0.1003, 0.07, 0.07 * 5, 0.14 + 1e-9]])
    labels, numbers = K.Harmonics(T).families(lines)
    assert (labels == labels[2]).tolist() == [True, False, True, True, False]
    assert labels[1] != labels[4] and numbers.tolist() == [3, 1, 1, 5, 1]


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
        (lambda: K.Array(np.c_[T, 2 * T]), "lie on a line"),
        (lambda: K.Array(PLACES.T), "up to 3 coordinates"),
        (lambda: K.Array(PLACES).atoms([1, 2, 3]), "a column for each of azimuth, elevation"),
        (lambda: K.Array(PLACES).derivative([1, 2], order=2), "order must be 1,"),
        (lambda: K.NearField(PLACES, 1, [(1, 1), (2, 2)]), "limits must be"),
        (lambda: K.NearField(PLACES, 1, [(2, 1), (0, 2)]), "low below high"),
        (lambda: K.Product(K.Tone(T)), "two or more axes"),
        (lambda: K.Product(K.Tone(T), K.Gaussian(T)), "width of a Gaussian must be given"),
        (lambda: K.Product(K.Tone(T), K.Peak(T, 2)), "share of a Peak must be given"),
        (lambda: K.Product(K.Tone(T), K.Harmonics(T)), "cannot be a factor"),
        (lambda: K.Tabulated(T, np.ones((3, 39))), "a column for each of the 40"),
        (lambda: K.Tabulated(T // 2, np.ones((3, 40))), "same position twice"),
        (lambda: K.Tabulated(T, np.ones((3, 40)), 30), "more than the period"),
        (lambda: K.Decay(T, np.ones(9)), "9 values for 40 times"),
        (lambda: K.Decay(T, -np.ones(40)), "sum above zero"),
        (lambda: K.Peak(T, share=1.2), "between 0 and 1"),
        (lambda: K.Tone(T, onset=38.5), "fewer than two samples follow"),
        (lambda: K.Custom(PLACES, lambda r, p: r @ p, resolution=[1, 2]), "2 values for 3"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("kind", ["regular", "subset"])
@pytest.mark.parametrize(("period", "count"), [(256, 256), (1024, 513), (300, 700), (100, 90)])
def test_a_scan_in_steps_that_divide_the_period_matches_the_atoms(period, count, kind):
    kernel, values = K.Tone(7 + 0.5 * axis(kind)), np.cos(np.arange(256) ** 2.0)[None]
    values, places = values[:, : len(kernel.samples)], -0.37 + 2 * np.arange(count) / period
    for power in 1, 2:
        expected = values @ kernel.atoms(places).conj() ** power
        assert_allclose(kernel.scanner([places], 0.0, power)(values), expected, atol=1e-5)
