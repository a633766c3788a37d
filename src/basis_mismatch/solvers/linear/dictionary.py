"""What a solver asks of H, for a matrix and for a linear operator."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch import checks
from basis_mismatch.solvers.linear.products import column_energies

# Sums of squares in this range can be multiplied together without overflow or underflow.
_SAFE_ENERGY = 1e-60, 1e60
# An operator's column norms are exact if that takes no more products than this.
_EXACT_NORM_PRODUCTS = 1024
_NORM_PROBES = 64


def in_safe_range(
    name: str, array: NDArray[Any], *, together: bool
) -> tuple[NDArray[Any], NDArray[np.float64], Any]:
    """A finite C-ordered matrix, its columns' energies, and the gain applied to it, if any.

    Columns too large or small to square are scaled by a power of two, which rounds nothing:
    all by the same gain if `together`, or else each by its own.
    """
    if not array.flags.carray:
        array = np.array(array, order="C")
    energies, least, most = _energies(array)
    if _SAFE_ENERGY[0] < (most if together else least) and most < _SAFE_ENERGY[1]:
        return array, energies, None
    size = abs(checks.finite(name, array)).max(axis=None if together else 0)
    gain = np.ldexp(1.0, np.clip(-np.frexp(size)[1], -1022, 1022))
    array = array * gain
    return array, _energies(array)[0], gain


def _energies(array: NDArray[Any]) -> tuple[NDArray[np.float64], float, float]:
    parts = array.view(np.float64) if array.dtype.kind == "c" else array
    energies = np.empty(parts.shape[1])
    least, most = column_energies(parts, energies)
    if parts is not array:
        energies = energies[::2] + energies[1::2]
        least = energies.min(initial=np.inf)
    return energies, least, most


class Dictionary:
    """The N × K matrix H, times `gain` if its entries are extreme."""

    shape: tuple[int, int]
    is_complex: bool
    energies: NDArray[np.float64]  # the squared norm of each atom
    gain: float | None = None
    exact_norms = True
    batch: int  # how many columns are worth forming on a guess

    def columns(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        """H[:, indices]."""
        raise NotImplementedError

    def correlate(self, residual: NDArray[Any]) -> NDArray[Any]:
        """Hᴴ·residual."""
        raise NotImplementedError

    def synthesise(self, x: NDArray[Any]) -> NDArray[Any]:
        """H·x."""
        raise NotImplementedError

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """One over the norm of each atom, and 0 for an atom that is zero."""
        return inverse_norms(self.energies)


def inverse_norms(energies: NDArray[np.float64]) -> NDArray[np.float64]:
    """1/√energy, and 0 where the energy is 0."""
    return np.divide(1, np.sqrt(energies), out=np.zeros(len(energies)), where=energies > 0)


class Matrix(Dictionary):
    """H as an array."""

    batch = 64

    def __init__(
        self, array: NDArray[Any], energies: NDArray[np.float64], gain: float | None = None
    ) -> None:
        self.array, self.energies, self.gain = array, energies, gain
        self.shape, self.is_complex = array.shape, array.dtype.kind == "c"

    def columns(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        return self.array.take(indices, axis=1)

    def correlate(self, residual: NDArray[Any]) -> NDArray[Any]:
        if residual.dtype.kind == "c" and not self.is_complex:
            return residual.real @ self.array + 1j * (residual.imag @ self.array)
        return (residual.conj() @ self.array).conj()

    def synthesise(self, x: NDArray[Any]) -> NDArray[Any]:
        if x.dtype.kind == "c" and not self.is_complex:
            return self.array @ x.real + 1j * (self.array @ x.imag)
        return self.array @ x


class Operator(Dictionary):
    """H as products with vectors. Only the columns that a solver asks for are ever formed.

    An operator that knows the norms of its columns may offer them as `column_norms`. It is then
    never probed, and OMP and CoSaMP multiply it only by unit vectors.
    """

    batch = 24

    def __init__(self, name: str, H: Any) -> None:
        self.name, self.operator = name, H
        self.shape = _shape(name, H)
        self.is_complex = np.dtype(H.dtype).kind == "c"
        self.exact_norms = min(self.shape) <= _EXACT_NORM_PRODUCTS
        if (norms := getattr(H, "column_norms", None)) is None:
            probe = self.synthesise(np.random.default_rng(0).uniform(-1, 1, self.shape[1]))
            self.gain = in_safe_range(name, probe[:, None], together=True)[2]
            return
        norms = checks.non_negative(f"{name}.column_norms", norms, (1,))
        if len(norms) != self.shape[1]:
            raise ValueError(f"{name}.column_norms has {len(norms)} entries, not {self.shape[1]}")
        _, self.energies, self.gain = in_safe_range(name, norms[None], together=True)
        self.exact_norms = True

    def _product(self, method: str, vector: NDArray[Any]) -> NDArray[Any]:
        if self.is_complex:
            vector = vector.astype(complex, copy=False)
        elif vector.dtype.kind == "c":
            # An operator that is declared real may drop an imaginary part.
            real, imaginary = (self._product(method, v.copy()) for v in (vector.real, vector.imag))
            return real + 1j * imaginary
        try:
            result = getattr(self.operator, method)(vector)
        except NotImplementedError as error:
            raise TypeError(f"{self.name} is an operator without {method}") from error
        result = checks.finite(f"{self.name}.{method}(…)", result).ravel()
        if result.dtype.kind == "c" and not self.is_complex:
            raise TypeError(f"{self.name} has a real dtype, but its {method} is complex")
        return result if self.gain is None else result * self.gain

    def columns(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        atoms = np.empty((len(indices), self.shape[0]), complex if self.is_complex else float)
        for atom, index in zip(atoms, indices, strict=True):
            atom[:] = self.synthesise(np.eye(1, self.shape[1], index)[0])
        return atoms.T

    def correlate(self, residual: NDArray[Any]) -> NDArray[Any]:
        return self._product("rmatvec", residual)

    def synthesise(self, x: NDArray[Any]) -> NDArray[Any]:
        return self._product("matvec", x)

    @cached_property
    def energies(self) -> NDArray[np.float64]:  # type: ignore[override]
        """Exact for a small operator; otherwise the mean of |Hᴴs|² over random signs s."""
        N, K = self.shape
        if self.exact_norms and K <= N:
            return np.array([np.sum(abs(self.columns(k)) ** 2) for k in np.arange(K)[:, None]])
        random = np.random.default_rng(0)
        energies = np.zeros(K)
        for i in range(N if self.exact_norms else _NORM_PROBES):
            if self.exact_norms:
                probe = np.eye(1, N, i)[0]
            else:
                probe = random.choice([-1.0, 1.0], N) / np.sqrt(_NORM_PROBES)
            energies += abs(self.correlate(probe)) ** 2
        return energies


def as_dictionary(name: str, H: Any) -> Dictionary:
    """Wrap an array, a SciPy sparse matrix, or anything with `matvec` and `rmatvec`."""
    if hasattr(H, "matvec"):
        return Operator(name, H)
    if hasattr(H, "tocsc"):
        from scipy.sparse.linalg import aslinearoperator, norm

        H = H.tocsc().astype(np.result_type(H.dtype, np.float64))
        checks.finite(f"{name}.data", H.data)
        sparse = Operator(name, aslinearoperator(H))
        sparse.energies, sparse.exact_norms = norm(H * (sparse.gain or 1), axis=0) ** 2, True
        return sparse
    array = checks.numbers(name, H, (2,))
    _shape(name, array)
    return Matrix(*in_safe_range(name, array, together=True))


def _shape(name: str, H: Any) -> tuple[int, int]:
    N, K = H.shape
    if not (N and K):
        raise ValueError(f"{name} must not be empty, but has shape {H.shape}")
    return int(N), int(K)


def strongest(keys: NDArray[Any], count: int) -> NDArray[np.int64]:
    """The indices of up to `count` largest positive keys, best first; of equals, the first."""
    if count == 1:
        best = np.array([keys.argmax()])
        return best[keys[best] > 0]
    least = np.partition(keys, -count)[-count] if 0 < count < len(keys) else 0
    leaders = np.flatnonzero(keys >= least if least > 0 else keys > 0)
    return leaders[np.argsort(-keys[leaders], kind="stable")[:count]]
