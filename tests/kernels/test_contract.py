"""What every kernel promises."""

import numpy as np
import pytest
from kernels.cases import (
    EVERY,
    axis,
    build,
    cells_at,
    noise_like,
    parameters_of,
    signal,
    two_components,
)
from numpy.testing import assert_allclose
from scipy import ndimage

import basis_mismatch as bm
from basis_mismatch.kernels.geometry import lattice_points

every_kernel = pytest.mark.parametrize("name", EVERY)
every_axis = pytest.mark.parametrize("kind", ["regular", "subset", "scattered"])


def close(actual, desired, tolerance):
    assert_allclose(actual, desired, rtol=0, atol=tolerance * np.abs(desired).max())


def unit_atoms(kernel, positions):
    atoms = kernel.atoms(positions)
    return atoms / np.linalg.norm(atoms, axis=0)


def test_every_exported_kernel_has_a_case():
    built = {type(build(name, axis("regular"))).__name__ for name in EVERY}
    assert built == set(bm.kernels.__all__) - {"Kernel", "Fourier", "Pulse", "Curved", "Shared"}


@every_kernel
@every_axis
def test_derivatives_match_finite_differences(name, kind):
    """In each coordinate, in a free shape, and in what all components share."""
    kernel = build(name, axis(kind))
    positions = np.r_[two_components(kernel)[0], kernel.grid()[3:4]]
    parameters, D = parameters_of(kernel, positions), kernel.dimensions
    jacobian, units = kernel.jacobian(parameters), kernel.units(parameters)
    assert jacobian.shape == (1 + len(parameters), 3, len(kernel.samples))
    close(jacobian[0].T, kernel.atoms(positions), 1e-14)
    for row, slope in enumerate(jacobian[1:]):
        h = 1e-5 * units * (np.arange(len(units)) == row)[:, None]
        change = kernel.jacobian(parameters + h, 0)[0] - kernel.jacobian(parameters - h, 0)[0]
        close(slope, change / (2 * h[row, :, None]), 1e-5 if row < D else 1e-6)
    slopes = jacobian[1 : 1 + D].swapaxes(1, 2)
    close(kernel.derivative(positions), slopes if D > 1 else slopes[0], 1e-14)
    if D == 1:
        h = 1e-4 * units[0]
        bend = (kernel.derivative(positions + h) - kernel.derivative(positions - h)) / (2 * h)
        close(kernel.derivative(positions, 2), bend, 1e-5)


@every_kernel
@every_axis
def test_the_scanner_matches_the_atoms(name, kind):
    kernel = build(name, axis(kind))
    values = np.random.default_rng(0).normal(size=(2, len(kernel.samples)))
    start = two_components(kernel)[0][:1]
    counts = [31] if kernel.dimensions == 1 else [7, 5, 4][: kernel.dimensions]
    steps = np.ravel(cells_at(kernel, start)) / 4
    axes = [a + h * np.arange(n) for a, h, n in zip(start.flat, steps, counts, strict=True)]
    atoms = kernel.atoms(kernel.positions(lattice_points(axes)))
    for power, expected in (1, atoms), (2, atoms**2), (0, np.abs(atoms) ** 2):
        close(kernel.scanner(axes, kernel.shape, power)(values), values @ expected.conj(), 0.02)


@every_kernel
def test_a_signal_is_the_sum_of_its_atoms(name):
    kernel = build(name, axis("subset"))
    positions, amplitudes = two_components(kernel)
    amplitudes = np.c_[amplitudes, amplitudes[::-1], amplitudes**2]
    found = kernel.signal(parameters_of(kernel, positions), amplitudes)
    close(found.T, kernel.atoms(positions) @ amplitudes, 1e-13)


@every_kernel
def test_moved_samples_give_the_atoms_of_those_samples(name):
    """Every other sample moves to its neighbour, whose values the kernel already has."""
    kernel = build(name, axis("regular"))
    positions, amplitudes = two_components(kernel)
    if not kernel.movable:
        with pytest.raises(ValueError, match="cannot be moved"):
            bm.bounds.joint_crb(kernel, positions, amplitudes, 1, sample_std=0.1)
        return
    atoms, odd = kernel.atoms(positions), np.arange(len(kernel.samples)) | 1
    # A sample before a given onset stays silent, wherever it is moved.
    odd[:4] = np.where(atoms[:4].any(1), odd[:4], range(4))
    moved = kernel.moved(kernel.samples[odd] - kernel.samples)
    assert np.allclose(moved.atoms(positions), atoms[odd])
    assert np.array_equal(kernel.atoms(positions), atoms)


@every_kernel
def test_default_grid_covers_the_range_and_shows_an_atom_as_one_lobe(name):
    kernel = build(name, axis("regular"))
    grid = kernel.points("grid", kernel.grid())
    assert kernel.grid().shape == ((grid.size,) if len(grid) == 1 else grid.T.shape)
    assert (grid >= kernel.ranges[:, :1] - 1e-9).all() and (grid < kernel.ranges[:, 1:]).all()
    for position in two_components(kernel)[0]:
        gaps = np.abs(grid.T - position) / cells_at(kernel, [position])
        assert gaps.max(1).min() < 0.6
        fine = kernel.grid(4 if kernel.dimensions == 1 else 2)
        likeness = np.abs(unit_atoms(kernel, [position]).conj().T @ unit_atoms(kernel, fine))
        shape = [len(np.unique(values)) for values in kernel.points("grid", fine)]
        lobes = likeness.reshape(shape) > 0.9 * likeness.max()
        assert ndimage.label(lobes, np.ones([3] * len(shape)))[1] == 1


# Decays all resemble each other, and their cells grow with the rate. Directions meet at a pole.
@pytest.mark.parametrize(
    "name", [name for name, case in EVERY.items() if np.ndim(case[1]) == 0 and "decay" not in name]
)
def test_default_grid_along_one_axis_is_even_and_incoherent(name):
    kernel = build(name, axis("regular"))
    grid = kernel.grid()
    atoms, gaps = unit_atoms(kernel, grid), np.abs(np.subtract.outer(grid, grid))
    if name == "table-periodic":  # Its cells do not divide the period, so the two ends overlap.
        gaps = np.minimum(gaps, kernel.period - gaps)
    assert np.abs(atoms.conj().T @ atoms)[gaps > 0.3 * np.ptp(kernel.limits)].max() < 0.5
    assert_allclose(np.diff(grid), kernel.resolution)


@every_kernel
@every_axis
def test_noise_free_components_are_recovered_exactly(name, kind):
    kernel = build(name, axis(kind))
    positions, amplitudes = two_components(kernel)
    # The truth differs from the values that the kernel starts from.
    shared = {key: each.value + 0.15 * each.unit for key, each in kernel.shared.items()}
    y = signal(kernel.sharing(shared), positions, amplitudes)
    fit = bm.recover(y.reshape(kernel.data_shape), kernel)
    assert (fit.count, fit.stop_reason, fit.notes) == (2, "exact", ())
    assert fit.positions.shape == positions.shape and fit.fitted.shape == kernel.data_shape
    assert np.abs((fit.positions - positions) / cells_at(kernel, positions)).max() < 1e-8
    assert_allclose(fit.amplitudes, amplitudes, atol=1e-8)
    assert_allclose(fit.shapes, kernel.shape, rtol=1e-7)
    assert fit.shared == pytest.approx(shared)


@every_kernel
@pytest.mark.parametrize("noise", ["white", pytest.param("local", marks=pytest.mark.slow)])
def test_results_do_not_depend_on_units_or_origin(name, noise):
    samples = axis("subset")
    kernel = build(name, samples)
    y = signal(kernel, *two_components(kernel))
    y = y + noise_like(y, 1e-3, np.random.default_rng(3))
    # At the default rate, one of so many cases would have a false alarm.
    options = {"noise": noise, "false_alarm": 1e-3}
    fit = bm.recover(y, kernel, **options)
    assert fit.count == 2
    power = np.array(EVERY[name][1])
    for unit, origin, gain in (1e-9, 0, 1e12), (3600.0, 2e9, 1e-12):
        other = bm.recover(gain * y, build(name, unit * samples + origin, unit), **options)
        positions = (other.positions - origin * (power == 1)) / unit**power
        assert (np.abs(positions - fit.positions) < 1e-3 * fit.position_std).all()
        area = unit ** -getattr(kernel, "height_power", 0)
        assert_allclose(other.amplitudes / (gain * area), fit.amplitudes, rtol=1e-4)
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
        shared=fit.shared,
    )
    across = np.abs(fit.amplitudes) * fit.phase_std
    assert_allclose(fit.position_std**2, bound.position_variance, rtol=1e-6)
    assert_allclose(fit.amplitude_std**2 + across**2, bound.amplitude_variance, rtol=1e-6)
    if kernel.shape_name:
        assert_allclose(fit.shape_std**2, bound.shape_variance, rtol=1e-6)
    assert {key: std**2 for key, std in fit.shared_std.items()} == pytest.approx(
        bound.shared_variance, rel=1e-6
    )


@every_kernel
def test_atoms_and_derivatives_feed_omp_and_bice(name):
    kernel = build(name, axis("regular"))
    grid = kernel.grid()
    near = unit_atoms(kernel, two_components(kernel)[0][:1])
    index = np.abs(near.conj().T @ unit_atoms(kernel, grid)).argmax()
    cell = cells_at(kernel, grid[[index]])[0]
    if name == "template-free":  # Its cell is the envelope's, but BiCE must follow the carrier.
        cell = np.pi
    offset = 0.05 * cell * np.squeeze([1, -0.5, 0.3][: kernel.dimensions])
    y = kernel.atoms([grid[index] + offset])[:, 0]
    fit = bm.omp(kernel.atoms(grid), y, sparsity=1)
    corrected = bm.bice(kernel.atoms(grid), kernel.derivative(grid), y, fit.support)
    assert fit.support.tolist() == [index]
    assert abs(corrected.coefficients[index] - 1) < 0.01
    assert np.abs((corrected.offsets[0] - offset) / cell).max() < 0.005


@every_kernel
@pytest.mark.parametrize("samples", [[], [1, 1, 1], [0, np.nan, 2], np.ones((3, 3)), ["a", "b"]])
def test_bad_samples_are_refused_by_name(name, samples):
    with pytest.raises(
        (ValueError, TypeError), match=r"samples|times|frequencies|sensors|positions"
    ):
        build(name, samples)
