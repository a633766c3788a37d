"""Positions and amplitudes off any grid, with error bars: the refined pursuit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.clock import regular_clock
from basis_mismatch.observation.mismatch.sensors import tolerances
from basis_mismatch.observation.observation import Background, Observation
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.problem import Problem, Setup
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.result import Recovery, stack
from basis_mismatch.pursuit.search import pursue, pursue_either
from basis_mismatch.pursuit.starts import on_the_grid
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
    noise: str = "local",
    mismatch: str = "learn",
    gain_std: float | None = None,
    phase_std: float | None = None,
    sample_std: float | None = None,
    false_alarm: float = 0.01,
    max_components: int = 100,
    snapshots: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Recovery:
    """Fit y = Ψ·Σₖ aₖφ(pₖ) + B·c + noise for the positions p, the amplitudes a, and their number.

    The result is the set of components, and the model of the noise, with the lowest score
    (`pursuit.search` has the method). Its errors reach the joint Cramér-Rao bound once the
    components stand clear of the noise. Neither the noise variance nor a grid is needed.

    Args:
        y: (N,), or (N, B) for B independent problems; real or complex.
        kernel: The atoms φ.
        grid: Nominal positions. On its own, a grid only sets the search range.
        sensing: The matrix Ψ, (N, M), applied to the kernel's M samples.
        sparsity: The number of components, or one for each vector. By default it is chosen.
        grid_std: Each true position lies this far from a grid point, as a standard deviation.
        errors: The standard deviation of each measurement, up to a factor that is estimated.
        search: The range (low, high) of positions; by default the grid's, or the kernel's
            `reach`.
        background: "none", "offset", "trend", columns (N, C), or a list of one word and columns.
            By default an offset for real data without `sensing`, and otherwise none. An offset
            and a trend lie on the kernel's samples and pass through `sensing`; columns do not.
        noise: "local" learns the noise: its spectrum, a baseline, scatter beyond `errors`, and
            outliers. "white" asserts that there is none of these.
        mismatch: "learn" learns the kernel's errors: each sample's gain, phase and place, a wrong
            pulse or line shape, and lines that fade or wander. "none" asserts that there are none
            but those given below. With `sensing`, only those are taken.
        gain_std: The known standard deviation of each sample's gain, such as 0.05.
        phase_std: That of its phase, in radians.
        sample_std: That of its place or time, in the unit of the kernel's samples.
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
    if not 0 < checks.real("false_alarm", false_alarm, (0,)) < 1:
        raise ValueError(f"false_alarm must lie between 0 and 1, not {false_alarm}")
    learns = checks.choice("noise", noise, ("white", "local")) == "local"
    learns_kernel = checks.choice("mismatch", mismatch, ("learn", "none")) == "learn"
    columns = data.reshape(len(data), -1) if data.size else data
    shared = columns.shape[-1] if snapshots else 1
    results: list[Recovery] = []

    def set_up(kernel: Kernel) -> Setup:
        region = Region(kernel, grid, grid_std, search)
        model = Observation(region.kernel, sensing, errors, background, np.iscomplexobj(data))
        if len(data) != model.size or not data.size:
            source = "sensing has {} rows" if sensing is not None else "the kernel has {} samples"
            raise ValueError(f"y has shape {data.shape}, but {source.format(model.size)}")
        known = tolerances(model, gain_std, phase_std, sample_std)
        setup = Setup(model, region, shared, false_alarm, learns, learns_kernel, known, precision)
        if progress:
            setup.report = lambda components: progress(len(results), components)
        return setup

    with single_threaded_blas:
        setup = set_up(kernel)
        rows = setup.model.to_rows(columns.T)
        records = rows[None] if snapshots else rows[:, None]
        counts, limit = _counts(sparsity, max_components, len(records), longest)
        _check_room(setup, counts)
        scales = np.abs(records).max(axis=(1, 2), keepdims=True)
        scales[scales == 0] = 1
        records = records / scales
        starts = None
        if sparsity is not None and shared == 1:
            starts = on_the_grid(setup.scan, setup.model.from_rows(records[:, 0]), np.array(counts))
        clock = regular_clock(kernel) if sensing is None and grid is None else None
        regular = set_up(clock.kernel) if clock else None
        batch = data.ndim == 2 and not snapshots
        for index, count in enumerate(counts):
            problem = Problem(setup, records[index], count, limit)
            layout = (scales.item(index), snapshots and data.ndim == 2, not batch)
            try:
                if regular:
                    best = pursue_either(problem, Problem(regular, records[index], count, limit))
                else:
                    start = Mixture(problem, starts[index]) if starts else None
                    best = pursue(start if start and start.valid else Mixture.empty(problem))
                result = summarise(best, clock if best.problem.setup is regular else None, *layout)
            except LinAlgError:
                nothing = Mixture.empty(Problem(setup, records[index], 0, 0))
                result = replace(summarise(nothing, None, *layout), stop_reason="failed", notes=())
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


def _check_room(setup: Setup, counts: list[int | None]) -> None:
    """Refuse more unknowns than the data can determine with one value to spare for the noise."""
    most = max(1 if count is None else count for count in counts)
    if most > setup.capacity:
        model = setup.model
        asked = "one component is needed" if counts[0] is None else f"sparsity is {most}"
        columns = len(model.background_names)
        beside = f" beside {columns} of the background" if columns else ""
        raise ValueError(
            f"{asked}, but {model.size} measurements determine at most {max(setup.capacity, 0)} "
            f"components{beside}"
        )
