"""The result of an estimator that returns positions."""

from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks


class Components:
    """L components of a kernel, on no grid. L may be zero.

    Values that are not finite say that the estimator gave up, which a study counts as unsolved.

    Attributes:
        positions: In the kernel's own unit, (L,), or (L, D) if a position has D coordinates.
        amplitudes: The factors on `kernel.atoms(positions)`: (L,), (L, T) for T snapshots, or None.
    """

    positions: NDArray
    amplitudes: NDArray | None

    def __init__(self, positions: ArrayLike, amplitudes: ArrayLike | None = None) -> None:
        self.positions = checks.numbers("positions", positions, (1, 2)).copy()
        if self.positions.dtype.kind == "c":
            raise TypeError("positions must be real, not complex")
        self.amplitudes = None
        if amplitudes is not None:
            self.amplitudes = checks.numbers("amplitudes", amplitudes, (1, 2)).copy()
            if len(self.amplitudes) != len(self.positions):
                raise ValueError(
                    f"amplitudes must have a row for each of the {len(self.positions)} positions, "
                    f"but has shape {self.amplitudes.shape}"
                )

    def __repr__(self) -> str:
        return f"Components(positions={self.positions!r}, amplitudes={self.amplitudes!r})"
