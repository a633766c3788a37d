"""What all the baselines that return positions promise."""

from importlib import import_module

import numpy as np
import pytest
from bounds.sampling import normal
from numpy.testing import assert_allclose

import basis_mismatch as bm
from basis_mismatch.kernels import Delay, LineArray, Product, Sinc, Sinusoid, Tone

SUBSPACE = [bm.root_music, bm.esprit]
GRIDDED = [bm.ogsbi, bm.l1_svd, bm.continuous_bp, bm.sparse_tls]
ALL = [*SUBSPACE, *GRIDDED, bm.nomp, bm.sparse_bayesian, bm.atomic_norm, bm.coarray_music]
SHUFFLED = np.random.default_rng(0).permutation(24)
TONE = Tone(np.arange(16))
SCENES = {
    "array": (LineArray(0.3 + 0.02 * SHUFFLED, wavelength=0.05), [-41.3, 10.2]),
    "tone": (Tone(1e3 + SHUFFLED / 50), [-24.7, 6.1]),
    "delay": (Delay(2e9 + 1e6 * SHUFFLED), [-2.3e-8, 7.1e-7]),
    "sinusoid": (Sinusoid(SHUFFLED), [0.113, 0.371]),
}
OTHERS = {
    "sinc": (Sinc(np.arange(24)), [6.3, 17.8]),
    "scattered": (Tone(np.random.default_rng(1).uniform(0, 24, 30)), [-0.31, 0.12]),
    "product": (Product(Delay(range(6)), LineArray(np.arange(5) / 2)), [[0.21, 12], [0.6, -33]]),
}


def record(kernel, positions, shape, rng):
    a = np.exp(2j * np.pi * rng.random(shape)) if kernel.is_complex else rng.choice([-1, 2], shape)
    y = kernel.atoms(positions) @ a
    return y.real if kernel.real_part else y, a


@pytest.mark.parametrize("estimate", SUBSPACE)
@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("shape", [(2,), (2, 1), (2, 3), (2, 60)])
@pytest.mark.parametrize("sparsity", [2, None])
def test_subspace_methods_are_exact_without_noise(estimate, scene, shape, sparsity):
    kernel, positions = SCENES[scene]
    y, a = record(kernel, positions, shape, np.random.default_rng(0))
    found = estimate(1e-170 * y, kernel, sparsity)
    assert_allclose(found.positions, positions, atol=1e-8 * kernel.resolution, rtol=0)
    assert_allclose(1e170 * found.amplitudes, a, atol=1e-7)


@pytest.mark.parametrize("scene", SCENES | OTHERS)
@pytest.mark.parametrize("shape", [(2,), (2, 40)])
@pytest.mark.parametrize("sensed", [False, True])
def test_nomp_is_exact_and_learning_finds_the_nearest_grid_points(scene, shape, sensed):
    (kernel, positions), rng = (SCENES | OTHERS)[scene], np.random.default_rng(0)
    y, a = record(kernel, positions, shape, rng)
    field = "complex" if np.iscomplexobj(y) else "real"
    sensing = normal(rng, (20, len(y)), field=field) if sensed else None
    y = sensing @ y if sensed else y
    found = bm.nomp(y, kernel, 2, sensing=sensing, cycles=25)
    assert np.abs((found.positions - positions) / kernel.resolution).max() < 1e-6
    assert_allclose(found.amplitudes, a, atol=1e-5)
    found = bm.sparse_bayesian(y, kernel, 2, sensing)
    assert np.abs((found.positions - positions) / kernel.resolution).max() < 1 / 4
    assert found.amplitudes.shape == shape


@pytest.mark.parametrize("estimate", ALL)
def test_nothing_is_found_in_zeros_or_when_nothing_is_asked_for(estimate):
    T = 1 if estimate in (bm.continuous_bp, bm.sparse_tls) else 3
    y = normal(np.random.default_rng(0), (16, T), field="complex")
    for found in estimate(0 * y, TONE, 2), estimate(y, TONE, 0):
        assert (found.positions.shape, found.amplitudes.shape) == ((0,), (0, T))


@pytest.mark.parametrize("estimate", [*GRIDDED, bm.atomic_norm])
@pytest.mark.parametrize("scene", ["array", "tone", "delay"])
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_competitors_leave_the_grid_in_any_unit(estimate, scene, scale):
    kernel, positions = SCENES[scene]
    y, a = record(kernel, positions, (2,), np.random.default_rng(0))
    found = estimate(scale * y, kernel, 2)
    assert_allclose(found.positions, positions, atol=kernel.resolution / 16, rtol=0)
    assert_allclose(np.abs(found.amplitudes) / scale, np.abs(a), rtol=0.02)


@pytest.mark.parametrize("estimate", ALL)
@pytest.mark.parametrize(
    ("y", "sparsity", "message"),
    [
        (np.ones(15), 1, "kernel has 16 samples"),
        (np.ones((16, 2, 2)), 1, "1 or 2-dimensional"),
        (np.ones((16, 0)), 1, "at least one snapshot"),
        (np.full(16, np.nan), 1, "y must be finite"),
        (np.ones(16), -1, "sparsity must be at least 0"),
        (np.ones(16), 1.5, "sparsity must be a whole number"),
        (np.ones(16), 129, "sparsity is 129, but"),
    ],
)
def test_bad_input_is_named(estimate, y, sparsity, message):
    with pytest.raises(ValueError, match=message):
        estimate(y, TONE, sparsity)


@pytest.mark.parametrize(
    ("names", "kernel", "sensing", "message"),
    [
        ("root_music esprit", Sinc(np.arange(8)), False, "the kernel is Sinc"),
        ("root_music esprit", TONE, True, "no sensing matrix"),
        ("root_music esprit", Tone([0, 1, 2, 4, 5]), False, "gaps range from 1 to 2"),
        ("root_music esprit", LineArray([0, 0, 1, 2]), False, "gaps range from 0 to 1"),
        ("root_music esprit", Tone([0, 1.1, 2.03, 2.95]), False, "evenly spaced"),
        ("root_music esprit", Tone(range(8), damping=0.1), False, "without damping"),
        ("nomp", Tone(range(8), free_damping=True), False, "has a free damping"),
        ("atomic_norm coarray_music", Sinc(np.arange(8)), False, "the kernel is Sinc"),
        ("atomic_norm coarray_music", Tone(np.sqrt(range(9))), False, "on a lattice"),
        ("atomic_norm", Tone(range(2000)), False, "up to 1024 samples"),
        ("coarray_music", TONE, True, "no sensing matrix"),
        ("ogsbi l1_svd continuous_bp", Sinusoid(range(8)), False, "tone in place of sinusoid"),
        ("ogsbi l1_svd continuous_bp", OTHERS["product"][0], False, "one number"),
        ("sparse_bayesian", Tone(range(6000)), False, "above its limit"),
    ],
)
def test_a_method_that_does_not_apply_is_refused_with_or_without_data(
    names, kernel, sensing, message
):
    for name in names.split():
        with pytest.raises(ValueError, match=message):
            import_module(f"basis_mismatch.solvers.{name}").check(kernel, sensing, 1)
        if not sensing:
            with pytest.raises(ValueError, match=message):
                getattr(bm, name)(np.ones(len(kernel.samples)), kernel, 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1j],), TypeError, "positions must be real"),
        ((["a"],), TypeError, "positions must"),
        ((np.ones((1, 1, 1)),), ValueError, "positions must be 1 or 2-dimensional"),
        (([1, 2], [1, 2, 3]), ValueError, "a row for each of the 2 positions"),
        (([1], ["a"]), TypeError, "amplitudes must"),
    ],
)
def test_components_are_checked(arguments, error, message):
    with pytest.raises(error, match=message):
        bm.Components(*arguments)
