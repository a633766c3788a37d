"""The signal subspace of evenly spaced samples, which root-MUSIC and ESPRIT start from."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.delay import Delay
from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.kernels.tone import Tone
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import Observed, check_setting, whole

# Finding all eigenvalues, or all roots, takes work as the cube of the window. So a default window
# for that ends here, if it smooths, and at four times this if the snapshots suffice.
_LONGEST_WINDOW = 256
_BLOCK_ENTRIES = 2**20


def check_waves(method: str, kernel: Kernel, snapshots: int) -> None:
    """Refuse a kernel in which a shift of the samples does more than turn each atom's phase."""
    check_setting(kernel, snapshots)
    if not isinstance(kernel, LineArray | Tone | Delay):
        raise ValueError(
            f"{method} needs a line array, tones, sinusoids or delays, but the kernel is "
            f"{type(kernel).__name__}"
        )
    if kernel.is_damped:
        raise ValueError(f"{method} needs steady tones, without damping or an onset")


def lattice_indices(method: str, kernel: Kernel) -> NDArray:
    """The place of each sample on its lattice, which may have gaps."""
    if not kernel.on_lattice:
        raise ValueError(f"{method} needs samples that lie on a lattice, with or without gaps")
    return np.rint((kernel.samples - kernel.samples.min()) / kernel.step).astype(int)


def check_shifts(method: str, kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Refuse all but waves on evenly spaced samples."""
    check_waves(method, kernel, snapshots)
    if sensing:
        raise ValueError(f"{method} needs the kernel's own samples, and takes no sensing matrix")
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


def whole_subspace(record: Observed, forward_backward: bool) -> NDArray:
    """The same for the best window, however long. A shorter one counts the components."""
    N, T = record.size, record.snapshots
    order = given = None if record.sparsity is None else record.sparsity * record.parts
    if not order or best_window(N, T, order) <= default_window(N, T, order):
        signal = signal_subspace(record, None, forward_backward)
        if not (order := signal.shape[1]) or len(signal) >= best_window(N, T, given):
            return signal
    window, data = best_window(N, T, order), record.root[np.argsort(record.kernel.samples)]
    if not data.any():
        return np.empty((window, 0))
    if forward_backward:
        data = np.hstack([data, data[::-1].conj()])

    def times(v: NDArray) -> NDArray:
        """The covariance of the windows times v, by two correlations with the record."""
        weights = scipy.signal.fftconvolve(data.conj(), v[::-1, None], "valid", axes=0)
        return scipy.signal.fftconvolve(data, weights[::-1], "valid", axes=0).sum(1)

    covariance = scipy.sparse.linalg.LinearOperator((window, window), times, dtype=data.dtype)
    start = np.random.default_rng(0).normal(size=window)
    return np.linalg.qr(scipy.sparse.linalg.eigsh(covariance, order, v0=start)[1])[0]


def components_of(record: Observed, roots: NDArray) -> Components:
    """The components whose atoms turn by the phase of these roots from one sample to the next."""
    kernel = record.kernel
    rates = np.angle(roots) / (2 * np.pi * kernel.step)
    if isinstance(kernel, LineArray):
        positions = np.degrees(np.arcsin((rates * kernel.wavelength).clip(-1, 1)))
    else:
        positions = -rates if isinstance(kernel, Delay) else rates
    return record.components(record.inside(positions[None]))


def best_window(N: int, T: int, order: int | None) -> int:
    """All N samples if the snapshots suffice, or else what leaves two vectors for each sample."""
    if order is not None and max(order, 2) <= T:
        return N
    # From 2N snapshots on this is N. For one snapshot it is N/3, where ESPRIT's error is least.
    return min(T * (N + 1) // (T + 2), N)


def default_window(N: int, T: int, order: int | None) -> int:
    """The best window, within the limit of the work."""
    if (window := best_window(N, T, order)) == N:
        return min(N, max(4 * _LONGEST_WINDOW, 2 * (order or 1)))
    # Many components need a longer one, up to that which has room for the most.
    roomiest = T * N // (T + 1) + 1
    return max(min(window, _LONGEST_WINDOW), min(2 * (order or 1), roomiest))
