"""`recover` against the subspace methods in NumPy. None is told the number of components."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import basis_mismatch as bm
from basis_mismatch.kernels.base import Kernel
from benchmarks.race import Contender, Referee

TITLE = "Against subspace methods"
SNR_DB, APART = 20, 2
RECORDS = 500
SETTINGS = {"white noise, exact kernel": {"noise": "white", "mismatch": "none"}, "defaults": {}}


def run(referee: Referee) -> None:
    for samples, count, records in (64, 3, 4 * RECORDS), (256, 16, RECORDS):
        kernel, signals, Y = scene(bm.kernels.Tone, samples, count, 1, records)
        column, Y = f"{count} tones in {samples} samples", Y[:, 0]
        _race(referee, column, kernel, signals, Y, "ESPRIT with MDL", _esprit)
    kernel, signals, Y = scene(bm.kernels.LineArray, 16, 4, 200, RECORDS)
    column = "4 sources, 16 sensors, 200 snapshots"
    _race(referee, column, kernel, signals, Y, "root-MUSIC with MDL", _root_music)


def scene(kind: type, samples: int, count: int, snapshots: int, records: int) -> tuple:
    """A kernel, and (N, T, B) signals without and with noise.

    Components lie at random, `APART` cells or more from each other, and within 6 dB in power.
    """
    random, is_array = np.random.default_rng(0), kind is bm.kernels.LineArray
    kernel, width = kind(np.arange(samples) / (1 + is_array)), 0.85 if is_array else 1
    gap = APART / samples
    turns = np.sort(random.uniform(0, width - (count - is_array) * gap, (records, count)))
    turns += gap * np.arange(count) - width / 2
    atoms = np.exp(2j * np.pi * np.arange(samples)[:, None] * turns[:, None])
    sizes = 2 ** random.uniform(-0.5, 0.5, (records, count, 1))
    signals = atoms @ (sizes * np.exp(2j * np.pi * random.random((records, count, snapshots))))
    signals = signals.transpose(1, 2, 0)
    noise = random.normal(size=(*signals.shape, 2)) @ [1, 1j] * np.sqrt(10 ** (-SNR_DB / 10) / 2)
    return kernel, signals, signals + noise


def _race(
    referee: Referee,
    column: str,
    kernel: Kernel,
    signals: np.ndarray,
    Y: np.ndarray,
    name: str,
    peer: Callable,
) -> None:
    records = Y.shape[-1]
    few = range(RECORDS // 5)
    contenders = [Contender(f"NumPy's {name}", len(few), lambda: [peer(Y[..., k]) for k in few])]
    for label, options in SETTINGS.items():
        solve = partial(bm.recover, Y, kernel, snapshots=Y.ndim == 3, **options)
        contenders.append(
            Contender(label, records, solve, lambda fit: fit.fitted.reshape(-1, records))
        )
    referee.race("`recover`", column, contenders, signals.reshape(-1, records))


def _subspaces(snapshots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the signal and of the noise, by Wax and Kailath's MDL."""
    size, number = snapshots.shape
    values, vectors = np.linalg.eigh(snapshots @ snapshots.conj().T)
    left = np.arange(1, size + 1)
    misfit = left * np.log(values.cumsum() / left) - np.log(values).cumsum()
    noisy = 1 + (number * misfit + (size - left) * (size + left) * np.log(number) / 2).argmin()
    return vectors[:, noisy:], vectors[:, :noisy]


def _rebuilt(y: np.ndarray, roots: np.ndarray) -> np.ndarray:
    atoms = np.exp(1j * np.outer(np.arange(len(y)), np.angle(roots)))
    adjoint = atoms.conj().T
    return (atoms @ np.linalg.solve(adjoint @ atoms, adjoint @ y)).ravel()


def _esprit(y: np.ndarray) -> np.ndarray:
    signal = _subspaces(sliding_window_view(y, len(y) // 3).T)[0]
    return _rebuilt(y, np.linalg.eigvals(np.linalg.lstsq(signal[:-1], signal[1:])[0]))


def _root_music(y: np.ndarray) -> np.ndarray:
    signal, noise = _subspaces(y)
    projector = noise @ noise.conj().T
    roots = np.roots([projector.trace(k) for k in range(len(y) - 1, -len(y), -1)])
    inside = roots[np.abs(roots) <= 1]
    return _rebuilt(y, inside[np.argsort(-np.abs(inside))[: signal.shape[1]]])
