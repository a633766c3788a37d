"""Positions and amplitudes off any grid, with error bars: the refined pursuit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Background, Observation
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.noise import WINDOW_CELLS
from basis_mismatch.pursuit.pursuit import Pursuit
from basis_mismatch.pursuit.record import Record
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.result import Recovery, stack
from basis_mismatch.pursuit.scan import Scan
from basis_mismatch.pursuit.selection import Selector
from basis_mismatch.pursuit.starts import first_positions
from basis_mismatch.pursuit.summary import summarise
from basis_mismatch.threads import single_threaded_blas

MAX_SAMPLES = 2_000_000
MAX_COMPONENTS = 500
# Atoms and their derivatives are kept in memory, so their total length is limited too.
MAX_SAMPLES_TIMES_COMPONENTS = 20_000_000


def recover(
    y: ArrayLike,
    kernel: Kernel,
    grid: ArrayLike | None = None,
    sensing: ArrayLike | None = None,
    sparsity: ArrayLike | None = None,
    grid_std: float | None = None,
    *,
    errors: ArrayLike | None = None,
    search: tuple[float, float] | None = None,
    background: Background | None = None,
    noise: str = "white",
    false_alarm: float = 0.01,
    max_components: int = 100,
    snapshots: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Recovery:
    """Fit y = Ψ·Σₖ aₖφ(pₖ) + B·c + noise for the positions p, the amplitudes a, and their number.

    The pursuit adds the atoms that best match the residual, refines all positions together by
    Gauss-Newton steps, and exchanges atoms while that improves the fit. The result is the
    least-squares fit, whose errors reach the joint Cramér-Rao bound once the components stand
    clear of the noise. Neither the noise variance nor a grid is needed.

    Args:
        y: (N,), or (N, B) for B independent problems; real or complex.
        kernel: The atoms φ.
        grid: Nominal positions. On its own, a grid only sets the search range.
        sensing: The matrix Ψ, (N, M), applied to the kernel's M samples.
        sparsity: The number of components, or one for each vector. By default it is chosen.
        grid_std: Each true position lies this far from a grid point, as a standard deviation.
        errors: The standard deviation of each measurement, up to a factor that is estimated.
        search: The range (low, high) of positions; by default the grid's, or the kernel's.
        background: "none", "offset", "trend", columns (N, C), or a list of one word and columns.
            By default an offset for real data without `sensing`, and otherwise none. An offset
            and a trend lie on the kernel's samples and pass through `sensing`; columns do not.
        noise: "white", or "local" to take the count and the error bars from the residual's level
            around each position, and to keep an imperfect line from splitting into a close pair.
        false_alarm: The probability that pure noise yields a component, if their number is chosen.
        max_components: The most components to choose.
        snapshots: The columns of y share their positions, and differ only in amplitudes.
        progress: Called during the work with the number of vectors finished and the number of
            components that the present one has.
    """
    precision = float(np.finfo(np.float32).eps) if _is_single(y) else 0.0
    data = checks.finite("y", y, (1, 2))
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must be a basis_mismatch kernel, not {kernel!r:.60}")
    longest = max(len(data), len(kernel.samples))
    if longest > MAX_SAMPLES:
        raise ValueError(f"there are {longest:,} samples, above the limit of {MAX_SAMPLES:,}")
    if background is None:
        background = "offset" if sensing is None and not np.iscomplexobj(data) else "none"
    region = Region(kernel, grid, grid_std, search)
    model = Observation(region.kernel, sensing, errors, background, np.iscomplexobj(data))
    if len(data) != model.size or not data.size:
        source = "sensing has {} rows" if sensing is not None else "the kernel has {} samples"
        raise ValueError(f"y has shape {data.shape}, but {source.format(model.size)}")
    if not 0 < checks.real("false_alarm", false_alarm, (0,)) < 1:
        raise ValueError(f"false_alarm must lie between 0 and 1, not {false_alarm}")
    margin = WINDOW_CELLS if checks.choice("noise", noise, ("white", "local")) == "local" else 0

    rows = (data.reshape(model.size, -1).T * model.weights).astype(model.dtype, order="C")
    problems = rows[None] if snapshots else rows[:, None]
    counts, limit = _counts(sparsity, max_components, len(problems), longest)
    _check_room(Record(model, region, np.zeros_like(problems[0]), 0), counts)
    batch = data.ndim == 2 and not snapshots
    results: list[Recovery] = []

    @cache
    def selectors(drift: int, lead: int) -> Selector:
        scan = Scan(model.widened(drift, lead), region, margin)
        selector = Selector(scan, false_alarm)
        if progress:
            selector.report = lambda components: progress(len(results), components)
        return selector

    scales = np.abs(problems).max(axis=(1, 2), keepdims=True)
    scales[scales == 0] = 1
    problems = problems / scales
    with single_threaded_blas:
        starts = None
        if sparsity is not None and problems.shape[1] == 1:
            starts = first_positions(selectors(0, 0).scan, problems[:, 0], np.array(counts))
        for index, count in enumerate(counts):
            record = Record(model, region, problems[index], precision)
            layout = (scales.item(index), snapshots and data.ndim == 2, not batch)
            try:
                start = Mixture.at(record, starts[index] if starts else np.empty(0))
                result = summarise(Pursuit(start, selectors, count, limit), *layout)
            except LinAlgError:
                nothing = Pursuit(Mixture.at(record, np.empty(0)), selectors, 0, 0)
                result = replace(summarise(nothing, *layout), stop_reason="failed")
            results.append(result)
            if progress:
                progress(len(results), result.count)
    return stack(results) if batch else results[0]


def _is_single(y: ArrayLike) -> bool:
    """Whether the data come in single precision, whose rounding must not pass for components."""
    return getattr(y, "dtype", None) in (np.dtype(np.float32), np.dtype(np.complex64))


def _counts(
    sparsity: ArrayLike | None, max_components: int, vectors: int, samples: int
) -> tuple[list[int | None], int]:
    """The number of components asked for in each vector, and the most that any may have."""
    allowed = min(MAX_COMPONENTS, MAX_SAMPLES_TIMES_COMPONENTS // samples)
    if sparsity is None:
        most = int(checks.whole("max_components", max_components, (0,)))
        if not 1 <= most <= MAX_COMPONENTS:
            raise ValueError(f"max_components must be from 1 to {MAX_COMPONENTS}, not {most}")
        return [None] * vectors, min(most, allowed)
    counts: NDArray = checks.whole("sparsity", checks.per_vector("sparsity", sparsity, vectors))
    if counts.max() > allowed:
        raise ValueError(
            f"sparsity is {counts.max()}, above the limit of {allowed} for {samples:,} samples"
        )
    return counts.tolist(), allowed


def _check_room(record: Record, counts: list[int | None]) -> None:
    """Refuse more unknowns than the data can determine with one value to spare for the noise."""
    most = max(1 if count is None else count for count in counts)
    if most > record.capacity:
        model = record.model
        asked = "one component is needed" if counts[0] is None else f"sparsity is {most}"
        beside = f" beside {len(model.basis)} of the background" if len(model.basis) else ""
        raise ValueError(
            f"{asked}, but {model.size} measurements determine at most {max(record.capacity, 0)} "
            f"components{beside}"
        )
