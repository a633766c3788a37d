"""What a solver asks of H, for a matrix and for a linear operator."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch import checks
from basis_mismatch.solvers.linear import adjoint
from basis_mismatch.solvers.linear.scaling import Scaling, gain_for, in_safe_range

# An operator's column norms are exact if that takes no more products than this.
_EXACT_NORM_PRODUCTS = 1024
_NORM_PROBES = 64
# The atoms in the dot-product test of an operator that offers its column norms.
_TESTED_ATOMS = 8


class Dictionary:
    """The N × K matrix H, times `gain` if its entries are extreme: one number, or one a column."""

    shape: tuple[int, int]
    is_complex: bool
    energies: NDArray[np.float64]  # the squared norm of each atom
    gain: Any = None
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

    def gains(self, atoms: Any) -> Any:
        """The gains of these atoms, or one number that holds for all."""
        if self.gain is None:
            return 1.0
        return self.gain[atoms] if np.ndim(self.gain) else self.gain

    @cached_property
    def rough_norms(self) -> NDArray[np.float64]:
        """Each atom's norm, or for an operator that norm times the size of a Gaussian number."""
        return np.sqrt(self.energies)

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
        self, array: NDArray[Any], energies: NDArray[np.float64], gain: Any = None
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

    An operator that knows the norms of its columns may offer them as `column_norms`. OMP and CoSaMP
    then multiply it only by vectors with a few entries that are not zero. One that sets
    `approximate_adjoint` is spared the dot-product test.
    """

    batch = 24

    def __init__(self, name: str, H: Any, scaling: Scaling) -> None:
        self.name, self.operator = name, H
        self.shape = _shape(name, H)
        self.is_complex = np.dtype(H.dtype).kind == "c"
        self.exact_norms = min(self.shape) <= _EXACT_NORM_PRODUCTS
        N, K = self.shape
        random = np.random.default_rng(0)
        v, u = (adjoint.probe(random, length, self.is_complex) for length in (N, K))
        back = self.correlate(v)
        if (norms := getattr(H, "column_norms", None)) is None:
            self.gain = gain_for(abs(back), scaling)
            self.rough_norms = abs(back) * self.gains(...) * np.sqrt(N)
        else:
            norms = checks.non_negative(f"{name}.column_norms", norms, (1,))
            if len(norms) != K:
                raise ValueError(f"{name}.column_norms has {len(norms)} entries, not {K}")
            _, self.energies, self.gain = in_safe_range(name, norms[None], scaling)
            self.exact_norms = True
            usable = np.flatnonzero(norms)
            tested = random.choice(usable, min(_TESTED_ATOMS, len(usable)), replace=False)
            u *= np.bincount(tested, minlength=K)
        if not getattr(H, "approximate_adjoint", False):
            adjoint.check(name, self.synthesise, u, v, back * self.gains(...))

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
        return result

    def columns(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        atoms = np.empty((len(indices), self.shape[0]), complex if self.is_complex else float)
        for atom, index in zip(atoms, indices, strict=True):
            atom[:] = self.synthesise(np.eye(1, self.shape[1], index)[0])
        return atoms.T

    def correlate(self, residual: NDArray[Any]) -> NDArray[Any]:
        result = self._product("rmatvec", residual)
        return result if self.gain is None else result * self.gain

    def synthesise(self, x: NDArray[Any]) -> NDArray[Any]:
        return self._product("matvec", x if self.gain is None else x * self.gain)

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


def as_dictionary(name: str, H: Any, scaling: Scaling) -> Dictionary:
    """Wrap an array, a SciPy sparse matrix, or anything with `matvec` and `rmatvec`."""
    if hasattr(H, "matvec"):
        return Operator(name, H, scaling)
    if hasattr(H, "tocsc"):
        from scipy.sparse.linalg import aslinearoperator, norm

        H = H.tocsc().astype(np.result_type(H.dtype, np.float64))
        checks.finite(f"{name}.data", H.data)
        sparse = Operator(name, aslinearoperator(H), scaling)
        scaled = H if sparse.gain is None else H.multiply(sparse.gain)
        sparse.energies, sparse.exact_norms = norm(scaled, axis=0) ** 2, True
        return sparse
    array = checks.numbers(name, H, (2,))
    _shape(name, array)
    return Matrix(*in_safe_range(name, array, scaling))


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
