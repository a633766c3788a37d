"""The estimators and bounds that a study names, resolved and checked against its points."""

import inspect
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from basis_mismatch.studies.config.catalogue import BOUNDS, OFFERED, SOLVERS, Solver
from basis_mismatch.studies.config.fields import word
from basis_mismatch.studies.config.model import Estimator, Study
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.grid import make_axis
from basis_mismatch.studies.trials.loading import load, located
from basis_mismatch.studies.trials.point import Point

NEEDS: dict[str, Callable[[Point], Any]] = {
    "a dictionary": lambda p: not p.real_part,
    "a kernel": lambda p: p.kernel,
    "a kernel or a derivative": lambda p: p.kernel or p.derivative,
    "one coordinate": lambda p: p.dimensions == 1,
    "grid mismatch": lambda p: p.model == "grid",
    "no grid mismatch": lambda p: p.model != "grid",
    "unstructured mismatch": lambda p: p.model == "unstructured",
    "no unstructured mismatch": lambda p: p.model != "unstructured",
    "independent sensing": lambda p: p.sensing in ("gaussian", "sign") and not p.kernel,
    "a fixed sparsity": lambda p: p.support != "bernoulli",
    "a Bernoulli support": lambda p: p.support == "bernoulli",
    "off_grid: false": lambda p: not p.off_grid,
    "vectors": lambda p: p.vectors,
    "L < N": lambda p: p.sparsity < p.measurements,
}
_EXPLAINED = {
    "a dictionary": "a kernel whose amplitudes enter linearly, such as tone in place of sinusoid",
    "one coordinate": "a kernel whose position is one number; joint-crb and ecrb serve several",
    "independent sensing": "gaussian or sign sensing, and no kernel",
    "vectors": "the key `vectors`",
}
_NUMBERS = (
    "sparsity",
    "noise_variance",
    "residual_norm",
    "penalty",
    "amplitude_variance",
    "mismatch_variance",
    "grid_std",
)
_BICE = "bice-"
_BICE_NEEDS = ("no unstructured mismatch", "a kernel or a derivative")


@dataclass(frozen=True)
class Series:
    """One estimator of a study: `solver`, and then BiCE if it is `corrected`.

    `family` is shared by a solver and its BiCE form, and `label` is the solver's legend text.
    """

    name: str
    family: str
    label: str
    solver: Solver
    options: dict[str, Any]
    corrected: bool
    trials: int


def resolve_estimators(study: Study, points: list[Point], sources: Sources) -> list[Series]:
    """A study's estimators, in its order."""
    plain = {
        index: _series(entry, entry.name, study, sources)
        for index, entry in enumerate(study.estimators)
        if not word(entry.name).startswith(_BICE)
    }
    series = [
        plain.get(index) or _corrected(entry, list(plain.values()), study, sources)
        for index, entry in enumerate(study.estimators)
    ]
    names = [one.name for one in series] + study.bounds
    for one in series:
        if names.count(one.name) > 1:
            raise ValueError(f"{one.name!r} appears twice; give each its own label")
        needs = one.solver.needs + (_BICE_NEEDS if one.corrected else ())
        _check_needs(one.name, needs, points)
    return series


def check_sparsity(series: list[Series], points: list[Point], sources: Sources) -> None:
    """Refuse more components than an estimator has measurements for."""
    for one, point in itertools.product(series, points):
        N, L = point.measurements, one.options.get("sparsity") or point.sparsity
        if one.corrected and (parts := 1 + point.dimensions) * point.sparsity > N:
            raise ValueError(
                f"sparsity: BiCE needs {parts}L ≤ N, but L = {point.sparsity:g} and N = {N}"
            )
        most = min(N, point.atoms)
        if point.kernel and "H" not in one.solver.told:
            most = make_axis(point.kernel, point.lattice, sources.paths).capacity(N, point.field)
        if most < L:
            raise ValueError(f"sparsity: at N = {N}, {one.name} can fit {most} components, not {L}")


def check_bounds(names: list[str], points: list[Point]) -> None:
    """Refuse a bound that is unknown, or that does not apply to the study."""
    for name in names:
        if name not in BOUNDS:
            raise ValueError(unknown("bound", name, BOUNDS))
        if names.count(name) > 1:
            raise ValueError(f"{name!r} appears twice")
        _check_needs(name, BOUNDS[name].needs, points)


def _check_needs(name: str, needs: tuple[str, ...], points: list[Point]) -> None:
    for need in needs:
        if not all(map(NEEDS[need], points)):
            raise ValueError(f"{name} needs {_EXPLAINED.get(need, need)}")


def _corrected(entry: Estimator, plain: list[Series], study: Study, sources: Sources) -> Series:
    """`bice-X` follows the study's own series X if there is one, with its options and trials."""
    target = entry.name.strip()[len(_BICE) :]
    matches = [one for one in plain if word(one.name) == word(target)]
    if not matches and ".py" in target:
        function = sources.function(target)
        matches = [one for one in plain if one.solver.function == function]
    if len(matches) == 1 and not entry.options:
        base = replace(matches[0], trials=min(entry.trials or matches[0].trials, study.trials))
    else:
        base = _series(entry.model_copy(update={"label": None}), target, study, sources)
    if "H" not in base.solver.told:
        raise ValueError(
            f"{entry.name}: {base.name} leaves the grid, so BiCE has nothing to correct"
        )
    return replace(base, name=entry.label or _BICE + base.name, corrected=True)


def _series(entry: Estimator, name: str, study: Study, sources: Sources) -> Series:
    if ".py" in name:
        with about(name):
            solver = _users_solver(name.strip(), sources)
    elif word(name) in SOLVERS:
        name, solver = word(name), SOLVERS[word(name)]
    else:
        known = [prefix + solver for solver in SOLVERS for prefix in ("", _BICE)]
        raise ValueError(unknown("estimator", entry.name, known))
    with about(name):
        options = _options(solver, entry.options, sources) if entry.options or ".py" in name else {}
    name = entry.label or name
    trials = min(entry.trials or study.trials, study.trials)
    return Series(name, name, entry.label or solver.label, solver, options, False, trials)


def _users_solver(text: str, sources: Sources) -> Solver:
    reference = sources.function(text)
    parameters = list(inspect.signature(load(located(reference, sources.paths))).parameters)
    told = {"H": "H"} | {name: name for name in parameters[2:] if name in OFFERED}
    needs = ["a dictionary"]
    needs += ["a kernel"] if {"kernel", "grid"} & set(told) else []
    needs += ["a kernel or a derivative"] if "dH" in told else []
    # With errors in the entries alone, these would give away the true dictionary.
    needs += ["no unstructured mismatch"] if {"sensing", "kernel", "grid", "dH"} & set(told) else []
    return Solver(reference, text.rpartition(":")[2], told, tuple(needs), "vector", slow=True)


def _options(solver: Solver, given: dict[str, Any], sources: Sources) -> dict[str, Any]:
    """The options, checked against the function's parameters."""
    signature = inspect.signature(load(located(solver.function, sources.paths)))
    parameters = dict(list(signature.parameters.items())[2:])
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    options = {}
    for name, value in given.items():
        if name not in parameters and not takes_any:
            raise ValueError(f"options: {unknown('option', name, parameters)}")
        is_number = type(value) in (int, float) and 0 <= value < math.inf
        if name in _NUMBERS and value is not None and not is_number:
            raise ValueError(f"options: {name} must be one number, not negative, but is {value!r}")
        counts = name == "sparsity" or type(getattr(parameters.get(name), "default", None)) is int
        options[name] = int(value) if counts and is_number and value % 1 == 0 else value
    if solver.call == "vector":
        try:
            signature.bind("H", "y", **{k: v for k, v in solver.told.items() if k != "H"} | options)
        except TypeError as error:
            raise ValueError(f"is called as function(H, y, **options): {error}") from None
    return options
