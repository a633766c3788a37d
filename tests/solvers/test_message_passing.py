from itertools import product

import numpy as np
import pytest
from bounds.sampling import both_fields, mismatched, normal, sparse_vectors, squares, z_score
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from scipy.special import comb, softmax
from solvers.helpers import pulses, tones

import basis_mismatch as bm


def worst_miscalibration(probabilities, active):
    """The largest gap between stated and true frequency in ten bins, less two standard errors."""
    p, active = np.ravel(probabilities), np.ravel(active)
    bins = np.minimum((10 * p).astype(int), 9)
    counts = np.bincount(bins)
    gaps = abs(np.bincount(bins, p - active)) / counts
    return np.max(gaps - 2 * np.sqrt(np.bincount(bins, p * (1 - p))) / counts)


def fig_4(snr_db, dictionaries):
    """Errors of message passing and OMP, stated errors, probabilities and the truth."""
    rows = []
    for seed in range(dictionaries):
        _, H, Y, X, _, _ = mismatched(200, 300, 50, 100, snr_db, 1e-4, seed)
        fit, greedy = bm.message_passing(H, Y, mismatch_variance=1e-4), bm.omp(H, Y, 50)
        errors = [abs(f.coefficients - X) ** 2 for f in (fit, greedy)]
        rows.append((*errors, fit.variances, fit.probabilities, X != 0))
    return np.concatenate(rows, axis=2)


SNRS = [(0, 3), (20, 3), *(pytest.param(s, 20, marks=pytest.mark.slow) for s in range(0, 41, 5))]


@pytest.mark.parametrize(("snr_db", "dictionaries"), SNRS)
def test_at_the_setting_of_fig_4(snr_db, dictionaries):
    errors, greedy, variances, probabilities, active = fig_4(snr_db, dictionaries)
    assert 10 * np.log10(greedy.sum() / errors.sum()) >= (4 if snr_db == 0 else 1.5)
    assert variances.sum() == pytest.approx(errors.sum(), rel=0.1)
    assert worst_miscalibration(probabilities, active) <= 0.05


@both_fields
@pytest.mark.parametrize(("N", "K", "L", "snr_db"), [(80, 200, 10, 3), (120, 90, 30, 12)])
def test_probabilities_are_calibrated_at_other_sizes_given_the_sparsity(field, N, K, L, snr_db):
    _, H, Y, X, _, _ = mismatched(N, K, L, 400, snr_db, 5e-4, 1, field)
    fit = bm.message_passing(H, Y, sparsity=L, mismatch_variance=5e-4)
    assert worst_miscalibration(fit.probabilities, X != 0) <= 0.05


@pytest.mark.slow
@both_fields
@pytest.mark.parametrize(
    ("N", "K", "L", "snr_db"), [(200, 300, 10, 0), (200, 300, 10, 10), (80, 200, 10, 3)]
)
def test_probabilities_are_calibrated_when_the_sparsity_is_learnt(field, N, K, L, snr_db):
    _, H, Y, X, _, _ = mismatched(N, K, L, 800, snr_db, 1e-4, 101, field)
    fit = bm.message_passing(H, Y, mismatch_variance=1e-4)
    assert worst_miscalibration(fit.probabilities, X != 0) <= 0.07


def test_it_is_close_to_the_posterior_mean_by_enumeration():
    N, K, rate, v, noise = 9, 11, 0.2, 1.0, 0.03
    rng = np.random.default_rng(2)
    H = normal(rng, (N, K), 1 / N) * rng.uniform(0.5, 2, K)
    X = normal(rng, (K, 300), v) * (rng.random((K, 300)) < rate)
    Y = H @ X + normal(rng, (N, 300), noise)
    masks = np.array(list(product([0, 1], repeat=K)))
    covariances = v * (H * masks[:, None]) @ H.T + noise * np.eye(N)
    whitened = np.linalg.solve(covariances, Y)
    prior = masks.sum(1) * np.log(rate / (1 - rate)) - np.linalg.slogdet(covariances)[1] / 2
    logs = prior[:, None] - np.sum(Y * whitened, axis=1) / 2
    weights = np.exp(logs - logs.max(0))
    exact = np.einsum("sb,sk,skb->kb", weights / weights.sum(0), v * masks, H.T @ whitened)
    fit = bm.message_passing(H, Y, rate * K, noise, amplitude_variance=v)
    assert squares(fit.coefficients - exact).mean() < 0.2 * squares(exact - X).mean()


def enumerated(H, Y, log_prior, v, noise):
    """The exact means, variances and probabilities, given the log prior of a support by size."""
    N, K = H.shape
    half = 1 if np.iscomplexobj(H) else 0.5
    masks = np.array(list(product([0, 1], repeat=K)))
    inverses = np.linalg.inv(v * (H * masks[:, None]) @ H.conj().T + noise * np.eye(N))
    whitened = inverses @ Y
    logs = (log_prior[masks.sum(1)] + half * np.linalg.slogdet(inverses)[1])[:, None]
    weights = softmax(logs - half * np.sum(Y.conj() * whitened, axis=1).real, axis=0)
    means = v * masks[:, :, None] * (H.conj().T @ whitened)
    spreads = masks * (v - v**2 * np.sum(H.conj() * (inverses @ H), axis=1).real)
    mean = np.einsum("sb,skb->kb", weights, means)
    second = np.einsum("sb,skb->kb", weights, abs(means) ** 2) + spreads.T @ weights
    return mean, second - abs(mean) ** 2, masks.T @ weights


@both_fields
@pytest.mark.parametrize("sparsity", [2, None])
def test_on_coherent_atoms_the_posterior_is_that_by_enumeration(field, sparsity):
    N, K, v, noise, rng = 8, 11, 1.5, 0.03, np.random.default_rng(9)
    H = pulses(N, K, 1.0) if field == "real" else tones(N, 3 * K)[:, :K]
    H = H * rng.uniform(0.5, 2, K)
    Y = H @ sparse_vectors(rng, K, 2, 40, field)[1] + normal(rng, (N, 40), noise, field)
    sizes = np.arange(K + 1)
    counts = np.maximum(sizes, 1)
    energies = np.linalg.svdvals(H / np.linalg.norm(H, axis=0)) ** 2
    directions = np.sum(energies >= 0.01 * energies.mean())
    learnt = np.log(np.exp(-3 * counts / directions) / counts / comb(K, sizes))
    log_prior = learnt if sparsity is None else sizes * np.log(sparsity / (K - sparsity))
    mean, variances, probabilities = enumerated(H, Y, log_prior, v, noise)

    fit = bm.message_passing(H, Y, sparsity, noise, amplitude_variance=v, max_iterations=1000)
    # 3,000 sweeps are averaged. Allow the standard error of one independent draw in ten.
    share = 1 / 300
    assert set(fit.stop_reason) == {"averaged"}
    assert squares(fit.coefficients - mean).sum() < share * variances.sum()
    assert squares(fit.probabilities - probabilities).sum() < share * np.sum(
        probabilities * (1 - probabilities)
    )
    assert fit.variances.sum() == pytest.approx(variances.sum(), rel=np.sqrt(2 * share))


@both_fields
def test_it_learns_the_prior_in_the_users_units(field):
    _, H, Y, _, _, noise = mismatched(150, 250, 25, 100, 15, 2e-4, 3, field)
    fit = bm.message_passing(1e3 * H, 1e-2 * Y, mismatch_variance=2e-4 * 1e6)
    assert np.mean(fit.sparsity) == pytest.approx(25, rel=0.1)
    assert np.mean(fit.amplitude_variance) == pytest.approx(1e-10 / 25, rel=0.15, abs=0)
    assert np.mean(fit.noise_variance) == pytest.approx(1e-4 * noise, rel=0.25, abs=0)


def test_strong_mismatch_needs_the_shrinkage_of_each_column():
    rng, mismatch = np.random.default_rng(4), 5e-3
    norms = np.resize([1.0, 4.0], 120)
    H = normal(rng, (200, 120), 1 / 200) * norms
    corrupted, X = H + normal(rng, H.shape, mismatch), sparse_vectors(rng, 120, 4, 300)[1]
    told, untold = (bm.message_passing(corrupted, H @ X, 4, None, m) for m in (mismatch, 0))
    strong = (norms == 1)[:, None] & (abs(X) > 0.7)
    assert np.median(told.coefficients[strong] / X[strong]) == pytest.approx(1, abs=0.1)
    assert np.median(untold.coefficients[strong] / X[strong]) < 0.6


def cosines(N, K):
    H = np.cos(np.pi * np.outer(np.arange(N) + 0.5, np.arange(K)) / K)
    return H / np.linalg.norm(H, axis=0)


def hard_dictionaries():
    rng = np.random.default_rng(5)
    G = normal(rng, (30, 60))
    U, _, Vh = np.linalg.svd(G, full_matrices=False)
    lags = abs(np.subtract.outer(range(60), range(60)))
    return {
        "badly scaled": G * 10 ** rng.uniform(-6, 6, 60),
        "common mean": G + 3,
        "correlated": G @ np.linalg.cholesky(0.95**lags).T,
        "ill conditioned": U * np.logspace(0, -4, 30) @ Vh,
        "near twins": np.hstack([G[:, :30], G[:, :30] + 1e-3 * G[:, 30:]]),
        "pulses": pulses(30, 60, 1.0),
        "tones": tones(30, 60),
    }


def three_atoms(H, vectors, snr_db):
    """Y, the coefficients of the unit atoms, and the atoms' norms."""
    (N, K), rng = H.shape, np.random.default_rng(6)
    field, norms = "complex" if np.iscomplexobj(H) else "real", np.linalg.norm(H, axis=0)[:, None]
    X = sparse_vectors(rng, K, 3, vectors, field)[1]
    return H @ (X / norms) + normal(rng, (N, vectors), 10 ** (-snr_db / 10) / N, field), X, norms


@pytest.mark.parametrize("name", hard_dictionaries())
@pytest.mark.parametrize("snr_db", [25, pytest.param(80, marks=pytest.mark.slow)])
def test_it_does_not_diverge(name, snr_db):
    H = hard_dictionaries()[name]
    Y, X, norms = three_atoms(H, 25, snr_db)
    error, greedy = (
        squares(fit.coefficients * norms - X).mean()
        for fit in (bm.message_passing(H, Y), bm.omp(H, Y, 3))
    )
    assert error < min(1.3 * greedy, squares(X).mean())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["correlated", "ill conditioned", "near twins", "pulses", "tones"])
def test_the_variances_are_honest_on_coherent_atoms(name):
    H = hard_dictionaries()[name]
    Y, X, norms = three_atoms(H, 200, 15)
    fit = bm.message_passing(H, Y)
    errors, stated = squares(fit.coefficients * norms - X), np.sum(fit.variances * norms**2, axis=0)
    assert z_score(errors - 1.5 * stated, 0) < 1
    assert z_score(stated - 1.5 * errors, 0) < 1


def test_samples_that_add_no_direction_do_not_add_atoms():
    H, rng = pulses(200, 60, 15.0), np.random.default_rng(2)
    H = H / np.linalg.norm(H, axis=0)
    Y = H @ sparse_vectors(rng, 60, 6, 60, "real")[1] + normal(rng, (200, 60), 0.1 / 200)
    assert abs(z_score(bm.message_passing(H, Y).sparsity, 6)) < 3


@pytest.mark.parametrize("snr_db", [-20, 20, 60])
def test_a_noise_of_zero_that_the_data_contradict_still_gives_a_fit(snr_db):
    H = pulses(24, 48, 2.0)
    Y, X, norms = three_atoms(H, 4, snr_db)
    fit = bm.message_passing(H, Y, noise_variance=0, max_iterations=40)
    assert (squares(H @ fit.coefficients - Y) < squares(Y)).all()
    assert squares(fit.coefficients * norms).sum() < 10 * (squares(X) + squares(Y)).sum()


def test_two_atoms_that_nearly_cancel_are_found_together():
    H, rng = hard_dictionaries()["common mean"], np.random.default_rng(8)
    H, X = H / np.linalg.norm(H, axis=0), np.zeros((60, 200))
    for x in X.T:
        x[rng.choice(60, 3, replace=False)] = 0.07, -0.07, 1
    fit = bm.message_passing(H, H @ X + normal(rng, (30, 200), 1e-6 / 30), max_iterations=40)
    assert np.array_equal(fit.probabilities > 0.5, X != 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["common mean", "ill conditioned"])
def test_no_caught_chain_spoils_the_variances_at_a_high_snr(name):
    H = hard_dictionaries()[name]
    Y, X, norms = three_atoms(H, 3000, 60)
    fit = bm.message_passing(H, Y)
    ratio = squares(fit.coefficients * norms - X).sum() / np.sum(fit.variances * norms**2)
    assert 1 / 1.5 < ratio < 1.5


@pytest.mark.parametrize("noise_variance", [None, 0])
def test_wide_pulses_are_resolved_without_noise(noise_variance):
    H = pulses(40, 80, 3.0)
    Y, X, norms = three_atoms(H, 60, 400)
    errors = squares(bm.message_passing(H, Y, 3, noise_variance).coefficients * norms - X)
    assert np.median(errors) < 1e-22
    assert errors.mean() < 1e-3


@pytest.mark.parametrize(
    ("H", "reason"),
    [
        (tones(30, 45), "averaged"),
        (tones(16, 23), "averaged"),
        (tones(64, 84), "averaged"),
        (cosines(64, 76)[:, np.random.default_rng(0).permutation(76)], "averaged"),
        (tones(30, 30), "converged"),
        (tones(128, 128)[np.random.default_rng(0).permutation(128)[:40]], "converged"),
        (normal(np.random.default_rng(0), (40, 80)), "converged"),
        (np.c_[np.eye(64), cosines(64, 64)], "converged"),
    ],
    ids=["fine", "few rows", "barely fine", "shuffled", "orthogonal", "rows", "Gaussian", "bases"],
)
def test_only_coherent_atoms_are_sampled(H, reason):
    assert bm.message_passing(H, three_atoms(H, 1, 30)[0][:, 0]).stop_reason == reason


@pytest.mark.slow
@pytest.mark.parametrize("part", [84, 36])
def test_no_run_of_neighbours_stands_in_for_the_support(part):
    # A grid oversampled 1.3 times, or a part of one that hides among random atoms.
    rng = np.random.default_rng(3)
    H = np.c_[cosines(64, 84)[:, :part], normal(rng, (64, 84 - part), 1 / 64)]
    X = sparse_vectors(rng, 84, 12, 250, "real")[1]
    fit = bm.message_passing(H, H @ X + normal(rng, (64, 250), 1e-6 / 64))
    assert 1 / 1.5 < squares(fit.coefficients - X).sum() / fit.variances.sum() < 1.5


def test_a_vector_that_does_not_settle_is_sampled():
    _, H, Y, X, _, _ = mismatched(60, 100, 5, 20, 30, 0, 8)
    settled, hurried = (bm.message_passing(H, Y, max_iterations=n) for n in (150, 8))
    assert (set(settled.stop_reason), set(hurried.stop_reason)) == ({"converged"}, {"averaged"})
    difference = squares(hurried.coefficients - settled.coefficients).sum()
    assert difference < 0.5 * squares(settled.coefficients - X).sum()


@pytest.mark.parametrize("name", ["pulses", "tones"])
def test_sampling_depends_on_neither_the_batch_nor_the_threads(name, monkeypatch):
    H = hard_dictionaries()[name]
    Y, fits = three_atoms(H, 70, 15)[0], []
    for threads in 1, 2:
        monkeypatch.setattr("basis_mismatch.threads.thread_count", lambda n=threads: n)
        fits.append(bm.message_passing(H, Y, max_iterations=30))
    few = bm.message_passing(H, Y[:, [69, 3]], max_iterations=30)
    for part in "coefficients", "variances", "probabilities":
        one, two = (getattr(fit, part) for fit in fits)
        np.testing.assert_array_equal(one, two)
        np.testing.assert_allclose(getattr(few, part), one[:, [69, 3]], atol=1e-9)


@pytest.mark.parametrize("sparsity", [None, 1])
def test_an_exact_fit_is_found_from_two_measurements(sparsity):
    fit = bm.message_passing([[1, 0, 0.6], [0, 1, 0.8]], [3, 0], sparsity)
    np.testing.assert_allclose(fit.coefficients, [3, 0, 0], atol=1e-10)
    assert list(fit.probable()) == [0]


def test_copies_of_an_atom_share_its_probability():
    H = normal(np.random.default_rng(7), (20, 30), field="complex")
    fit = bm.message_passing(np.c_[H, 2j * H[:, 4], 0 * H[:, 0]], 6 * H[:, 4] + H[:, 9])
    np.testing.assert_allclose(fit.probabilities[[4, 9, 30, 31]], [0.5, 1, 0.5, 0], atol=1e-6)
    np.testing.assert_allclose(fit.coefficients[[4, 30]], [3, -1.5j], atol=1e-6)
    np.testing.assert_allclose(fit.variances[[4, 30]], [9, 2.25], atol=1e-6)


def test_without_noise_the_learnt_noise_leaves_no_floor():
    _, H, Y, X, _, _ = mismatched(60, 100, 8, 20, 400, 0, 8)
    assert squares(bm.message_passing(H, Y).coefficients - X).max() < 1e-22


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 9), st.integers(1, 12), st.integers(0, 99), st.sampled_from([None, 0, 9.0]))
def test_any_small_problem_gives_a_posterior(N, K, seed, noise):
    rng = np.random.default_rng(seed)
    H, y = rng.integers(-2, 3, (N, K)), rng.normal(size=N)
    fit = bm.message_passing(H, y, noise_variance=noise, max_iterations=40)
    assert np.isfinite(fit.coefficients).all()
    assert np.all((fit.probabilities >= 0) & (fit.probabilities <= 1) & (fit.variances >= 0))
    assert np.linalg.norm(y - H @ fit.coefficients) <= 1.5 * np.linalg.norm(y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sparsity": 31}, "sparsity is 31"),
        ({"noise_variance": -1}, "noise_variance must not be negative"),
        ({"mismatch_variance": np.nan}, "mismatch_variance must be finite"),
        ({"mismatch_variance": 5.0}, "cannot exceed the mean square of H"),
        ({"amplitude_variance": 0}, "amplitude_variance must be positive"),
        ({"max_iterations": 0}, "max_iterations must be positive"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        bm.message_passing(np.eye(30), np.ones(30), **settings)


def test_an_operator_is_refused():
    with pytest.raises(TypeError, match="H must be an array"):
        bm.message_passing(aslinearoperator(np.eye(3)), np.ones(3))
