"""The signal subspace of evenly spaced samples, which root-MUSIC and ESPRIT start from."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.delay import Delay
from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.kernels.tone import Tone
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import Observed, check_setting, whole

# The work grows as the cube of the window, so a default one for smoothing ends here.
_LONGEST_WINDOW = 256
_BLOCK_ENTRIES = 2**20


def check_shifts(method: str, kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Refuse a setting in which a shift by one sample does more than turn each atom's phase."""
    check_setting(kernel, snapshots)
    if not isinstance(kernel, LineArray | Tone | Delay):
        raise ValueError(
            f"{method} needs a line array, tones, sinusoids or delays, but the kernel is "
            f"{type(kernel).__name__}"
        )
    if sensing:
        raise ValueError(f"{method} needs the kernel's own samples, and takes no sensing matrix")
    if kernel.is_damped:
        raise ValueError(f"{method} needs steady tones, without damping or an onset")
    gaps = np.diff(np.sort(kernel.samples))
    if not kernel.on_lattice or np.ptp(gaps) > kernel.step / 2:
        raise ValueError(
            f"{method} needs evenly spaced samples, but their gaps range from {gaps.min():g} to "
            f"{gaps.max():g}"
        )


def signal_subspace(record: Observed, window: int | None, forward_backward: bool) -> NDArray:
    """The leading eigenvectors of the covariance of windows: one for each complex exponential."""
    N, T = record.size, record.snapshots
    order = None if record.sparsity is None else record.sparsity * record.parts
    window = default_window(N, T, order) if window is None else whole("window", window, 2)
    if window > N:
        raise ValueError(f"window is {window}, but there are only {N} samples")
    vectors = T * (N - window + 1)
    rank = vectors * (2 if forward_backward else 1)
    if order is None and rank < window:
        raise ValueError(
            f"{vectors} vectors of {window} samples are too few to count the components; give "
            "sparsity, or a shorter window"
        )
    if order is not None and order > min(window - 1, rank):
        raise ValueError(
            f"sparsity is {record.sparsity}, but {N} samples in {T} snapshot(s), in windows of "
            f"{window}, can give at most {min(window - 1, rank) // record.parts} components"
        )
    windows = sliding_window_view(record.root[np.argsort(record.kernel.samples)], window, axis=0)
    blocks = np.array_split(windows, min(1 + windows.size // _BLOCK_ENTRIES, len(windows)))
    hankels = (block.reshape(-1, window) for block in blocks)
    R = np.asarray(sum(hankel.T @ hankel.conj() for hankel in hankels))
    values, axes = np.linalg.eigh(R + R[::-1, ::-1].conj() if forward_backward else R)
    if not R.any():
        order = 0
    elif order is None:
        # Windows that overlap are not independent. With the halved penalty of forward-backward
        # averaging, one snapshot of 32 samples would give too many components one time in three.
        lengths = description_lengths(values, vectors, forward_backward and window == N)
        order = record.parts * int(lengths[:: record.parts].argmin())
    return axes[:, window - order :]


def description_lengths(values: NDArray, vectors: int, forward_backward: bool) -> NDArray:
    """MDL of each order k < m, from a covariance's m ascending eigenvalues (Wax and Kailath, 1985).

        MDL(k) = T·(m − k)·ln(arithmetic mean/geometric mean) + ½·k·(2m − k)·ln T

    The means are of the m − k least eigenvalues. After forward-backward averaging the free
    parameters are ½·k·(2m − k + 1) (Xu, Roy and Kailath, 1994).
    """
    m = len(values)
    k, rest = np.arange(m), np.arange(m, 0, -1)
    values = values.clip(m * np.finfo(float).eps * values[-1])
    misfit = rest * np.log(values.cumsum()[::-1] / rest) - np.log(values).cumsum()[::-1]
    free = k * (2 * m - k + 1) / 2 if forward_backward else k * (2 * m - k)
    return vectors * misfit + free * np.log(vectors) / 2


def components_of(record: Observed, roots: NDArray) -> Components:
    """The components whose atoms turn by the phase of these roots from one sample to the next."""
    kernel = record.kernel
    rates = np.angle(roots) / (2 * np.pi * kernel.step)
    if isinstance(kernel, LineArray):
        positions = np.degrees(np.arcsin((rates * kernel.wavelength).clip(-1, 1)))
    else:
        positions = -rates if isinstance(kernel, Delay) else rates
    return record.components(record.inside(positions[None]))


def default_window(N: int, T: int, order: int | None) -> int:
    """All N samples if the snapshots suffice, or else what leaves two vectors for each sample."""
    if order is not None and max(order, 2) <= T:
        return N
    # From 2N snapshots on this is N. For one snapshot it is N/3, where ESPRIT's error is least.
    window = T * (N + 1) // (T + 2)
    if window >= N:
        return N
    # Many components need a longer one, up to that which has room for the most.
    roomiest = T * N // (T + 1) + 1
    return max(min(window, _LONGEST_WINDOW), min(2 * (order or 1), roomiest))
