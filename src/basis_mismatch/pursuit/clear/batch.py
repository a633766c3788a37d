"""Which setups can have clear records, and the way of a batch through `climb` and `doubts`."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.clear.climb import Climb, fitted
from basis_mismatch.pursuit.clear.doubts import doubted, is_regular
from basis_mismatch.pursuit.clear.summary import summarise_stack
from basis_mismatch.pursuit.problem import rounding
from basis_mismatch.pursuit.result import Recovery
from basis_mismatch.pursuit.setup import Setup
from basis_mismatch.threads import map_chunks

# In longer records it is the arithmetic that takes the time, and not Python.
_LONGEST = 4096
# The samples in one stack. Fewer leave more of the time to Python, and more outgrow the cache.
_STACK = 2**15


def clear_records(
    setup: Setup,
    records: NDArray,
    scales: NDArray,
    starts: NDArray | None,
    counts: NDArray | None,
    limit: int,
    snapshots: bool,
) -> list[tuple[NDArray, Recovery]]:
    """Batches of results for those of (B, T, length) records that are clear, and their indices."""
    if not _is_simple(setup) or (counts is not None and not counts.all()):
        return []
    model = setup.model
    background = model.from_rows(model.background[:: model.width])
    projector = np.linalg.pinv(background)

    def solved(start: int, stop: int) -> list[tuple[NDArray, Recovery]]:
        whole = model.from_rows(records[start:stop])
        offsets = whole @ projector
        data = whole - offsets @ background
        # Snapshots matter only through their covariance.
        few = np.asarray(np.linalg.qr(data, mode="r")) if data.shape[1] > model.size else data
        floors = 100 * rounding(setup) * (records[start:stop] ** 2).sum((1, 2))
        points = np.empty((len(data), 0)) if starts is None else starts[0, start:stop]
        own = None if counts is None else counts[start:stop]
        kept, points = Climb(setup, few, points, own, limit, floors).finished()
        if not len(kept):
            return []
        fits = fitted(setup, few[kept], points)
        clear = ~doubted(fits, counts is not None, limit)
        if not len(kept := kept[clear]):
            return []
        fits = fits.of(clear) if few is data else fitted(setup, data[kept], points[clear])
        given = whole[kept], offsets[kept].mT, scales[start + kept], counts is not None, snapshots
        return [(start + kept, summarise_stack(fits, *given))]

    size = max(1, _STACK // max(len(model.kernel.samples), records[0].size // 64))
    chunks = map_chunks(solved, len(records), size, model.kernel.is_thread_safe)
    return [part for chunk in chunks for part in chunk]


def _is_simple(setup: Setup) -> bool:
    """Whether a component is one position and an amplitude, and all samples count alike."""
    model, region, kernel = setup.model, setup.region, setup.model.kernel
    whole = np.allclose(region.ranges, kernel.ranges, 0, 1e-6 * np.max(kernel.resolution))
    further = model.free > 1 or kernel.families(np.empty((model.free, 0))) or kernel.is_damped
    weighted = model.has_errors or kernel.precision or setup.known_errors.any()
    return (
        not (further or weighted or setup.positive or kernel.samples.ndim > 1)
        and setup.scan.tracks[0].size > 1
        and len(kernel.samples) <= _LONGEST
        and region.is_level
        and (whole or region.grid.size > 0)
        and (setup.scan.on_grid or region.grid_std is None)
        and (is_regular(setup) or not setup.can_be_coloured)
    )
