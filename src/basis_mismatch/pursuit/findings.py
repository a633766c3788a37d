"""The kernel's errors that a fit holds: their values, their sizes, and notes that say so."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.observation.mismatch.axis import AxisGains
from basis_mismatch.observation.mismatch.sensors import TOLERANCES, SensorErrors
from basis_mismatch.observation.noise.covariance import Process
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.processes import ramp
from basis_mismatch.pursuit.result import Note

# A line's wander is that of its mean position in each of so many stretches of the record.
_STRETCHES = 32


class Findings:
    """What a mixture says of its kernel.

    Attributes:
        gains, shifts: The fitted factor on each of the kernel's samples, and its displacement.
        sizes: `Recovery.mismatch`, with the components in the order `listed`.
    """

    def __init__(self, mixture: Mixture, listed: NDArray) -> None:
        self._mixture, noise = mixture, mixture.noise
        model, errors, known = (
            mixture.problem.model,
            noise.errors,
            mixture.problem.setup.known_errors,
        )
        values, spreads = np.zeros((len(known), len(model.kernel.samples))), np.zeros(len(known))
        self.sizes: dict[str, Any] = {}
        if isinstance(errors, SensorErrors):
            values, spreads = errors.values.copy(), errors.spreads[:, 0].copy()
        elif isinstance(errors, AxisGains):
            spreads[:2] = errors.spreads[:, 0]
        elif errors:
            exact = mixture.problem.setup.model.signal(mixture.parameters, mixture.amplitudes)
            name = "shape" if model.gains is None else "envelope"
            self.sizes[name] = _sine(mixture.signal(slice(None)), exact)
        for process in noise.processes:
            if kinds := list(process.kinds):
                values[kinds] = noise.expected(process, mixture.misfit[0])
                spreads[kinds] = np.sqrt(process.variances)
        self.gains, self.shifts = SensorErrors(values, spreads).gains, values[2:].T
        if len(known) < 4:
            self.shifts = self.shifts.sum(1)
        if model.gains is not None and not isinstance(errors, SensorErrors):
            self.gains = self.gains * model.gains
        for kind in np.flatnonzero(spreads[:3]):
            self.sizes[TOLERANCES[kind]] = float(known[kind] or spreads[kind] * mixture.level**0.5)
        if noise.owners:
            changes = np.array([self._changes(line) for line in listed])
            numbers = mixture.families[1][listed] if mixture.families else 1
            self.sizes |= {"fading": changes[:, 0], "wander": changes[:, 1] / numbers}

    def _envelope(self, processes: list[Process]) -> tuple[NDArray, NDArray]:
        """The expected factor on a signal at each sample, and that signal's power there."""
        mixture, carriers = self._mixture, processes[0].carriers
        weights = (carriers**2).sum(0).reshape(-1, mixture.problem.model.width).sum(1)
        parts = sum(mixture.noise.expected(process, mixture.misfit[0]) for process in processes)
        change = np.array([1, 1j])[: len(carriers)] @ parts
        change = (change - np.average(change, weights=weights)) * ramp(mixture)
        return 1 + (change if len(carriers) == 2 else change.real), weights

    def _changes(self, line: int) -> tuple[float, float]:
        """How far a line's amplitude varies, relative to its mean, and how far its position."""
        kernel, noise = self._mixture.problem.model.kernel, self._mixture.noise
        if not (own := [process for process in noise.processes if process.owner == line]):
            return 0.0, 0.0
        envelope, weights = self._envelope(own)
        fading, order = _spread(np.abs(envelope), weights), noise.samples.turns
        if not isinstance(kernel, Fourier):
            return fading, 0.0
        x, phases = kernel.samples[order], np.unwrap(np.angle(envelope[order]))
        ends = np.linspace(x[0], x[-1], _STRETCHES + 1)
        return fading, float(
            np.std(np.diff(np.interp(ends, x, phases)) / np.diff(ends)) / 2 / np.pi
        )

    def notes(self) -> Iterator[Note]:
        """One note on all that the components share, and one for each unsteady line."""
        sizes, known = self.sizes, self._mixture.problem.setup.known_errors
        wording = {
            "gain_std": "the samples' gains differ by {percent}",
            "phase_std": "the samples' phases differ by {size:.2g} rad",
            "sample_std": "the samples are out of place by {size:.2g}",
            "envelope": "all lines share an envelope that varies by {percent}",
            "shape": "the pulses' shape differs from the kernel's by {percent}",
        }
        found = [
            text.format(size=sizes[name], percent=f"{100 * sizes[name]:.2g}%")
            for name, text in wording.items()
            if name in sizes and name not in np.compress(known[:3] > 0, TOLERANCES)
        ]
        if found:
            text = (
                f"The kernel is not exact: {'; '.join(found)} (rms). The error bars include that."
            )
            yield Note("mismatch", text)
        for index in np.flatnonzero(sizes.get("fading", [])).tolist():
            text = f"its amplitude varies by {100 * sizes['fading'][index]:.2g}%"
            if wander := sizes["wander"][index]:
                text += f", and it wanders by {wander:.2g}"
            text = (
                f"Component {index + 1} is not steady: {text} (rms). Its error bars include that."
            )
            yield Note("envelope", text, index)


def _spread(values: NDArray, weights: NDArray) -> float:
    """The weighted standard deviation over the size of the mean."""
    mean = np.average(values, weights=weights)
    return float(np.sqrt(np.average(np.abs(values / mean - 1) ** 2, weights=weights)))


def _sine(first: NDArray, second: NDArray) -> float:
    """The share of one signal, in root mean square, that no multiple of the other explains."""
    cosine = np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)
    return float(np.sqrt(max(1 - cosine**2, 0)))
