"""Root-MUSIC and ESPRIT against their asymptotic errors."""

import numpy as np
import pytest
from bounds.sampling import assert_agrees, assert_rejects, normal
from numpy.testing import assert_allclose

import basis_mismatch as bm

N, T, NOISE = 8, 400, 0.1
ARRAY, ANGLES = bm.kernels.LineArray(np.arange(N) / 2), np.array([-12.0, 9.0])
A, P = ARRAY.atoms(ANGLES), np.array([[1, 0.3j], [-0.3j, 0.5]])
both = pytest.mark.parametrize("estimate", [bm.root_music, bm.esprit])


def draw(rng, snapshots=T, root=None):
    root = np.linalg.cholesky(P) if root is None else root
    sources = root @ normal(rng, (root.shape[1], snapshots), field="complex")
    return A @ sources + normal(rng, (N, snapshots), NOISE, "complex")


def asymptotic_variances():
    """Both are (σ²/T)·[P⁻¹ + σ²·P⁻¹·(AᴴA)⁻¹·P⁻¹]ₖₖ·‖vₖ‖²/2, in squared degrees.

    For MUSIC ‖vₖ‖⁻² is ‖Π⊥·aₖ′‖² (Stoica and Nehorai, 1989). A change δ of aₖ out of the signal
    subspace moves ESPRIT's eigenvalue zₖ by vₖ·δ, where vₖ is row k of (J₁A)⁺·(J₂ − zₖ·J₁) and J₁
    and J₂ select the subarrays.
    """
    inverse, slopes = np.linalg.inv(P), ARRAY.derivative(ANGLES)
    common = (inverse + NOISE * inverse @ np.linalg.inv(A.conj().T @ A) @ inverse).diagonal().real
    common = common * NOISE / (2 * T)
    music = common / np.linalg.norm(slopes - A @ np.linalg.pinv(A) @ slopes, axis=0) ** 2
    solve, z = np.linalg.pinv(A[:-1]), (A[1] / A[0])[:, None]
    v = solve @ np.eye(N)[1:] - z * (solve @ np.eye(N)[:-1])
    per_degree = np.radians(np.pi * np.cos(np.radians(ANGLES)))
    return music, common * (np.linalg.norm(v, axis=1) / per_degree) ** 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimate", "options"),
    [(bm.root_music, {}), (bm.esprit, {}), (bm.esprit, {"total_least_squares": False})],
)
def test_each_has_its_own_asymptotic_error_and_not_the_others(estimate, options):
    rng = np.random.default_rng(0)
    found = np.array([estimate(draw(rng), ARRAY, 2, **options).positions for _ in range(2000)])
    own, other = asymptotic_variances()[:: 1 if estimate is bm.root_music else -1]
    for k in range(2):
        assert_agrees((found - ANGLES)[:, k] ** 2, own[k])
    assert_rejects(((found - ANGLES) ** 2 / other).mean(1), 1)


def test_esprit_on_one_snapshot_has_its_first_order_error():
    """On m rows and n ≥ m columns, the turn errs by 2(m − 1) noise values over n·(m − 1)."""
    rng, kernel = np.random.default_rng(0), bm.kernels.Tone(np.arange(47))
    records = kernel.atoms([0.123]).T + normal(rng, (2000, 47), 0.01, "complex")
    errors = np.array([bm.esprit(y, kernel, 1).positions[0] for y in records]) - 0.123
    assert_agrees((2 * np.pi * errors) ** 2, 0.01 / (15 * 32**2))


@both
@pytest.mark.parametrize("snapshots", [1, 6, 100])
@pytest.mark.parametrize("forward_backward", [False, True])
@pytest.mark.parametrize("count", [0, 3])
def test_mdl_counts_the_sources(estimate, snapshots, forward_backward, count):
    rng, kernel = np.random.default_rng(0), bm.kernels.Tone(np.arange(32))
    H, right = kernel.atoms([-0.3, 0.1, 0.2])[:, :count], 0
    for _ in range(20):
        y = H @ np.exp(2j * np.pi * rng.random((count, snapshots)))
        y += normal(rng, y.shape, 0.1, "complex")
        right += len(estimate(y, kernel, forward_backward=forward_backward).positions) == count
    assert right >= 18


@both
@pytest.mark.parametrize("options", [{"window": 6}, {"forward_backward": True}])
def test_smoothing_and_averaging_separate_coherent_sources(estimate, options):
    y = draw(np.random.default_rng(0), root=np.array([[1], [1j]]))
    assert len(estimate(y, ARRAY).positions) == 1
    assert_allclose(estimate(y, ARRAY, **options).positions, ANGLES, atol=0.2)


@both
def test_one_snapshot_gives_up_to_half_as_many_tones_as_samples(estimate):
    kernel, frequencies = bm.kernels.Tone(np.arange(12)), np.linspace(-0.41, 0.37, 6)
    y = kernel.atoms(frequencies).sum(1)
    assert_allclose(estimate(y, kernel, 6).positions, frequencies, atol=1e-7)
    with pytest.raises(ValueError, match="at most 6 components"):
        estimate(y, kernel, 7)
    with pytest.raises(ValueError, match="too few to count"):
        estimate(y, kernel, window=10)
    with pytest.raises(ValueError, match="window is 13"):
        estimate(y, kernel, 1, window=13)
