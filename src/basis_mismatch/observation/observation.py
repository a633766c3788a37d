"""How a kernel's atoms appear in the data: through sensing, weights and a background."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel

Background = str | ArrayLike | Sequence[str | ArrayLike]

_POLYNOMIALS = {"none": 0, "offset": 1, "trend": 2}


class Observation:
    """The model y = Ψ·Σₖ aₖφ(pₖ) + B·c + noise, divided by the per-sample errors.

    Vectors are rows here. A component is linear in `parts` of them: φ, or Re φ and −Im φ for a
    kernel whose data are the real part.

    Attributes:
        size: The number of measurements, N.
        is_complex: Whether data and coefficients are complex.
        parts: The number of coefficients in an amplitude, 1 or 2.
        free: The number of nonlinear parameters a component, 1 or 2.
        weights: The reciprocal errors, (N,).
        basis: Orthonormal rows that span the weighted background.
        to_background: The matrix from coefficients on `basis` to those of the columns of B.
        background_names: A name for each column of B.
    """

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
        self.weighted = errors is not None
        self.weights = 1 / checks.positive("errors", 1.0 if errors is None else errors, (0, 1))
        if self.weights.ndim and len(self.weights) != self.size:
            raise ValueError(f"errors has {len(self.weights)} values for {self.size} measurements")
        self.weights = np.broadcast_to(self.weights, self.size)

        self.background_names, columns = self._background(background)
        self.is_complex = complex_data or np.iscomplexobj(columns)
        self.is_complex |= self.sensing is not None and np.iscomplexobj(self.sensing)
        if kernel.real_part and self.is_complex:
            raise ValueError(
                f"this {type(kernel).__name__} models real data, but y, sensing or background is "
                "complex; use Tone, or a Template of a complex pulse"
            )
        self.is_complex |= kernel.is_complex and not kernel.real_part
        self.dtype = np.dtype(complex if self.is_complex else float)
        self.parts = 2 if kernel.real_part else 1
        self.free = 2 if kernel.shape_name else 1
        self.basis, self.to_background = _orthonormal(columns.astype(self.dtype))

    def _background(self, background: Background) -> tuple[list[str], NDArray]:
        """The names of the background's columns, and the columns as weighted rows."""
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
            blocks.append(np.atleast_2d(columns.T) * self.weights)
            first = sum(name.startswith("column") for name in names)
            names += [f"column {first + index}" for index in range(len(blocks[-1]))]
        return names, np.vstack(blocks)

    def widened(self, drift: int, lead: int) -> "Observation":
        """A copy whose basis also spans polynomials up to `drift`, and the `lead` first samples."""
        samples, wider = self.kernel.samples, self
        if drift:
            axis = (samples - self.kernel.centre) * (2 / self.kernel.span)
            wider = wider.with_rows(self.measure(np.polynomial.legendre.legvander(axis, drift).T))
        if lead:
            first = np.argsort(samples, kind="stable")[:lead, None] == np.arange(len(samples))
            wider = wider.with_rows(self.measure(first.astype(float)))
        return wider

    def with_rows(self, rows: NDArray) -> "Observation":
        """A copy whose basis goes on to span some weighted measurements as well."""
        rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
        _, values, rows = np.linalg.svd(self.split(rows)[0], full_matrices=False)
        wider = copy(self)
        wider.basis = np.vstack([self.basis, self.split(rows[values > 1e-6])[0]], dtype=self.dtype)
        return wider

    def measure(self, signals: NDArray) -> NDArray:
        """Signals (..., M) on the kernel's samples as weighted measurements (..., N)."""
        if self.sensing is not None:
            flat = signals.reshape(-1, signals.shape[-1]) @ self.sensing.T
            signals = flat.reshape(*signals.shape[:-1], self.size)
        return signals * self.weights if self.weighted else signals

    def adjoint(self, measurements: NDArray) -> NDArray:
        """The adjoint of `measure`."""
        weighted = measurements * self.weights
        return weighted if self.sensing is None else weighted @ self.sensing.conj()

    def split(self, rows: NDArray) -> tuple[NDArray, NDArray]:
        """`rows` without their projection on the background, and its coefficients on `basis`."""
        if not len(self.basis):
            return rows, rows[..., :0]
        overlap = rows @ self.basis.conj().T
        projection = overlap @ self.basis
        return np.subtract(rows, projection, out=projection), overlap

    def rows(self, positions: NDArray, shapes: NDArray) -> tuple[NDArray, NDArray]:
        """Measured atoms, then their derivatives in each parameter, `split` from the background.

        The first array is (1 + free, P·parts, N).
        """
        rows = self.kernel.rows(positions, shapes, 1)
        if self.free == 2:
            rows = np.concatenate([rows, self.kernel.shape_rows(positions, shapes, rows[0])[None]])
        if self.parts == 2:
            rows = np.stack([rows.real, rows.imag], axis=2).reshape(len(rows), -1, rows.shape[-1])
            rows[:, 1::2] *= -1
        return self.split(self.measure(rows).astype(self.dtype, copy=False))


def _orthonormal(rows: NDArray) -> tuple[NDArray, NDArray]:
    """An orthonormal basis of independent `rows`, and the map from its coefficients to theirs."""
    if not len(rows):
        return rows, np.empty((0, 0))
    norms = np.linalg.norm(rows, axis=1)
    if len(rows) < rows.shape[1] and norms.all():
        basis, triangle = np.linalg.qr(rows.T / norms)
        if np.abs(triangle.diagonal()).min() > 1e-12:
            return np.ascontiguousarray(basis.T), np.linalg.inv(triangle) / norms[:, None]
    raise ValueError(
        f"the {len(rows)} columns of background must be linearly independent, and fewer than the "
        f"{rows.shape[1]} measurements"
    )
