import numpy as np
import pytest
from bounds.sampling import assert_agrees, assert_rejects, both_fields, normal, squares
from hypothesis import given, settings
from hypothesis import strategies as st

import basis_mismatch as bm
from basis_mismatch import bounds

H = np.random.default_rng(0).normal(size=(8, 12))
ON_A_SUPPORT = {
    "ecrb": lambda H, S, noise: bounds.ecrb(H, S, noise),
    "bcrb": lambda H, S, noise: bounds.bcrb(H, S, noise, 0.3, 0.01),
    "bcrb_as_printed": lambda H, S, noise: bounds.bcrb_as_printed(H, S, noise, 0.3, 0.01),
    "calibration_floor": lambda H, S, noise: bounds.calibration_floor(H, S, noise, 0.01, 0.3),
    **{
        name: lambda H, S, noise, name=name: getattr(bounds, name)(
            H, np.sin(H), np.cos(H), S, noise, 0.3, 0.01
        )
        for name in ("bice_error", "bice_error_as_printed", "iecrb", "iecrb_as_printed")
    },
}
every_bound = pytest.mark.parametrize("bound", ON_A_SUPPORT.values(), ids=ON_A_SUPPORT)


@both_fields
def test_least_squares_reaches_the_ecrb(field):
    rng = np.random.default_rng(1)
    H = normal(rng, (12, 20), field=field) * rng.uniform(0.2, 5, 20)
    fit = bm.least_squares(H, normal(rng, (12, 20_000), 0.3, field), [1, 4, 5, 17])
    assert_agrees(squares(fit.values), bounds.ecrb(H, [1, 4, 5, 17], 0.3))


def test_ecrb_keeps_its_digits_for_columns_of_any_norm():
    norms = np.array([1e-40, 1, 1e40])
    expected = np.diag(np.linalg.inv(H[:, :3].T @ H[:, :3])) @ norms**-2
    assert bounds.ecrb(H[:, :3] * norms, [0, 1, 2], 1.0) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("atoms", [H, H[:, [0, 0]] * [1, -3], H[:, :2] * [1, 0]])
def test_ecrb_is_infinite_for_dependent_atoms(atoms):
    assert np.all(bounds.ecrb(atoms, range(atoms.shape[1]), [0, 1e-9]) == np.inf)


@both_fields
def test_calibration_floor_is_the_error_with_known_directions(field):
    rng = np.random.default_rng(2)
    trials, mismatch, noise, v = 20_000, 1e-4, 1e-4, 2.0
    H = normal(rng, (10, 3), 0.1, field) * [0.5, 1, 3]
    directions = H / np.linalg.norm(H, axis=0)
    lengths = np.sum(directions.conj() * (H + normal(rng, (trials, 10, 3), mismatch, field)), 1).T
    theta = normal(rng, (3, trials), v, field)
    y = H @ theta + normal(rng, (10, trials), noise, field)
    errors = squares(np.linalg.lstsq(directions, y)[0] / lengths - theta)
    assert_agrees(errors, bounds.calibration_floor(H, [0, 1, 2], noise, mismatch, v))
    assert_rejects(errors, bounds.ecrb(H, [0, 1, 2], noise))


@every_bound
def test_a_batch_and_an_array_of_noises_equal_single_calls(bound):
    supports = [[3, 0, 7], [5, -1, -1], [-1, -1, -1], [0, 3, 7]]
    noises = [0.0, 1e-3, 2.0]
    expected = [[bound(H, [k for k in S if k >= 0], noise) for S in supports] for noise in noises]
    np.testing.assert_allclose(bound(H, np.transpose(supports), noises), expected, rtol=1e-10)
    assert isinstance(expected[1][0], float)
    assert expected[1][2] == 0


@every_bound
@pytest.mark.parametrize(
    ("atoms", "support", "noise", "message"),
    [
        (H * np.nan, [0], 1, "H must be finite"),
        (H[0], [0], 1, "H must be 2-dimensional"),
        (H, [12], 1, "support holds 12"),
        (H, [2, 2], 1, "atom 2 twice"),
        (H, [0.5], 1, "support must be a whole number"),
        (H, [0], -1, "noise_variance must not be negative"),
        (H, [0], np.nan, "noise_variance must be finite"),
    ],
)
def test_bad_arguments_are_named(bound, atoms, support, noise, message):
    with pytest.raises(ValueError, match=message):
        bound(atoms, support, noise)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(1, 6), st.floats(-12, 3), st.floats(-30, 30))
def test_bounds_are_ordered_and_free_of_units(seed, L, log_noise, log_unit):
    H, S = np.random.default_rng(seed).normal(size=(8, 12)), range(L)
    noise, unit, v = 10**log_noise, 10**log_unit, 0.3
    bayesian = bounds.bcrb(H, S, noise, v)
    assert 0 < bayesian <= min(bounds.ecrb(H, S, noise) * (1 + 1e-9), L * v)
    mismatched = bounds.bcrb(H, S, noise, v, 0.01)
    assert bounds.bcrb(H * unit, S, noise * unit**2, v, 0.01 * unit**2) == pytest.approx(
        mismatched, rel=1e-8, abs=0
    )
    assert bounds.bcrb(H, S, 2 * noise, v, 0.01) >= mismatched * (1 - 1e-12)
