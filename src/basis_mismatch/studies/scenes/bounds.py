"""Each bound of a scene, on one trial at one noise level.

A result has the variance of each source's position.
"""

from typing import Any

import numpy as np

from basis_mismatch.bounds import joint, mismatched, stochastic
from basis_mismatch.bounds.misspecified import misspecified_crb
from basis_mismatch.bounds.ziv_zakai import ziv_zakai as ziv_zakai_bound
from basis_mismatch.studies.scenes.columns import position_errors
from basis_mismatch.studies.scenes.sampler import Trial
from basis_mismatch.studies.trials.point import Description
from basis_mismatch.studies.trials.returned import described, numeric
from basis_mismatch.studies.trials.store import merged, table


def joint_crb(t: Trial, noise: float) -> Any:
    truth = t.kernel, t.positions, t.amplitudes
    return joint.joint_crb(*truth, noise, t.sensing, **t.point.tolerances)


def joint_crb_no_mismatch(t: Trial, noise: float) -> Any:
    return joint.joint_crb(t.kernel, t.positions, t.amplitudes, noise, t.sensing)


def mismatched_error(t: Trial, noise: float) -> Any:
    """The law of sensor errors is known, so their mean is taken in closed form."""
    if any(t.point.tolerances.values()):
        truth = t.kernel, t.positions, t.amplitudes
        return mismatched.mismatched_error(*truth, noise, t.sensing, **t.point.tolerances)
    return misspecified_crb(t.kernel, t.received, t.positions, noise, t.sensing)


def stochastic_crb(t: Trial, noise: float, uncorrelated: bool = False) -> Any:
    law = t.covariance, noise, t.point.snapshots, t.sensing
    return stochastic.stochastic_crb(t.kernel, t.positions, *law, uncorrelated=uncorrelated)


def stochastic_crb_uncorrelated(t: Trial, noise: float) -> Any:
    return stochastic_crb(t, noise, uncorrelated=True)


def ziv_zakai(t: Trial, noise: float) -> Any:
    s, power = t.point, t.covariance[0, 0].real
    law: Any = "gaussian" if s.amplitudes == "gaussian" else "constant"
    return ziv_zakai_bound(
        t.kernel, power, noise, s.snapshots, s.ranges[0], t.sensing, amplitudes=law
    )


def is_constant(name: str, trial: Trial) -> bool:
    """Whether a bound is the same in every trial of a point."""
    scene = trial.point
    of_law = name == "ziv-zakai" or (
        name.startswith("stochastic-crb") and scene.positions is not None
    )
    return of_law and ".py" not in name and (scene.sensing == "none" or ":" in scene.sensing)


def bound_on(trial: Trial, name: str, own: Description | None) -> dict[str, np.ndarray]:
    """A bound's measures, each (noise levels, 1)."""
    if not len(trial.positions):
        return {}
    levels = range(len(trial.noise))
    rows = merged(len(levels), [([k], table(1, **_scores(trial, k, name, own))) for k in levels])
    return {column: rows[column][:, None] for column in rows.dtype.names or ()}


def _scores(trial: Trial, level: int, name: str, own: Description | None) -> dict[str, float]:
    try:
        if own:
            bound = trial.call(own, level, 0)
        else:
            bound = globals()[name.replace("-", "_")](trial, trial.noise[level].item())
    except ValueError as error:
        raise ValueError(f"the bound {name!r}: {error}") from None
    given = getattr(bound, "position_variance", bound)
    variances, (L, D) = numeric(given), trial.positions.shape
    shapes = [(L, D), (D,), *([(), (L,)] if D == 1 else [])]
    if variances is None or variances.shape not in shapes or variances.dtype.kind == "c":
        raise ValueError(
            f"the bound {name!r} returned {described(given)} on {trial.where(level, 0)}; it must "
            f"return the variances of the positions, of shape {(L, D)[: 1 + (D > 1)]}"
        )
    scores = position_errors(trial.kernel, np.broadcast_to(variances.reshape(-1, D), (L, D)))
    if isinstance(bound, joint.JointBound) and trial.point.snapshots == 1:
        scores["nmse"] = _signal_error(trial, bound.covariance)
    return scores


def _signal_error(trial: Trial, covariance: np.ndarray) -> float:
    """Tr(J·C·Jᴴ)/‖s‖², with the derivatives J of the signal s. NaN if parameters are tied."""
    kernel, a = trial.kernel, trial.amplitudes
    atoms, *slopes = kernel.jacobian(kernel.parameters(trial.positions.T, kernel.shape))
    linear = np.stack([atoms, 1j * atoms], axis=1) if np.iscomplexobj(a) else atoms
    J = np.vstack([linear.reshape(-1, atoms.shape[1]), *(a * each for each in slopes)])
    if len(J) != len(covariance):
        return np.nan
    J = J.real if trial.point.real_part else J
    return np.sum((J.conj() @ J.T).real * covariance) / np.sum(np.abs(trial.clean) ** 2)
