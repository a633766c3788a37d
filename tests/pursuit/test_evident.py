"""What anyone can see in a record comes first in the table, however the record was taken."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from kernels.cases import K
from numpy.testing import assert_allclose
from scipy.signal import lfilter, sawtooth

import basis_mismatch as bm

pytestmark = pytest.mark.slow
TAU, X = 2 * np.pi, np.arange(240.0)


@dataclass
class Record:
    """`positions` scale with the unit of x to this `power`, and areas with the unit itself."""

    kernel: object
    x: np.ndarray
    y: np.ndarray
    positions: np.ndarray
    cell: float
    power: int

    def found(self):
        """The first rows by position, with their sizes."""
        fit = bm.recover(self.y, self.kernel(self.x))
        order = np.argsort(fit.positions[: len(self.positions)])
        return fit.positions[order], np.abs(fit.amplitudes[order])


def red(rng, level):
    return level * lfilter([0.5], [1, -0.85], rng.normal(size=len(X)))


def lines(rng):
    f = np.array([rng.uniform(4, 9), rng.uniform(25, 40)]) / len(X)
    y = np.cos(TAU * (np.outer(X, f) + rng.random(2))) @ rng.uniform(0.5, 1, 2)
    return Record(K.Sinusoid, X, y + X / 500 + red(rng, 0.02), f, 1 / len(X), -1)


def peaks(rng):
    centres = np.array([rng.uniform(60, 90), rng.uniform(150, 180)])
    y = np.exp(-((X[:, None] - centres) ** 2) / 50) @ rng.uniform(0.5, 1, 2)
    return Record(K.Peak, X, y + X / 1000 + red(rng, 0.005), centres, 12, 1)


def decay(rng):
    rate = np.array([rng.uniform(0.02, 0.05)])
    return Record(K.Decay, X, np.exp(-rate * X) + rng.normal(0, 0.005, len(X)), rate, *rate, -1)


def scaled(record, rng):
    factor = 10 ** rng.uniform(-8, 8)
    return replace(record, y=factor * record.y), lambda p, a: (p, a / factor)


def in_other_units(record, rng):
    unit, start = 10 ** rng.uniform(-9, 4), rng.uniform(-1e4, 1e4)
    is_place = record.power == 1
    return replace(record, x=unit * (record.x + start)), lambda p, a: (
        p / unit**record.power - start * is_place,
        a / unit**is_place,
    )


def reversed_(record, rng):
    """Time runs backwards, which a decay would not survive."""
    return replace(
        record, x=-record.x
    ), lambda p, a: (-p[::-1], a[::-1]) if record.power == 1 else (p, a)


def averaged(record, rng):
    """The mean of two samples loses a known share of a wave."""
    x, y = (values.reshape(-1, 2).mean(1) for values in (record.x, record.y))
    is_wave = record.kernel is K.Sinusoid
    return replace(record, x=x, y=y), lambda p, a: (p, a / np.cos(np.pi * p * is_wave))


def noisier(record, rng):
    return replace(record, y=record.y + rng.normal(0, 0.01, len(X))), lambda p, a: (p, a)


@pytest.mark.parametrize("change", [scaled, in_other_units, reversed_, averaged, noisier])
@pytest.mark.parametrize("draw", [lines, peaks, decay])
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
@example(seed=11)
def test_a_harmless_change_leaves_the_evident_components(draw, change, seed):
    if (draw, change) == (decay, reversed_):
        change = lambda r, _: (replace(r, x=r.x[::-1], y=r.y[::-1]), lambda p, a: (p, a))  # noqa: E731
    rng = np.random.default_rng(seed)
    record = draw(rng)
    positions, sizes = record.found()
    assert_allclose(positions, record.positions, atol=0.1 * record.cell)
    other, undone = change(record, rng)
    again = undone(*other.found())
    assert_allclose(again[0], positions, atol=0.05 * record.cell)
    assert_allclose(again[1], sizes, rtol=0.05)


@pytest.mark.parametrize("sparsity", [None, 1, 2])
def test_the_largest_harmonics_of_a_clean_waveform_come_first(sparsity):
    """A triangle's are 8/(πn)² for odd n. Coloured noise could predict it almost perfectly."""
    t, rng = np.arange(1500) / 1500, np.random.default_rng(0)
    y = sawtooth(TAU * 4.3 * t, 0.5) + 1e-3 * np.cos(TAU * 611 * t) + rng.normal(0, 1e-4, len(t))
    fit = bm.recover(y, K.Sinusoid(t), sparsity=sparsity, max_components=12)
    numbers = np.array([1, 3, 5])[:sparsity]
    assert fit.count == (sparsity or fit.count)
    assert_allclose(fit.positions[: len(numbers)], 4.3 * numbers, atol=0.05)
    assert_allclose(abs(fit.amplitudes[: len(numbers)]), 8 / (np.pi * numbers) ** 2, rtol=0.1)


@pytest.mark.parametrize("size", [150, 600, 6000])
def test_more_samples_lose_no_pulse(size):
    t, rng = np.linspace(0, 100, size), np.random.default_rng(size)
    y = np.exp(-(np.abs(t[:, None] - [20, 50, 80]) ** 3) / 60) @ [1, -0.5, 0.25]
    fit = bm.recover(y + lfilter([0.3], [1, -0.7], rng.normal(0, 0.003, size)), K.Gaussian(t))
    assert_allclose(fit.positions, [20, 50, 80], atol=0.3)


@pytest.mark.parametrize("pole", [0.9, 1.0])
def test_red_noise_has_nothing_evident(pole):
    noise = lfilter([1], [1, -pole], np.random.default_rng(1).normal(size=(400, 12)), axis=0)
    fit = bm.recover(noise + np.arange(400)[:, None] / 40, K.Sinusoid(np.arange(400)))
    assert fit.count.sum() <= 1


def test_a_long_record_of_pink_noise_has_few_lines(effort):
    """At a false alarm rate of 1%, two in twelve records would be a chance of 0.6%."""
    size, rng = 20_000, np.random.default_rng(2)
    spectra = np.fft.rfft(rng.normal(size=(12, 4 * size))) / np.arange(1, 2 * size + 2) ** 0.5
    fit = bm.recover(
        np.fft.irfft(spectra)[: effort.size(6, 12), :size].T, K.Sinusoid(np.arange(size))
    )
    assert fit.count.sum() <= 1


@pytest.mark.parametrize("seed", [0, 2, 4, 5])
def test_noise_between_sensors_that_no_formula_fits_is_no_source(seed):
    """Each sensor's own noise has its own level, and then leaks into the next sensors."""
    rng, kernel = np.random.default_rng(seed), K.LineArray(np.arange(12) / 2)

    def normal(*shape):
        return rng.normal(size=(*shape, 2)) @ [1, 1j]

    noise = lfilter([0.8], [1, -0.6], normal(12, 300) * 10 ** rng.uniform(-0.5, 0.3, (12, 1)), 0)
    y = kernel.atoms([12.0]) * (1 + 0.05 * normal(12, 1)) @ normal(1, 300) + 0.1 * noise
    fit = bm.recover(y, kernel, snapshots=True)
    assert fit.count == 1
    assert abs(fit.positions[0] - 12) < min(4 * fit.position_std[0], 2)


def test_a_given_count_keeps_slow_lines_from_the_baseline():
    rng, frequencies = np.random.default_rng(37), np.array([31.3, 1.1, 3.6])
    t = np.sort(rng.uniform(0, 1, 150))
    y = np.cos(TAU * np.outer(t, frequencies) + rng.uniform(0, 6, 3)) @ [3, 1.5, 0.7]
    fit = bm.recover(y + rng.normal(size=150), K.Sinusoid(t), sparsity=3)
    assert_allclose(fit.positions, frequencies, atol=0.5)


def test_a_spur_at_half_the_sampling_rate_is_no_reason_to_widen_the_search():
    y = np.cos(0.3 * X) + 0.2 * (-1) ** X + 0.05 * np.random.default_rng(0).normal(size=len(X))
    fit = bm.recover(y, K.Sinusoid(X))
    assert_allclose(fit.positions, [0.3 / TAU, 0.5], atol=0.3 / len(X))
    assert "nyquist" in [note.kind for note in fit.notes]
    assert fit.verdict == "sound"
