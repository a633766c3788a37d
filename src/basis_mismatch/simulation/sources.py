"""Sources on a continuum: their positions, and the covariance of their amplitudes."""

import numpy as np

# Positions with several coordinates are drawn until they fit, so this much room must be left.
_LEAST_ROOM = 0.05


def has_room(count: int, ranges: np.ndarray, separation: np.ndarray, periods: np.ndarray) -> bool:
    """Whether `random_positions` is sure to find a place for every source."""
    widths = _widths(ranges, separation, periods)
    if count < 2:
        return True
    if len(ranges) == 1:
        return bool((count - 1) * separation[0] <= widths[0])
    shut_out = np.minimum(2 * separation / np.ptp(ranges, axis=1), 1).prod()
    return bool((count - 1) * shut_out <= 1 - _LEAST_ROOM)


def random_positions(
    rng: np.random.Generator,
    count: int,
    ranges: np.ndarray,
    separation: np.ndarray,
    periods: np.ndarray,
) -> np.ndarray:
    """Positions (L, D) in the (D, 2) `ranges`, any two `separation` apart in some coordinate.

    `periods` are zero where a coordinate has none. With one coordinate, every such arrangement is
    equally likely, but a range just short of its period is cut to keep its ends apart. With
    several, each source in turn is uniform over what the earlier ones leave.
    """
    if not has_room(count, ranges, separation, periods):
        raise ValueError(f"separation: {count} sources cannot lie so far apart in their range")
    low, high = ranges.T
    if len(ranges) == 1 and count > 1:
        free = _widths(ranges, separation, periods)[0] - (count - 1) * separation[0]
        ordered = np.sort(rng.uniform(0, free, count)) + separation[0] * np.arange(count)
        if periods[0] and high[0] - low[0] >= (1 - 1e-9) * periods[0]:
            # On a whole circle the gaps are alike, and the first source is anywhere.
            ordered = np.r_[0, np.sort(rng.uniform(0, free, count - 1))] + rng.uniform(
                0, periods[0]
            )
            ordered = (ordered + separation[0] * np.arange(count)) % periods[0]
        return low + rng.permutation(ordered)[:, None]
    positions = np.empty((0, len(ranges)))
    while len(positions) < count:
        new = rng.uniform(low, high)
        if (np.abs(wrapped(positions - new, periods)) >= separation).any(axis=1).all():
            positions = np.vstack([positions, new])
    return positions


def wrapped(gaps: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Differences of positions (…, D), the short way round where a coordinate has a period."""
    return gaps - periods * np.rint(gaps / np.where(periods, periods, np.inf))


def source_covariance(powers: np.ndarray, correlation: float) -> np.ndarray:
    """P = E[aaᴴ], where any two sources have the same correlation."""
    shape = correlation + (1 - correlation) * np.eye(len(powers))
    return shape * np.sqrt(np.outer(powers, powers))


def _widths(ranges: np.ndarray, separation: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The two ends of a periodic range are neighbours, so the last stretch is left empty."""
    return np.minimum(np.ptp(ranges, axis=1), np.where(periods, periods - separation, np.inf))
