"""Each bound of a scene, on one trial. A result has the variance of each source's position."""

from typing import Any

import numpy as np

from basis_mismatch.bounds import joint, mismatched, stochastic
from basis_mismatch.bounds.ziv_zakai import ziv_zakai as ziv_zakai_bound
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.scenes.trial import Trial, score_block
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.studies.trials.returned import described, numeric


def _truth(t: Trial) -> tuple[Any, ...]:
    return t.kernel, t.positions, t.amplitudes, t.scene.noise_variance, t.sensing


def joint_crb(t: Trial) -> Any:
    return joint.joint_crb(*_truth(t), **t.scene.tolerances)  # type: ignore[arg-type]


def joint_crb_no_mismatch(t: Trial) -> Any:
    return joint.joint_crb(*_truth(t))


def mismatched_error(t: Trial) -> Any:
    return mismatched.mismatched_error(*_truth(t), **t.scene.tolerances)  # type: ignore[arg-type]


def stochastic_crb(t: Trial, uncorrelated: bool = False) -> Any:
    law = t.covariance, t.scene.noise_variance, t.scene.snapshots, t.sensing
    return stochastic.stochastic_crb(t.kernel, t.positions, *law, uncorrelated=uncorrelated)


def stochastic_crb_uncorrelated(t: Trial) -> Any:
    return stochastic_crb(t, uncorrelated=True)


def ziv_zakai(t: Trial) -> Any:
    s = t.scene
    law: Any = "gaussian" if s.amplitudes == "gaussian" else "constant"
    power = t.covariance[0, 0].real
    return ziv_zakai_bound(
        t.kernel, power, s.noise_variance, s.snapshots, s.ranges[0], t.sensing, amplitudes=law
    )


def run_block(
    settings: dict[str, Any], scenes: list[Scene | None], block: Block, files: dict[str, str]
) -> dict[str, np.ndarray]:
    """The tables (points, trials) of each bound, named `bound.measure`."""
    constant: dict[tuple[str, int], dict[str, float]] = {}

    def score(trial: Trial) -> dict[str, float]:
        scores: dict[str, float] = {}
        for name in settings["bounds"] if len(trial.positions) else ():
            own = constant.get((name, trial.row)) or _scores(name, trial, settings["own"].get(name))
            if _is_constant(name, trial.scene):
                constant[name, trial.row] = own
            scores |= {f"{name}.{measure}": value for measure, value in own.items()}
        return scores

    return score_block(scenes, block, files, score)


def _is_constant(name: str, scene: Scene) -> bool:
    """Whether a bound is the same in every trial of a point."""
    of_law = name == "ziv-zakai" or (
        name.startswith("stochastic-crb") and scene.positions is not None
    )
    return of_law and ".py" not in name and (scene.sensing == "none" or ":" in scene.sensing)


def _scores(name: str, trial: Trial, own: dict[str, Any] | None) -> dict[str, float]:
    try:
        bound = trial.call(own) if own else globals()[name.replace("-", "_")](trial)
    except ValueError as error:
        raise ValueError(f"the bound {name!r}: {error}") from None
    given = getattr(bound, "position_variance", bound)
    variances, (L, D) = numeric(given), trial.positions.shape
    shapes = [(L, D), (D,), *([(), (L,)] if D == 1 else [])]
    if variances is None or variances.shape not in shapes or variances.dtype.kind == "c":
        raise ValueError(
            f"the bound {name!r} returned {described(given)} on {trial.where}; it must return "
            f"the variances of the positions, of shape {(L, D)[: 1 + (D > 1)]}"
        )
    roots = np.sqrt(variances.reshape(-1, D).mean(axis=0))
    scores = dict(zip(trial.scene.units, roots, strict=True))
    if isinstance(bound, joint.JointBound) and trial.scene.snapshots == 1:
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
    J = J.real if trial.scene.real_part else J
    return np.sum((J.conj() @ J.T).real * covariance) / np.sum(np.abs(trial.clean) ** 2)
