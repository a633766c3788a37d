"""Simulated records with known answers, each drawn by a function of a random generator.

A scene states how many records make a test, and what share of the true components may be missed
and how many a record may be invented. It is `exact` if its noise is white and as stated. Without
`bars`, its errors are too large to be Gaussian, and only its components are judged.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import butter, lfilter

import basis_mismatch as bm

TAU = 2 * np.pi
SCENES = {}


@dataclass
class Record:
    """`cell` is the resolution on each axis. A component at one of `extras` is no fault."""

    y: np.ndarray
    kernel: object
    truth: np.ndarray
    cell: object
    options: dict = field(default_factory=dict)
    extras: object = ()


def scene(records=50, missed=0.02, spurious=0.1, exact=False, bars=True):
    def register(draw):
        draw.records, draw.exact = records, exact
        draw.missed, draw.spurious, draw.bars = missed, spurious, bars
        SCENES[draw.__name__] = draw
        return draw

    return register


def normal(rng, *shape):
    """Circular complex noise of unit variance."""
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def spread(rng, count, low, high):
    """One position in the middle half of each of `count` equal parts of a range."""
    return low + (high - low) * (np.arange(count) + rng.uniform(0.25, 0.75, count)) / count


def cosines(rng, t, frequencies, amplitudes=1.0):
    phases = rng.uniform(0, TAU, len(frequencies))
    return (amplitudes * np.cos(TAU * np.outer(t, frequencies) + phases)).sum(1)


def filtered(rng, n, b, a):
    """Stationary filtered noise of unit variance."""
    noise = lfilter(b, a, rng.standard_normal(n + 2000))
    return noise[-n:] / noise[1000:].std()


def in_noise(rng, noise, count=3, amplitudes=1.0, keep=1.0, **options):
    n = len(noise)
    t = np.sort(rng.choice(n, int(keep * n), replace=False))
    f = spread(rng, count, 0.08, 0.45)
    y = cosines(rng, t, f, amplitudes) + noise[t]
    return Record(y, bm.kernels.Sinusoid(t * 1.0), f, 1 / n, options)


def steering(x, degrees):
    return np.exp(1j * TAU * np.outer(x, np.sin(np.radians(degrees))))


# The noise is not white, not Gaussian, or not as stated.


@scene(exact=True)
def white(rng, n=256):
    return in_noise(rng, 0.5 * rng.standard_normal(n))


@scene(records=200, spurious=0.04, exact=True)
def nothing(rng, n=256):
    return in_noise(rng, rng.standard_normal(n), count=0)


@scene(records=100)
def nothing_but_red(rng, n=256, pole=0.95):
    return in_noise(rng, filtered(rng, n, [1], [1, -pole]), count=0)


@scene()
def short_red(rng, n=128, pole=0.9):
    return in_noise(rng, 0.3 * filtered(rng, n, [1], [1, -pole]))


@scene()
def pink(rng, n=512):
    shape = np.arange(1, 4 * n + 2) ** -0.5
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(8 * n)) * shape)[:n]
    return in_noise(rng, 0.5 * noise / noise.std())


@scene()
def random_walk(rng, n=512):
    return in_noise(rng, 0.05 * rng.standard_normal(n).cumsum() + 0.02 * rng.standard_normal(n))


@scene()
def trend(rng, n=512, rise=0.3):
    return in_noise(rng, 0.1 * rng.standard_normal(n) + rise * np.arange(n) / n)


@scene()
def band_pass(rng, n=512, band=(0.3, 0.6)):
    noise = filtered(rng, n, *butter(3, band, "bandpass"))
    return in_noise(rng, 0.3 * noise + 0.003 * rng.standard_normal(n))


@scene()
def red_with_gaps(rng, n=1000, keep=0.3):
    return in_noise(rng, 0.5 * filtered(rng, n, [1], [1, -0.95]), keep=keep)


@scene()
def spikes(rng, n=400, share=0.02):
    noise = 0.2 * rng.standard_normal(n)
    noise[rng.choice(n, int(share * n), replace=False)] += rng.normal(0, 10, int(share * n))
    noise[rng.integers(n)] = -999
    return in_noise(rng, noise)


@scene(exact=True)
def one_precise_sample(rng, n=200, ratio=100):
    errors = np.full(n, 0.1)
    errors[rng.integers(n)] /= ratio
    return in_noise(rng, errors * rng.standard_normal(n), errors=errors)


@scene()
def errors_omit_scatter(rng, n=200):
    errors = 0.03 * np.exp(1.2 * rng.standard_normal(n))
    return in_noise(rng, np.hypot(errors, 0.1) * rng.standard_normal(n), errors=errors)


@scene(records=25)
def peaks_on_a_baseline(rng, n=1000, count=8):
    x = np.arange(n) * 1.0
    centres, widths = spread(rng, count, 0.05 * n, 0.95 * n), rng.uniform(2, 5, count)
    y = np.exp(-0.5 * ((x[:, None] - centres) / widths) ** 2) @ rng.uniform(0.3, 1, count)
    y += 3 * np.exp(-2 * x / n) + np.tanh(6 * (x / n - rng.uniform(0.3, 0.7)))
    return Record(y + 0.02 * rng.standard_normal(n), bm.kernels.Gaussian(x), centres, 8.0)


# The samples are not regular, or not where the file says.


@scene(exact=True)
def bursts(rng, count=8, each=30):
    t = np.sort((rng.uniform(0, 1000, (count, 1)) + rng.uniform(0, 10, (count, each))).ravel())
    f = rng.uniform(0.11, 0.39, 1)
    y = cosines(rng, t, f) + 0.1 * rng.standard_normal(len(t))
    return Record(y, bm.kernels.Sinusoid(t), f, 1e-3)


@scene(exact=True)
def nights(rng, count=120, days=365):
    t = np.sort(rng.choice(days, count, replace=False) + rng.uniform(0, 0.2, count))
    f = rng.uniform(0.3, 0.47, 1)
    y = cosines(rng, t, f) + 0.1 * rng.standard_normal(count)
    return Record(y, bm.kernels.Sinusoid(t), f, 1 / days)


@scene(missed=0.06, spurious=0.2)
def light_curve(rng, seasons=6, each=10):
    nights = [365 * k + rng.choice(90, each, replace=False) for k in range(seasons)]
    t = np.sort(np.concatenate(nights) + rng.uniform(0, 0.2, seasons * each)) + 51000
    f = rng.uniform(1.2, 3.5) * np.arange(1, 4)
    y = 17 + cosines(rng, t, f, np.array([0.4, 0.1, 0.03])) + 0.02 * rng.standard_normal(len(t))
    return Record(y, bm.kernels.Sinusoid(t), f[:1], 1 / np.ptp(t), extras=f[1:])


@scene(records=25)
def rounded_clock(rng, rate=44100, decimals=5, n=2000):
    t = np.arange(n) / rate
    f = rate * rng.uniform(0.1, 0.4, 1)
    y = cosines(rng, t, f) + 0.01 * rng.standard_normal(n)
    return Record(y, bm.kernels.Sinusoid(t.round(decimals)), f, rate / n)


@scene(records=25)
def repeated_stamps(rng, rate=100, decimals=1, n=2000):
    return rounded_clock(rng, rate, decimals, n)


@scene(records=25, exact=True)
def truly_irregular_stamps(rng, n=500):
    """Looks like a rounded clock, but the samples were taken when the file says."""
    t = (np.arange(n) / 30).round(2)
    f = rng.uniform(3, 12, 1)
    y = cosines(rng, t, f) + 0.005 * rng.standard_normal(n)
    return Record(y, bm.kernels.Sinusoid(t), f, 30 / n)


# Many components, close ones, or few measurements.


@scene(records=15, exact=True)
def multisine(rng, n=256, count=30):
    t, f = np.arange(n) * 1.0, spread(rng, count, 0.01, 0.49)
    y = cosines(rng, t, f) + 0.007 * rng.standard_normal(n)
    return Record(y, bm.kernels.Sinusoid(t), f, 1 / n)


@scene(records=30, exact=True)
def short_multisine(rng, n=64, count=8):
    return multisine(rng, n, count)


@scene(records=30, spurious=0.2, exact=True)
def crowded(rng, n=64, count=21, keep=1.0, snr_db=30):
    """Tones at least a bin apart; the SNR is that of their sum."""
    t = np.r_[0, np.sort(rng.choice(np.arange(1, n - 1), int(keep * n) - 2, replace=False)), n - 1]
    f = (np.cumsum(rng.dirichlet(np.ones(count + 1))[1:] * (n - count - 2) + 1) / n) - 0.5
    sizes = rng.uniform(0.6, 1.4, count) * np.exp(1j * TAU * rng.random(count))
    y = np.exp(1j * TAU * np.outer(t, f)) @ sizes
    y += np.sqrt(count) * 10 ** (-snr_db / 20) * normal(rng, len(t))
    return Record(y, bm.kernels.Tone(t * 1.0), f, 1 / n)


@scene(records=30, missed=0.05, spurious=0.4, exact=True)
def crowded_with_gaps(rng, n=64, count=10):
    return crowded(rng, n, count, keep=0.5, snr_db=40)


@scene(records=15, exact=True)
def pulse_train(rng, n=1000, count=25):
    x, centres = np.arange(n) * 1.0, spread(rng, count, 0, n)
    y = np.exp(-((x[:, None] - centres) ** 2) / 18) @ rng.uniform(0.5, 1, count)
    return Record(y + 0.02 * rng.standard_normal(n), bm.kernels.Gaussian(x, 3.0), centres, 7.0)


@scene(records=30, exact=True)
def narrow_on_broad(rng, n=600):
    x, centres = np.linspace(-50, 50, n), np.array([rng.uniform(0.2, 0.3), 0.0])
    y = np.exp(-0.5 * ((x[:, None] - centres) / [0.5, 8]) ** 2) @ [5, 3]
    return Record(y + 0.05 * rng.standard_normal(n), bm.kernels.Gaussian(x), centres, 0.3)


@scene(exact=True)
def close_pair(rng, n=64, gap=0.5):
    t, f = np.arange(n) * 1.0, rng.uniform(-0.4, 0.4) + np.array([0, gap / n])
    y = np.exp(1j * TAU * (np.outer(t, f) + rng.random(2))).sum(1) + 0.02 * normal(rng, n)
    return Record(y, bm.kernels.Tone(t), f, gap / n)


@scene(exact=True)
def dynamic_range(rng, n=256):
    return in_noise(rng, 1e-6 * rng.standard_normal(n), amplitudes=np.array([1e-5, 1, 3e-3]))


@scene(records=10, exact=True)
def damped_modes(rng, n=128, count=15):
    t, f = np.arange(n) / n, spread(rng, count, 5, 50)
    f[1] = f[0] + 0.4
    modes = np.exp(np.outer(t, 1j * TAU * f - rng.uniform(0.5, 12, count)))
    y = modes @ np.exp(1j * TAU * rng.random(count)) + 1e-7 * normal(rng, n)
    return Record(y, bm.kernels.Tone(t, free_damping=True), f, 0.4)


@scene(missed=0.04, spurious=0.4, exact=True)
def few_measurements(rng, n=50, size=200, count=10):
    x, sensing = np.arange(size) * 1.0, rng.standard_normal((n, size)) / np.sqrt(n)
    delays = rng.choice(np.arange(2, size - 2, 2), count, replace=False) + rng.normal(
        0, 0.03, count
    )
    y = sensing @ np.sinc(x[:, None] - delays) @ rng.choice([-1, 1], count)
    options = {"sensing": sensing, "sparsity": count, "grid": x, "grid_std": 0.03}
    return Record(y + 5e-4 * rng.standard_normal(n), bm.kernels.Sinc(x), delays, 1.0, options)


def on_array(rng, sensors, snapshots, degrees, noise, signals=None, atoms=steering, **options):
    """`sensors` is a count, or their places in half wavelengths."""
    x = (np.array(sensors) if np.ndim(sensors) else np.arange(sensors)) / 2
    sensors = len(x)
    degrees = np.asarray(degrees) + rng.uniform(-0.5, 0.5)
    signals = normal(rng, len(degrees), snapshots) if signals is None else signals
    y = atoms(x, degrees) @ signals + noise * normal(rng, sensors, snapshots)
    cell = min(np.degrees(2 / sensors), 2 * np.diff(degrees).min(initial=np.inf))
    return Record(y, bm.kernels.LineArray(x), degrees, cell, {"snapshots": True, **options})


@scene(records=30, exact=True)
def large_array(rng, sensors=64, snapshots=50):
    return on_array(rng, sensors, snapshots, [-20, 10, 12], 0.1)


@scene(records=30, exact=True)
def many_snapshots(rng, sensors=8, snapshots=200):
    return on_array(rng, sensors, snapshots, [-35, 5, 20], 0.1)


@scene(records=30, exact=True)
def nested_array(rng, sensors=(0, 1, 2, 3, 7, 11), count=4, snapshots=200, **options):
    degrees = np.degrees(np.arcsin(np.linspace(-0.8, 0.8, count)))
    return on_array(rng, sensors, snapshots, degrees, 0.3, **options)


@scene(missed=0.01, spurious=0.03, exact=True, bars=False)
def coherent_sources(rng, sensors=16, snapshots=50):
    """Two sources are nearly in opposite phase at the middle of the array."""
    middle = steering([(sensors - 1) / 4], [-20, 10, 14]).T
    signals = normal(rng, 2, snapshots)[[0, 1, 1]] * np.array([[1], [1], [-1]]) / middle
    return on_array(rng, sensors, snapshots, [-20, 10, 14], 1.0, signals=signals, sparsity=3)


# Records that need one of the rarer moves. They are drawn one at a time, and are no scenes.


def fine_grid(rng):
    """Three sources, with a tight prior on a grid of six points to a cell."""
    kernel, grid = bm.kernels.LineArray(np.arange(16) / 2), np.linspace(-60, 60, 90)
    truth, std = grid[rng.integers(0, 18, 3) + 36 * np.arange(3)], 0.0135
    y = kernel.atoms(truth) @ rng.choice([-1, 1], 3) + 1e-4 * normal(rng, 16)
    options = {"grid": rng.normal(grid, std), "sparsity": 3, "grid_std": std}
    return Record(y, kernel, truth, 1.0, options)


def adjacent_pulses(rng):
    kernel, delays = bm.kernels.Sinc(np.arange(100)), np.arange(100) + 0.37
    truth, sensing = delays[40 + rng.choice(5, 4, replace=False)], rng.normal(size=(80, 100))
    y = sensing @ kernel.atoms(truth) @ rng.normal(size=4) + rng.normal(0, 1e-6, 80)
    options = {
        "grid": rng.normal(delays, 0.15),
        "sensing": sensing,
        "sparsity": 4,
        "grid_std": 0.15,
    }
    return Record(y, kernel, truth, 0.01, options)


def blended_pulses(rng, n=200):
    x, centres = np.arange(n) * 1.0, rng.uniform(50, 150) + np.array([0, rng.uniform(4, 7)])
    y = np.exp(-((x[:, None] - centres) ** 2) / 18) @ rng.uniform(0.5, 1, 2)
    return Record(y + 0.002 * rng.standard_normal(n), bm.kernels.Gaussian(x), centres, 2.0)


def tailing_pair(rng, n=300):
    x, centres = np.arange(n) * 1.0, rng.uniform(80, 120) + np.array([0, 11])
    y = bm.kernels.Peak(x, share=0, tail=0.5).atoms(centres, [12, 12]) @ [30, 20]
    return Record(y + 0.005 * rng.standard_normal(n), bm.kernels.Peak(x), centres, 3.0)


def chirped_line(rng, n=400):
    t, f = np.arange(n) * 1.0, spread(rng, 1, 0.05, 0.45)
    y = np.exp(-t / 1500) * np.cos(TAU * f * t + rng.uniform(1.5e-5, 3e-5) * (t - n / 2) ** 2)
    return Record(y + 0.003 * rng.standard_normal(n), bm.kernels.Sinusoid(t), f, 2 / n)


# The kernel is slightly wrong.


def miscalibrated(rng, gain_std=0.0, phase_std=0.0, sample_std=0.0):
    """A `steering` through sensors with errors of these sizes."""

    def atoms(x, degrees):
        gain, phase, shift = rng.normal(size=(3, len(x))) * np.c_[[gain_std, phase_std, sample_std]]
        return ((1 + gain) * np.exp(1j * phase))[:, None] * steering(x + shift, degrees)

    return atoms


@scene()
def wrong_gains(rng):
    return on_array(rng, 10, 60, [-31, 2, 24], 0.02, atoms=miscalibrated(rng, 0.08, 0.05))


@scene()
def misplaced_sensors(rng):
    return on_array(rng, 20, 30, [-50, -12, 35], 0.01, atoms=miscalibrated(rng, sample_std=0.015))


@scene()
def jittered_clock(rng, n=300):
    t, f = np.arange(n) * 1.0, spread(rng, 2, 0.1, 0.45)
    y = cosines(rng, t + rng.normal(0, 0.02, n), f, np.array([1, 0.1]))
    return Record(y + 0.001 * rng.standard_normal(n), bm.kernels.Sinusoid(t), f, 1 / n)


@scene()
def drifting_oscillators(rng, n=384):
    t, f = np.arange(n) * 1.0, spread(rng, 2, -0.5, 0.5)
    phases = rng.normal(0, 0.4 / n**0.5, (n, 2)).cumsum(0) + rng.uniform(0, TAU, 2)
    y = np.exp(1j * (TAU * np.outer(t, f) + phases)).sum(1) + 0.03 * normal(rng, n)
    return Record(y, bm.kernels.Tone(t), f, 1 / n)


@scene(records=12, spurious=0.5)
def peaks_with_wings(rng, n=900):
    x, centres = np.arange(n) * 1.0, spread(rng, 8, 0, n)
    y = (1 + ((x[:, None] - centres) / 5) ** 2) ** -1.5 @ rng.uniform(0.4, 1, 8)
    return Record(y + 0.004 * rng.standard_normal(n), bm.kernels.Gaussian(x), centres, 6.0)


@scene(records=12, spurious=0.5)
def lines_in_an_uneven_field(rng, n=512):
    t, f = np.arange(n) * 1.0, spread(rng, 6, -0.5, 0.5)
    shape = np.exp(-t / 300) * (0.9 * np.exp(-((t / 900) ** 2)) + 0.1 * np.exp(-t / 25))
    y = shape * (np.exp(1j * TAU * np.outer(t, f)) @ rng.uniform(0.3, 1, 6))
    return Record(y + 0.003 * normal(rng, n), bm.kernels.Tone(t, free_damping=True), f, 1 / n)


@scene(records=12, spurious=0.3)
def lossy_line(rng, n=201):
    f, delays = np.linspace(0.2, 1.7, n), spread(rng, 2, 8, 70)
    echoes = np.exp(-1j * TAU * np.outer(f, delays) - 0.008 * np.outer(np.sqrt(f), delays))
    return Record(echoes @ [0.3, 0.6] + 0.004 * normal(rng, n), bm.kernels.Delay(f), delays, 0.6)


@scene(records=20, spurious=0.2)
def spoilt_first_samples(rng, n=256):
    t, f = np.arange(n) * 1.0, spread(rng, 3, -0.5, 0.5)
    y = np.exp(np.outer(t, 1j * TAU * f - 0.01)).sum(1)
    y += (0.003 + 2 * np.exp(-t / 6)) * normal(rng, n)
    return Record(y, bm.kernels.Tone(t, free_damping=True), f, 1 / n)


LINE_DAMPINGS = np.array([50, 50, 50, 50, 50, 50, 50, 25, 285.7, 25, 200])
LINE_SIZES = np.array([75, 150, 75, 150, 150, 150, 150, 150, 1400, 60, 500])


def damped_lines(rng, noise):
    """Eleven lines like those of a phosphorus magnetic resonance spectrum. Two are broad."""
    t, f = np.arange(256) / 3000, np.array([-86, -70, -54, 152, 168, 292, 308, 360, 440, 490, 530])
    y = np.exp(np.outer(t, 1j * TAU * f - LINE_DAMPINGS)) @ LINE_SIZES + noise * normal(rng, 256)
    return Record(y, bm.kernels.Tone(t, free_damping=True), f, 16.0)


def two_stars(rng):
    """Two periods on sixty nights, where the sum of their aliases can be the highest peak."""
    t = np.sort(rng.choice(400, 60, replace=False) + rng.uniform(0, 0.08, 60))
    f = rng.uniform(1, 3, 2)
    y = cosines(rng, t, f) + 0.05 * rng.standard_normal(60)
    return Record(y, bm.kernels.Sinusoid(t), f, 1 / 400)


def scattered_band(rng, n=3000):
    """A band of noise, seen at a fifth of its samples."""
    noise = filtered(rng, n, *butter(2, (0.05, 0.08), "bandpass"))
    return in_noise(rng, 0.5 * noise + 0.05 * rng.standard_normal(n), keep=0.2)


# Kernels with several coordinates, and other shapes.


@scene(records=30, exact=True)
def range_and_doppler(rng, shape=(48, 20), count=5):
    f, t = (np.arange(n) / n for n in shape)
    truth = np.c_[spread(rng, count, 2, shape[0] - 4), rng.uniform(-8, 8, count)]
    atoms = np.exp(1j * TAU * (t[:, None] * truth[:, 1] - f[:, None, None] * truth[:, 0]))
    y = atoms @ np.geomspace(1, 0.1, count) + 0.2 * normal(rng, *shape)
    return Record(y, bm.kernels.Product(bm.kernels.Delay(f), bm.kernels.Tone(t)), truth, 1.0)


@scene(records=20)
def frame_in_red_noise(rng, shape=(40, 28)):
    """The colour lies along the first axis."""
    f, t = (np.arange(n) / n for n in shape)
    truth = np.c_[spread(rng, 2, 8, 16), rng.uniform(-8, 8, 2)]
    atoms = np.exp(1j * TAU * (f[:, None, None] * truth[:, 0] + t[:, None] * truth[:, 1]))
    noise = lfilter([0.2], [1, -0.9], normal(rng, 100 + shape[0], shape[1]), axis=0)[100:]
    kernel = bm.kernels.Product(bm.kernels.Tone(f), bm.kernels.Tone(t))
    return Record(0.3 * atoms.sum(2) + noise, kernel, truth, 1.0)


@scene(records=10)
def frame_with_wrong_antennas(rng, n=64, antennas=8):
    t, x = np.arange(n) / n, np.arange(antennas) / 2
    truth = np.c_[spread(rng, 3, -25, 25), rng.uniform(-50, 50, 3)]
    sensors = (1 + 0.08 * normal(rng, antennas, 1)) * steering(x, truth[:, 1])
    y = np.exp(1j * TAU * np.outer(t, truth[:, 0])) @ sensors.T + 0.03 * normal(rng, n, antennas)
    kernel = bm.kernels.Product(bm.kernels.Tone(t), bm.kernels.LineArray(x))
    return Record(y, kernel, truth, np.array([1.0, 15]))


def on_a_disc(rng, place_std, sensors=20, snapshots=15):
    places = 1.3 * np.sqrt(np.arange(sensors) / sensors) * np.exp(2.4j * np.arange(sensors))
    places = np.c_[places.real, places.imag]
    truth = np.c_[spread(rng, 2, -170, 170), rng.uniform(25, 65, 2)]
    azimuth, elevation = np.radians(truth.T)
    towards = np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)])
    atoms = np.exp(1j * TAU * rng.normal(places, place_std) @ towards)
    y = atoms @ normal(rng, 2, snapshots) + 0.05 * normal(rng, sensors, snapshots)
    return Record(y, bm.kernels.Array(places), truth, 15.0, {"snapshots": True})


@scene(records=30, exact=True)
def flat_array(rng):
    return on_a_disc(rng, 0)


@scene(records=16)
def flat_array_out_of_place(rng):
    return on_a_disc(rng, 0.01)


@scene(records=30, exact=True)
def more_sources_than_sensors(rng):
    return nested_array(rng, (0, 1, 2, 5, 8), 6, 400, uncorrelated=True)


@scene(records=20, exact=True)
def square_waves(rng, n=500):
    t, f = np.arange(n) * 1.0, np.array([rng.uniform(0.011, 0.017), rng.uniform(0.037, 0.041)])
    odd = np.arange(1, 10, 2)
    y = sum(cosines(rng, t, g * odd, 1 / odd) for g in f) + 0.1 * rng.standard_normal(n)
    return Record(y, bm.kernels.Harmonics(t), f, 0.3 / n)


@scene(records=20, missed=0.05, bars=False)
def line_near_a_harmonic(rng, n=256):
    t, f = np.arange(n) * 1.0, rng.uniform(0.05, 0.1)
    lines = np.array([f, 2 * f, 3 * f + 0.1 / n])
    y = cosines(rng, t, lines, np.array([1, 0.5, 0.1])) + 0.01 * rng.standard_normal(n)
    return Record(y, bm.kernels.Harmonics(t), lines[[0, 2]], 0.1 / n)


@scene(records=30)
def few_photons(rng, n=300):
    t, rate = np.linspace(0, 12, n), rng.uniform(0.5, 1, 1)
    y = rng.poisson(40 * np.exp(-rate * t) + 0.4)
    return Record(y, bm.kernels.Decay(t), rate, 0.4, {"errors": "poisson"})


@scene(records=10, spurious=0.3)
def counted_spectrum(rng, n=900, count=7):
    x, centres = np.arange(n) * 1.0, spread(rng, count, 40, n)
    u = (x[:, None] - centres) / (2 + centres / 400)
    peaks = (0.3 / (1 + u**2) + 0.7 * 2 ** -(u**2)) @ rng.permutation(np.geomspace(150, 2e4, count))
    y = rng.poisson(peaks + 10 + 300 / (1 + 9 * x / n)) * (x >= 20)
    return Record(y, bm.kernels.Peak(x), centres, 6.0, {"errors": "poisson"})


@scene(records=20, exact=True)
def late_ring_down(rng, n=400):
    t, f = np.arange(n) * 1.0, spread(rng, 2, 0.05, 0.45)
    since = t - rng.uniform(30, 200)
    y = sum(
        cosines(rng, since, [g]) * np.exp(-d * since) for g, d in zip(f, [0.01, 0.03], strict=True)
    )
    y = y * (since > 0) + 1 + 0.02 * rng.standard_normal(n)
    return Record(y, bm.kernels.Sinusoid(t, free_damping=True), f, 2 / n)


def match(found, wanted, cell):
    """Indices of the pairs that lie within half a cell of each other."""
    if not len(found) or not len(wanted):
        return np.empty(0, int), np.empty(0, int)
    gaps = (found[:, None] - np.asarray(wanted)) / cell
    gaps = np.abs(gaps).reshape(len(found), len(wanted), -1).max(2)
    rows, columns = linear_sum_assignment(np.minimum(gaps, 0.51))
    near = gaps[rows, columns] <= 0.5
    return rows[near], columns[near]


def compared(record, fit):
    """The numbers of missed and of invented components, and the others' errors in their bars."""
    found, true = match(fit.positions, record.truth, record.cell)
    rest = np.delete(fit.positions, found, axis=0)
    invented = len(rest) - len(match(rest, record.extras, record.cell)[0])
    z = (fit.positions[found] - record.truth[true]) / fit.position_std[found]
    return len(record.truth) - len(true), invented, z.ravel()


def fitted(record):
    return bm.recover(record.y, record.kernel, **record.options)
