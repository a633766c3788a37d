"""Reading what an estimator returns for one record: components, or coefficients on its grid."""

from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel


def has_positions(result: Any) -> bool:
    """Whether a result is like `Components` or a `Recovery`."""
    return hasattr(result, "positions") and hasattr(result, "amplitudes")


def fitted_amplitudes(
    kernel: Kernel, sensing: np.ndarray | None, positions: np.ndarray, y: np.ndarray, where: str
) -> np.ndarray:
    """Those (S, T) of least squares."""
    if len(positions) > len(y):
        raise ValueError(
            f"returned {len(positions):,} positions on {where}; more than the {len(y):,} "
            "measurements need amplitudes of their own"
        )
    A = kernel.atoms(positions) if sensing is None else sensing @ kernel.atoms(positions)
    if not kernel.real_part:
        return np.linalg.lstsq(A, y)[0]
    real, imaginary = np.split(np.linalg.lstsq(np.hstack([A.real, -A.imag]), y)[0], 2)
    return real + 1j * imaginary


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
    return points.astype(float), values.reshape(shape) + 0.0


def read_coefficients(result: Any, atoms: int, snapshots: int, where: str) -> np.ndarray:
    """(K, T) coefficients. One NaN stands for all of them."""
    result = getattr(result, "coefficients", result)
    values, shape = numeric(result), (atoms, snapshots)
    wanted = shape[: 1 + (snapshots > 1)]
    if values is not None and values.shape in (shape, wanted):
        return values.reshape(shape) + 0.0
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
