"""Records that are fitted many at a time, against the whole search on each."""

from dataclasses import fields
from functools import cache
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels.cases import K, axis, build, noise_like, signal, two_components
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy.signal import lfilter

import basis_mismatch as bm
from basis_mismatch.pursuit import records
from basis_mismatch.pursuit.results.gathering import Gathering

T = np.arange(128.0)
ARRAY = K.LineArray(np.arange(12) / 2)
ESTIMATES = {"positions": "position_std", "phases": "phase_std", "background": "background_std"}


def searched(*arguments, **options):
    with mock.patch.object(records, "is_simple", return_value=False):
        return bm.recover(*arguments, **options)


def with_searches(*arguments, **options):
    """The result, and the number of records that needed the whole search."""
    with mock.patch.object(records, "pursue", wraps=records.pursue) as pursue:
        return bm.recover(*arguments, **options), pursue.call_count


def assert_same_fit(fit, other):
    """Estimates agree to a fiftieth of their errors, and all else to 1%."""
    for name in (field.name for field in fields(fit)):
        ours, theirs = getattr(fit, name), getattr(other, name)
        assert isinstance(theirs, type(ours)), name
        if name in ESTIMATES:
            assert_array_equal(np.isnan(ours), np.isnan(theirs))
            assert not (np.abs(ours - theirs) > 0.02 * getattr(other, ESTIMATES[name])).any()
        elif name == "spectrum" and ours:
            for key, value in vars(theirs).items():
                assert_allclose(vars(ours)[key], value, 0.01, 0.01 * np.max(value), err_msg=key)
        elif isinstance(ours, np.ndarray | float) and np.asarray(ours).dtype.kind in "fc":
            slack = 0.01 * np.sqrt(np.max(other.noise_variance)) * (name in ("residual", "fitted"))
            assert_allclose(ours, theirs, 0.01, slack + 1e-12, err_msg=name, strict=True)
        elif name == "notes":
            assert str(ours) == str(theirs)
        else:
            assert np.array_equal(ours, theirs), name


def noisy(y, seed, *columns):
    return y[..., *[None] * len(columns)] + noise_like(
        y, 0.01, np.random.default_rng(seed), columns
    )


@pytest.mark.parametrize("options", [{}, {"noise": "white", "mismatch": "none"}, {"sparsity": 2}])
@pytest.mark.parametrize("name", ["tone", "sinusoid", "delay"])
def test_a_batch_in_white_noise_has_the_results_of_the_search(name, options):
    kernel = build(name, axis("regular"))
    Y = noisy(signal(kernel, *two_components(kernel)), 0, 6)
    fit, searches = with_searches(Y, kernel, **options)
    other = searched(Y, kernel, **options)
    assert searches <= 1
    assert_array_less(np.abs(fit.positions - other.positions), 0.3 * other.position_std)
    # The search also takes on a model of the noise that pays by a hair.
    Y = Y[:, [not notes for notes in other.notes]]
    assert_same_fit(bm.recover(Y, kernel, **options), searched(Y, kernel, **options))


@settings(max_examples=15)
@given(st.integers(0, 2**16), st.booleans(), st.sampled_from(["none", "offset", "trend"]))
def test_one_record_has_the_result_of_the_search(seed, real, background):
    rng, kernel = np.random.default_rng(seed), (K.Sinusoid if real else K.Tone)(T)
    places = rng.choice(np.arange(8, 60, 4), count := rng.integers(0, 7), replace=False)
    amplitudes = rng.uniform(0.5, 2, count) * np.exp(2j * np.pi * rng.random(count))
    y = noisy(signal(kernel, (places + rng.random(count)) / 128, amplitudes), seed)
    y = 10 ** rng.uniform(-9, 9) * (y + (background != "none"))
    options = {"background": background, "noise": "white", "mismatch": "none"}
    assert_same_fit(bm.recover(y, kernel, **options), searched(y, kernel, **options))


@pytest.mark.parametrize("options", [{}, {"noise": "white", "mismatch": "none"}])
@pytest.mark.parametrize("kernel", [K.Tone(T), K.Sinusoid(T)], ids=repr)
def test_pure_noise_needs_no_search(kernel, options):
    Y = noisy(0 * signal(kernel, [0.1], [1]), 12, 6)
    fit, searches = with_searches(Y, kernel, **options)
    assert_same_fit(fit, searched(Y, kernel, **options))
    assert_same_fit(bm.recover(Y[:, 0], kernel, **options), searched(Y[:, 0], kernel, **options))
    assert searches <= 1 and not fit.count.any()


@pytest.mark.parametrize("grid_std", [None, 1e-3])
def test_a_result_does_not_depend_on_the_rest_of_the_batch(grid_std):
    rng, kernel = np.random.default_rng(13), K.Sinc(T)
    sensing, grid = rng.normal(size=(80, 128)) / 9, T + rng.normal(0, 1e-3, 128)
    y = sensing @ kernel.atoms([9.0, 40, 100]) @ [9, -7, 12]
    Y = y[:, None] + rng.normal(size=(80, 9)) * np.geomspace(1e-1, 1e-7, 9)
    fit = bm.recover(Y, kernel, grid, sensing, 3, grid_std)
    for b, y in enumerate(Y.T):
        alone = bm.recover(y, kernel, grid, sensing, 3, grid_std)
        assert_array_less(np.abs(alone.positions - fit.positions[:, b]), 1e-4 * alone.position_std)


@pytest.mark.parametrize(("spread", "neighbour"), [(1e-2, 41), (0.25, 43)])
def test_a_sensing_matrix_and_a_prior_give_the_results_of_the_search(spread, neighbour):
    rng, kernel = np.random.default_rng(1), K.Sinc(T)
    sensing, grid = rng.normal(size=(80, 128)) / 9, T + rng.normal(0, spread, 128)
    Y = noisy(sensing @ kernel.atoms([9.0, 40, neighbour, 100]) @ [9, -7, 12, 8], 1, 8)
    fit, searches = with_searches(Y, kernel, grid, sensing, 4, spread)
    assert_same_fit(fit, searched(Y, kernel, grid, sensing, 4, spread))
    assert searches <= 1


def test_a_loose_prior_that_leaves_gaps_in_the_scan_needs_no_search():
    rng, kernel = np.random.default_rng(1), K.Sinc(T)
    sensing = rng.normal(size=(80, 128)) / 9
    Y = noisy(sensing @ kernel.atoms([9.1, 39.85, 43, 100.05]) @ [9, -7, 12, 8], 1, 8)
    given = Y, kernel, T + rng.normal(0, 0.05, 128), sensing, 4, 0.1
    (fit, searches), other = with_searches(*given), searched(*given)
    # Under a prior, both stop within a tenth of a standard error of the optimum.
    assert_array_less(np.abs(fit.positions - other.positions), 0.2 * other.position_std)
    assert searches <= 1


def test_many_sources_in_many_snapshots_leave_no_false_sign_of_changing_noise():
    """About one record in a hundred would show each kind of term by chance."""
    rng = np.random.default_rng(3)
    signals = rng.normal(size=(4, 200 * 40, 2)) @ [1, 1j]
    Y = noisy(ARRAY.atoms([-50, -15, 10, 40]) @ signals, 4).reshape(12, 200, 40)
    assert with_searches(Y, ARRAY, snapshots=True)[1] <= 3


@pytest.mark.parametrize("snapshots", [3, 50])
def test_a_batch_of_records_with_snapshots_equals_the_search_on_each(snapshots):
    rng = np.random.default_rng(2)
    amplitudes = noise_like(np.zeros((5, 3, snapshots), complex), 1, rng)
    Y = np.moveaxis(noisy(ARRAY.atoms([-30.0, 4, 41]) @ amplitudes, 2), 0, -1)
    fit, searches = with_searches(Y, ARRAY, sparsity=3, snapshots=True)
    assert_same_fit(fit, searched(Y, ARRAY, sparsity=3, snapshots=True))
    assert (searches <= 1, fit.amplitudes.shape) == (True, (3, snapshots, 5))
    assert_allclose(
        fit.residual[..., 4], bm.recover(Y[..., 4], ARRAY, sparsity=3, snapshots=True).residual
    )


FAULTS = {
    "outlier": lambda y, rng: y + 0.8 * (T == 70),
    "colour": lambda y, rng: y + lfilter([1], [1, -0.8], noise_like(y, 0.01, rng)),
    "drift": lambda y, rng: y + 0.3 * np.cos(T / 40) ** 3,
    "gains": lambda y, rng: y * (1 + 0.2 * rng.normal(size=len(T))),
    "fading": lambda y, rng: y * (1 + 0.2 * np.cumsum(rng.normal(size=len(T))) / 8),
    "blend": lambda y, rng: y * np.cos(np.pi * 0.4 * (T / 128 - 0.3)),
}


@pytest.mark.parametrize("kind", [K.Tone, K.Sinusoid])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_record_with_a_fault_gets_the_whole_search(fault, kind):
    y = signal(kind(T), [0.11, 0.32], [2, 1j])
    y = noisy(FAULTS[fault](y, np.random.default_rng(3)), 4)
    assert with_searches(y, kind(T))[1] == 1


@settings(max_examples=10)
@given(st.permutations(range(5)))
def test_a_batch_holds_each_record_in_whatever_order_they_come(order):
    fits, batch = _of_different_sizes(), Gathering(5)
    for index in order:
        batch.add(index, fits[index])
    batch = batch.result()
    for index, fit in enumerate(fits):
        assert_array_equal(batch.positions[:, index], [*fit.positions, *[np.nan] * 4][:4])
        assert_array_equal(batch.outliers[:, index], [*fit.outliers, -1][:1])
        assert_array_equal(batch.residual[:, index], fit.residual)
        assert (batch.stop_reason[index], batch.notes[index]) == (fit.stop_reason, fit.notes)


@cache
def _of_different_sizes():
    y = noisy(signal(K.Tone(T), [0.11, 0.32, 0.2, -0.3], [2, 1j, 1, 1]), 7)
    return [
        bm.recover(y + (count is None) * (T == 9), K.Tone(T), sparsity=count)
        for count in (None, 0, 1, 2, 4)
    ]


def test_a_weak_component_beyond_the_count_gets_its_note_without_a_search():
    Y = noisy(signal(K.Tone(T), [0.11, 0.32, -0.2], [2, 1j, 0.042]), 8, 12)
    fit, searches = with_searches(Y, K.Tone(T), sparsity=2)
    places = [note.position for notes in fit.notes for note in notes if note.kind == "incomplete"]
    assert searches <= 3 and len(places) >= 8
    assert_allclose(places, -0.2, atol=0.3 / 128)
    assert_allclose(fit.positions, searched(Y, K.Tone(T), sparsity=2).positions, atol=0.005 / 128)


def test_each_record_has_its_own_count_and_that_may_be_zero():
    Y, counts = noisy(signal(K.Tone(T), [0.11, 0.32], [2, 1j]), 14, 4), [2, 0, 2, 0]
    Y[:, 3] = noisy(0j * T, 15)
    fit, searches = with_searches(Y, K.Tone(T), sparsity=counts)
    assert_same_fit(fit, searched(Y, K.Tone(T), sparsity=counts))
    assert searches == 1


def test_a_wrong_start_is_exchanged_without_a_search():
    rng, kernel = np.random.default_rng(9), K.Sinc(T)
    sensing, true = rng.normal(size=(100, 128)) / 10, [9.0, 40, 70, 100]
    Y = noisy(sensing @ kernel.atoms(true) @ [9, -7, 12, 0.6], 9, 6)
    wrong = np.tile([9.0, 40, 70, 20], (1, 6, 1))
    with mock.patch.object(records, "on_the_grid", return_value=wrong):
        fit, searches = with_searches(Y, kernel, T, sensing, 4, 1e-3)
    assert searches <= 2
    assert_array_equal(np.sort(fit.support, axis=0).T, [true] * 6)


def test_one_weak_component_needs_no_search_unless_it_stands_in_for_a_fault():
    y = signal(K.Tone(T), [0.11, 0.32], [2, 1j])
    Y = noisy(y + signal(K.Tone(T), [-0.2], [0.04]), 10, 12)
    fit, searches = with_searches(Y, K.Tone(T))
    assert searches <= 2
    assert_array_equal(fit.count, searched(Y, K.Tone(T)).count)
    noise = lfilter([1], [1, 0.4], noisy(0 * y, 11, 30), axis=0)
    assert np.sum(bm.recover(y[:, None] + noise, K.Tone(T)).count > 2) <= 2


@pytest.mark.parametrize("false_alarm", [0.01, 0.1])
def test_a_further_component_appears_at_the_false_alarm_rate(false_alarm):
    Y = noisy(signal(K.Tone(T), [0.11, 0.32], [2, 1j]), 6, 2000)
    fit = bm.recover(Y, K.Tone(T), noise="white", mismatch="none", false_alarm=false_alarm)
    error = np.sqrt(false_alarm * (1 - false_alarm) / 2000)
    assert abs(np.mean(fit.count > 2) - false_alarm) < 3 * error
    assert fit.count.min() == 2
