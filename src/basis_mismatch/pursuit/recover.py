"""Positions and amplitudes off any grid, with error bars: the refined pursuit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Background, Observation
from basis_mismatch.observation.sensors import tolerances
from basis_mismatch.pursuit.records import Records, Request
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.results.gathering import Gathering
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.setup import Assumptions, Setup
from basis_mismatch.pursuit.uncorrelated import recover_powers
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
    grid_std: ArrayLike | None = None,
    *,
    errors: ArrayLike | None = None,
    search: ArrayLike | None = None,
    background: Background | None = None,
    noise: str = "local",
    mismatch: str = "learn",
    gain_std: float | None = None,
    phase_std: float | None = None,
    sample_std: float | None = None,
    false_alarm: float = 0.01,
    max_components: int = 100,
    snapshots: bool = False,
    positive: bool | None = None,
    uncorrelated: bool = False,
    progress: Callable[[int, int], object] | None = None,
    preview: Callable[[Recovery], object] | None = None,
) -> Recovery:
    """Fit y = Ψ·Σₖ aₖφ(pₖ) + B·c + noise for the positions p, the amplitudes a, and their number.

    The result is the set of components, and the model of the noise, with the lowest score
    (`pursuit.search` has the method). Its errors reach the joint Cramér-Rao bound once the
    components stand clear of the noise. Neither the noise variance nor a grid is needed.

    Args:
        y: (N,), or (N, B) for B independent problems; real or complex. For a `Product`, its
            axes may stand in place of N.
        kernel: The atoms φ.
        grid: Nominal positions, (K,) or (K, D). On its own, a grid only sets the search range.
        sensing: The matrix Ψ, (N, M), applied to the kernel's M samples.
        sparsity: The number of components, or one for each vector. By default it is chosen.
        grid_std: Each true position lies this far from a grid point, as a standard deviation.
            With D coordinates there may be one for each.
        errors: The standard deviation of each measurement, up to a factor that is estimated.
            "poisson" says that y holds counts, whose variance is their fitted mean.
        search: The range (low, high) of positions, or one for each coordinate; by default the
            grid's, or the kernel's `reach`.
        background: "none", "offset", "trend", columns (N, C), or a list of one word and columns.
            By default an offset for real data without `sensing`, and otherwise none. An offset
            and a trend lie on the kernel's samples and pass through `sensing`; columns do not.
        noise: "local" learns the noise: its spectrum, a baseline, scatter beyond `errors`, and
            outliers. "white" asserts that there is none of these.
        mismatch: "learn" learns the kernel's errors: each sample's gain, phase and place, a wrong
            pulse or line shape, and lines that fade or wander. "none" asserts that there are none
            but those given below.
        gain_std: The known standard deviation of each sample's gain, such as 0.05.
        phase_std: That of its phase, in radians.
        sample_std: That of its place or time, in the unit of the kernel's samples.
        false_alarm: The probability that pure noise yields a component, if their number is chosen.
        max_components: The most components to choose.
        snapshots: The columns of y share their positions, and differ only in amplitudes. A batch
            of such records is (N, T, B).
        positive: Real amplitudes are not negative; if False, each has its own sign. By default
            those of a `Peak` are all positive or all negative, as the largest are.
        uncorrelated: With `snapshots`, the sources are uncorrelated. One power for each is then
            fitted to the covariance, so that there may be more of them than sensors.
        progress: Called during the work with the number of vectors finished and the number of
            components that the present one has.
        preview: For a single record, called with the plain fit before anything is learnt.

    Raises:
        KeyboardInterrupt: On Ctrl-C. If a single record has a fit by then, that is its `result`.
    """
    precision = float(np.finfo(np.float32).eps) if _is_single(y) else 0.0
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must be a basis_mismatch kernel, not {kernel!r:.60}")
    data, shape = _flattened(checks.finite("y", y), kernel, sensing, 1 + bool(snapshots))
    longest = max(len(data), len(kernel.samples))
    if longest > MAX_SAMPLES:
        raise ValueError(f"there are {longest:,} samples, above the limit of {MAX_SAMPLES:,}")
    if background is None:
        background = "offset" if sensing is None and not np.iscomplexobj(data) else "none"
    if not 0 < checks.real("false_alarm", false_alarm, (0,)) < 1:
        raise ValueError(f"false_alarm must lie between 0 and 1, not {false_alarm}")
    learns = checks.choice("noise", noise, ("white", "local")) == "local"
    learns_kernel = checks.choice("mismatch", mismatch, ("learn", "none")) == "learn"
    poisson = isinstance(errors, str) and bool(checks.choice("errors", errors, ["poisson"]))
    shared = data.shape[1] if snapshots and data.ndim > 1 else 1
    values, batch = data.reshape(len(data), shared, -1).T, data.ndim > 1 + bool(snapshots)
    counts, limit = _counts(sparsity, max_components, len(values), longest)
    if poisson:
        _check_counts(data, shared)

    # Other processes get `set_up`, so it must not hold the data.
    is_complex, size, given_shape = np.iscomplexobj(data), len(data), np.shape(y)

    def prepared(
        kernel: Kernel, kept: NDArray | slice = slice(None)
    ) -> tuple[Observation, Region, Assumptions]:
        region, stated = Region(kernel, grid, grid_std, search), None if poisson else errors
        stated, columns = _at(stated, kept), _at(background, kept)
        model = Observation(region.kernel, sensing, stated, columns, is_complex)
        known = tolerances(model, gain_std, phase_std, sample_std)
        signed = _is_positive(positive, model, shared)
        if len(np.arange(size)[kept]) != model.size:
            source = "sensing has {} rows" if sensing is not None else "the kernel has {} samples"
            raise ValueError(f"y has shape {given_shape}, but {source.format(model.size)}")
        given = Assumptions(false_alarm, learns, learns_kernel, known, signed, precision)
        return model, region, given

    def set_up(kernel: Kernel, kept: NDArray | slice) -> Setup:
        model, region, given = prepared(kernel, kept)
        return Setup(model, region, shared, given)

    with single_threaded_blas:
        if uncorrelated and shared == 1:
            raise ValueError(
                "uncorrelated needs snapshots=True, and y with a row for each measurement and "
                f"a column for each snapshot; its shape is {np.shape(y)}"
            )
        if uncorrelated:
            first, each = prepared(kernel), zip(values, counts, strict=True)
            results = (recover_powers(own.T, *first, count, limit) for own, count in each)
            if not batch:
                return _framed(next(results), shape)
            found = Gathering(len(values))
            for index, result in enumerate(results):
                found.add(index, result)
            return _framed(found.result(), shape)
        request = Request(counts, limit, poisson, positive is None, progress, preview)
        records = Records(set_up, kernel, values, request)
        _check_room(records.setup, counts)
        return _framed(records.solved(bool(snapshots) and data.ndim > 1, batch), shape)


def _at(given: Any, kept: NDArray | slice) -> Any:
    """The `errors` or the `background` of some samples."""
    if isinstance(given, list | tuple) and any(isinstance(each, str) for each in given):
        return [_at(each, kept) for each in given]
    return given if isinstance(kept, slice) or not np.ndim(given) else np.asarray(given)[kept]


def _flattened(
    y: NDArray, kernel: Kernel, sensing: Any, further: int
) -> tuple[NDArray, tuple[int, ...]]:
    """y as (N, …) with at most so many `further` axes, and the shape of one of its vectors."""
    shape = kernel.data_shape
    if len(shape) > 1 and sensing is None and y.shape[:1] != (len(kernel.samples),):
        if y.shape[: len(shape)] != shape or y.ndim > len(shape) + further:
            turned = (
                sorted(y.shape[: len(shape)]) == sorted(shape) and y.shape[: len(shape)] != shape
            )
            raise ValueError(
                f"y has shape {y.shape}, but the kernel's factors have {shape} samples"
                + ("; put the factors in the order of the axes" if turned else "")
            )
        y = y.reshape(len(kernel.samples), *y.shape[len(shape) :])
    else:
        shape = checks.numbers("y", y, tuple(range(1, 2 + further))).shape[:1]
    if not y.size:
        raise ValueError(f"y has shape {y.shape}, but it must not be empty")
    return y, shape


def _framed(result: Recovery, shape: tuple[int, ...]) -> Recovery:
    """The result with the axes that y came with."""
    if len(shape) == 1:
        return result
    flat = {name: getattr(result, name) for name in ("gains", "baseline", "fitted", "residual")}
    return replace(result, **{n: v.reshape(*shape, *v.shape[1:]) for n, v in flat.items()})


def _is_positive(positive: bool | None, model: Observation, snapshots: int) -> bool:
    if positive and model.parts == 2:
        raise ValueError("positive needs real amplitudes, and here each has a phase")
    if positive and snapshots > 1:
        raise ValueError("positive cannot be used with snapshots; fit the columns one by one")
    default = model.kernel.positive and model.parts == snapshots == 1
    return default if positive is None else bool(positive)


def _check_counts(data: NDArray, snapshots: int) -> None:
    if np.iscomplexobj(data) or (data < 0).any():
        fault = "complex" if np.iscomplexobj(data) else f"as low as {data.min():g}"
        raise ValueError(f"Poisson errors are for counts, but y is {fault}")
    if snapshots > 1:
        raise ValueError("Poisson errors cannot be used with snapshots; fit the sum of the columns")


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
