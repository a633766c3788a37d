"""The joint Cramér-Rao bound against closed forms and a numerical Fisher matrix."""

import numpy as np
import pytest
from kernels.cases import EVERY, K, axis, build, cells_at, two_components
from numpy.testing import assert_allclose

import basis_mismatch as bm

joint_crb = bm.bounds.joint_crb


@pytest.mark.parametrize("unit", [1, 1e9, 1e-9])
def test_one_tone_has_the_bound_of_rife_and_boorstyn_in_any_unit(unit):
    bound = joint_crb(K.Tone(np.arange(64) * unit), [0.1 / unit], [1], 0.01)
    closed_form = np.sqrt(6 * 0.01 / (64 * (64**2 - 1))) / (2 * np.pi)
    assert closed_form == pytest.approx(7.6152e-5, rel=1e-5)
    assert_allclose(np.sqrt(bound.position_variance) * unit, closed_form, rtol=1e-10)
    assert_allclose(bound.amplitude_variance, 0.01 / 64, rtol=1e-10)
    assert bound.labels == ("amplitude[0].real", "amplitude[0].imag", "position[0]")


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("grid_std", [None, 0.01])
def test_bound_inverts_the_numerical_fisher_information(name, grid_std):
    rng = np.random.default_rng(0)
    kernel = build(name, axis("scattered"))
    positions, amplitudes = two_components(kernel)
    amplitudes = np.c_[amplitudes, 0.5 * amplitudes[::-1]]
    sensing, errors = rng.normal(size=(60, len(kernel.samples))), rng.uniform(0.5, 2, 60)
    column, cells = rng.normal(size=60), cells_at(kernel, positions)[0]
    shared = {key: each.value + 0.15 * each.unit for key, each in kernel.shared.items()}
    spreads = grid_std and grid_std * cells
    options = {"errors": errors, "background": column, "shared": shared}
    bound = joint_crb(kernel, positions, amplitudes, 0.3, sensing, spreads, **options)
    complex_data = kernel.is_complex and not kernel.real_part
    names = kernel.coordinates if kernel.dimensions > 1 else ["position"]
    cells = dict(zip(names, np.ravel(cells), strict=True))

    def mean(label, step):
        points = positions.reshape(2, -1).T.copy()
        p = dict(zip(names, points, strict=True)) | {"amplitude": amplitudes.astype(complex)}
        p[kernel.shape_name] = np.full(2, kernel.shape)
        p["background"] = np.zeros(2, complex)
        if label not in shared:
            key, index = label.split("]")[0].split("[")
            p[key][tuple(map(int, index.split(",")))] += step * (1j if "imag" in label else 1)
        moved = kernel.sharing({key: v + step * (key == label) for key, v in shared.items()})
        y = sensing @ moved.atoms(points.T, p[kernel.shape_name]) @ p["amplitude"]
        y = ((y + np.outer(column, p["background"])) / errors[:, None]).ravel()
        return np.sqrt(2) * np.r_[y.real, y.imag] if complex_data else y.real

    parts = [".real", ".imag"][: 1 + complex_data]
    labels = [*bound.labels, *(f"background[{t}]{part}" for t in range(2) for part in parts)]
    units = [cells.get(label.partition("[")[0]) for label in labels]
    steps = [1e-5 * (unit or 0.1) for unit in units]
    J = np.array([(mean(x, h) - mean(x, -h)) / (2 * h) for x, h in zip(labels, steps, strict=True)])
    prior = [(grid_std * unit) ** -2 if grid_std and unit else 0 for unit in units]
    size = len(bound.labels)
    expected = np.linalg.inv(J @ J.T / 0.3 + np.diag(prior))[:size, :size]
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert_allclose(bound.covariance / scale, expected / scale, atol=1e-5)
    variance = dict(zip(bound.labels, expected.diagonal(), strict=True))
    assert bound.position_variance.shape == positions.shape
    assert_allclose(bound.position_variance[1], [variance[f"{n}[1]"] for n in names], rtol=1e-5)
    assert bound.shared_variance == pytest.approx({key: variance[key] for key in shared}, rel=1e-5)
    wanted = sum(value for label, value in variance.items() if label.startswith("amplitude[0, 1]"))
    assert bound.amplitude_variance[0, 1] == pytest.approx(wanted, rel=1e-5)


def test_zero_amplitude_has_an_infinite_position_bound_and_spoils_no_other():
    kernel = K.Tone(np.arange(64))
    bound = joint_crb(kernel, [0.1, 0.3], [1, 0], 0.01)
    assert np.isinf(bound.position_variance).tolist() == [False, True]
    assert np.isfinite(bound.amplitude_variance).all()
    assert bound.covariance[-1, -1] == np.inf
    with_prior = joint_crb(kernel, [0.1, 0.3], [1, 0], 0.01, grid_std=1e-3)
    assert with_prior.position_variance[1] == pytest.approx(1e-6)


def test_coincident_components_are_undetermined():
    bound = joint_crb(K.Tone(np.arange(64)), [0.1, 0.1, 0.3], [1, 2, 1], 0.01)
    assert np.isinf(bound.amplitude_variance).tolist() == [True, True, False]
    assert np.isinf(bound.position_variance).tolist() == [True, True, False]


def test_known_positions_give_the_ecrb():
    kernel, positions = K.Sinc(np.arange(50)), [10.2, 11.0, 30.7]
    bound = joint_crb(kernel, positions, [1, -2, 3], 0.1, grid_std=0)
    H = kernel.atoms(positions)
    assert_allclose(bound.amplitude_variance, 0.1 * np.linalg.inv(H.T @ H).diagonal())
    assert not bound.position_variance.any()


@pytest.mark.parametrize("grid_std", [None, 0.01])
def test_an_array_of_noise_variances_equals_one_call_each(grid_std):
    arguments = K.Sinc(np.arange(50)), [10.2, 11.0], [1, -2]
    variances = np.array([1e-16, 1e-3, 10])
    together = joint_crb(*arguments, variances, grid_std=grid_std)
    for index, variance in enumerate(variances):
        alone = joint_crb(*arguments, variance, grid_std=grid_std)
        assert_allclose(together.amplitude_variance[index], alone.amplitude_variance)
        assert_allclose(together.covariance[index], alone.covariance)
