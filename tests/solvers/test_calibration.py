import numpy as np
import pytest
from bounds.sampling import mismatched, normal, sparse_vectors, squares, z_score
from scipy.sparse.linalg import aslinearoperator
from solvers import test_contract as contract
from solvers.table import Solver

import basis_mismatch as bm
from basis_mismatch.solvers import calibration

slow = pytest.mark.slow


def decibels(errors):
    return 10 * np.log10(np.mean(errors))


def compare(N, K, L, vectors, snr_db, mismatch, dictionaries, field="real"):
    """For each dictionary: the errors of calibration and of OMP, and the floor."""
    rows = []
    for seed in range(dictionaries):
        H, given, Y, X, S, noise = mismatched(N, K, L, vectors, snr_db, mismatch, seed, field)
        fits = bm.calibrate(given, Y, L, mismatch), bm.omp(given, Y, L)
        floor = bm.bounds.calibration_floor(H, S[:, :200], noise, mismatch, 1 / L)
        rows.append([*(squares(fit.coefficients - X).mean() for fit in fits), floor.mean()])
    return np.transpose(rows)


@pytest.mark.parametrize("dictionaries", [1, pytest.param(5, marks=slow)])
def test_a_thousand_vectors_gain_13_db(dictionaries):
    calibrated, greedy, floor = compare(200, 300, 10, 1000, 60, 1e-4, dictionaries)
    assert decibels(greedy) - decibels(calibrated) >= 13
    # The floor is the mean of 300 squared errors of scale for each dictionary.
    assert calibrated.mean() == pytest.approx(floor.mean(), rel=4 * (2 / 300 / dictionaries) ** 0.5)


@pytest.mark.parametrize("field", ["real", pytest.param("complex", marks=slow)])
def test_it_reaches_the_floor_and_no_lower_at_another_size(field):
    calibrated, _, floor = compare(40, 60, 3, 400, 60, 3e-4, 6, field)
    assert abs(z_score(calibrated - floor, 0)) < 4


@pytest.mark.parametrize(
    ("N", "K", "L", "snr_db", "mismatch", "vectors"),
    [
        *(pytest.param(200, 300, 10, 60, 1e-4, B, marks=slow) for B in (10, 30, 100, 300, 10_000)),
        *((40, 80, 4, snr_db, 1e-2, B) for snr_db in (-5, 5) for B in (10, 60, 300)),
        *(pytest.param(40, 80, 4, snr_db, 1e-3, 10_000, marks=slow) for snr_db in (-5, 5, 40)),
    ],
)
def test_it_is_never_worse_than_omp(N, K, L, snr_db, mismatch, vectors):
    calibrated, greedy, _ = compare(N, K, L, vectors, snr_db, mismatch, 5)
    assert np.mean(calibrated - greedy) <= 3 * np.std(calibrated - greedy, ddof=1) / np.sqrt(5)


@slow
def test_it_corrects_a_real_dictionary_with_unequal_columns_from_complex_vectors():
    rng, mismatch = np.random.default_rng(1), 1e-4
    H = normal(rng, (40, 60), 1 / 40) * rng.uniform(0.5, 3, 60)
    given, X = H + normal(rng, H.shape, mismatch), sparse_vectors(rng, 60, 3, 500, "complex")[1]
    Y = H @ X * 10 ** rng.uniform(-40, 40, 500)
    Y[:, 0] = 0
    fit = bm.calibrate(given, Y, 3, mismatch)
    assert np.isrealobj(fit.dictionary)
    assert np.all(np.diff(fit.held_out) < 0)
    # Of each column's N errors, only the one along the column remains.
    assert squares(fit.dictionary - H).mean() < 2 * mismatch


def test_units_do_not_matter():
    _, H, Y, *_ = mismatched(30, 40, 3, 200, 40, 1e-3)
    fit, scaled = bm.calibrate(H, Y, 3, 1e-3), bm.calibrate(H * 1e70, Y * 1e-50, 3, 1e-3 * 1e140)
    assert len(fit.held_out) > 1
    np.testing.assert_allclose(scaled.dictionary / 1e70, fit.dictionary, atol=1e-9)
    np.testing.assert_allclose(scaled.coefficients * 1e120, fit.coefficients, atol=1e-9)


@pytest.mark.parametrize(("stated", "vectors"), [(0, 200), (1e-3, 10), (1e-3, 1)])
def test_with_nothing_to_learn_it_is_omp(stated, vectors):
    _, H, Y, *_ = mismatched(30, 40, 3, vectors, 40, 1e-3)
    fit = bm.calibrate(H, Y, 3, stated)
    np.testing.assert_array_equal(fit.coefficients, bm.omp(H, Y, 3).coefficients)
    np.testing.assert_array_equal(fit.dictionary, H)
    assert not np.shares_memory(fit.dictionary, H)


def test_a_right_dictionary_is_left_right():
    H, _, Y, X, _, _ = mismatched(40, 60, 2, 300, 400, 0)
    H = np.c_[H, np.zeros(40), H[:, 0]]
    fit = bm.calibrate(H, Y, 2, 1e-4)
    np.testing.assert_allclose(fit.dictionary, H, atol=1e-6)
    np.testing.assert_allclose(fit.coefficients[1:60], X[1:], atol=1e-6)


def test_each_round_codes_each_vector_once(monkeypatch):
    """So the work grows linearly with the number of vectors."""
    coded = []

    def counting(H, Y, sparsity):
        coded.append(Y.shape[1])
        return bm.omp(H, Y, sparsity)

    monkeypatch.setattr(calibration, "omp", counting)
    _, H, Y, *_ = mismatched(30, 40, 3, 2000, 40, 1e-3)
    rounds = len(bm.calibrate(H, Y, 3, 1e-3).held_out) - 1
    assert (rounds + 2) * 2000 <= sum(coded) <= (rounds + 2.1) * 2000


SOLVER = Solver(
    "calibrate",
    lambda H, y, S, _: bm.calibrate(H, y, (np.asarray(S) >= 0).sum(axis=0), 1e-30),
    frozenset({"counts", "fills", "exact"}),
)


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (contract.test_columns_of_unequal_norm, ()),
        *((contract.test_tiny_or_huge_data, (scale,)) for scale in (1e-200, 1e-12, 1e12, 1e200)),
        *((contract.test_tiny_or_huge_dictionary, (scale,)) for scale in (1e-12, 1e12, 1e200)),
        (contract.test_vectors_of_unlike_scale_in_one_batch, ()),
        (contract.test_error_falls_10_db_per_10_db_up_to_160_db, (float,)),
        (contract.test_error_falls_10_db_per_10_db_up_to_160_db, (complex,)),
        (contract.test_too_many_atoms, ()),
        (contract.test_full_support, ()),
        (contract.test_zero_or_repeated_column, (1e-3,)),
        (contract.test_zero_data_and_zero_dictionary, ()),
        (contract.test_real_dictionary_with_complex_data, ()),
        *((contract.test_array_types, (f,)) for f in (np.float32, np.int16, np.asfortranarray)),
        (contract.test_an_empty_batch, ()),
        (contract.test_nan_or_infinity, ("H", np.nan)),
        (contract.test_coherent_atoms_get_qr_accuracy, (1e5, 1e-10)),
    ],
)
def test_the_solvers_contract(test, arguments):
    test(SOLVER, *arguments)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="Y must be finite"):
        bm.calibrate(np.eye(3), np.full((3, 2), np.inf), 1, 1e-4)
    with pytest.raises(ValueError, match="mismatch_variance must not be negative"):
        bm.calibrate(np.eye(3), np.eye(3), 1, -1e-4)
    with pytest.raises(TypeError, match="H must be an array"):
        bm.calibrate(aslinearoperator(np.eye(3)), np.eye(3), 1, 1e-4)
