"""How a kernel's atoms appear in the data: through sensing, and beside a background."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel

Background = str | ArrayLike | Sequence[str | ArrayLike]

_POLYNOMIALS = {"none": 0, "offset": 1, "trend": 2}


class Observation:
    """The model y = Ψ·Σₖ aₖφ(θₖ) + B·c + noise, in real numbers.

    Vectors are real rows, in which a complex measurement takes two neighbouring places. A complex
    amplitude has two real coefficients, whose rows are φ and iφ, or the real parts of those for a
    kernel that models real data. `parameters` are (free, L): the positions, then any free shapes.

    Attributes:
        size: The number of measurements, N.
        is_complex: Whether the data are complex.
        width: The real values in one measurement, 1 or 2.
        length: The length of a row, N·width.
        parts: The real coefficients in one amplitude, 1 or 2.
        free: The parameters of one component.
        errors, unit: The stated standard deviations (N,) over their median, and that median.
        background: The rows of B, `width` of them for each of `background_names`.
        gains: The factor on each of the kernel's samples, or None.
        addition: What gives a change of the atoms and of their first so many derivatives, or None.
    """

    gains: NDArray | None = None
    addition: Callable[[NDArray, NDArray, int], NDArray] | None = None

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
        stated = checks.positive("errors", 1.0 if errors is None else errors, (0, 1))
        if stated.ndim and len(stated) != self.size:
            raise ValueError(f"errors has {len(stated)} values for {self.size} measurements")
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
        self.free = 2 if kernel.shape_name else 1
        self.background = self.to_rows(columns, self.width)

    def _background(self, background: Background) -> tuple[list[str], NDArray]:
        """The names of the background's columns, and the columns as (count, N)."""
        mixed = isinstance(background, list | tuple) and any(isinstance(b, str) for b in background)
        names: list[str] = []
        blocks = [np.empty((0, self.size))]
        for term in background if mixed else [background]:  # type: ignore[union-attr]
            if isinstance(term, str):
                count = _POLYNOMIALS[checks.choice("background", term, _POLYNOMIALS)]
                names += ["offset", "slope"][:count]
                axis = self.kernel.samples - self.kernel.centre
                blocks.append(self.measure(axis ** np.arange(count)[:, None]))
                continue
            columns = checks.finite("background", term, (1, 2))  # type: ignore[arg-type]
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
        flat = signals.reshape(-1, signals.shape[-1]) @ self.sensing.T
        return flat.reshape(*signals.shape[:-1], self.size)

    def to_rows(self, values: NDArray, parts: int = 1) -> NDArray:
        """Measurements (..., P, N) as rows (..., P·parts, length): each v, and perhaps iv."""
        if parts == 1 and not self.is_complex:
            return np.ascontiguousarray(values.real)
        rows = np.empty((*values.shape[:-1], parts, self.length))
        if self.is_complex:
            np.multiply(values[..., None, :], np.array([[1], [1j]])[:parts], out=rows.view(complex))
        else:
            rows[..., 0, :] = values.real
            np.negative(values.imag, out=rows[..., 1, :])
        return rows.reshape(*values.shape[:-2], values.shape[-2] * parts, self.length)

    def from_rows(self, rows: NDArray) -> NDArray:
        """Rows (..., length) as measurements (..., N)."""
        return np.ascontiguousarray(rows).view(complex) if self.is_complex else rows

    def shapes(self, parameters: NDArray) -> NDArray:
        """The shape of each component, free or not."""
        return parameters[1] if self.free == 2 else np.full(parameters.shape[1], self.kernel.shape)

    def units(self, parameters: NDArray) -> NDArray:
        """For each parameter, the change that moves its atom by about one cell."""
        kernel, shapes = self.kernel, self.shapes(parameters)
        if self.free == 1:
            return kernel.cells(shapes)[None]
        return np.array([kernel.cells(shapes), kernel.shape_scale(shapes)])

    def complex_amplitudes(self, coefficients: NDArray) -> NDArray:
        """Real coefficients (L·parts, T) as amplitudes (L, T)."""
        return coefficients if self.parts == 1 else coefficients[::2] + 1j * coefficients[1::2]

    def exact_signal(self, parameters: NDArray, coefficients: NDArray, shift: float = 0) -> NDArray:
        """The sum (T, M) of the kernel's own atoms, on its samples moved by `shift`."""
        kernel = self.kernel.moved(shift) if shift else self.kernel
        a, shapes = self.complex_amplitudes(coefficients), self.shapes(parameters)
        size = max(1, 2**18 // len(kernel.samples))
        blocks = (slice(k, k + size) for k in range(0, len(a), size))
        sums = (a[b].T @ kernel.rows(parameters[0, b], shapes[b], 0)[0] for b in blocks)
        return sum(sums, next(sums))

    def rows(self, positions: NDArray, shapes: NDArray, order: int = 1) -> NDArray:
        """The atoms, then for `order` 1 their derivatives, as (kinds, L·parts, length)."""
        values = self.kernel.rows(positions, shapes, order)
        if order and self.free == 2:
            slopes = self.kernel.shape_rows(positions, shapes, values[0])
            values = np.concatenate([values, slopes[None]])
        if self.addition:
            values = values + self.addition(positions, shapes, len(values))
        values = values if self.gains is None else values * self.gains
        return self.to_rows(self.measure(values), self.parts)


def _independent(rows: NDArray) -> bool:
    norms = np.linalg.norm(rows, axis=1)
    if len(rows) >= rows.shape[1] or not norms.all():
        return False
    return bool(np.abs(np.diagonal(np.linalg.qr(rows.T / norms, mode="r"))).min() > 1e-12)
