"""Grid OMP and BiCE on a record, to show beside the refined result what a fixed grid costs."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator

from basis_mismatch.kernels.curved import Curved
from basis_mismatch.kernels.decay import Decay
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.track import Track
from basis_mismatch.solvers.bice import bice
from basis_mismatch.solvers.omp import omp

# The strongest components are enough to see the difference, and bound the time and memory.
MOST_COMPONENTS = 30
_MOST_ENTRIES = 4_000_000


@dataclass(frozen=True)
class GridEstimate:
    """The positions and magnitudes that a method gives the atoms of the grid; NaN if it fails."""

    positions: np.ndarray
    amplitudes: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """The `count` strongest components, on a grid whose points are `cell` apart.

    `matches` maps a component's place in the fit to the strongest atom within a cell of it.
    """

    count: int
    cell: float
    estimates: dict[str, GridEstimate]
    matches: dict[int, int]


def compare(analysis: Analysis) -> Comparison | None:
    """Run OMP with one atom a component, then BiCE on its support, on the first snapshot.

    Both get the record's background, errors and sensing. Atoms are undamped, and pulses of free
    width have the median of the fitted widths.
    """
    data, fit = analysis.data, analysis.fit
    if not fit.count or not _has_grid_form(analysis):
        return None
    region = Region(analysis.model.kernel, None, None, analysis.record.search)
    kernel = region.kernel
    model = Observation(
        kernel, data.sensing, data.errors, analysis.background, np.iscomplexobj(data.y)
    )
    shape = float(np.median(fit.shapes)) if fit.shape_name == "width" else kernel.shape
    cell = float(kernel.cells(np.array([shape]))[0])
    anchor = data.x.min() if kernel.origin is None else 0.0
    first, end = np.ceil((region.ranges[0] - anchor) / cell - 1e-3)
    grid = anchor + cell * np.arange(first, max(end, first + 1))
    count = min(fit.count, MOST_COMPONENTS, len(grid), _MOST_ENTRIES // len(data.x))

    stated = Whitening(model, Noise(Samples(model)))
    y = _whitened(stated, data.y.reshape(model.size, -1)[:, 0])
    each = 1 + kernel.real_part
    chosen = omp(_dictionary(stated, grid, cell, shape), y, sparsity=count * each).support
    positions = grid[np.unique(chosen % len(grid))]
    rows = stated.dense(kernel.parameters(positions[None], shape))[0]
    # A complex amplitude of complex data is one coefficient here, and not two real ones.
    H, dH = (model.from_rows(kind[:: model.width]).T for kind in rows[:2])
    plain = np.linalg.lstsq(H, y)[0].reshape(-1, each)
    corrected = bice(H, dH, y, np.arange(H.shape[1]), on_failure="flag")
    power = np.abs(corrected.values.reshape(plain.shape)) ** 2
    shifts = (power * corrected.offsets.reshape(plain.shape)).sum(1) / (power.sum(1) + 1e-300)

    sizes = np.linalg.norm(plain, axis=1)
    matches: dict[int, int] = {}
    for index in analysis.components.index[:count]:
        near = (
            region.distance(fit.positions[None, [index]], positions[None], np.array([[cell]]))[0]
            < 1
        )
        near[list(matches.values())] = False
        if near.any():
            matches[index] = int(np.argmax(sizes * near))
    estimates = {
        "grid OMP": GridEstimate(positions, sizes),
        "BiCE": GridEstimate(positions + shifts, np.sqrt(power.sum(1))),
    }
    return Comparison(count, cell, estimates, matches)


def _has_grid_form(analysis: Analysis) -> bool:
    """Whether the fit is least squares on separate atoms, for which one even grid can stand."""
    fit, record, kernel = analysis.fit, analysis.record, analysis.model.kernel
    even = kernel.dimensions == 1 and not isinstance(kernel, Curved | Decay)
    separate = fit.harmonics is None and not fit.shared
    return even and separate and not (record.poisson or record.uncorrelated)


def _whitened(stated: Whitening, values: np.ndarray) -> np.ndarray:
    """Measurements over their errors, without the background."""
    return _without_background(stated, values / stated.model.errors)


def _without_background(stated: Whitening, values: np.ndarray) -> np.ndarray:
    basis = stated.model.from_rows(stated.basis)
    return values - (basis.conj() @ values) @ basis / stated.model.width


def _dictionary(stated: Whitening, grid: np.ndarray, cell: float, shape: float) -> LinearOperator:
    """The grid's atoms, free of the background, without a matrix.

    Where the data are the real part, the conjugate atoms follow, and OMP takes them in pairs.
    """
    model, kernel, size = stated.model, stated.model.kernel, len(grid)
    each = 1 + kernel.real_part

    def synthesise(coefficients: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(coefficients)
        atoms = kernel.rows(grid[used % size], np.full(len(used), shape), 0)[0]
        atoms[used >= size] = atoms[used >= size].conj()
        return _whitened(stated, model.measure(coefficients[used] @ atoms))

    def correlate(residual: np.ndarray) -> np.ndarray:
        signal = _without_background(stated, residual)[None] / model.errors
        signal = signal if model.sensing is None else signal @ model.sensing.conj()
        if each == 1:
            return kernel.correlate(signal, grid[0], cell, size, shape)[0]
        products = kernel.correlate(np.r_[signal, signal.conj()], grid[0], cell, size, shape)
        return np.r_[products[0], products[1].conj()]

    dtype = complex if kernel.is_complex or model.is_complex else float
    operator = LinearOperator((model.size, size * each), synthesise, correlate, dtype=dtype)
    operator.approximate_adjoint = True  # A scan is only accurate enough to find a peak.
    track = Track(model, shape, [grid])
    energies = track.energy
    if model.sensing is None:
        energies = kernel.correlate(model.errors[None] ** -2, grid[0], cell, size, shape, 0)[0].real
    operator.column_norms = np.tile(np.sqrt(np.where(track.usable, energies, 0)), each)
    return operator
