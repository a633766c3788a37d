"""What `recover` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The kinds of note that make a result doubtful.
DOUBTS = "alias", "cancelling", "edge", "weak", "incomplete", "limit", "poor fit"


@dataclass(frozen=True)
class Note:
    """Something that the user should know about a fit.

    Attributes:
        kind: A reason for doubt: "alias", "cancelling", "edge", "weak", "incomplete", "limit" or
            "poor fit". Or something that was learnt and that the error bars include: "coloured
            noise", "drift", "mismatch", "envelope", "outlier", "scatter", "dead", "clipped",
            "step", "clock" or "nyquist".
        text: One sentence for the user.
        component: The index of the component that it concerns, or None.
        position: The alias, or the position of what the fit leaves out, or None. With several
            coordinates it is a tuple.
        sample: The index in y of an outlying measurement, or None.
    """

    kind: str
    text: str
    component: int | None = None
    position: Any = None
    sample: int | None = None


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The residual along the search range, in the units of `noise_variance`.

    Attributes:
        positions: Where it is measured, four points to a cell. With D coordinates these are the D
            axes of a lattice with two points to a cell, whose shape the other fields have.
        power: What an atom there explains of the residual; white noise gives its variance.
        level: The noise level that the fit assumes there.
        threshold: The power that a further component would need.
    """

    positions: Any
    power: NDArray
    level: NDArray
    threshold: NDArray


@dataclass(frozen=True, eq=False)
class Recovery:
    """S components with their standard errors, the largest amplitude first.

    Shapes are those for one vector. Snapshots add a last axis of length T to amplitudes, phases,
    their errors, and all that concerns the background or the samples. A batch adds a last axis of
    length B to everything but `coordinates`, `shape_name`, `background_names` and `noise`, and to
    `origin`, `search` and `samples` only if they differ. It pads with NaN, and indices with −1.
    Where y has the axes of a `Product`, so have `gains`, `baseline`, `fitted` and `residual`.

    Attributes:
        positions: (S,), in the kernel's units, or (S, D) if a position has D coordinates.
        position_std: Their standard errors.
        coordinates: The name of each coordinate.
        amplitudes: (S,). Complex unless kernel and data are real and the phase is not free.
        amplitude_std: The standard error of the amplitude's magnitude.
        phases: In radians. A real amplitude has phase 0 or π, without error.
        phase_std: Their standard errors.
        origin: The point of the sample axis that phases, and damped amplitudes, refer to.
        shape_name: "width" or "damping" if the kernel leaves one free, or None.
        shapes: (S,).
        shape_std: Their standard errors. A fixed shape has none.
        shared: What all components have in common, by name: a `Peak`'s "share", the "shift" of a
            `Decay`'s response, or the "onset" of a ring-down that starts inside the record.
        shared_std: Their standard errors.
        count: S.
        support: The index of the grid point nearest to each component, or None without a grid.
        search: The range (low, high) that was searched, or one for each coordinate.
        samples: The kernel's samples or, with a "clock" note, the regular ones that fit better.
        gains: The fitted factor on each of those samples. Divide the data by it to calibrate them.
        shifts: The fitted displacement of each of those samples.
        mismatch: The size of each error of the kernel that the fit holds, as a dict of root mean
            squares. "gain_std", "phase_std" and "sample_std" are as in `recover`. "envelope" and
            "shape" are shared by all components, and relative to the signal. "fading" (relative)
            and "wander" (in the positions' unit) have a value for each component.
        background: The coefficient of each background column. The offset is the value at the
            middle of the record.
        background_std: Their standard errors.
        background_names: Their names.
        baseline: (N,), the fitted background, with any drift that a note reports.
        fitted: (N,), the whole model.
        residual: (N,), y less that.
        outliers: The indices in y of the measurements that were set aside.
        noise: "white" or "local": what the count and the errors rest on.
        noise_variance: E|noise|² of a sample, from the residual without outliers. With `errors` it
            is in units of their squares: the reduced χ².
        local_variance: (S,), the noise variance that each component's errors assume.
        degrees_of_freedom: The number of real values behind that variance, for Student's t.
        stop_reason: "sparsity" (as many as asked for), "noise" (the rest is not significant),
            "exact" (the rest is rounding error), "limit" (no more are allowed), "unresolved"
            (more would cancel those found), "unfinished" (a preview, or Ctrl-C) or "failed" (a
            numerical breakdown).
        notes: What the user should know about this fit.
        spectrum: The residual along the search range; None in a batch and in a preview.
        harmonics: For `Harmonics`, the amplitude (S, H) of each multiple from 1 to H, or 0. Then
            `amplitudes` has their root sum of squares, and the phase of the lowest.
        harmonic_std: The standard errors of their magnitudes.
        powers: With `uncorrelated`, each source's E|amplitude|², (S,).
        power_std: Their standard errors.
    """

    positions: NDArray
    position_std: NDArray
    coordinates: tuple[str, ...]
    amplitudes: NDArray
    amplitude_std: NDArray
    phases: NDArray
    phase_std: NDArray
    origin: Any
    shape_name: str | None
    shapes: NDArray
    shape_std: NDArray
    shared: dict[str, Any]
    shared_std: dict[str, Any]
    count: Any
    support: NDArray | None
    search: Any
    samples: NDArray
    gains: NDArray
    shifts: NDArray
    mismatch: Any
    background: NDArray
    background_std: NDArray
    background_names: tuple[str, ...]
    baseline: NDArray
    fitted: NDArray
    residual: NDArray
    outliers: NDArray
    noise: str
    noise_variance: Any
    local_variance: NDArray
    degrees_of_freedom: Any
    stop_reason: Any
    notes: tuple[Any, ...]
    spectrum: Spectrum | None
    harmonics: NDArray | None = None
    harmonic_std: NDArray | None = None
    powers: NDArray | None = None
    power_std: NDArray | None = None

    @property
    def verdict(self) -> Any:
        """Either "sound" or, if a note gives a reason, "doubtful". A batch has one for each."""
        notes = self.notes if np.ndim(self.count) else [self.notes]
        each = zip(notes, np.ravel(self.stop_reason), strict=True)
        doubted = [why == "failed" or any(n.kind in DOUBTS for n in notes) for notes, why in each]
        verdicts = np.where(doubted, "doubtful", "sound")
        return verdicts if np.ndim(self.count) else verdicts.item()

    @property
    def explained(self) -> dict[str, Any]:
        """The shares of the data's variance in "components", "baseline" and "residual"."""
        parts = {"components": self.fitted - self.baseline, "baseline": self.baseline}
        energies = {}
        for name, values in (parts | {"residual": self.residual}).items():
            values = values.reshape(-1, np.size(self.count))
            values = values - values.mean(0) * ("offset" in self.background_names)
            energies[name] = np.sum(np.abs(values) ** 2, 0).reshape(np.shape(self.count))
        total = sum(energies.values()) + 1e-300
        return {name: (energy / total)[()] for name, energy in energies.items()}

    def __repr__(self) -> str:
        if np.ndim(self.count):
            return f"<Recovery of {len(self.count)} vectors>"
        lines = [f"Recovery of {self.count} components (stopped by: {self.stop_reason})"]
        lines[0] += ", doubtful" * (self.verdict == "doubtful")
        names = self.coordinates if len(self.coordinates) > 1 else ["position"]
        for k in range(self.count):
            values = zip(
                names, np.ravel(self.positions[k]), np.ravel(self.position_std[k]), strict=True
            )
            line = "  " + ", ".join(
                f"{name} {value:.9g} ± {std:.2g}" for name, value, std in values
            )
            if self.amplitudes.ndim == 1:
                line += f", magnitude {abs(self.amplitudes[k]):.6g} ± {self.amplitude_std[k]:.2g}"
            lines.append(line)
        lines += [f"  {n} {v:.6g} ± {self.shared_std[n]:.2g}" for n, v in self.shared.items()]
        return "\n".join(lines + [f"  {note.text}" for note in self.notes])
