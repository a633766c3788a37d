"""What every kernel promises."""

import numpy as np
import pytest
from kernels.cases import KERNELS, axis, build, noise_like, signal, two_components
from numpy.testing import assert_allclose

import basis_mismatch as bm

every_kernel = pytest.mark.parametrize("name", KERNELS)
every_axis = pytest.mark.parametrize("kind", ["regular", "subset", "scattered"])


def close(actual, desired, tolerance):
    assert_allclose(actual, desired, rtol=0, atol=tolerance * np.abs(desired).max())


def test_every_exported_kernel_has_a_case():
    built = {type(build(name, axis("regular"))).__name__ for name in KERNELS}
    assert built == set(bm.kernels.__all__) - {"Kernel", "Fourier", "Pulse"}


@every_kernel
@every_axis
def test_derivatives_match_finite_differences(name, kind):
    kernel = build(name, axis(kind))
    positions = np.r_[two_components(kernel)[0], kernel.grid()[3]]
    h = 1e-4 * kernel.resolution
    slope = (kernel.atoms(positions + h) - kernel.atoms(positions - h)) / (2 * h)
    bend = (kernel.derivative(positions + h) - kernel.derivative(positions - h)) / (2 * h)
    assert slope.shape == (len(kernel.samples), 3)
    close(kernel.derivative(positions), slope, 1e-5)
    close(kernel.derivative(positions, 2), bend, 1e-5)
    if kernel.shape_name:
        shapes, h = np.full(3, kernel.shape), 1e-5 * kernel.shape
        change = kernel.atoms(positions, shapes + h) - kernel.atoms(positions, shapes - h)
        close(
            kernel.shape_rows(positions, shapes, kernel.atoms(positions).T).T, change / h / 2, 1e-6
        )


@every_kernel
@every_axis
def test_fast_correlation_matches_the_atoms(name, kind):
    kernel = build(name, axis(kind))
    values = np.random.default_rng(0).normal(size=(2, len(kernel.samples)))
    start, step = two_components(kernel)[0][0], kernel.resolution / 4
    atoms = kernel.atoms(start + step * np.arange(31))
    for power, expected in (1, atoms), (2, atoms**2), (0, np.abs(atoms) ** 2):
        found = kernel.correlate(values, start, step, 31, kernel.shape, power)
        close(found, values @ expected.conj(), 0.02)


@every_kernel
def test_moved_samples_give_the_atoms_of_those_samples(name):
    """Every other sample moves to its neighbour, whose values the kernel already has."""
    kernel = build(name, axis("regular"))
    positions = kernel.limits[0] + np.ptp(kernel.limits) * np.array([0.3, 0.62])
    atoms, even = kernel.atoms(positions), 1 - np.arange(256) % 2
    assert np.allclose(kernel.moved(even).atoms(positions), atoms[1::2].repeat(2, 0))
    assert np.array_equal(kernel.atoms(positions), atoms)


@every_kernel
def test_default_grid_is_unambiguous(name):
    kernel = build(name, axis("regular"))
    grid = kernel.grid()
    atoms = kernel.atoms(grid) / np.linalg.norm(kernel.atoms(grid), axis=0)
    far = np.abs(np.subtract.outer(grid, grid)) > 0.3 * np.ptp(kernel.limits)
    assert np.abs(atoms.conj().T @ atoms)[far].max() < 0.5
    assert_allclose(np.diff(grid), kernel.resolution)
    assert kernel.limits[0] - 1e-9 <= grid[0] and grid[-1] < kernel.limits[1]


@every_kernel
@every_axis
def test_noise_free_components_are_recovered_exactly(name, kind):
    kernel = build(name, axis(kind))
    positions, amplitudes = two_components(kernel)
    fit = bm.recover(signal(kernel, positions, amplitudes), kernel)
    assert (fit.count, fit.stop_reason, fit.notes) == (2, "exact", ())
    assert_allclose(fit.positions, positions, rtol=0, atol=1e-8 * kernel.resolution)
    assert_allclose(fit.amplitudes, amplitudes, atol=1e-8)
    assert_allclose(fit.shapes, kernel.shape, rtol=1e-7)


@every_kernel
@pytest.mark.parametrize("noise", ["white", "local"])
def test_results_do_not_depend_on_units_or_origin(name, noise):
    samples = axis("subset")
    kernel = build(name, samples)
    y = signal(kernel, *two_components(kernel))
    y = y + noise_like(y, 1e-3, np.random.default_rng(3))
    fit = bm.recover(y, kernel, noise=noise)
    assert fit.count == 2
    power = KERNELS[name][1]
    for unit, origin, gain in (1e-9, 0, 1e12), (3600, 2e9, 1e-12):
        other = bm.recover(gain * y, build(name, unit * samples + origin, unit), noise=noise)
        positions = (other.positions - origin * (power == 1)) / unit**power
        assert (np.abs(positions - fit.positions) < 1e-3 * fit.position_std).all()
        assert_allclose(other.amplitudes / gain, fit.amplitudes, rtol=1e-4)
        assert_allclose(other.position_std / unit**power, fit.position_std, rtol=0.02)


@every_kernel
def test_error_bars_are_the_bound_at_the_estimate(name):
    kernel = build(name, axis("subset"))
    y = signal(kernel, *two_components(kernel))
    y = y + noise_like(y, 1e-4, np.random.default_rng(2))
    fit = bm.recover(y, kernel, sparsity=2, background="trend")
    bound = bm.bounds.joint_crb(
        kernel,
        fit.positions,
        fit.amplitudes,
        fit.noise_variance,
        background="trend",
        shapes=fit.shapes,
    )
    across = np.abs(fit.amplitudes) * fit.phase_std
    assert_allclose(fit.position_std**2, bound.position_variance, rtol=1e-6)
    assert_allclose(fit.amplitude_std**2 + across**2, bound.amplitude_variance, rtol=1e-6)
    if kernel.shape_name:
        assert_allclose(fit.shape_std**2, bound.shape_variance, rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in KERNELS if "free" not in name])
def test_atoms_and_derivatives_feed_omp_and_bice(name):
    kernel = build(name, axis("regular"))
    grid = kernel.grid()
    index = len(grid) // 3
    y = kernel.atoms(grid[index] + 0.05 * kernel.resolution)[:, 0]
    fit = bm.omp(kernel.atoms(grid), y, sparsity=1)
    corrected = bm.bice(kernel.atoms(grid), kernel.derivative(grid), y, fit.support)
    assert fit.support.tolist() == [index]
    assert abs(corrected.coefficients[index] - 1) < 0.01


@every_kernel
@pytest.mark.parametrize("samples", [[], [1, 1, 1], [0, np.nan, 2], np.ones((3, 3)), ["a", "b"]])
def test_bad_samples_are_refused_by_name(name, samples):
    with pytest.raises((ValueError, TypeError), match=r"samples|times|frequencies|sensors"):
        build(name, samples)
