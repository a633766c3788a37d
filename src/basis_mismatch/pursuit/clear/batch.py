"""Which setups can have clear records, and the way of a batch through `climb` and `doubts`."""

from collections.abc import Generator
from math import ceil

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.clear.climb import Climb, fitted
from basis_mismatch.pursuit.clear.doubts import doubted
from basis_mismatch.pursuit.clear.summary import summarise_stack
from basis_mismatch.pursuit.fit.problem import rounding
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.threads import each_chunk

# In longer records it is the arithmetic that takes the time, and not Python.
LONGEST = 4096
# The values of the atoms in one stack, if each record has the usual count or the given one. Fewer
# leave more of the time to Python, where threads wait for each other, and more outgrow the cache.
_STACK, _USUAL_COUNT = 2**20, 32
# A smaller batch is still cut into so many stacks, if each then has so many samples.
_SHARES, _LEAST = 4, 2**15

# Batches of results, each with the indices of its records, and the indices of those that are left.
Outcome = tuple[list[tuple[NDArray, Recovery]], list[int]]


def clear_records(
    setup: Setup,
    records: NDArray,
    scales: NDArray,
    starts: NDArray | None,
    counts: NDArray | None,
    limit: int,
    snapshots: bool,
) -> Generator[Outcome, None, None]:
    """For each stack of (B, T, length) records, the results of those that are clear."""
    model = setup.model
    background = model.from_rows(model.background[:: model.width])
    projector = np.linalg.pinv(background)

    def solved(start: int, stop: int) -> Outcome:
        whole = model.from_rows(records[start:stop])
        offsets = whole @ projector
        data = whole - offsets @ background
        # Snapshots matter only through their covariance.
        few = np.asarray(np.linalg.qr(data, mode="r")) if data.shape[1] > model.size else data
        floors = 100 * rounding(setup) * (records[start:stop] ** 2).sum((1, 2))
        points = np.empty((len(data), 0)) if starts is None else starts[0, start:stop]
        own = None if counts is None else counts[start:stop]
        climb, parts = Climb(setup, few, points, own, limit, floors), []
        left = np.ones(len(data), bool)
        for kept, fits in climb.finished():
            full = fits
            if few is not data:
                full = fitted(setup, data[kept], np.where(fits.used, fits.points, np.nan))
            if (clear := ~doubted(fits, full.residual, counts is not None, limit)).any():
                kept, fits = kept[clear], full.of(clear)
                left[kept] = False
                further = None if counts is None else climb.further[kept]
                given = whole[kept], offsets[kept].mT, scales[start + kept], further, snapshots
                parts.append((start + kept, summarise_stack(fits, *given)))
        return parts, (start + np.flatnonzero(left)).tolist()

    samples = len(records) * max(len(model.kernel.samples), records[0].size // 64)
    values = samples * (_USUAL_COUNT if counts is None else max(counts.max(), 8))
    stacks = max(ceil(values / _STACK), min(samples // _LEAST, _SHARES))
    size = ceil(len(records) / (stacks + stacks % 2 * (stacks > 1)))
    return each_chunk(solved, len(records), size, None if model.kernel.is_thread_safe else 1)


def is_simple(setup: Setup) -> bool:
    """Whether a component is one position and an amplitude, and all samples count alike."""
    model, region, kernel = setup.model, setup.region, setup.model.kernel
    whole = np.allclose(region.ranges, kernel.ranges, 0, 1e-6 * np.max(kernel.resolution))
    further = model.free > 1 or kernel.families(np.empty((model.free, 0))) or kernel.is_damped
    weighted = model.has_errors or kernel.precision or setup.known_errors.any()
    return (
        not (further or weighted or setup.sign or kernel.samples.ndim > 1)
        and setup.scan.tracks[0].size > 1
        and len(kernel.samples) <= LONGEST
        and region.is_level
        and (whole or region.grid.size > 0)
        and (setup.scan.on_grid or not setup.scan.is_tight)
        and (setup.is_regular or not setup.can_be_coloured)
    )
