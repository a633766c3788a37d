"""Simulated measurement files with known components, to try the command on."""

import io
import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from basis_mismatch.atomic import atomic


@dataclass(frozen=True)
class Example:
    """A file, the options that analyse it, and the truth, strongest component first.

    Positions with several coordinates are rows, and `unit` has the unit of each after a comma.
    """

    file: str
    content: bytes
    options: str
    positions: np.ndarray
    amplitudes: np.ndarray
    unit: str


def tone() -> Example:
    """A vibration log: three tones and an offset, with 70% of its 1 kHz samples lost."""
    random = np.random.default_rng(4)
    frequencies, amplitudes = np.array([49.83, 52.21, 173.4]), np.array([2.0, 0.8, 0.3])
    times = np.sort(random.choice(1000, 300, replace=False)) / 1000
    waves = np.cos(2 * np.pi * np.outer(times, frequencies) + random.uniform(0, 2 * np.pi, 3))
    values = 1.5 + waves @ amplitudes + random.normal(0, 0.2, len(times))
    content = _csv("time_s,voltage_V", times, values)
    options = "--kernel sinusoid --x time_s --y voltage_V"
    return Example("tone.csv", content, options, frequencies, amplitudes, "Hz")


def echo() -> Example:
    """A cable's reflection from 0.5 to 1.5 GHz: its open end, a connector and a kink."""
    random = np.random.default_rng(2)
    delays, amplitudes = np.array([31.47, 4.26, 18.83]), np.array([0.7, 0.15, 0.04])
    frequencies = np.linspace(0.5, 1.5, 201)
    values = np.exp(-2j * np.pi * np.outer(frequencies, delays)) @ amplitudes
    values += random.normal(0, 0.02, (len(values), 2)) @ [1, 1j]
    content = _csv("frequency_GHz,re,im", frequencies, values.real, values.imag)
    options = "--kernel delay --x frequency_GHz --y re --imag im"
    return Example("echo.csv", content, options, delays, amplitudes, "ns")


def array() -> Example:
    """40 snapshots of three sources, on a thinned array: 12 sensors in 22 places."""
    random = np.random.default_rng(3)
    angles, amplitudes = np.array([-23.6, 12.4, 17.1]), np.array([1.0, 0.6, 0.4])
    wavelength = 0.125
    sensors = np.array([0, 1, 2, 4, 5, 8, 10, 13, 15, 18, 20, 21]) * wavelength / 2
    steering = np.exp(2j * np.pi * np.outer(sensors, np.sin(np.radians(angles))) / wavelength)
    signals = amplitudes[:, None] * np.exp(2j * np.pi * random.uniform(size=(3, 40)))
    snapshots = steering @ signals + random.normal(0, 0.15, (len(sensors), 40, 2)) @ [1, 1j]
    file = io.BytesIO()
    np.savez(file, sensors_m=sensors, snapshots=snapshots)
    options = f"--kernel array --x sensors_m --y snapshots --wavelength {wavelength}"
    return Example("array.npz", file.getvalue(), options, angles, amplitudes, "degrees")


def radar() -> Example:
    """A frame of an FMCW radar: 32 chirps of 64 samples, with four targets."""
    random = np.random.default_rng(1)
    targets = np.array([[1.37, 1.214], [-3.52, 2.871], [-2.95, 2.926], [4.6, 0.655]])
    amplitudes = np.array([1.0, 0.5, 0.3, 0.1])
    chirps, times = np.arange(32) * 0.08, np.arange(64) * 0.125
    turns = chirps[:, None, None] * targets[:, 0] + times[:, None] * targets[:, 1]
    frame = np.exp(2j * np.pi * (turns + random.uniform(size=4))) @ amplitudes
    frame += random.normal(0, 0.3, (*frame.shape, 2)) @ [1, 1j]
    file = io.BytesIO()
    np.savez(file, chirp_ms=chirps, time_us=times, frame=frame.round(4))
    options = "--kernel tone --kernel tone --x chirp_ms --x time_us"
    return Example("radar.npz", file.getvalue(), options, targets, amplitudes, "kHz, MHz")


def spectrum() -> Example:
    """Counts in channels of 0.5 keV: four peaks, of which two overlap, on a level background."""
    random = np.random.default_rng(2)
    centres, areas = np.array([661.66, 609.31, 665.45, 727.33]), np.array([6e3, 2500, 900, 250])
    energies = 560 + np.arange(400) / 2
    squares = (2 * (energies[:, None] - centres) / 3) ** 2
    shapes = 0.1 / np.pi / (1 + squares) + 0.9 * np.sqrt(np.log(2) / np.pi) * 2**-squares
    counts = random.poisson(40 + shapes * (2 / 3) @ areas)
    content = _csv("energy_keV,counts", energies, counts, form="%g")
    options = "--kernel peak --errors poisson"
    return Example("spectrum.csv", content, options, centres, areas, "keV")


EXAMPLES = {"tone": tone, "echo": echo, "array": array, "radar": radar, "spectrum": spectrum}


def write_example(name: str, folder: Path) -> str:
    """Write an example, never over another file, and return what to tell the user."""
    example = EXAMPLES[name]()
    path = folder / example.file
    if path.exists() and path.read_bytes() != example.content:
        raise ValueError(f"{path} exists and is not the example; choose another folder with --out")
    with atomic(path) as (temporary,):
        temporary.write_bytes(example.content)
    truth = []
    for position, amplitude in zip(example.positions, example.amplitudes, strict=True):
        values = zip(np.ravel(position), example.unit.split(", "), strict=True)
        place = ", ".join(f"{value:g} {unit}" for value, unit in values)
        truth.append(f"  {place}, amplitude {amplitude:g}")
    file, out = (shlex.quote(str(place)) for place in (path, folder / name))
    command = f"  basis-mismatch recover {file} {example.options} --out {out}"
    return "\n".join([f"Wrote {path}. Its true components:", *truth, "Try:", command])


def _csv(header: str, *columns: np.ndarray, form: str = "%.4f") -> bytes:
    file = io.BytesIO()
    np.savetxt(file, np.column_stack(columns), form, ",", header=header, comments="")
    return file.getvalue()
