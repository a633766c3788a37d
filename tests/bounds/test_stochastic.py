"""The stochastic bound against its closed form, a numerical Fisher matrix and simulation."""

import numpy as np
import pytest
from kernels.cases import EVERY, K, axis, build, cells_at, noise_like, two_components
from numpy.testing import assert_allclose
from scipy.linalg import null_space

import basis_mismatch as bm

stochastic_crb = bm.bounds.stochastic_crb
LINE = K.LineArray(np.arange(8) / 2)
# Six sensors that have every lag from 1 to 13.
SPARSE = K.LineArray(np.array([0, 1, 2, 6, 10, 13]) / 2)
EIGHT = np.linspace(-52, 55, 8)


def numerical_bound(covariance, point, steps, snapshots):
    """The inverse of T·Tr(R⁻¹·∂R·R⁻¹·∂R), or of half of that for real data."""
    R = covariance(point)
    slopes = [
        (covariance(point + h) - covariance(point - h)) / (2 * h.sum()) for h in np.diag(steps)
    ]
    whitened = np.linalg.solve(R, slopes)
    fisher = np.einsum("iab,jba->ij", whitened, whitened).real
    return np.linalg.inv(fisher * snapshots / (1 if np.iscomplexobj(R) else 2)).diagonal()


@pytest.mark.parametrize("correlation", [0, 0.8j, np.exp(1j)])
def test_it_equals_the_closed_form_of_stoica_and_nehorai(correlation):
    angles, noise = [-20, 10, 16], np.array([10, 0.1, 1e-6])
    P = np.array([[1, correlation, 0], [np.conj(correlation), 1, 0], [0, 0, 0.3]])
    A, D = LINE.atoms(angles), LINE.derivative(angles)
    across = D.conj().T @ (np.eye(8) - A @ np.linalg.pinv(A)) @ D
    bound = stochastic_crb(LINE, angles, P, noise, 50)
    for variance, found in zip(noise, bound.position_variance, strict=True):
        R = A @ P @ A.conj().T + variance * np.eye(8)
        fisher = (across * (P @ A.conj().T @ np.linalg.solve(R, A) @ P).T).real
        assert_allclose(found, variance / 100 * np.linalg.inv(fisher).diagonal(), rtol=1e-6)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_one_tone_has_its_closed_form_at_any_snr_in_any_unit_and_in_a_long_record(unit):
    N, noise = 20_000, np.array([1e4, 1, 1e-16])
    bound = stochastic_crb(K.Tone(np.arange(N) * unit), 0.1 / unit, 2 * unit, noise * unit, 7)
    snr = 2 / noise
    expected = 6 / (7 * N * (N**2 - 1) * snr) * (1 + 1 / (N * snr)) / (2 * np.pi * unit) ** 2
    assert_allclose(bound.position_variance[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("uncorrelated", [False, True])
@pytest.mark.parametrize("name", EVERY)
def test_it_inverts_a_finite_difference_fisher_matrix(name, uncorrelated):
    rng, kernel = np.random.default_rng(0), build(name, axis("scattered"))
    positions, D = two_components(kernel)[0], kernel.dimensions
    sensing, errors = rng.normal(size=(12, len(kernel.samples))), rng.uniform(0.5, 2, 12)
    column = rng.normal(size=(12, 1))
    front = null_space(column.T).T
    shared = {key: each.value + 0.15 * each.unit for key, each in kernel.shared.items()}
    shapes = [kernel.shape] * 2 * bool(kernel.shape_name)
    cross = [] if uncorrelated else [0.4, -0.3][: 1 + kernel.is_complex]
    ends = np.cumsum([2, 2 * D, len(shapes), len(shared), len(cross)])

    def sources(powers, cross):
        c = cross @ np.array([1, 1j])[: len(cross)]
        P = np.array([[powers[0], c], [np.conj(c), powers[1]]])
        return P if kernel.is_complex else P.real

    def covariance(point):
        powers, points, shapes, values, cross, noise = np.split(point, ends)
        moved = kernel.sharing(dict(zip(shared, values, strict=True)))
        H = sensing @ moved.atoms(points.reshape(D, 2).T, shapes if len(shapes) else None)
        signal = H @ sources(powers, cross) @ H.conj().T
        signal = signal.real / 2 if kernel.real_part else signal
        return front @ (signal + noise * np.diag(errors**2)) @ front.T

    point = np.hstack([2, 0.7, *positions.T, shapes, *shared.values(), cross, 0.3])
    steps = np.full(len(point), 1e-6)
    steps[2 : ends[1]] = 1e-5 * cells_at(kernel, positions).T.ravel()
    expected = numerical_bound(covariance, point, steps, 40)
    options = {"errors": errors, "background": column, "shared": shared}
    P = sources([2, 0.7], np.array(cross))
    bound = stochastic_crb(
        kernel, positions, P, 0.3, 40, sensing, uncorrelated=uncorrelated, **options
    )
    assert bound.position_variance.shape == positions.shape
    found = [bound.power_variance, *bound.position_variance.T]
    found += [bound.shape_variance] * bool(shapes) + [*bound.shared_variance.values()]
    assert_allclose(np.hstack(found), expected[: ends[3]], rtol=1e-4)


def test_harmonics_have_one_unknown_between_them():
    kernel = K.Harmonics(np.arange(20))

    def covariance(point):
        H = kernel.atoms(point[0] * np.array([1, 3]))
        return (H * point[1:3] @ H.conj().T).real / 2 + point[3] * np.eye(20)

    expected = numerical_bound(covariance, np.array([0.11, 2, 1, 0.5]), [1e-6] * 4, 9)[0]
    bound = stochastic_crb(kernel, [0.11, 3 * 0.11], [2, 1], 0.5, 9, uncorrelated=True)
    assert_allclose(bound.position_variance, [expected, 9 * expected], rtol=1e-5)


def test_more_sources_than_sensors_are_determined_only_if_uncorrelated():
    def covariance(point):
        A = SPARSE.atoms(point[:8])
        return A * point[8:16] @ A.conj().T + point[16] * np.eye(6)

    powers = np.linspace(1, 2, 8)
    expected = numerical_bound(covariance, np.r_[EIGHT, powers, 0.5], [1e-5] * 17, 100)
    bound = stochastic_crb(SPARSE, EIGHT, powers, 0.5, 100, uncorrelated=True)
    assert_allclose(np.r_[bound.position_variance, bound.power_variance], expected[:16], rtol=1e-5)
    assert np.isinf(stochastic_crb(SPARSE, EIGHT, powers, 0.5, 100).position_variance).all()
    even = stochastic_crb(K.LineArray(np.arange(6) / 2), EIGHT, powers, 0.5, 100, uncorrelated=True)
    assert np.isinf(even.position_variance).all()


def test_a_source_without_power_has_no_position_and_spoils_no_other():
    bound = stochastic_crb(LINE, [-20, 10], [1, 0], 0.1, 50)
    assert np.isinf(bound.position_variance).tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"powers": [1, 2, 3]}, r"shape \(3,\), but there are 2 positions"),
        ({"powers": [1, -1]}, "must not be negative"),
        ({"powers": [[1, 2], [2, 1]]}, "positive semidefinite"),
        ({"powers": [[1, 0.5j], [0.5j, 1]]}, "Hermitian"),
        ({"powers": [[1, 0.5], [0.5, 1]], "uncorrelated": True}, "holds correlations"),
        ({"snapshots": 0}, "snapshots must be at least 1"),
        ({"noise_variance": 0}, "noise_variance must be positive"),
        ({"positions": np.linspace(-80, 80, 900), "powers": np.ones(900)}, "900 sources need"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    given = {"positions": [-20, 10], "powers": [1, 1], "noise_variance": 1, "snapshots": 9}
    with pytest.raises(ValueError, match=message):
        stochastic_crb(LINE, **given | options)


@pytest.mark.slow
def test_the_fit_of_uncorrelated_sources_reaches_it(record_property):
    rng, snapshots, trials, powers = np.random.default_rng(0), 1000, 300, np.linspace(2, 1, 8)
    bound = stochastic_crb(SPARSE, EIGHT, powers, 1, snapshots, uncorrelated=True)
    ratios = []
    for _ in range(trials):
        amplitudes = np.sqrt(powers)[:, None] * noise_like(powers + 0j, 1, rng, [snapshots])
        y = SPARSE.atoms(EIGHT) @ amplitudes
        fit = bm.recover(
            y + noise_like(y, 1, rng), SPARSE, sparsity=8, snapshots=True, uncorrelated=True
        )
        order = np.argsort(fit.positions)
        squares = np.array([fit.positions[order] - EIGHT, fit.powers[order] - powers]) ** 2
        ratios.append((squares / [bound.position_variance, bound.power_variance]).mean(1))
    mean, stderr = np.mean(ratios, 0), np.std(ratios, 0) / np.sqrt(trials)
    record_property("figure", f"{mean} ± {stderr}")
    assert (3 * stderr < 10**0.05 - 1).all()
    assert np.abs(10 * np.log10(mean)).max() < 0.5
