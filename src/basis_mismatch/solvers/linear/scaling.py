"""Powers of two that bring columns to a size at which their squares are safe. They round nothing.

A scaling takes the size of each column and returns the gain for all of them, or one for each.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from basis_mismatch import checks
from basis_mismatch.solvers.linear.products import Array, column_energies

Scaling = Callable[[Array], Any]

# Sums of squares in this range can be multiplied together without overflow or underflow.
_LEAST, _MOST = 1e-60, 1e60
MAX_EXPONENT = 1022


def exponent(sizes: Any) -> Any:
    """The e with 2ᵉ⁻¹ ≤ size < 2ᵉ, and 0 for a size of 0."""
    return np.frexp(sizes)[1]


def separately(sizes: Array) -> Array:
    """Each column comes to a size near 1, for a solver that is blind to the columns' norms."""
    return np.ldexp(1.0, np.clip(-exponent(sizes), -MAX_EXPONENT, MAX_EXPONENT))


def together(sizes: Array) -> Any:
    """The largest column comes to a size near 1, and all ratios stay."""
    return gain_for(sizes.max(keepdims=True), lambda size: separately(size[0]))


def gain_for(sizes: Array, scaling: Scaling) -> Any:
    """The gain for columns of these sizes, or None if they need none."""
    safe = (sizes == 0) | ((sizes > np.sqrt(_LEAST)) & (sizes < np.sqrt(_MOST)))
    return None if safe.all() else scaling(sizes)


def in_safe_range(name: str, array: Array, scaling: Scaling) -> tuple[Array, Array, Any]:
    """A finite C-ordered matrix, its columns' energies, and the gain applied to it, if any."""
    if not array.flags.carray:
        array = np.array(array, order="C")
    energies, least, most = _energies(array)
    if most < _MOST and (least > _LEAST or not array[:, energies <= _LEAST].any()):
        return array, energies, None
    checks.finite(name, array)
    gain = gain_for(np.maximum(abs(array.real), abs(array.imag)).max(axis=0), scaling)
    if gain is None:
        return array, energies, None
    array = array * gain
    return array, _energies(array)[0], gain


def _energies(array: Array) -> tuple[Array, float, float]:
    parts = array.view(np.float64) if array.dtype.kind == "c" else array
    energies = np.empty(parts.shape[1])
    least, most = column_energies(parts, energies)
    if parts is not array:
        with np.errstate(over="ignore"):
            energies = energies[::2] + energies[1::2]
        least = energies.min(initial=np.inf)
    return energies, least, most


def times_ratio(values: Array, above: Any, below: Any) -> Array:
    """values·above/below for two gains, whose ratio itself may be out of range."""
    if isinstance(above, float) and isinstance(below, float) and above == below:
        return values
    shift = exponent(above) - exponent(below)
    with np.errstate(over="ignore", invalid="ignore"):
        return values * np.ldexp(1.0, shift // 2) * np.ldexp(1.0, shift - shift // 2)


def is_lost(scaled: Array, unscaled: Array) -> Array:
    """For each vector, whether a coefficient that matters overflowed or became zero."""
    matters = abs(scaled) > 1e-9 * abs(scaled).max(axis=0, initial=0)
    return (~np.isfinite(unscaled) | (matters & (unscaled == 0))).any(axis=0)
