"""The Ziv-Zakai bound against its limits, the best test of two positions, and estimators."""

import numpy as np
import pytest
from bounds.sampling import assert_agrees, normal, z_score
from scipy.special import i0e, logsumexp

import basis_mismatch as bm
from basis_mismatch.bounds import ziv_zakai
from basis_mismatch.bounds.pairs import Pairs
from basis_mismatch.kernels import Delay, Gaussian, LineArray, Product, Sinc, Sinusoid, Tone
from basis_mismatch.observation.observation import Observation

TONE, ARRAY = Tone(np.arange(16)), LineArray(np.arange(8) / 2)
SENSING = normal(np.random.default_rng(0), (6, 16), 1 / 16, "complex")
# A kernel, its sensing, the snapshots, and the law of the amplitudes.
SCENES = {
    "tone": (TONE, None, 1, "constant"),
    "array": (ARRAY, None, 5, "gaussian"),
    "constant snapshots": (TONE, None, 3, "constant"),
    "sensed": (TONE, SENSING, 1, "constant"),
    "sensed snapshots": (TONE, SENSING, 20, "gaussian"),
    "sinc": (Sinc(np.arange(12)), None, 1, "constant"),
    "sinc snapshots": (Sinc(np.arange(12)), None, 4, "gaussian"),
    "sinusoid": (Sinusoid(np.arange(16)), None, 1, "constant"),
}


def measured(scene, positions):
    kernel, sensing = SCENES[scene][:2]
    return (kernel.atoms(positions) if sensing is None else sensing @ kernel.atoms(positions)).T


def draw(rng, scene, positions, noise):
    """A record (N, T) for each position."""
    kernel, _, T, law = SCENES[scene]
    a = normal(rng, (len(positions), 1, T), field="complex" if kernel.is_complex else "real")
    y = measured(scene, positions)[:, :, None] * (a if law == "gaussian" else a / abs(a))
    y = y.real if kernel.real_part else y
    return y + normal(rng, y.shape, noise, "complex" if np.iscomplexobj(y) else "real")


def log_likelihoods(scene, records, positions, noise):
    """Of each record at each position, with the amplitudes integrated out."""
    (kernel, *_, law), H = SCENES[scene], measured(scene, positions)
    if kernel.real_part or (law == "constant" and not kernel.is_complex):
        turns = np.exp(2j * np.pi * np.arange(24) / 24) if kernel.real_part else np.array([1, -1])
        signals = (turns[:, None, None] * H).real
        fits = signals @ records[:, None] - (signals**2).sum(-1, keepdims=True) / 2
        return logsumexp(fits / noise, axis=1).sum(-1)
    c, s = abs(H.conj() @ records) / noise, (abs(H) ** 2).sum(1, keepdims=True) / noise
    if law == "constant":
        return (np.log(i0e(2 * c)) + 2 * c - s).sum(-1)
    return (c**2 / (1 + s) - np.log1p(s)).sum(-1) / (1 if kernel.is_complex else 2)


def bound(scene, noise, **options):
    kernel, sensing, T, law = SCENES[scene]
    return ziv_zakai(kernel, 1, noise, T, sensing=sensing, amplitudes=law, **options)


def squared_errors(kernel, found, truth):
    errors = abs(found - truth)
    return np.minimum(errors, (kernel.period or np.inf) - errors) ** 2


@pytest.mark.parametrize("scene", SCENES)
def test_without_a_signal_it_is_the_variance_of_the_prior(scene):
    kernel = SCENES[scene][0]
    width = np.ptp(kernel.limits)
    assert bound(scene, 1e16, wrap=False) == pytest.approx(width**2 / 12, rel=1e-5)
    assert bound(scene, 1e16) == pytest.approx(width**2 / (16 if kernel.period else 12), rel=1e-5)
    assert bound(scene, 1e16, search=(0.1, 0.4)) == pytest.approx(0.3**2 / 12, rel=1e-5)


@pytest.mark.parametrize(
    ("kernel", "search"),
    [
        (TONE, None),
        (Delay(1e9 + 1e6 * np.arange(50)), None),
        (ARRAY, (-60, 45)),
        (Gaussian(np.arange(40), 2.0), (12, 28)),
    ],
)
@pytest.mark.parametrize("snapshots", [1, 10])
def test_at_a_high_snr_it_is_the_mean_cramer_rao_bound(kernel, search, snapshots):
    """With T Gaussian snapshots of n real amplitudes, the mean of 1/energy adds n/(n − 2)."""
    low, high = search or kernel.limits
    positions, noise = low + (high - low) * (np.arange(40) + 0.5) / 40, np.array([1e-6, 1e-12])
    each = [bm.bounds.joint_crb(kernel, [p], [2.0], noise).position_variance for p in positions]
    n = snapshots * (1 + kernel.is_complex)
    expected = np.mean(each, axis=0)[:, 0] / snapshots * (n / (n - 2) if snapshots > 1 else 1)
    assert ziv_zakai(kernel, 4, noise, snapshots, search) / expected == pytest.approx(1, rel=2e-3)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize(("cells", "noise"), [(0.3, 1.0), (1.4, 6.0)])
def test_the_error_of_a_pair_is_at_most_that_of_the_likelihood_ratio_test(scene, cells, noise):
    (kernel, sensing, T, law), rng = SCENES[scene], np.random.default_rng(0)
    positions, truth = 0.2 + np.array([0, cells * kernel.resolution]), np.arange(8000) % 2
    records = draw(rng, scene, positions[truth], noise)
    wrong = log_likelihoods(scene, records, positions, noise).argmax(1) != truth
    pairs = Pairs(Observation(kernel, sensing, None, "none", False), *positions[:, None])
    error = getattr(pairs, f"{law}_error")(1 / noise, T)[0]
    if scene in ("tone", "array"):
        assert_agrees(wrong, error)
    else:
        assert z_score(wrong, error) > -4


@pytest.mark.parametrize("scene", SCENES)
def test_it_lies_under_the_posterior_mean_through_the_threshold(scene):
    kernel, rng = SCENES[scene][0], np.random.default_rng(0)
    low, high = kernel.limits
    grid = low + (high - low) * (np.arange(200) + 0.5) / 200
    losses = squared_errors(kernel, grid[:, None], grid)
    for noise in 30, 3, 0.3:
        truth = rng.uniform(low, high, 400)
        logs = log_likelihoods(scene, draw(rng, scene, truth, noise), grid, noise)
        best = grid[(np.exp(logs - logs.max(1, keepdims=True)) @ losses).argmin(1)]
        assert z_score(squared_errors(kernel, best, truth), bound(scene, noise)) > -4


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimate", [bm.root_music, bm.esprit, bm.nomp, bm.sparse_bayesian, bm.recover]
)
def test_no_estimator_falls_below_it(estimate):
    rng = np.random.default_rng(0)
    for noise in 10, 3, 0.2:
        truth = rng.uniform(*TONE.limits, 70)
        records = draw(rng, "tone", truth, noise)[:, :, 0]
        found = np.array([estimate(y, TONE, sparsity=1).positions[0] for y in records])
        assert z_score(squared_errors(TONE, found, truth), bound("tone", noise)) > -4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kernel": Product(TONE, ARRAY)}, "one coordinate, but this Product has 2"),
        ({"power": -1}, "power must not be negative"),
        ({"noise_variance": [1, 0]}, "noise_variance must be positive"),
        ({"snapshots": 0}, "snapshots must be at least 1"),
        ({"search": (0.2, 0.1)}, "low below high"),
        ({"search": (0, 2)}, "period of 1"),
        ({"kernel": Sinusoid(range(8)), "search": (-0.1, 0.2)}, "search must lie within"),
        ({"amplitudes": "sign"}, "'gaussian' or 'constant'"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        ziv_zakai(**{"kernel": TONE, "power": 1, "noise_variance": 1} | change)


@pytest.mark.parametrize("seed", range(4))
def test_the_beam_of_an_array_gives_the_bound_that_its_atoms_give(seed):
    rng = np.random.default_rng(seed)
    sensors = np.arange(9) * 0.7 if seed % 2 else np.sort(rng.uniform(0, 9, 9))
    given = LineArray(sensors, 1.3), 1.0, np.geomspace(1e-9, 1e2, 12), 1 + seed // 2
    np.testing.assert_allclose(ziv_zakai(*given), ziv_zakai(*given, sensing=np.eye(9)), 1e-7)
