"""How one trial's estimate is scored. Every estimator, ours or a user's, passes through here."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from basis_mismatch.simulation.sources import wrapped
from basis_mismatch.solvers.components import Components
from basis_mismatch.studies.scenes.trial import Trial
from basis_mismatch.studies.trials.grid import periods_of
from basis_mismatch.studies.trials.returned import Recovered, described, numeric

# An error bar of this many standard errors should hold the truth in 95% of trials.
_NINETY_FIVE = 1.959964


def measures(trial: Trial, estimate: Recovered, whole: Recovered) -> dict[str, Any]:
    """The measures that apply to a trial. On a grid, `estimate` has the peaks of the `whole`.

    Sources and the strongest estimates, as many as there are sources, are paired one to one, so
    that the sum of their squared distances in cells is least. A source without a partner has the
    error of a guess: in each coordinate, the variance of a uniform law on the range. For detection
    all estimates are paired. A source is detected if its partner is within half a cell in every
    coordinate, and any other estimate is a false alarm.
    """
    kernel, truth, found = trial.kernel, trial.positions, estimate.positions
    scores: dict[str, Any] = {"failed": estimate.failed, "count_rate": len(found) == len(truth)}
    if not len(truth):
        return scores | {"false_alarms": len(found)}
    periods = periods_of(kernel)
    cells = kernel.units(kernel.parameters(truth.T, kernel.shape))[: kernel.dimensions].T[:, None]
    gaps = np.abs(wrapped(found - truth[:, None], periods))
    distances = ((gaps / cells) ** 2).sum(axis=-1)
    pairs = linear_sum_assignment(distances := np.minimum(distances, 1e100))
    detected = (gaps[pairs] <= cells[pairs[0], 0] / 2).all(axis=1).sum()
    strongest = np.argsort(-np.linalg.norm(estimate.amplitudes, axis=1), kind="stable")[
        : len(truth)
    ]
    sources, partners = linear_sum_assignment(distances[:, strongest])
    partners = strongest[partners]
    errors = gaps[sources, partners]
    missed = len(truth) - len(sources)
    squares = (errors**2).sum(axis=0) + missed * np.ptp(trial.ranges, axis=1) ** 2 / 12
    scores |= dict(zip(trial.scene.units, np.sqrt(squares / len(truth)), strict=True))
    scores |= {"detection_rate": detected / len(truth), "false_alarms": len(found) - detected}
    if energy := np.sum(np.abs(trial.clean) ** 2):
        rebuilt = trial.signal(whole.atoms, whole.amplitudes)
        scores["nmse"] = np.sum(np.abs(rebuilt - trial.clean) ** 2) / energy
    if len(truth) > 1:
        apart = ((wrapped(truth - truth[:, None], periods) / cells) ** 2).sum(axis=-1)
        np.fill_diagonal(apart, np.inf)
        nearer = distances[sources, partners] < apart.min(axis=1)[sources] / 4
        scores["resolution_rate"] = not missed and nearer.all()
    if estimate.position_std is not None and len(sources):
        scores["coverage"] = np.mean(errors <= _NINETY_FIVE * estimate.position_std[partners])
    return scores


def own_measure(trial: Trial, estimate: Recovered, name: str, own: dict[str, Any]) -> float:
    """A user's measure of one trial."""
    positions = trial.kernel.positions(estimate.positions.T)
    try:
        value = trial.call(own, estimate=Components(positions, trial.as_given(estimate.amplitudes)))
    except ValueError as error:
        raise ValueError(f"the measure {name!r} {error}") from None
    number = numeric(float(value) if isinstance(value, bool | np.bool_) else value)
    if number is None or number.size != 1 or number.dtype.kind == "c":
        raise ValueError(
            f"the measure {name!r} returned {described(value)} on {trial.where}; it must return "
            "one real number"
        )
    return float(number.item())
