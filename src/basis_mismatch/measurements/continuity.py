"""Evidence on whether some runs of rows belong together. It needs no fit, and no kernel."""

from collections.abc import Sequence

import numpy as np
import scipy

# Noise alone passes each test about this rarely.
_CHANCE = 1e-4
_MOST_BINS = 2**22
_LONGEST_MEMORY = 24
_MOST_EQUATIONS = 20_000


class Line:
    """The strongest tone in some runs of rows, and the share of their energy that it explains.

    Each run is tapered, so that the other tones leak alike under every reading of x.
    """

    def __init__(self, y: np.ndarray, lengths: Sequence[int], step: float) -> None:
        self._runs, self._step = np.split(np.arange(len(y)), np.cumsum(lengths)[:-1]), step
        self._weights = np.concatenate([np.hanning(length + 2)[1:-1] for length in lengths])
        self._y = y - np.average(y, weights=self._weights)
        self._energy = self._weights @ np.abs(self._y) ** 2 or 1.0

    def together(self, x: np.ndarray) -> float:
        """The share with one amplitude and phase for all runs."""
        return self._best(x, [0], self._peak(x, slice(None)), np.ptp(x))[0]

    def rest(self, x: np.ndarray) -> np.ndarray:
        """The values without that tone."""
        frequency = self._best(x, [0], self._peak(x, slice(None)), np.ptp(x))[1]
        wave = np.exp(2j * np.pi * frequency * (x - x.mean()))[:, None]
        columns = wave if np.iscomplexobj(self._y) else np.c_[wave.real, wave.imag]
        root = np.sqrt(self._weights)
        return self._y - columns @ np.linalg.lstsq(root[:, None] * columns, root * self._y)[0]

    def interleaved(self, x: np.ndarray) -> float:
        """The same for the first run's tone or its nearest aliases, which the others tell apart."""
        aliases = self._peak(x, self._runs[0]) + np.array([-1, 0, 1]) / self._step
        return max(self._best(x, [0], alias, np.ptp(x))[0] for alias in aliases)

    def apart(self, x: np.ndarray) -> float:
        """The share with an amplitude and a phase for each run."""
        longest, starts = max(self._runs, key=len), [run[0] for run in self._runs]
        peaks = self._peak(x, slice(None)), self._peak(x, longest)
        return max(self._best(x, starts, peak, np.ptp(x[longest]))[0] for peak in peaks)

    def chance(self, share: float, runs: int) -> float:
        """How much more so many amplitudes and phases may explain in what a share leaves."""
        return self._noise(share) * scipy.special.chdtri(2 * runs, _CHANCE)

    def chance_of_search(self, share: float) -> float:
        """How much the best of all frequencies may explain there."""
        return self._noise(share) * 2 * np.log(len(self._y) / _CHANCE)

    def _noise(self, share: float) -> float:
        """The share that one real coefficient takes of the rest, on average."""
        return (1 - share) * (self._weights @ self._weights) / self._weights.sum() ** 2

    def _peak(self, x: np.ndarray, rows: slice | np.ndarray) -> float:
        """The periodogram's highest frequency up to half the rate, from x rounded to fine bins."""
        x, values = x[rows] - x[rows].min(), (self._weights * self._y)[rows]
        width = max(self._step / 4, 4 * x.max() / _MOST_BINS)
        binned = np.zeros(scipy.fft.next_fast_len(int(4 * x.max() / width) + 8), complex)
        np.add.at(binned, np.rint(x / width).astype(int), values)
        frequencies = np.fft.fftfreq(len(binned), width)
        heights = np.abs(scipy.fft.fft(binned)) * (np.abs(frequencies) <= 0.5 / self._step)
        return frequencies[heights.argmax()]

    def _best(
        self, x: np.ndarray, starts: list[int], near: float, span: float
    ) -> tuple[float, float]:
        """The greatest share near a frequency, for groups of rows with these starts; and where."""
        cycles = (x - x.mean()) / span

        def loss(shift: float) -> float:
            def sums(values: np.ndarray) -> np.ndarray:
                return np.add.reduceat(self._weights * values, starts)

            wave = np.exp(-2j * np.pi * (near * span + shift) * cycles)
            product, total = sums(self._y * wave), sums(np.ones(len(x)))
            if np.iscomplexobj(self._y):
                return -(np.abs(product) ** 2 / total).sum()
            # Least squares on a cosine and a sine, which overlap by the mean of wave².
            overlap = (1 - 1e-9) * sums(wave**2) / total
            explained = np.abs(product) ** 2 - (product**2 * overlap.conj()).real
            return -(2 * explained / (total * (1 - np.abs(overlap) ** 2))).sum()

        best = scipy.optimize.minimize_scalar(loss, bounds=(-0.5, 0.5), options={"xatol": 1e-3})
        return -best.fun / self._energy, near + best.x / span


def signal_energy(y: np.ndarray) -> float:
    """The energy about the mean, in those bins of the spectrum that stand above its noise."""
    power = np.abs(scipy.fft.fft(y - y.mean())) ** 2 / len(y)
    noise = np.median(power) / np.log(2)
    return float(power[power > noise * np.log(len(y) / _CHANCE)].sum())


def breaks_at(y: np.ndarray, seams: np.ndarray) -> bool:
    """Whether the values before a seam predict the next one far worse than they do elsewhere."""
    memory = min(_LONGEST_MEMORY, int(np.median(np.diff(seams, prepend=0))) // 4)
    seams = seams[seams >= memory]
    if not memory or not seams.size:
        return False
    windows = np.lib.stride_tricks.sliding_window_view(y - np.nanmean(y), memory + 1)
    is_inner = np.ones(len(y), bool)
    is_inner[np.minimum(seams[:, None] + np.arange(memory), len(y) - 1)] = False
    rows = np.flatnonzero(is_inner[memory:])
    inner, across = (
        chosen[~np.isnan(chosen).any(axis=1)]
        for chosen in (windows[rows[:: len(rows) // _MOST_EQUATIONS + 1]], windows[seams - memory])
    )
    if len(inner) < 4 * memory or not len(across):
        return False
    weights = np.r_[-np.linalg.lstsq(inner[:, :-1], inner[:, -1])[0], 1]
    usual, at_seams = (np.abs(each @ weights) ** 2 for each in (inner, across))
    # Twice the limit for Gaussian errors allows for noise that varies along the record.
    limit = 2 * scipy.special.fdtri(len(across), len(inner) - memory, 1 - _CHANCE)
    rounding = 1e-12 * np.nanvar(y)
    return bool(at_seams.mean() > limit * usual.sum() / (len(inner) - memory) + rounding)
