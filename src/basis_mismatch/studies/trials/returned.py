"""Reading what an estimator returns for one record: components, or coefficients on its grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel


@dataclass(frozen=True, eq=False)
class Recovered:
    """S components, with each harmonic as one.

    Attributes:
        positions: (S, D).
        amplitudes: (S, T).
        atoms: (M, S), with any shapes that were estimated.
        position_std: (S, D), if the estimator gives error bars.
        failed: Whether the estimator gave up. There are no components if any was not finite.
    """

    positions: np.ndarray
    amplitudes: np.ndarray
    atoms: np.ndarray
    position_std: np.ndarray | None = None
    failed: bool = False

    @classmethod
    def unsolved(cls, kernel: Kernel, snapshots: int) -> "Recovered":
        """No components, for a trial on which the estimator gave up."""
        shapes = (0, kernel.dimensions), (0, snapshots), (len(kernel.samples), 0)
        positions, amplitudes, atoms = map(np.empty, shapes)
        return cls(positions, amplitudes, atoms, failed=True)


def has_positions(result: Any) -> bool:
    """Whether a result is like `Components` or a `Recovery`."""
    return hasattr(result, "positions") and hasattr(result, "amplitudes")


def read_components(
    result: Any, kernel: Kernel, sensing: np.ndarray | None, y: np.ndarray, where: str
) -> Recovered:
    """A result that `has_positions`. Amplitudes that it lacks are fitted to y, (N, T)."""
    T, std = y.shape[1], getattr(result, "position_std", None)
    parts = map(numeric, (result.positions, result.amplitudes))
    if not all(np.isfinite(part).all() for part in parts if part is not None):
        return Recovered.unsolved(kernel, T)
    positions, amplitudes = given_components(kernel, T, where, result.positions, result.amplitudes)
    std = None if std is None else np.reshape(std, positions.shape)
    shapes = result.shapes if getattr(result, "shape_name", None) else None
    if (harmonics := getattr(result, "harmonics", None)) is not None and len(positions):
        harmonics = harmonics.reshape(len(positions), -1, T)
        family, order = np.nonzero(harmonics.any(axis=2))
        positions, amplitudes = positions[family] * (1 + order[:, None]), harmonics[family, order]
        std = None if std is None else std[family] * (1 + order[:, None])
        shapes = None if shapes is None else shapes[family]
    free = {*kernel.shared, *kernel.optional}
    shared = {
        n: v for n, v in getattr(result, "shared", {}).items() if n in free and np.isfinite(v)
    }
    atoms = (kernel.sharing(shared) if shared else kernel).atoms(positions, shapes)
    if amplitudes is None:
        if len(positions) > len(y):
            raise ValueError(
                f"returned {len(positions):,} positions on {where}; more than the {len(y):,} "
                "measurements need amplitudes of their own"
            )
        A = atoms if sensing is None else sensing @ atoms
        if kernel.real_part:
            real, imaginary = np.split(np.linalg.lstsq(np.hstack([A.real, -A.imag]), y)[0], 2)
            amplitudes = real + 1j * imaginary
        else:
            amplitudes = np.linalg.lstsq(A, y)[0]
    failed = str(getattr(result, "stop_reason", "")) == "failed"
    return Recovered(positions, amplitudes, atoms, std, failed)


def given_components(
    kernel: Kernel, snapshots: int, where: str, positions: Any, amplitudes: Any = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Positions as (S, D), and any amplitudes as (S, T)."""
    points, D = numeric(positions), kernel.dimensions
    if points is not None and (points.ndim < 2 or not points.size) and not points.size % D:
        points = points.reshape(-1, D) if D == 1 or points.size <= D else points
    if points is None or points.dtype.kind == "c" or points.shape[1:] != (D,):
        raise ValueError(
            f"returned positions of {described(positions)} on {where}; they must be real numbers "
            f"of shape (S,{f' {D}' if D > 1 else ''})"
        )
    if amplitudes is None:
        return points.astype(float), None
    values, shape = numeric(amplitudes), (len(points), snapshots)
    if values is None or values.size != np.prod(shape) or values.shape[:1] not in (shape[:1], ()):
        raise ValueError(
            f"returned amplitudes of {described(amplitudes)} on {where}; they must have shape "
            f"{shape[: 1 + (snapshots > 1)]}"
        )
    return points.astype(float), values.reshape(shape)


def read_coefficients(result: Any, atoms: int, snapshots: int, where: str) -> np.ndarray:
    """(K, T) coefficients. One NaN stands for all of them."""
    result = getattr(result, "coefficients", result)
    values, shape = numeric(result), (atoms, snapshots)
    wanted = shape[: 1 + (snapshots > 1)]
    if values is not None and values.shape in (shape, wanted):
        return values.reshape(shape)
    if values is not None and values.size == 1 and np.isnan(values).all():
        return np.full(shape, np.nan)
    raise ValueError(
        f"returned {described(result)} on {where}; it must return bm.Components, a Recovery, or "
        f"coefficients of shape {wanted}"
    )


def numeric(value: Any) -> np.ndarray | None:
    """A copy of `value` as an array of numbers, if it is one."""
    try:
        array = np.array(value)
    except ValueError:
        return None
    return array if array.dtype.kind in "iufc" else None


def described(value: Any) -> str:
    """What a function returned, for a message."""
    array = numeric(value)
    return type(value).__name__ if array is None else f"shape {array.shape}"
