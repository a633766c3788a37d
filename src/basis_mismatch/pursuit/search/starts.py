"""Starting points that do not come from adding one peak after another."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.kernels.geometry import ARC_PER_CELL
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.space.scan import Scan
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.remembering import remembering_the_last

# A component overlaps others if they raise the variance of its amplitude by this factor.
TANGLED = 2.0
# In white noise the largest eigenvalue of a Hankel matrix stays below this many times the lowest
# decile. Counting too many costs only time, since the score drops them again.
_ABOVE_NOISE = 60
# The longest record for ESPRIT, and the most multiplications in one round of sparse Bayesian
# learning. In longer records a hundred components are too few to hide each other.
_LONGEST, _MOST_WORK, _ROUNDS = 4096, 3e8, 20
# After five rounds white noise has gained 1.7 at most, and a crowd at 20 dB about 2 or more.
_STRUCTURED = 1.75
# No sum of tones has a sample with this many times the others' mean power by chance.
_GROSS = 40


def on_the_grid(scan: Scan, vectors: NDArray, sparsity: NDArray) -> NDArray | None:
    """For each of (B, N) vectors, the atoms that OMP finds before mismatch can mislead it.

    Their parameters are (free, B, L), padded with NaN.
    """
    model, track = scan.model, scan.tracks[0]
    plain = not (
        model.kernel.real_part or model.free > model.kernel.dimensions or len(model.background)
    )
    if not (plain and scan.on_grid) or scan.region.grid_std is None or track.table is None:
        return None
    from basis_mismatch.solvers.omp import omp

    dictionary = track.table.conj() * scan.allowed
    cells = np.linalg.norm(scan.region.grid_std / model.kernel.units(scan.parameters[:, :1]))
    floors = 2 * ARC_PER_CELL * cells * np.linalg.norm(vectors, axis=1)
    fit = omp(dictionary, vectors.T, np.minimum(sparsity, min(dictionary.shape)), floors)
    return np.where(fit.support.T >= 0, scan.parameters[:, fit.support.T], np.nan)


def hides_a_crowd(setup: Setup, count: int, limit: int) -> bool:
    """Whether a residual can hold so many components that none is significant on its own.

    Each of m equal components explains 1/m of what they leave together.
    """
    most = _largest_crowd(setup, limit)
    return (most - count) * setup.prices.threshold(min(count + 1, most)) > 1


def _largest_crowd(setup: Setup, limit: int) -> int:
    return min(math.ceil(0.7 * setup.capacity), limit)


def other_starts(mixture: Mixture, problem: Problem) -> Iterator[NDArray]:
    """Parameters for a problem in white noise, where `mixture` may have missed the best ones."""
    model, count, most = problem.model, mixture.count, _largest_crowd(problem.setup, problem.limit)
    hidden = hides_a_crowd(problem.setup, count, problem.limit)
    if problem.sparsity is not None:
        hidden, most = mixture.is_doubtful, min(most, 2 * problem.sparsity + 1)
    if problem.setup.is_regular and 8 <= cast(Fourier, model.kernel).ringing.sum() <= _LONGEST:
        tangled = mixture.inflation.max(initial=1) > TANGLED or mixture.noise.is_coloured
        if hidden or tangled:
            parameters = _esprit(problem, cast(Fourier, model.kernel))
            if parameters.shape[1] > (1 if tangled else count):
                yield parameters
    elif hidden or count >= most:
        yield from _sparse_bayesian(mixture, problem, most)


def _sparse_bayesian(mixture: Mixture, problem: Problem, most: int) -> Iterator[NDArray]:
    """The peaks of sparse Bayesian learning on the scan (Tipping, 2001), if that is affordable."""
    model, scan = problem.model, problem.scan
    density, line = problem.setup.density, model.kernel.dimensions == 1 and not scan.on_grid
    points = np.flatnonzero(scan.allowed & (density is None or density == 0))
    points = points[:: 2 if line and len(points) >= 400 else 1]
    # Over an area there is so much room that only few measurements make a crowd.
    if (
        not 0
        < len(points) * model.parts * model.length**2
        < _MOST_WORK / model.kernel.dimensions**3
    ):
        return
    rows = problem.whitening.dense(scan.parameters[:, points], 0)[0].reshape(
        len(points), model.parts, -1
    )
    rows /= np.sqrt((rows**2).sum((1, 2), keepdims=True)) + 1e-300
    # Where the work is large, a few rounds on the residual first show whether it hides anything.
    large = rows.size * model.length > _MOST_WORK / 50 or model.kernel.dimensions > 1
    if large and len(problem.data) == 1:
        residual = problem.whitening.split(problem.noise.whiten(mixture.misfit))[0]
        if _relevance(rows, residual, 5)[1] < _STRUCTURED:
            return
    variances = _relevance_in_data(rows, problem.data, _ROUNDS)[0]
    spectrum = np.zeros(len(scan.allowed))
    spectrum[points] = variances
    if line:
        spectrum = np.convolve(spectrum, [1, 2, 3, 2, 1])[2:-2]
    yield scan.peaks(spectrum, most)[0]


def _relevance(rows: NDArray, snapshots: NDArray, rounds: int) -> tuple[NDArray, float]:
    """The variance of each of (G, parts, length) atoms, by MacKay's iteration.

    Also twice the log likelihood that they gain over white noise, for each value of the data.
    """
    length = rows.shape[-1]
    data = np.transpose(np.linalg.qr(snapshots, mode="r"))
    data *= np.sqrt(length) / (np.linalg.norm(data) + 1e-300)
    variances, noise = np.full(len(rows), length / len(rows)), 0.1
    for _ in range(rounds):
        alive = variances > 1e-3 * variances.max()
        scaled = (rows[alive] * np.sqrt(variances[alive])[:, None, None]).reshape(-1, length)
        covariance = blas.dsyrk(1, scaled.T)
        covariance.flat[:: length + 1] += noise
        root = lapack.dtrtri(lapack.dpotrf(covariance, overwrite_a=True)[0], overwrite_c=True)[0]
        scaled = blas.dtrmm(1, root, scaled.T, trans_a=True, overwrite_b=True).T
        whitened, shape = root.T @ data, (np.count_nonzero(alive), -1)
        found = ((scaled @ whitened) ** 2).reshape(shape).sum(1)
        variances[alive] *= found / np.vecdot(scaled, scaled).reshape(shape).sum(1)
        variances[~alive] = 0
        noise = max(noise * np.sum((root @ whitened) ** 2) / np.vdot(root, root), 0.02)
    return variances, 2 * np.log(root.diagonal()).mean() - np.log(np.sum(whitened**2) / length)


# The plain fit and each later climb begin with the same data in white noise.
_relevance_in_data = remembering_the_last(_relevance)


def _esprit(problem: Problem, kernel: Fourier) -> NDArray:
    """The exponentials in regular samples without gaps (Roy and Kailath, 1989)."""
    model, region = problem.model, problem.region
    each = 1 + kernel.real_part
    damped = model.free == 2 or kernel.shape
    data = Mixture.empty(problem).misfit.copy()
    # A zero is as far off as the signal is large, and a crowd's own peaks can pass for outliers.
    outliers, power = problem.noise.outliers, (np.abs(model.from_rows(data)) ** 2).sum(0)
    gross = power[outliers] > _GROSS * np.delete(power, outliers).mean()
    model.from_rows(data)[:, outliers[gross]] = 0
    turns = problem.noise.samples.turns
    data = model.from_rows(data)[:8, turns[kernel.ringing[turns]]]
    size = data.shape[1]
    length = min(size * 2 // 5 if damped else size // 2, each * problem.limit * 5 // 4)
    windows = sliding_window_view(data, max(length, 4), axis=1).reshape(-1, max(length, 4))
    if not damped:
        windows = np.concatenate([windows, windows[:, ::-1].conj()])
    triangle = np.linalg.qr(windows, mode="r")
    values = np.linalg.svd(triangle, compute_uv=False) ** 2
    noise = max(np.quantile(values, 0.1), 1e-28 * values[0])
    count = int(np.sum(values > _ABOVE_NOISE * noise))
    count = min(max(count, each * (problem.sparsity or 0)), len(values) - 1)
    if count < each * 2:
        return np.empty((model.free, 0))
    vectors = np.linalg.svd(triangle)[2][:count].T
    poles = np.linalg.eigvals(np.linalg.lstsq(vectors[:-1], vectors[1:])[0]).astype(complex)
    poles = poles[poles.imag > 0] if kernel.real_part else poles
    positions = kernel.sign * np.angle(poles) / (2 * np.pi * kernel.step)
    if kernel.period:
        positions = region.ranges[0, 0] + (positions - region.ranges[0, 0]) % kernel.period
    shapes = np.clip(-np.log(np.abs(poles) + 1e-300) / kernel.step, *kernel.shape_limits)
    inside = region.holds(positions[None])
    return np.array([positions, shapes])[: model.free, inside]
