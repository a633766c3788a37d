"""The deterministic bounds where a position has several coordinates, or parameters are tied."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from kernels.cases import K
from numpy.testing import assert_allclose
from scipy.stats import cauchy, norm

import basis_mismatch as bm

RNG = np.random.default_rng(0)
T, PLANE = np.arange(32.0), RNG.uniform(-1, 1, (12, 2))
NAMES = "gain_std", "phase_std", "sample_std"


def plane_waves(r, p):
    azimuth, elevation = np.radians(p.reshape(2, -1))
    towards = np.cos(elevation) * [np.cos(azimuth), np.sin(azimuth)]
    return np.exp(2j * np.pi * (r - PLANE.mean(0)) @ towards)


def frame(_, p):
    rows, columns = np.indices((6, 5)).reshape(2, -1, 1)
    return np.exp(2j * np.pi * ((rows - 2.5) * p[:2] - (columns - 2) * p[2:]))


def peaks(x, p, widths=None):
    centres, widths, share = p[:2], p[2:4] if widths is None else np.array(widths), p[-1]
    gauss = norm.pdf(x[:, None], centres, widths / np.sqrt(8 * np.log(2)))
    return share * cauchy.pdf(x[:, None], centres, widths / 2) + (1 - share) * gauss


class Case(NamedTuple):
    """`atoms` are written out anew, as a function of the samples and the `unknowns`.

    `listed` leads from those to the positions, shapes and shared parameters of the result, and
    `read` gives for each unknown the coordinate whose `grid_std` it has.
    """

    kernel: Any
    positions: Any
    amplitudes: Any
    options: dict
    atoms: Any
    unknowns: list
    read: list
    listed: Any = None


CASES = {
    "planar array": Case(
        K.Array(PLANE),
        [[-40, 25], [100, 50]],
        RNG.normal(size=(2, 5)) + 1j * RNG.normal(size=(2, 5)),
        {"gain_std": 0.02, "phase_std": 0.01, "sample_std": 0.004},
        plane_waves,
        [-40, 100, 25, 50],
        [0, 0, 1, 1],
    ),
    "sensed planar array": Case(
        K.Array(PLANE),
        [[-40, 25], [100, 50]],
        [1, 0.5j],
        {"sample_std": 0.004, "sensing": RNG.normal(size=(9, 12))},
        plane_waves,
        [-40, 100, 25, 50],
        [0, 0, 1, 1],
    ),
    "product": Case(
        K.Product(K.Tone(T[:6]), K.Delay(T[:5])),
        [[0.1, 0.2], [-0.3, 0.45]],
        [1, 0.5j],
        {"gain_std": 0.02, "phase_std": 0.03},
        frame,
        [0.1, -0.3, 0.2, 0.45],
        [0, 0, 1, 1],
    ),
    "shared": Case(
        K.Peak(T),
        [10.2, 19.5],
        [9.0, 5.0],
        {"gain_std": 0.02, "sample_std": 0.03, "shapes": [3, 5], "shared": {"share": 0.6}},
        peaks,
        [10.2, 19.5, 3, 5, 0.6],
        [0, 0],
    ),
    "shared, with known widths": Case(
        K.Peak(T, 4),
        [10.2, 19.5],
        [9.0, 5.0],
        {"gain_std": 0.02, "sample_std": 0.03, "shapes": [3, 5], "shared": {"share": 0.6}},
        lambda x, p: peaks(x, p, [3, 5]),
        [10.2, 19.5, 0.6],
        [0, 0],
    ),
    "harmonics": Case(
        K.Harmonics(T),
        [0.11, 0.27, 3 * 0.11, 2 * 0.11],
        [1, 0.7, 0.5j, -0.3],
        {"gain_std": 0.02, "sample_std": 0.01},
        lambda t, p: np.exp(2j * np.pi * np.outer(t - 15.5, [p[0] / 3, p[1], p[0], p[0] / 1.5])),
        [0.33, 0.27],
        [0, 0],
        [[1 / 3, 0], [0, 1], [1, 0], [2 / 3, 0]],
    ),
}


def jacobians(case):
    """Of the real data: in the amplitudes and unknowns, and in each error over its deviation."""
    kernel, a = case.kernel, np.reshape(case.amplitudes, (len(case.positions), -1)).T.copy()
    M, linear = len(kernel.samples), a.view(float).size
    deviations = np.repeat([case.options.get(n, 0) for n in NAMES], [M, M, kernel.samples.size])
    size = linear + len(case.unknowns)

    def data(point):
        gain, phase, shift = np.split(point[size:] * deviations, [M, 2 * M])
        samples = kernel.samples + shift.reshape(kernel.samples.shape)
        y = (
            point[:linear].view(a.dtype).reshape(a.shape)
            @ case.atoms(samples, point[linear:size]).T
        )
        y = y * (1 + gain) * np.exp(1j * phase) @ case.options.get("sensing", np.eye(M)).T
        is_complex = kernel.is_complex and not kernel.real_part
        return np.sqrt(2) * y.view(float).ravel() if is_complex else y.real.ravel()

    point = np.r_[a.view(float).ravel(), case.unknowns, 0 * deviations]
    steps = np.diag(np.where(np.arange(len(point)) < size, 1e-6, 1e-3))
    J = np.array([(data(point + h) - data(point - h)) / (2 * h.sum()) for h in steps]).T
    return J[:, :size], J[:, size:], linear


def flat(result, kind="variance"):
    """The amplitudes' sum, and then the others in the order of the labels."""
    amplitude, position, shape, shared = (
        getattr(result, f"{name}_{kind}") for name in ("amplitude", "position", "shape", "shared")
    )
    return np.hstack(
        [amplitude.sum(), *position.T, [] if shape is None else shape, *shared.values()]
    )


@pytest.mark.parametrize("variance", [1e-2, 1e-6])
@pytest.mark.parametrize("grid_std", [None, [2e-3, 5e-3], [0, 5e-3], [0, 0]])
@pytest.mark.parametrize("name", CASES)
def test_the_bounds_and_the_mismatched_error_match_finite_differences(name, grid_std, variance):
    case = CASES[name]
    J, U, linear = jacobians(case)
    size, D = J.shape[1], case.kernel.dimensions
    spreads = np.full(size, np.inf)
    if grid_std:
        spreads[linear:][: len(case.read)] = np.take(grid_std, case.read)
        grid_std = grid_std if D > 1 else grid_std[0]
    free = spreads > 0
    listed = np.eye(size)
    if case.listed:
        listed = np.vstack([listed[:linear], case.listed @ listed[linear:]])
    J, listed, prior = J[:, free], listed[:, free], np.diag(spreads[free] ** -2)

    def expected(covariance):
        each = (listed @ covariance @ listed.T).diagonal()
        return np.r_[each[:linear].sum(), each[linear:]]

    exact = np.linalg.inv(J.T @ J / variance + prior)
    hybrid = J.T @ np.linalg.solve(variance * np.eye(len(J)) + U @ U.T, J) + prior
    pulls, plain = exact @ J.T @ U / variance, np.linalg.pinv(J) @ U

    arguments = case.kernel, case.positions, case.amplitudes, variance
    options = case.options | {"grid_std": grid_std}
    calibrated = {key: value for key, value in options.items() if key not in NAMES}
    for given, covariance in (calibrated, exact), (options, np.linalg.inv(hybrid)):
        bound = bm.bounds.joint_crb(*arguments, **given)
        assert_allclose(flat(bound), expected(covariance), rtol=1e-4)
        whole = listed @ covariance @ listed.T
        scale = np.sqrt(np.outer(whole.diagonal(), whole.diagonal()))
        assert (np.abs(bound.covariance - whole) <= 1e-4 * scale).all()
    ignored = bm.bounds.mismatched_error(*arguments, **options)
    assert_allclose(flat(ignored), expected(exact + pulls @ pulls.T), rtol=1e-4)
    assert_allclose(flat(ignored, "floor"), expected(plain @ plain.T), rtol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_an_array_of_noise_variances_comes_first_in_each_result(name):
    case, variances = CASES[name], np.array([[1e-3, 1e-5, 1e-7]])
    arguments = case.kernel, case.positions, case.amplitudes
    for function in bm.bounds.joint_crb, bm.bounds.mismatched_error:
        together, alone = (function(*arguments, v, **case.options) for v in (variances, 1e-5))
        assert together.position_variance.shape == (1, 3, *np.shape(case.positions))
        assert_allclose(together.position_variance[0, 1], alone.position_variance)
        for key, value in alone.shared_variance.items():
            assert together.shared_variance[key][0, 1] == pytest.approx(value)


def test_the_azimuth_of_a_source_overhead_is_undetermined():
    bound = bm.bounds.joint_crb(K.Array(PLANE), [[10, 90], [100, 50]], [1, 1], 0.01)
    assert (bound.position_variance > 360**2).tolist() == [[True, False], [False, False]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid_std": [1, 2, 3]}, "3 values for 2 coordinates"),
        ({"shared": {"share": 0.5}}, "has no free 'share'"),
        ({"positions": [[1, 2, 3]]}, "a column for each of azimuth, elevation"),
        ({"positions": []}, "positions must not be empty"),
        ({"amplitudes": [1, 2]}, "there are 1 positions"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    given = {"positions": [[10, 20]], "amplitudes": [1], "noise_variance": 1} | options
    with pytest.raises(ValueError, match=message):
        bm.bounds.joint_crb(K.Array(PLANE), **given)
