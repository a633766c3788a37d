"""The rows of a product, kept as their factors: a frame's atoms are never spelled out.

Inner products of outer products are products of inner products. That survives whitening along each
axis. Outliers spoil it only on the lines that hold them, and those are patched in full.
"""

from collections.abc import Callable
from functools import reduce
from operator import mul
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.product import halves
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Whitener
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.rows import Rows


class Separable(NamedTuple):
    """A whitening as `weights` and then `filters` by axis, and the true one on a `patch`."""

    weights: list[tuple[int, NDArray]]
    filters: dict[int, Whitener]
    patch: NDArray
    patched: Callable[[NDArray], NDArray]


def separable(model: Observation, noise: Noise) -> Separable | None:
    """The noise in that form, if it has one with a small patch."""
    samples, shape = noise.samples, model.kernel.data_shape
    plain = model.sensing is None and None not in model.gains and samples.equal
    if not (model.kernel.factors and plain) or noise.processes:
        return None
    weights = [(t.axis, t.factors**-0.5) for t in noise.variances if t.axis is not None]
    spoilt = np.any([t.factors != 1 for t in noise.variances if t.axis is None], axis=0)
    patch, filters, local = np.flatnonzero(spoilt), {}, None
    for term in noise.filters:
        if (axis := term.axis) is None or (len(patch) and len(noise.filters) > 1):
            return None
        lines = np.moveaxis(np.arange(model.size).reshape(shape), axis, -1).reshape(-1, shape[axis])
        filters[axis] = term.operator(samples.along(axis).part(lines[0]), patch[:0])
        if len(patch):
            patch = np.sort(lines[np.isin(lines, patch).any(1)], axis=None)
            local = term.operator(
                samples.along(axis).part(patch), patch.searchsorted(noise.outliers)
            )
    spreads = np.sqrt(noise.white[:: model.width][patch]).repeat(model.width)

    def patched(rows: NDArray) -> NDArray:
        return local.apply(rows / spreads, False) if local else rows / spreads

    return Separable(weights, filters, patch, patched) if len(patch) <= model.size / 4 else None


class ProductRows(Rows):
    """`Rows` under a `Separable` noise, beside a background with this `basis`.

    Before whitening they are the outer products of `raw` rows (kinds, L, Mₐ) for each axis.
    """

    def __init__(
        self, model: Observation, noise: Separable, basis: NDArray, raw: list[NDArray]
    ) -> None:
        self._model, self._basis, self._count = model, basis, raw[0].shape[1]
        parts = list(raw)
        for axis, weights in noise.weights:
            parts[axis] = parts[axis] * weights
        for axis, operator in noise.filters.items():
            parts[axis] = _filtered(operator, parts[axis], model.is_complex)
        self._left, self._right = (half.reshape(-1, half.shape[-1]) for half in halves(parts))
        self._places = (noise.patch[:, None] * model.width + np.arange(model.width)).ravel()
        self._lines, kinds = self._count * model.parts, len(raw[0])
        self._given = self._true = np.empty((kinds * self._lines, 0))
        if len(noise.patch):
            indices = np.unravel_index(noise.patch, model.kernel.data_shape)
            self._given, unwhitened = (
                model.to_rows(
                    reduce(mul, (part[..., i] for part, i in zip(each, indices, strict=True))),
                    model.parts,
                ).reshape(-1, len(self._places))
                for each in (parts, raw)
            )
            self._true = noise.patched(unwhitened)
        self._overlap = self._on(basis, slice(0, kinds))
        self.overlap = self._overlap.reshape(kinds, self._lines, len(basis))
        self.size = self._left.size + self._right.size + self._true.size

    def cost(self, whitening: int) -> float:
        return (self.size + 2 * self._model.length) * (len(self._true) + 50)

    def _of(self, kinds: slice) -> tuple[slice, slice]:
        """Where some kinds are among the factors, and among the real rows."""
        factors, rows = (
            slice(kinds.start * size, kinds.stop and kinds.stop * size)
            for size in (self._count, self._lines)
        )
        return factors, rows

    def _on(self, vectors: NDArray, kinds: slice) -> NDArray:
        (factors, rows), model = self._of(kinds), self._model
        frames = model.from_rows(vectors).reshape(-1, self._left.shape[1], self._right.shape[1])
        products = np.vecdot(self._right[factors], self._left[factors].conj() @ frames)
        products = np.ascontiguousarray(products, complex if model.parts == 2 else float).view(
            float
        )
        return products.T + (self._true[rows] - self._given[rows]) @ vectors[:, self._places].T

    def _products(self, other: Self, kinds: slice) -> NDArray:
        (own, rows), (theirs, columns) = self._of(kinds), other._of(kinds)
        pairs = [
            (self._left[own], other._left[theirs].T),
            (self._right[own], other._right[theirs].T),
        ]
        products = mul(*(first.conj() @ second for first, second in pairs))
        if self._model.parts == 2:
            products = _in_blocks(products, 1j * products)
        if self._model.kernel.real_part:
            plain = mul(*(first @ second for first, second in pairs)).conj()
            products = (products + _in_blocks(plain, -1j * plain)) / 2
        products += self._true[rows] @ other._true[columns].T
        products -= self._given[rows] @ other._given[columns].T
        return products - self._overlap[rows] @ other._overlap[columns].T

    def products(self, other: Rows) -> NDArray:
        """Those of all these rows with all of others."""
        return self._products(cast(Self, other), slice(0, None))

    def gram(self) -> NDArray:
        return self.products(self)

    def cross(self, other: Self) -> NDArray:
        return self._products(other, slice(0, 1))

    def atoms_on(self, vectors: NDArray) -> NDArray:
        return self._on(vectors, slice(0, 1))

    def slopes_on(self, vectors: NDArray) -> NDArray:
        return self._on(vectors, slice(1, None))

    def combined(self, coefficients: NDArray) -> NDArray:
        model, (factors, rows) = self._model, self._of(slice(0, 1))
        amplitudes = model.complex_amplitudes(coefficients).T[:, None]
        frames = (amplitudes * self._left[factors].T) @ self._right[factors]
        sums = frames.reshape(len(frames), -1)
        sums = (
            sums.astype(complex, copy=False).view(float) if model.is_complex else sums.real.copy()
        )
        sums[:, self._places] = coefficients.T @ self._true[rows]
        if len(self._basis):
            sums -= coefficients.T @ self._overlap[rows] @ self._basis
        return sums

    def leftover(self, leak: NDArray) -> None:
        return None

    def joined(self, other: Self) -> None:
        return None

    def kept(self, lines: NDArray) -> None:
        return None


def _filtered(line: Whitener, rows: NDArray, is_complex: bool) -> NDArray:
    """One factor's rows through the filter along its axis."""
    flat = rows.reshape(-1, rows.shape[-1])
    if is_complex:
        filtered = line.apply(np.ascontiguousarray(flat, complex).view(float), False)
        return filtered.view(complex).reshape(rows.shape)
    imaginary = 1j * line.apply(flat.imag, False) if np.iscomplexobj(flat) else 0
    return (line.apply(flat.real, False) + imaginary).reshape(rows.shape)


def _in_blocks(first: NDArray, second: NDArray) -> NDArray:
    """A real matrix of 2 × 2 blocks, whose columns are the parts of an entry of each of these."""
    blocks = np.empty((len(first), 2, first.shape[1], 2))
    for column, values in enumerate((first, second)):
        blocks[:, 0, :, column], blocks[:, 1, :, column] = values.real, values.imag
    return blocks.reshape(2 * len(first), 2 * first.shape[1])
