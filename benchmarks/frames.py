"""`recover` on a radar's frame and cube, against CLEAN on a padded FFT that is told the count."""

import multiprocessing
from functools import reduce

import numpy as np

import basis_mismatch as bm
from benchmarks.race import OURS, Contender, Referee, peak_megabytes

TITLE = "Frames"
SHAPES, WARM_UP, COUNT, PADDING = [(256, 128), (256, 128, 8)], (32, 24), 20, 4


def _wave(shape: tuple[int, ...], frequencies: np.ndarray) -> np.ndarray:
    factors = (
        np.exp(2j * np.pi * f * np.arange(n)) for f, n in zip(frequencies, shape, strict=True)
    )
    return reduce(np.multiply.outer, factors)


def _clean(y: np.ndarray) -> np.ndarray:
    residual, padded = y.copy(), PADDING * np.array(y.shape)
    for _ in range(COUNT):
        spectrum = np.fft.fftn(residual, padded, range(y.ndim))
        top = np.unravel_index(np.abs(spectrum).argmax(), padded)
        residual -= spectrum[top] / y.size * _wave(y.shape, top / padded)
    return y - residual


def _race(shape: tuple[int, ...]) -> tuple[list[Contender], np.ndarray]:
    """Amplitudes span 26 dB, and the weakest is 18 dB below the noise of a sample."""
    random = np.random.default_rng(0)
    sizes = np.geomspace(1, 0.05, COUNT) * np.exp(2j * np.pi * random.random(COUNT))
    signal = sum(size * _wave(shape, random.uniform(-0.4, 0.4, len(shape))) for size in sizes)
    y = signal + random.normal(0, 0.3, (*shape, 2)) @ [1, 1j]
    factors = [bm.kernels.Tone(np.arange(n)) for n in shape[:2]]
    factors += [bm.kernels.LineArray(np.arange(n) / 2) for n in shape[2:]]
    contenders = [
        Contender(OURS, 1, lambda: [bm.recover(y, bm.kernels.Product(*factors)).fitted.ravel()]),
        Contender("CLEAN in NumPy", 1, lambda: [_clean(y).ravel()]),
    ]
    return contenders, signal.reshape(-1, 1)


def _peak(shape: tuple[int, ...]) -> float:
    _race(shape)[0][0].solve()
    return peak_megabytes()


def run(referee: Referee) -> None:
    for shape in SHAPES:
        if referee.wants("`recover`", column := " × ".join(map(str, shape))):
            _race(WARM_UP)[0][0].solve()
            referee.race("`recover`", column, *_race(shape), once=len(shape) > 2)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peak = pool.apply(_peak, [shape])
            referee.note("`recover`", "Peak memory of the process", column, f"{peak:.0f} MB")
