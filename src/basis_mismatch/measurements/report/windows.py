"""The parts of the search range that are worth a closer look."""

import numpy as np

from basis_mismatch.measurements.analysis import Analysis

# A close-up reaches so many resolution cells to either side, which shows the first side lobes.
_CELLS = 8
_STRONGEST, _WEAKEST = 6, 3


def extent(analysis: Analysis, places: np.ndarray) -> tuple[float, float]:
    """A range that holds these places, with a margin."""
    margin = max(_reaches(analysis).max(), 0.05 * np.ptp(places))
    low, high = analysis.fit.search
    low = max(places.min() - margin, min(low, places.min()))
    return low, min(places.max() + margin, high if places.max() <= high else np.inf)


def overview(analysis: Analysis, places: np.ndarray) -> tuple[float, float]:
    """The same, but the whole search range for a lone place that is not squeezed against zero."""
    search = analysis.fit.search
    zooms = len(places) > 1 or (np.abs(places) < np.ptp(search) / 20).any()
    return extent(analysis, places) if zooms else search


def close_ups(analysis: Analysis, span: float) -> list[tuple[float, float]]:
    """Ranges about the strongest and the weakest components, where a view of `span` is too wide."""
    fit, reaches = analysis.fit, _reaches(analysis)
    windows: list[tuple[float, float]] = []
    for index in analysis.components.index:
        place, reach = fit.positions[index], reaches[index]
        # The window of a broad component is too wide to show a narrow one.
        seen = any(
            low < place - reach / 4 and place + reach / 4 < high and high - low < 6 * reach
            for low, high in windows
        )
        if not seen and 8 * reach < span:
            windows.append((max(place - reach, fit.search[0]), min(place + reach, fit.search[1])))
    windows = [(low, high) for low, high in windows if low < high]
    return windows[:_STRONGEST] + windows[_STRONGEST:][-_WEAKEST:]


def _reaches(analysis: Analysis) -> np.ndarray:
    fit, kernel = analysis.fit, analysis.model.kernel
    if not fit.count:
        return np.empty(0)
    return _CELLS * kernel.units(kernel.parameters(fit.positions[None], fit.shapes))[0]
