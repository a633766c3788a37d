"""The hybrid bound and the error of a mismatched fit, against finite differences and simulation."""

import numpy as np
import pytest
from kernels.cases import K, noise_like
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import basis_mismatch as bm

RNG = np.random.default_rng(0)
T, X = np.arange(24.0), np.arange(8) / 2


def wave(x, p):
    return np.exp(2j * np.pi * np.outer(x - 11.5, p))


def bell(x, p, widths=2.0):
    return np.exp(-(((x[:, None] - p) / widths) ** 2) / 2)


# The kernel, its atoms written out anew, positions, amplitudes, and further arguments.
CASES = {
    "array": (
        K.LineArray(X),
        lambda x, p: np.exp(2j * np.pi * np.outer(x - 1.75, np.sin(np.radians(p)))),
        [-20.0, 25.0],
        RNG.normal(size=(2, 6)) + 1j * RNG.normal(size=(2, 6)),
        {"gain_std": 0.02, "phase_std": 0.01, "sample_std": 0.004},
    ),
    "tone": (K.Tone(T), wave, [0.11, 0.3], [1, 0.5j], {"phase_std": 0.02, "sample_std": 0.01}),
    "sinusoid": (
        K.Sinusoid(T),
        wave,
        [0.11, 0.3],
        [1, 0.5j],
        {"gain_std": 0.01, "sample_std": 0.02, "background": "offset", "errors": 1 + T / 10},
    ),
    "pulse": (K.Gaussian(T, 2), bell, [8, 15.5], [1, -0.6], {"gain_std": 0.02, "sample_std": 0.03}),
    "sensed pulse": (
        K.Gaussian(T, 2),
        bell,
        [8, 15.5],
        RNG.normal(size=(2, 3)),
        {"gain_std": 0.02, "sample_std": 0.03, "sensing": RNG.normal(size=(16, 24)) / 4},
    ),
}
NAMES = "gain_std", "phase_std", "sample_std"


class Model:
    """The whitened data as a function of real amplitudes, positions, offsets and sample errors."""

    def __init__(self, name):
        self.kernel, self.atoms, positions, amplitudes, self.options = CASES[name]
        self.arguments = self.kernel, positions, amplitudes
        a = np.reshape(amplitudes, (2, -1)).T.copy()
        self.snapshots, self.dtype = len(a), a.dtype
        self.truth = np.r_[a.view(float).ravel(), positions, [0] * ("background" in self.options)]
        self.linear = a.view(float).size
        deviations = [self.options.get(name, 0) for name in NAMES]
        self.deviations = np.repeat(deviations, len(self.kernel.samples))
        self.width = 2 if self.kernel.is_complex and not self.kernel.real_part else 1

    def data(self, parameters, errors):
        a, positions, offset = np.split(parameters, [self.linear, self.linear + 2])
        gain, phase, shift = (errors * self.deviations).reshape(3, -1)
        atoms = self.atoms(self.kernel.samples + shift, positions)
        y = a.copy().view(self.dtype).reshape(-1, 2) @ atoms.T * (1 + gain) * np.exp(1j * phase)
        y = y @ self.options.get("sensing", np.eye(len(gain))).T + offset.sum()
        y = y / self.options.get("errors", 1)
        return y.view(float).ravel() if self.width == 2 else y.real.ravel()


@pytest.mark.parametrize("grid_std", [None, 1e-3])
@pytest.mark.parametrize("name", CASES)
def test_the_hybrid_bound_inverts_a_finite_difference_fisher_matrix(name, grid_std):
    model, variances = Model(name), np.array([1e-2, 1e-6])
    size = len(model.truth)
    point = np.r_[model.truth, 0 * model.deviations]
    steps = np.diag(np.where(np.arange(len(point)) < size, 1e-6, 1e-3))
    ends = [[model.data(*np.split(point + s * h, [size])) for h in steps] for s in (1, -1)]
    jacobian = np.subtract(*ends) / (2 * steps.diagonal()[:, None])
    prior = 1.0 * (np.arange(len(point)) >= size)
    prior[model.linear : model.linear + 2] = grid_std**-2 if grid_std else 0
    bound = bm.bounds.joint_crb(*model.arguments, variances, grid_std=grid_std, **model.options)
    for index, variance in enumerate(variances):
        fisher = jacobian @ jacobian.T * model.width / variance + np.diag(prior)
        expected = np.linalg.inv(fisher)[: model.linear + 2, : model.linear + 2]
        scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
        assert_allclose(bound.covariance[index] / scale, expected / scale, atol=1e-4)
        assert_allclose(bound.position_variance[index], expected.diagonal()[-2:], rtol=1e-4)
        amplitudes = expected.diagonal()[:-2].sum()
        assert bound.amplitude_variance[index].sum() == pytest.approx(amplitudes, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_mismatched_error_is_that_of_simulated_fits(name, record_property):
    model, rng, trials = Model(name), np.random.default_rng(1), 400
    takeover = bm.bounds.mismatched_error(*model.arguments, 1, **model.options).takeover[0]
    predicted = bm.bounds.mismatched_error(*model.arguments, takeover, **model.options)
    assert predicted.position_variance[0] == pytest.approx(2 * predicted.position_floor[0])
    exact = 0 * model.deviations
    for variance, positions, amplitudes in (
        (0, predicted.position_floor, predicted.amplitude_floor),
        (takeover, predicted.position_variance, predicted.amplitude_variance),
    ):
        squares = []
        for _ in range(trials):
            y = model.data(model.truth, rng.normal(size=len(exact)))
            y = y + noise_like(y, variance / model.width, rng)
            fit = least_squares(lambda p, y=y: model.data(p, exact) - y, model.truth, method="lm")
            squares.append((fit.x - model.truth) ** 2)
        mean = np.mean(squares, 0)
        ratios = np.r_[
            mean[model.linear :][:2] / positions, mean[: model.linear].sum() / amplitudes.sum()
        ]
        record_property("figure", str(ratios))
        assert_allclose(ratios, 1, atol=3.5 * np.sqrt(2 / trials))


@pytest.mark.parametrize("name", CASES)
def test_learning_the_errors_lies_between_knowing_and_ignoring_them(name):
    model, variances = Model(name), np.geomspace(1e-12, 1e4, 9)
    known = {key: value for key, value in model.options.items() if key not in NAMES}
    exact = bm.bounds.joint_crb(*model.arguments, variances, **known).position_variance
    hybrid = bm.bounds.joint_crb(*model.arguments, variances, **model.options).position_variance
    ignored = bm.bounds.mismatched_error(*model.arguments, variances, **model.options)
    assert (exact < hybrid).all() and (hybrid < ignored.position_variance * (1 + 1e-6)).all()
    assert_allclose(hybrid[-1], exact[-1], rtol=1e-5)
    without = bm.bounds.mismatched_error(*model.arguments, variances, **known)
    assert_allclose(without.position_variance, exact)
    assert not without.position_floor.any()


def test_a_phase_slope_across_an_array_is_the_floor_of_one_source():
    """With many snapshots, so that the turn into few is tested too."""
    x, amplitudes = np.arange(200) / 2, np.ones((1, 5000), complex)
    bound = bm.bounds.joint_crb(K.LineArray(x), [0], amplitudes, 1e-4, phase_std=0.1)
    slope = 0.1 / np.linalg.norm(x - x.mean())
    assert np.sqrt(bound.position_variance) == pytest.approx(np.degrees(slope / (2 * np.pi)))


@pytest.mark.parametrize("function", [bm.bounds.joint_crb, bm.bounds.mismatched_error])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain_std": -1}, "gain_std must not be negative"),
        ({"sample_std": np.nan}, "sample_std"),
        ({"gain_std": [0.1, 0.2]}, "gain_std"),
        ({"phase_std": 0.1}, "have no phase"),
    ],
)
def test_bad_tolerances_are_refused_by_name(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(K.Sinc(T), [3.0], [1.0], 1, **options)
