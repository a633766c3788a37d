"""The arguments and the result of `recover`."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels.cases import KERNELS, K, axis, build, noise_like, signal, two_components
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit

import basis_mismatch as bm
from basis_mismatch.pursuit import records as module

T = np.arange(128.0)
TONE = K.Tone(T)


def test_estimates_and_errors_equal_those_of_curve_fit():
    rng = np.random.default_rng(0)
    t, errors = rng.uniform(0, 100, 300), rng.uniform(0.02, 0.3, 300)
    kernel = K.Sinusoid(t, free_damping=True)

    def model(t, f, a, phase, damping, offset, slope, bump):
        wave = a * np.cos(2 * np.pi * f * (t - kernel.origin) + phase)
        line = offset + slope * (t - kernel.centre)
        return wave * np.exp(-damping * (t - kernel.origin)) + line + bump * np.exp(-t / 9)

    truth = [0.031, 2, 0.5, 0.01, 5, 0.02, 1]
    y = model(t, *truth) + errors * rng.normal(size=300)
    best, covariance = curve_fit(model, t, y, truth, errors, xtol=1e-14, ftol=1e-14)
    fit = bm.recover(y, kernel, errors=errors, background=["trend", np.exp(-t / 9)])
    found = np.r_[fit.positions, abs(fit.amplitudes), fit.phases, fit.shapes, fit.background]
    std = np.r_[
        fit.position_std, fit.amplitude_std, fit.phase_std, fit.shape_std, fit.background_std
    ]
    assert_allclose(found, best, rtol=1e-6)
    assert_allclose(std, np.sqrt(covariance.diagonal()), rtol=1e-4)
    assert_allclose(fit.fitted, model(t, *best), atol=1e-6)
    assert_allclose(fit.residual, y - fit.fitted, atol=1e-12)
    assert fit.background_names == ("offset", "slope", "column 0")
    assert fit.degrees_of_freedom == 300 - 7


def test_a_batch_equals_its_vectors_and_pads_with_nan():
    rng = np.random.default_rng(1)
    Y = TONE.atoms([0.1, -0.27]) @ np.array([[1, 2, 0], [0.5, 0, 0]])
    Y[:, :2] += noise_like(Y[:, :2], 0.01, rng)
    batch = bm.recover(Y, TONE, grid=TONE.grid())
    assert batch.count.tolist() == [2, 1, 0]
    assert batch.stop_reason.tolist() == ["noise", "noise", "exact"]
    assert_array_equal(np.isnan(batch.positions), [[False, False, True], [False, True, True]])
    assert_array_equal(batch.support, [[77, 77, -1], [29, -1, -1]])
    for column, count in enumerate(batch.count):
        alone = bm.recover(Y[:, column], TONE, grid=TONE.grid())
        assert_allclose(batch.amplitudes[:count, column], alone.amplitudes)
        assert_allclose(batch.residual[:, column], alone.residual)
    assert bm.recover(Y, TONE, sparsity=[1, 3, 2]).count.tolist() == [1, 3, 0]


def test_a_breakdown_in_one_vector_leaves_the_others(monkeypatch):
    pursue = module.pursue

    def fragile(start):
        if start.problem.sparsity == 2:
            raise np.linalg.LinAlgError
        return pursue(start)

    monkeypatch.setattr(module, "pursue", fragile)
    fit = bm.recover(TONE.atoms([0.1, 0.2, 0.3]), TONE, sparsity=[1, 2, 1])
    assert fit.stop_reason.tolist() == ["sparsity", "failed", "sparsity"]
    assert_allclose(fit.positions, [[0.1, np.nan, 0.3]])


@pytest.mark.parametrize("noise", ["white", "local"])
def test_snapshots_share_positions_and_reach_the_bound(noise):
    rng = np.random.default_rng(2)
    kernel, angles = K.LineArray([0, 0.5, 1.1, 2, 2.5, 3.4, 4, 4.5]), np.array([-40, 3, 11, 60.0])
    amplitudes = noise_like(np.zeros((4, 200), complex), 1, rng)
    Y = kernel.atoms(angles) @ amplitudes
    fit = bm.recover(Y + noise_like(Y, 0.1, rng), kernel, snapshots=True, noise=noise)
    order = np.argsort(fit.positions)
    deviations = np.sqrt(bm.bounds.joint_crb(kernel, angles, amplitudes, 0.1).position_variance)
    assert fit.amplitudes.shape == fit.amplitude_std.shape == (4, 200)
    assert (np.abs(fit.positions[order] - angles) < 4 * deviations).all()
    assert_allclose(fit.position_std[order], deviations, rtol=0.1)
    assert fit.noise_variance == pytest.approx(0.1, rel=0.12)


def test_a_grid_or_a_search_sets_the_range():
    y = TONE.atoms([0.8])[:, 0]
    assert_allclose(bm.recover(y, TONE).positions, [-0.2])
    assert_allclose(bm.recover(y, TONE, grid=T / 128).positions, [0.8])
    assert_allclose(bm.recover(y, TONE, search=(2.7, 2.9)).positions, [2.8])
    custom = K.Custom(T, lambda t, rate: np.exp(-rate * t / 100))
    fit = bm.recover(np.exp(-0.033 * T), custom, grid=np.linspace(1, 9, 9), background="none")
    assert_allclose(fit.positions, [3.3])


@pytest.mark.parametrize("position", [-0.5, 0.49999, -0.49999])
def test_a_tone_at_the_end_of_the_period_is_found(position):
    fit = bm.recover(TONE.atoms([position])[:, 0], TONE)
    assert fit.count == 1 and abs((fit.positions[0] - position + 0.5) % 1 - 0.5) < 1e-10


@pytest.mark.parametrize("grid_std", [0, 1e-4])
def test_a_tight_prior_holds_positions_on_the_grid(grid_std):
    kernel, grid = K.Sinc(T), T[::-1] + 0.3
    y = kernel.atoms(grid[[5, 60]]) @ [2, 1] + np.random.default_rng(3).normal(0, 0.05, 128)
    fit = bm.recover(y, kernel, grid, grid_std=grid_std, background="none")
    assert fit.support.tolist() == [5, 60]
    assert_allclose(fit.position_std, grid_std, rtol=0.01, atol=1e-12)
    assert_allclose(fit.amplitudes, np.linalg.lstsq(kernel.atoms(grid[[5, 60]]), y)[0], atol=1e-4)


def test_array_types_give_one_answer_and_are_left_unchanged():
    y = np.rint(1000 * np.cos(0.77 * T))
    expected = bm.recover(y, K.Sinusoid(T), sparsity=1).positions
    for given_y in y.astype(np.int16), y.astype(np.float32), y.tolist(), y[:, None]:
        before = np.array(given_y)
        fit = bm.recover(given_y, K.Sinusoid(range(128)), sparsity=1)
        assert_allclose(fit.positions.ravel(), expected)
        assert_array_equal(given_y, before)


def test_complex_data_with_a_real_kernel_and_complex_sensing():
    rng = np.random.default_rng(4)
    kernel, sensing = K.Sinc(T), noise_like(np.zeros((60, 128), complex), 1, rng)
    fit = bm.recover(sensing @ kernel.atoms([20.3, 77.8]) @ [2j, 1], kernel, sensing=sensing)
    assert_allclose(fit.positions, [20.3, 77.8])
    assert_allclose(fit.amplitudes, [2j, 1], atol=1e-9)


def test_progress_counts_components_and_vectors():
    calls = []
    Y = TONE.atoms([0.1, 0.3]) @ np.array([[1, 1], [0.1, 0.0]])
    bm.recover(Y, TONE, progress=lambda *call: calls.append(call))
    assert {(0, 1), (0, 2), (1, 1)} <= set(calls) and calls[-1] == (2, 1)


def test_the_spectrum_of_white_noise_lies_at_its_variance():
    kernel = K.Sinusoid(np.arange(4000))
    spectrum = bm.recover(
        np.random.default_rng(5).normal(0, 2, 4000), kernel, noise="local"
    ).spectrum
    assert spectrum.power.mean() == pytest.approx(4, rel=0.1)
    assert spectrum.level.mean() == pytest.approx(4, rel=0.1)
    assert (spectrum.power < spectrum.threshold).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tone", "sinusoid", "gaussian", "template-free"])
def test_a_long_record_needs_no_dictionary(name):
    rng = np.random.default_rng(6)
    kernel = build(name, np.arange(20_000) + rng.uniform(-0.3, 0.3, 20_000))
    positions = kernel.limits[0] + np.ptp(kernel.limits) * np.array([0.2, 0.55, 0.9])
    y = signal(kernel, positions, [3, 2, 1])
    y = y + noise_like(y, 1e-3, rng)
    tracemalloc.start()
    fit = bm.recover(y, kernel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (np.abs(fit.positions - positions) < 4 * fit.position_std).all()
    dictionary = 8 * len(y) * len(kernel.grid())
    assert peak < dictionary / 3


@pytest.mark.parametrize("name", ["sinusoid", "sinc", "custom"])
def test_scans_without_a_table_of_atoms_find_the_same(name, monkeypatch):
    rng = np.random.default_rng(7)
    kernel, sensing = build(name, T), rng.normal(size=(70, 128))
    y = sensing @ signal(kernel, *two_components(kernel)) + rng.normal(0, 0.1, 70)
    options = {"sensing": sensing, "errors": rng.uniform(1, 2, 70), "background": "offset"}
    tabled = bm.recover(y, kernel, **options)
    monkeypatch.setattr("basis_mismatch.pursuit.space.track.TABLE", 0)
    fit = bm.recover(y, kernel, **options)
    assert fit.count == 2
    assert_allclose(fit.positions, tabled.positions)
    assert_allclose(fit.spectrum.power, tabled.spectrum.power, atol=0.05 * fit.noise_variance)


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.sampled_from(list(KERNELS)),
    st.sampled_from(["regular", "subset", "scattered"]),
    st.integers(12, 90),
    st.sampled_from(["white", "local"]),
    st.sampled_from([None, 1, 2]),
    st.integers(0, 1000),
)
def test_any_data_give_a_finite_fit_without_huge_components(
    name, kind, size, noise, sparsity, seed
):
    rng = np.random.default_rng(seed)
    kernel = build(name, axis(kind, size))
    walk = rng.standard_t(2, len(kernel.samples)).cumsum()
    y = [walk, np.sign(np.sin(kernel.samples / 3)), np.diff(walk, prepend=0)][seed % 3]
    fit = bm.recover(y, kernel, sparsity=sparsity, noise=noise)
    assert fit.stop_reason != "failed"
    assert np.isfinite(np.r_[fit.positions, fit.position_std, fit.amplitude_std]).all()
    assert_allclose(fit.fitted + fit.residual, y, atol=1e-9 * np.abs(y).max())
    if noise == "white":  # Only then is the plain sum of squares what the fit lowers.
        assert np.linalg.norm(fit.residual) <= np.linalg.norm(y - y.mean()) * (1 + 1e-9)
    parts = np.abs(kernel.atoms(fit.positions, fit.shapes) * fit.amplitudes)
    assert parts.max(initial=0) <= 10 * np.ptp(y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.r_[np.nan, T[1:]]}, r"y must be finite, but y\[0\]"),
        ({"y": T[:100]}, r"shape \(100,\), but the kernel has 128"),
        ({"y": np.empty((128, 0))}, "y has shape"),
        ({"kernel": "tone"}, "kernel must be"),
        ({"kernel": K.Sinusoid(T), "y": 1j * T}, "models real data"),
        ({"y": [1.0, 2, 4], "kernel": K.Sinusoid([0, 1, 2])}, "3 measurements determine at most 0"),
        ({"sensing": np.ones((5, 7))}, "one column for each of the kernel's 128"),
        ({"errors": np.zeros(128)}, "errors must be positive"),
        ({"errors": np.ones(5)}, "errors has 5 values"),
        ({"sparsity": -1}, "sparsity must not be negative"),
        ({"sparsity": 1.5}, "sparsity must be a whole number"),
        ({"sparsity": 501}, "above the limit of 500"),
        ({"max_components": 0}, "max_components must be from 1"),
        ({"search": (2, 1)}, "search must be"),
        ({"search": (0, 1e9)}, "above the limit of 4,194,304"),
        ({"grid": []}, "grid is empty"),
        ({"grid_std": -1}, "grid_std must not be negative"),
        ({"background": "ofset"}, "background must be 'none' or"),
        ({"background": ["offset", np.ones(128)]}, "linearly independent"),
        ({"noise": "pink"}, "noise must be 'white' or 'local'"),
        ({"false_alarm": 1}, "false_alarm must lie between"),
        ({"y": np.zeros(2_000_001)}, "above the limit of 2,000,000"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bm.recover(**{"y": np.cos(T), "kernel": TONE} | arguments)


def test_a_faint_component_is_not_traded_for_a_patch_beside_a_strong_one():
    kernel = bm.kernels.Sinc(np.arange(300))
    positions, amplitudes = np.array([40.0, 110, 181, 201]), [0.1, -0.1, -0.25, 5e-4]
    grid = np.arange(300.0)
    grid[181] -= 2.75e-3
    for seed in range(10):
        rng = np.random.default_rng(seed)
        sensing = rng.standard_normal((200, 300)) / np.sqrt(200)
        y = sensing @ kernel.atoms(positions) @ amplitudes + 2e-5 * rng.standard_normal(200)
        fit = bm.recover(y, kernel, grid, sensing, sparsity=4, grid_std=1e-3)
        np.testing.assert_allclose(np.sort(fit.positions), positions, atol=0.01)
