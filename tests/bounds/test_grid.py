import numpy as np
import pytest
from bounds.sampling import assert_agrees, assert_rejects, both_fields, normal, squares
from scipy import stats

from basis_mismatch import bounds

TIMES, POSITIONS, S = np.linspace(-0.7, 1.3, 24)[:, None], np.array([2.0, 7.0, 13.5]), [0, 1, 2]
MISMATCH, NOISE, V, TRIALS = 1e-3, 2e-7, 0.7, 10_000


def atoms(positions, field, order=0):
    """Tones, or their real parts, differentiated `order` times by frequency."""
    tones = (1j * TIMES) ** order * np.exp(1j * TIMES * positions[..., None, :])
    return tones.real if field == "real" else tones


def model(field):
    return *(atoms(POSITIONS, field, order) for order in range(3)), S


def bice_errors(rng, theta, field, noise=0.0, shape=2.0, off_grid=False):
    """θ̂ − θ for the exact kernel, with a new grid in each trial."""
    law = stats.gennorm(shape)
    moved = POSITIONS + law.rvs((TRIALS, 3), random_state=rng) * np.sqrt(MISMATCH / law.var())
    true, assumed = (moved, POSITIONS) if off_grid else (POSITIONS, moved)
    y = atoms(true, field) @ theta[..., None] + normal(rng, (TRIALS, 24, 1), noise, field)
    both = np.concatenate([atoms(assumed, field), atoms(assumed, field, 1)], axis=-1)
    return np.linalg.solve(both.conj().mT @ both, both.conj().mT @ y)[:, :3, 0] - theta


@both_fields
def test_bias(field):
    theta = np.array([1.0, -2.0, 0.5])
    errors = bice_errors(np.random.default_rng(0), theta, field).real
    corrected = bounds.bice_bias(*model(field), theta, MISMATCH).real
    printed = bounds.bice_bias_as_printed(*model(field), theta, MISMATCH).real
    for k in S:
        assert_agrees(errors[:, k], corrected[k])
    assert_rejects(errors[:, 1], printed[1])
    backwards = bounds.bice_bias(*model(field)[:3], S[::-1], theta[::-1], MISMATCH).real
    np.testing.assert_allclose(backwards[::-1], corrected)


@both_fields
@pytest.mark.parametrize(("shape", "off_grid"), [(1.0, False), (2.0, True), (10.0, False)])
def test_error_gap_and_the_ingredients_of_the_iecrb(field, shape, off_grid):
    rng = np.random.default_rng(1)
    theta = normal(rng, (TRIALS, 3), V, field)
    noisy, clean = (bice_errors(rng, theta, field, n, shape, off_grid) for n in (NOISE, 0.0))
    arguments = (*model(field), NOISE, V, MISMATCH)
    assert_agrees(squares(noisy, 1), bounds.bice_error(*arguments, shape))
    assert_rejects(squares(noisy, 1), bounds.bice_error_as_printed(*arguments, shape))
    assert_rejects(squares(noisy, 1), bounds.bice_error_appendix_as_printed(*arguments, shape))

    # For one θ, two independent errors have the squared bias as their mean product.
    through_noise = NOISE * bounds.bice_gains(*model(field))[0]
    bias_and_noise = np.vecdot(noisy, clean).real + through_noise
    assert_agrees(bias_and_noise, bounds.iecrb(*arguments))
    assert_rejects(bias_and_noise, bounds.iecrb_as_printed(*arguments))
    gap = (squares(noisy - clean, 1) - through_noise) / 2
    assert_agrees(gap, bounds.efficiency_gap(*model(field), V, MISMATCH, shape))
    assert_rejects(gap, bounds.efficiency_gap_as_printed(*model(field), V, MISMATCH, shape))


@both_fields
def test_gains_equal_eqs_32_and_33(field):
    H, dH, d2H, _ = model(field)
    projected = H.conj().T @ (np.eye(24) - dH @ np.linalg.pinv(dH))
    inverse = np.linalg.inv(projected @ H)
    curvature = projected @ d2H
    expected = np.trace(inverse), np.trace(curvature.conj().T @ inverse @ inverse @ curvature)
    np.testing.assert_allclose(bounds.bice_gains(*model(field)), np.real(expected), rtol=1e-10)


def test_too_few_measurements():
    H, dH, d2H = np.random.default_rng(2).normal(size=(3, 5, 3))
    assert np.all(bounds.bice_error(H, dH, d2H, S, [0, 1], 1.0, 0.0) == np.inf)
    assert bounds.efficiency_gap(H, dH, d2H, S, 1.0, 1e-3) == np.inf
    with pytest.raises(ValueError, match="BiCE is undefined"):
        bounds.bice_bias(H, dH, d2H, S, [1, 1, 1], 1e-3)
    with pytest.raises(ValueError, match=r"dH has shape \(4, 3\)"):
        bounds.iecrb(H, dH[:4], d2H, S, 1.0, 1.0, 1e-3)


@pytest.mark.parametrize("shape", [0.5, 1, 2, 7.5, np.inf])
@pytest.mark.parametrize("order", [0, 2, 3, 4, 6])
def test_generalized_gaussian_moments(shape, order):
    law = stats.uniform(-1, 2) if shape == np.inf else stats.gennorm(shape)
    moment = bounds.generalized_gaussian_moment(order, law.var(), shape)
    assert moment == pytest.approx(law.moment(order), rel=1e-7, abs=1e-12)


def test_the_printed_moment_is_rejected():
    squared = np.random.default_rng(3).laplace(0, 0.5**0.5, 10_000) ** 2
    assert_agrees(squared, bounds.generalized_gaussian_moment(2, 1.0, 1.0))
    assert_rejects(squared, bounds.generalized_gaussian_moment_as_printed(2, 1.0, 1.0))
