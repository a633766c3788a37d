"""How a kernel's atoms appear in the data: through sensing, and beside a background."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel

Background = str | ArrayLike | Sequence[str | ArrayLike]

_POLYNOMIALS = {"none": 0, "offset": 1, "trend": 2}
_TURNS = np.array([[1], [1j]])


class Observation:
    """The model y = Ψ·Σₖ aₖφ(θₖ) + B·c + noise, in real numbers.

    Vectors are real rows, in which a complex measurement takes two neighbouring places. A complex
    amplitude has two real coefficients, whose rows are φ and iφ, or the real parts of those for a
    kernel that models real data. `parameters` are (free, L), as `Kernel` lays them out.

    Attributes:
        size: The number of measurements, N.
        is_complex: Whether the data are complex.
        width: The real values in one measurement, 1 or 2.
        length: The length of a row, N·width.
        parts: The real coefficients in one amplitude, 1 or 2.
        free, own: The parameters of one component, with and without those that all share.
        errors, unit: The stated standard deviations (N,) over their median, and that median.
        background: The rows of B, `width` of them for each of `background_names`.
        tails: For counts, the share of each squared residual that is no mere skew of their law.
        continuum: For counts of peaks, about the level beneath them. It scales a baseline.
        addition: What gives a change of the atoms and of their first so many derivatives, or None.
        mixing: The matrix (M, M) by which the samples then leak into each other, or None.
        gains: By axis, the factor that each of the kernel's samples then gets.
    """

    tails: NDArray | None = None
    continuum: NDArray | float = 1.0
    addition: Callable[[Kernel, NDArray, int], NDArray] | None = None
    mixing: NDArray | None = None
    gains: Mapping[int | None, NDArray] = {}
    # Where each row of Ψ takes one sample: that sample, and its factor.
    _picked: tuple[NDArray, NDArray] | None = None

    def __init__(
        self,
        kernel: Kernel,
        sensing: ArrayLike | None,
        errors: ArrayLike | None,
        background: Background,
        complex_data: bool,
    ) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError(f"kernel must be a basis_mismatch kernel, not {kernel!r:.60}")
        self.kernel = kernel
        self.sensing = None if sensing is None else checks.finite("sensing", sensing, (2,))
        self.size = len(kernel.samples)
        if self.sensing is not None:
            if self.sensing.shape[1] != self.size or not self.sensing.any():
                raise ValueError(
                    f"sensing must have one column for each of the kernel's {self.size} samples "
                    f"and not be zero, but has shape {self.sensing.shape}"
                )
            self.size = len(self.sensing)
            if (np.count_nonzero(self.sensing, axis=1) == 1).all():
                self._picked = self.sensing.nonzero()[1], self.sensing.sum(1)
        stated = self.flat(checks.positive("errors", 1.0 if errors is None else errors))
        if stated.shape not in ((), (self.size,)):
            given = " × ".join(map(str, stated.shape))
            raise ValueError(f"errors has {given} values for {self.size} measurements")
        self.has_errors, self.unit = errors is not None, float(np.median(stated))
        self.errors = np.broadcast_to(stated / self.unit, self.size)

        self.background_names, columns = self._background(background)
        self.is_complex = complex_data or np.iscomplexobj(columns)
        self.is_complex |= self.sensing is not None and np.iscomplexobj(self.sensing)
        if kernel.real_part and self.is_complex:
            raise ValueError(
                f"this {type(kernel).__name__} models real data, but y, sensing or background is "
                "complex; use Tone, or a Template of a complex pulse"
            )
        self.is_complex |= kernel.is_complex and not kernel.real_part
        self.width = 2 if self.is_complex else 1
        self.length = self.size * self.width
        self.parts = 2 if kernel.real_part or self.is_complex else 1
        self.own = kernel.dimensions + bool(kernel.shape_name)
        self.free = self.own + len(kernel.shared)
        self.background = self.to_rows(columns, self.width)

    def flat(self, values: NDArray) -> NDArray:
        """Values that begin with the axes of a product, with one axis in their place."""
        shape = self.kernel.data_shape
        framed = len(shape) > 1 and self.sensing is None and values.shape[: len(shape)] == shape
        return values.reshape(self.size, *values.shape[len(shape) :]) if framed else values

    def _background(self, background: Background) -> tuple[list[str], NDArray]:
        """The names of the background's columns, and the columns as (count, N)."""
        mixed = isinstance(background, list | tuple) and any(isinstance(b, str) for b in background)
        names: list[str] = []
        blocks = [np.empty((0, self.size))]
        for term in background if mixed else [background]:  # type: ignore[union-attr]
            if isinstance(term, str):
                count = _POLYNOMIALS[checks.choice("background", term, _POLYNOMIALS)]
                axes = (self.kernel.samples - self.kernel.centre).reshape(
                    len(self.kernel.samples), -1
                )
                axes = axes.T[np.ptp(axes, axis=0) > 0] if count == 2 else axes.T[:0]
                slopes = [f"slope {k + 1}" for k in range(len(axes))]
                names += ["offset"][:count] + (["slope"] if len(axes) == 1 else slopes)
                blocks.append(self.measure(np.r_[np.ones((min(count, 1), axes.shape[1])), axes]))
                continue
            columns = self.flat(checks.finite("background", term))  # type: ignore[arg-type]
            columns = checks.numbers("background", columns, (1, 2))
            if len(columns) != self.size:
                raise ValueError(f"background has {len(columns)} rows for {self.size} measurements")
            blocks.append(np.atleast_2d(columns.T))
            first = sum(name.startswith("column") for name in names)
            names += [f"column {first + index}" for index in range(len(blocks[-1]))]
        rows = np.vstack(blocks)
        if len(rows) and not _independent(rows):
            raise ValueError(
                f"the {len(rows)} columns of background must be linearly independent, and fewer "
                f"than the {self.size} measurements"
            )
        return names, rows

    def measure(self, signals: NDArray) -> NDArray:
        """Signals (..., M) on the kernel's samples as measurements (..., N)."""
        if self.sensing is None:
            return signals
        if self._picked:
            return signals.take(self._picked[0], -1) * self._picked[1]
        flat = signals.reshape(-1, signals.shape[-1]) @ self.sensing.T
        return flat.reshape(*signals.shape[:-1], self.size)

    def to_rows(self, values: NDArray, parts: int = 1) -> NDArray:
        """Measurements (..., P, N) as rows (..., P·parts, length): each v, and perhaps iv."""
        if parts == 1 and not self.is_complex:
            return np.ascontiguousarray(values.real)
        if parts == 1:
            return np.array(values, complex, order="C").view(float)
        length = values.shape[-1] * self.width
        rows = np.empty((*values.shape[:-1], parts, length))
        if self.is_complex:
            np.multiply(values[..., None, :], _TURNS, out=rows.view(complex))
        else:
            rows[..., 0, :] = values.real
            np.negative(values.imag, out=rows[..., 1, :])
        return rows.reshape(*values.shape[:-2], values.shape[-2] * parts, length)

    def from_rows(self, rows: NDArray) -> NDArray:
        """Rows (..., length) as measurements (..., N)."""
        return np.ascontiguousarray(rows).view(complex) if self.is_complex else rows

    def ties(self, parameters: NDArray) -> NDArray | None:
        """How far each parameter moves with each, or None if all are free.

        Those that move together follow one of them, and their own columns are zero.
        """
        count, kernel = parameters.shape[1], self.kernel
        families = kernel.families(parameters)
        if not count or not (kernel.shared or (families and (families[1] > 1).any())):
            return None
        each = np.arange(parameters.size)
        leads, factors = each.copy(), np.ones(parameters.size)
        leads[self.own * count :] -= each[self.own * count :] % count
        if families:
            labels, numbers = families
            leads[:count] = ((labels == labels[:, None]) * numbers).argmax(1)
            factors[:count] = numbers / numbers[leads[:count]]
        ties = np.zeros((len(each), len(each)))
        ties[each, leads] = factors
        return ties

    def complex_amplitudes(self, coefficients: NDArray) -> NDArray:
        """Real coefficients (L·parts, T) as amplitudes (L, T)."""
        return coefficients if self.parts == 1 else coefficients[::2] + 1j * coefficients[1::2]

    def emitted(
        self, parameters: NDArray, coefficients: NDArray, kernel: Kernel | None = None
    ) -> NDArray:
        """The sum (T, M) of some components at the samples of this kernel, or of another."""
        kernel, amplitudes = kernel or self.kernel, self.complex_amplitudes(coefficients)
        values = kernel.signal(parameters, amplitudes)
        if self.addition:
            values = values + amplitudes.T @ self.addition(kernel, parameters, 1)[0]
        return values

    def amplified(self, values: NDArray) -> NDArray:
        """Values (..., M) times the gains."""
        for axis, gains in self.gains.items():
            values = values * self.kernel.spread(gains, axis)
        return values

    def received(self, values: NDArray) -> NDArray:
        """What the samples make of emitted values (..., M)."""
        return self.amplified(values if self.mixing is None else values @ self.mixing)

    def signal(self, parameters: NDArray, coefficients: NDArray) -> NDArray:
        """The sum (T, length) of some components as they are measured."""
        return self.to_rows(self.measure(self.received(self.emitted(parameters, coefficients))))

    def rows(self, parameters: NDArray, order: int = 1) -> NDArray:
        """The atoms, then for `order` 1 their derivatives, as (kinds, L·parts, length)."""
        values = self.kernel.jacobian(parameters, order)
        if self.addition:
            values = values + self.addition(self.kernel, parameters, len(values))
        return self.to_rows(self.measure(self.received(values)), self.parts)


def _independent(rows: NDArray) -> bool:
    norms = np.linalg.norm(rows, axis=1)
    if len(rows) >= rows.shape[1] or not norms.all():
        return False
    return bool(np.abs(np.diagonal(np.linalg.qr(rows.T / norms, mode="r"))).min() > 1e-12)
