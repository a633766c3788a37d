"""Small records in each layout of data, with flaws that bring out the terms."""

from dataclasses import dataclass, field
from functools import cache
from unittest import mock

import numpy as np
from scipy.signal import lfilter

import basis_mismatch as bm
from basis_mismatch import kernels as K
from basis_mismatch.pursuit import records
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import refine

T, RNG = np.arange(96.0), np.random.default_rng(0)
SENSORS, FREQUENCIES = np.arange(12) / 2, 0.1 + T / 96


@dataclass
class Layout:
    """`other` is the kernel that made the data, if the flaw is a wrong one."""

    kernel: object
    positions: list
    other: object = None
    shape: float | None = None
    snapshots: int = 1
    options: dict = field(default_factory=dict)


LAYOUTS = {
    "real": Layout(K.Sinusoid(T), [0.13, 0.31]),
    "scattered": Layout(
        K.Tone(np.sort(RNG.uniform(0, 160, 160))),
        [-0.2, 0.31],
        options={"errors": np.exp(RNG.normal(size=160))},
    ),
    "damped": Layout(K.Tone(T, free_damping=True), [-0.2, 0.31], shape=0.02),
    "echoes": Layout(K.Delay(FREQUENCIES), [20, 55], K.Delay(FREQUENCIES, loss=0.02)),
    "peaks": Layout(K.Peak(T, share=0.3), [25, 62], K.Peak(T, share=0.3, tail=0.7), 5.0),
    "pulses": Layout(K.Gaussian(T[:48], 2), [15, 33], K.Peak(T[:48], 4.7, 1), snapshots=4),
    "array": Layout(
        K.LineArray(SENSORS), [-20, 25], K.LineArray(SENSORS + RNG.normal(0, 0.03, 12)), None, 12
    ),
    "frame": Layout(K.Product(K.Delay(T[:24] / 24), K.Tone(T[:6])), [[5, 0.1], [14, -0.3]]),
    "sensed": Layout(
        K.Tone(T), [-0.2, 0.31], options={"sensing": np.linalg.qr(RNG.normal(size=(96, 80)))[0].T}
    ),
}
FLAWS = "kernel", "gains", "fading", "leak", "dead", "own"
FLAWS += "spike", "colour", "band", "swell", "uneven", "step"


def record(name, flaw, seed=0):
    """The data of a layout with one of the `FLAWS`, or with none."""
    layout, rng = LAYOUTS[name], np.random.default_rng(seed)
    kernel = (flaw == "kernel" and layout.other) or layout.kernel
    is_real = kernel.real_part or not kernel.is_complex

    def normal(*shape):
        return rng.normal(size=(*shape, 2)) @ [1, 1j] if not is_real else rng.normal(size=shape)

    shapes = None if layout.shape is None else [layout.shape] * 2
    atoms = kernel.atoms(layout.positions, shapes)
    atoms, size = atoms / np.abs(atoms).max(0), len(atoms)
    u = np.linspace(0, 1, size)[:, None]
    atoms = {
        "gains": atoms * (1 + 0.1 * normal(size, 1)),
        "fading": atoms * (1 + 0.15 * np.cos(9 * u)),
        "leak": lfilter([1, 0.2, 1], [1], atoms, axis=0) * 0.2 + atoms,
        "dead": atoms * (np.arange(size) != 5)[:, None],
        "own": atoms + 0.1 * normal(size, 2),
    }.get(flaw, atoms)
    stated = layout.options.get("errors", 1) if flaw != "kernel" else 1
    noise = 0.01 * normal(size, layout.snapshots) * np.reshape(stated, (-1, 1))
    noise = {
        "spike": noise * np.where(np.arange(size)[:, None] == 7, 60, 1),
        "colour": lfilter([1], [1, -0.9], noise, axis=0),
        "band": noise + lfilter([1], [1, -0.8], noise, axis=0) * (-1) ** np.arange(size)[:, None],
        "swell": noise * (1 + 40 * np.exp(-30 * u)),
        "uneven": noise * (1 + 5 * (np.arange(size)[:, None] % 2)),
        "step": noise + 0.3 * (u > 0.6),
    }.get(flaw, noise)
    y = atoms @ (np.ones((2, 1)) if layout.snapshots == 1 else normal(2, layout.snapshots))
    y = (y.real if is_real else y) + noise
    y = layout.options["sensing"] @ y if "sensing" in layout.options else y
    return y if layout.snapshots > 1 else y[:, 0]


def recovered(name, y):
    layout = LAYOUTS[name]
    return bm.recover(y, layout.kernel, snapshots=layout.snapshots > 1, **layout.options)


class _Started(Exception):
    pass


@cache
def plain_fit(name, flaw, seed=0):
    """The true components, refined in white noise under the exact kernel."""
    layout, search = LAYOUTS[name], mock.Mock(side_effect=_Started)
    with mock.patch.multiple(records, pursue=search, is_simple=lambda _: False):
        try:
            recovered(name, record(name, flaw, seed))
        except _Started:
            problem = search.call_args.args[0].problem
    points = np.reshape(layout.positions, (2, -1)).T * 1.0
    parameters = layout.kernel.parameters(points, layout.shape or layout.kernel.shape)
    return refine(Mixture(problem, parameters))
