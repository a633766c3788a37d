"""The misspecified bound, against SciPy's least squares and against the bound of an exact model."""

import numpy as np
import pytest
from kernels.cases import K
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import basis_mismatch as bm

X = np.arange(24.0)
CASES = {
    "array": (K.LineArray(X[:8] / 2), [-10.0, 25.0], [[1, 1j], [0.5j, -1]]),
    "sinusoids": (K.Sinusoid(X), [0.11, 0.3], [1j, 0.7]),
    "pulses": (K.Gaussian(X, 2), [7.2, 15.5], [1.0, 0.6]),
    "frame": (K.Product(K.Tone(X[:5]), K.Delay(X[:4])), [[0.1, 0.3], [-0.3, 0.7]], [1, 1j]),
}


def signal_of(kernel, atoms, amplitudes):
    total = atoms @ amplitudes
    return total.real if kernel.real_part else total


@pytest.mark.parametrize(
    "case",
    [*CASES.values(), (K.Tone(X, 0.02, free_damping=True), [0.1], [1j])],
    ids=[*CASES, "damped"],
)
def test_without_mismatch_it_is_the_joint_bound(case):
    kernel, positions, amplitudes = case
    sensing = np.random.default_rng(0).normal(size=(len(kernel.samples) - 1, len(kernel.samples)))
    signal, levels = signal_of(kernel, kernel.atoms(positions), amplitudes), [1e-3, 1]
    exact = bm.bounds.joint_crb(kernel, positions, amplitudes, levels, sensing)
    for given in signal, sensing @ signal:
        found = bm.bounds.misspecified_crb(kernel, given, positions, levels, sensing)
        assert_allclose(found.position_variance, exact.position_variance, 1e-6)
        assert_allclose(found.amplitude_variance, exact.amplitude_variance, 1e-6)
        assert found.position_floor.max() < 1e-18


@pytest.mark.parametrize("name", CASES)
def test_it_is_the_bias_and_the_sensitivity_of_least_squares(name):
    """The fit's derivative in each real value of the data gives its variance in small noise."""
    kernel, positions, amplitudes = CASES[name]
    atoms, shape = kernel.atoms(positions), np.shape(positions)
    gains = 1 + 0.25 * np.random.default_rng(1).normal(size=atoms.shape)
    signal = signal_of(kernel, gains * atoms, amplitudes)
    start = np.r_[np.ravel(positions), np.ravel(amplitudes).view(float)]

    def split(values):
        linear = values[np.prod(shape) :].copy().view(np.asarray(amplitudes).dtype)
        return values[: np.prod(shape)].reshape(shape), linear.reshape(np.shape(amplitudes))

    def fitted(data):
        def residual(values):
            at, sizes = split(values)
            return signal_of(kernel, kernel.atoms(at), sizes).ravel().view(float) - data

        limits = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
        return least_squares(residual, start, "3-point", **limits).x

    data, step = signal.ravel().view(float), 1e-3
    start = best = fitted(data)
    slopes = [split((fitted(data + step * each) - best) / step) for each in np.eye(len(data))]
    noise = 1 + np.iscomplexobj(signal)
    found = bm.bounds.misspecified_crb(kernel, signal, positions, noise, amplitudes=amplitudes)
    for k, (variance, floor, truth) in enumerate(
        [
            (found.position_variance, found.position_floor, positions),
            (found.amplitude_variance, found.amplitude_floor, amplitudes),
        ]
    ):
        assert_allclose(floor, np.abs(split(best)[k] - truth) ** 2, 1e-4)
        assert_allclose(variance - floor, sum(np.abs(each[k]) ** 2 for each in slopes), 5e-3)
    assert_allclose(
        found.takeover / noise,
        found.position_floor / (found.position_variance - found.position_floor),
    )


def test_a_signal_of_another_size_is_refused():
    with pytest.raises(ValueError, match="signal has 5 rows, but there are 24 measurements"):
        bm.bounds.misspecified_crb(K.Tone(X), np.ones(5), [0.1], 1)
