"""NOMP against the joint bound, and its false alarms."""

import numpy as np
import pytest
from bounds.sampling import assert_agrees, normal
from scipy.stats import binomtest

import basis_mismatch as bm


@pytest.mark.slow
def test_it_reaches_the_bound_on_well_separated_tones_and_counts_them():
    rng, kernel, noise = np.random.default_rng(0), bm.kernels.Tone(np.arange(64)), 0.01
    frequencies, a = np.array([-0.3017, 0.1031, 0.1523]), np.array([1, 0.5j, -0.8])
    records = kernel.atoms(frequencies) @ a + normal(rng, (400, 64), noise, "complex")
    found = [bm.nomp(y, kernel, noise_variance=noise).positions for y in records]
    right = np.array([each for each in found if len(each) == 3])
    assert binomtest(400 - len(right), 400, 0.01).pvalue > 1e-3
    bound = bm.bounds.joint_crb(kernel, frequencies, a, noise).position_variance
    assert_agrees(((right - frequencies) ** 2 / bound).mean(1), 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "snapshots"),
    [(bm.kernels.Tone, 1), (bm.kernels.Tone, 40), (bm.kernels.Sinusoid, 1), (bm.kernels.Sinc, 3)],
)
def test_noise_passes_the_threshold_as_often_as_asked(kernel, snapshots):
    rng, field = np.random.default_rng(0), "complex" if kernel is bm.kernels.Tone else "real"
    records, kernel = normal(rng, (200, 32, snapshots), 9.0, field), kernel(np.arange(32))
    found = [bm.nomp(y, kernel, None, 9.0, cycles=0, false_alarm=0.3) for y in records]
    assert_agrees([len(each.positions) > 0 for each in found], 0.3)


def test_it_needs_a_rule_to_stop():
    with pytest.raises(ValueError, match="needs sparsity or noise_variance"):
        bm.nomp(np.ones(8), bm.kernels.Tone(np.arange(8)))


@pytest.mark.parametrize("snapshots", [1, 3])
@pytest.mark.parametrize("kind", [bm.kernels.Tone, bm.kernels.Delay])
def test_the_compiled_steps_for_waves_are_those_for_any_atom(kind, snapshots):
    rng, kernel = np.random.default_rng(snapshots), kind(np.delete(np.arange(43), [5, 6, 20]))
    amplitudes = rng.normal(size=(4, snapshots)) + 1j * rng.normal(size=(4, snapshots))
    y = kernel.atoms([0.11, 0.125, 0.3, 0.499]) @ amplitudes + rng.normal(0, 0.1, (40, snapshots))
    general = bm.nomp(y, kernel, 4, sensing=np.eye(40))
    assert np.abs(bm.nomp(y, kernel, 4).positions - general.positions).max() < 1e-8
