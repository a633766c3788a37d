"""How a scene's estimate is scored. Every estimator, ours or a user's, passes through here."""

from typing import Any

import numpy as np

from basis_mismatch.simulation.sources import wrapped
from basis_mismatch.studies.scenes.columns import by_source, position_errors
from basis_mismatch.studies.scenes.sampler import Trial
from basis_mismatch.studies.scoring.matching import Gaps
from basis_mismatch.studies.trials.estimates import Found, field
from basis_mismatch.studies.trials.kernel import periods_of

# An error bar of this many standard errors should hold the truth in 95% of trials.
_NINETY_FIVE = 1.959964


def measures(trial: Trial, estimates: np.ndarray, found: Found) -> dict[str, Any]:
    """The measures that apply to a trial.

    A source without a partner among the strongest estimates has the error of a guess: in each
    coordinate, the variance of a uniform law on the range. For detection all estimates are paired.
    A source is detected if its partner is within half a cell in every coordinate, and any other
    estimate is a false alarm.
    """
    truth, periods, count = trial.positions, periods_of(trial.kernel), found.listed.sum()
    gaps = Gaps(trial.truth, found.positions, found.listed, periods)
    scores: dict[str, Any] = {"count_rate": count == len(truth), "ospa": gaps.ospa()}
    if not len(truth):
        return scores | {"false_alarms": count}
    detected = (np.abs(gaps.along(gaps.in_cells, gaps.paired())) <= 0.5).all(axis=2).sum()
    scores |= {"detection_rate": detected / len(truth), "false_alarms": count - detected}
    if count > len(truth):
        gaps = Gaps(trial.truth, found.positions, found.strongest(len(truth)), periods)
    partners = gaps.paired()
    errors, guess = gaps.along(gaps.errors, partners)[0], np.ptp(trial.ranges, axis=1) ** 2 / 12
    scores |= position_errors(trial.kernel, np.where(np.isnan(errors), guess, errors**2))
    scores |= by_source(trial.kernel, "bias", errors)
    if energy := np.sum(np.abs(trial.clean) ** 2):
        scores["nmse"] = (
            np.sum(np.abs(_rebuilt(trial, estimates, found) - trial.clean) ** 2) / energy
        )
    if len(truth) > 1:
        cells = trial.truth.cells[0]
        apart = ((wrapped(truth - truth[:, None], periods) / cells[:, None]) ** 2).sum(axis=-1)
        np.fill_diagonal(apart, np.inf)
        scores["resolution_rate"] = (((errors / cells) ** 2).sum(1) < apart.min(1) / 4).all()
    if (std := field(estimates, "position_std")) is not None and (met := partners[0] >= 0).any():
        bars = _NINETY_FIVE * std[0, gaps.places[0, partners[0, met]]]
        scores["coverage"] = np.nan if np.isnan(bars).all() else np.mean(abs(errors[met]) <= bars)
    return scores


def _rebuilt(trial: Trial, estimates: np.ndarray, found: Found) -> np.ndarray:
    """The signal (M, T) of all that the estimator found, with any shapes that it learnt."""
    kernel, used = trial.kernel, np.flatnonzero(found.used[0])
    shared = {
        n: field(estimates, f"shared.{n}", [np.nan])[0] for n in (*kernel.shared, *kernel.optional)
    }
    if shared := {name: value for name, value in shared.items() if np.isfinite(value)}:
        kernel = kernel.sharing(shared)
    if (shapes := field(estimates, "shapes")) is not None:
        shapes = np.nan_to_num(
            np.pad(shapes[0], (0, len(used)), constant_values=np.nan)[used], nan=kernel.shape
        )
    return trial.signal(kernel.atoms(found.positions[0, used], shapes), found.amplitudes[0, used])
