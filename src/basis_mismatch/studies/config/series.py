"""The estimators that a study names, resolved and checked against its points."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from basis_mismatch.studies.config.catalogue import (
    OFFERED,
    SCENE_OFFERED,
    SCENE_SOLVERS,
    SOLVERS,
    TRAINING_OFFERED,
    Solver,
)
from basis_mismatch.studies.config.fields import names_code, word
from basis_mismatch.studies.config.functions import signature_of, users_function
from basis_mismatch.studies.config.grid import describe_grid
from basis_mismatch.studies.config.model import Estimator, GridChoice, Study
from basis_mismatch.studies.config.needs import check_applies, check_needs, lacks_room
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.config.sweep import MAY_SKIP
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.grid import grid_size, make_grid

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
OVERSAMPLING = "oversampling"
# What an estimator in a scene is told of its grid.
_ON_GRID = {"H", "products", "dH", "grid", "given_grid", "penalty"}


@dataclass(frozen=True)
class Series:
    """One estimator of a study: `solver`, and then BiCE if it is `corrected`.

    `family` is shared by a solver and its BiCE form, and `label` is the solver's legend text.
    `swept` names the options that it takes from the sweep. `files` is the hash of those that the
    config lists for it. `training` says how to call the function that trains it.
    """

    name: str
    family: str
    label: str
    solver: Solver
    options: dict[str, Any]
    corrected: bool
    trials: int
    swept: tuple[str, ...] = ()
    files: str | None = None
    grid: GridChoice | None = None
    training: dict[str, Any] | None = None


def resolve_estimators(study: Study, points: Sequence[Any], sources: Sources) -> list[Series]:
    """A study's estimators, in its order. `points` are all of one kind: `GridPoint` or `Scene`."""
    scene = isinstance(points[0], Scene)
    plain = {
        index: _series(entry, entry.name, study, sources, scene)
        for index, entry in enumerate(study.estimators)
        if not word(entry.name).startswith(_BICE)
    }
    series = [
        plain.get(index) or _corrected(entry, list(plain.values()), study, sources, scene)
        for index, entry in enumerate(study.estimators)
    ]
    names = [one.name for one in series] + study.bounds
    for one in series:
        if names.count(one.name) > 1:
            raise ValueError(f"{one.name!r} appears twice; give each its own label")
        needs = one.solver.needs + (_BICE_NEEDS if one.corrected and not scene else ())
        check_needs(one.name, needs, points)
        if one.solver.checked:
            check_applies(one.solver, points, sources)
    return series


def with_swept_options(
    series: list[Series], points: Sequence[Any], sources: Sources
) -> list[Series]:
    """A swept option goes to each estimator that has such a parameter, and does not set it."""
    scene, result = isinstance(points[0], Scene), []
    for one in series:
        own = _option_names(one.solver, sources, scene) if points[0].options else []
        own = [name for name in own if name != OVERSAMPLING or not one.grid]
        swept = [n for n in points[0].options if n not in one.options and (n in own or "**" in own)]
        for values in {repr(point.options): point.options for point in points}.values():
            with about(f"sweep: {one.name}"):
                _options(one.solver, {n: values[n] for n in swept} | one.options, sources, scene)
        result.append(replace(one, swept=tuple(swept)))
    return result


def own_points(one: Series, study: Study, points: Sequence[Any], sources: Sources) -> list[Any]:
    """The points with the estimator's options and grid, and None for each at which it is skipped.

    They hold nothing that it does not depend on, so that it solves equal ones once.
    """
    told, scene = one.solver.told.values(), any(isinstance(point, Scene) for point in points)
    takes_it = scene and OVERSAMPLING in signature_of(one.solver.function, sources).parameters

    @cache
    def own_grid(kernel: str) -> dict[str, Any] | None:
        return describe_grid(one.grid, json.loads(kernel), sources) if one.grid else None

    def own(point: Any) -> Any:
        options = dict(sorted(({n: point.options[n] for n in one.swept} | one.options).items()))
        if not scene:
            return replace(point, options=options)
        fineness = options.get(OVERSAMPLING) if takes_it else options.pop(OVERSAMPLING, None)
        grid = own_grid(json.dumps(point.kernel)) or point.grid
        if fineness:
            grid = None if "given_grid" in told else {OVERSAMPLING: int(fineness)}
        grid = grid if _ON_GRID.intersection(told) or one.training else None
        if grid and "step" in grid and grid_size(point.kernel, grid, sources.paths) < 100:
            make_grid(point.kernel, grid, sources.paths)  # It refuses a grid without points.
        return replace(point, options=options, grid=grid)

    with about(f"estimators: {one.name}"):
        points = [point and own(point) for point in points]
    reasons = [p and lacks_room(one.name, one.solver, one.corrected, p, sources) for p in points]
    kept = [None if reason else point for point, reason in zip(points, reasons, strict=True)]
    if any(reasons) and not (study.skip_impossible and any(kept)):
        raise ValueError(next(filter(None, reasons)) + (MAY_SKIP if any(kept) else ""))
    return kept


def _corrected(
    entry: Estimator, plain: list[Series], study: Study, sources: Sources, scene: bool
) -> Series:
    """`bice-X` follows the study's own series X if there is one, with its options and trials."""
    target = entry.name.strip()[len(_BICE) :]
    matches = [one for one in plain if word(one.name) == word(target)]
    if not matches and names_code(target):
        function = _reference(target, sources)
        matches = [one for one in plain if one.solver.function == function]
    if len(matches) == 1 and not (
        entry.options or entry.oversampling or entry.files or entry.grid or entry.train
    ):
        base = replace(matches[0], trials=min(entry.trials or matches[0].trials, study.trials))
    else:
        base = _series(entry.model_copy(update={"label": None}), target, study, sources, scene)
    if "H" not in base.solver.told:
        raise ValueError(
            f"{entry.name}: {base.name} leaves the grid, so BiCE has nothing to correct"
        )
    return replace(base, name=entry.label or _BICE + base.name, corrected=True)


def _series(entry: Estimator, name: str, study: Study, sources: Sources, scene: bool) -> Series:
    solvers, others = (SCENE_SOLVERS, SOLVERS) if scene else (SOLVERS, SCENE_SOLVERS)
    if names_code(name):
        with about(name):
            solver = _users_solver(name.strip(), sources, scene)
    elif word(name) in solvers:
        name, solver = word(name), solvers[word(name)]
    elif word(name) in others:
        raise ValueError(f"{name} is for a study {'without' if scene else 'with'} `sources`")
    else:
        known = [*solvers, *(_BICE + n for n in solvers if "H" in solvers[n].told)]
        raise ValueError(unknown("estimator", entry.name, known))
    given, label, grid, fineness = entry.options, solver.label, entry.grid, entry.oversampling
    with about(name):
        if (grid or fineness) and not scene:
            raise ValueError("a grid of its own is for a study with `sources`; raise atoms")
        if grid and fineness:
            raise ValueError("give either grid or oversampling, not both")
        if grid and grid.model_dump(exclude_none=True).keys() == {OVERSAMPLING}:
            fineness, grid = grid.oversampling, None
        if grid and not (_ON_GRID.intersection(solver.told.values()) or entry.train):
            raise ValueError("grid: this estimator takes no step and no points")
        given = given | ({OVERSAMPLING: fineness} if fineness else {})
        options = _options(solver, given, sources, scene)
        if entry.files and not solver.is_users:
            raise ValueError("files: are for an estimator of your own")
        with about("files"):
            files = sources.listed(entry.files) if entry.files else None
        with about("train"):
            training = _training(entry, solver, sources)
    if training:
        solver = replace(solver, told=solver.told | {"trained": "trained"})
    if fineness:
        name, label = f"{name}-{fineness}x", f"{label}, {fineness}×"
    name = entry.label or name
    trials = min(entry.trials or study.trials, study.trials)
    label = entry.label or label
    return Series(name, name, label, solver, options, False, trials, (), files, grid, training)


def _training(entry: Estimator, solver: Solver, sources: Sources) -> dict[str, Any] | None:
    if not (train := entry.train):
        return None
    if "trained" not in signature_of(solver.function, sources).parameters:
        raise ValueError("is for an estimator of your own that has the parameter `trained`")
    own = users_function(train.function, TRAINING_OFFERED, sources, train.options)
    return own | {"trials": train.trials}


def _reference(text: str, sources: Sources) -> str:
    return sources.octave_function(text) if text.endswith(".m") else sources.function(text)


def _users_solver(text: str, sources: Sources, scene: bool) -> Solver:
    """It gets its arguments by name if it starts with `y` or another that we offer, but `H`."""
    reference, offered = _reference(text, sources), SCENE_OFFERED if scene else OFFERED
    parameters = list(signature_of(reference, sources).parameters)
    named = "y" in parameters and parameters[0] in {"y", *offered} and parameters[:2] != ["H", "y"]
    told = {name: name for name in (parameters if named else ["H", *parameters[2:]])}
    told = {name: entry for name, entry in told.items() if name in offered}
    needs = ["a dictionary"] if {"H", "dH"} & set(told) else []
    needs += ["a kernel"] if {"kernel", "grid"} & set(told) else []
    needs += ["a kernel or a derivative"] if "dH" in told else []
    # With errors in the entries alone, these would give away the true dictionary.
    if not scene and {"sensing", "kernel", "grid", "dH"} & set(told):
        needs += ["no unstructured mismatch"]
    label = reference.rpartition(":")[2]
    return Solver(reference, label, told, tuple(needs), "named" if named else "vector", slow=True)


def _option_names(solver: Solver, sources: Sources, scene: bool) -> list[str]:
    """The options that an estimator takes, with `**` if it takes any."""
    parameters = list(signature_of(solver.function, sources).parameters.values())
    names = ["**" if each.kind is each.VAR_KEYWORD else each.name for each in parameters]
    names = names if solver.call in ("named", "stack") else names[2:]
    on_grid = scene and _ON_GRID.intersection(solver.told.values())
    return [n for n in names if n not in ("y", "H", "kernel")] + [OVERSAMPLING] * bool(on_grid)


def _options(
    solver: Solver, given: dict[str, Any], sources: Sources, scene: bool
) -> dict[str, Any]:
    """The options, checked against the function's parameters."""
    if not (given or solver.is_users):
        return {}
    signature, known = signature_of(solver.function, sources), _option_names(solver, sources, scene)
    options = {}
    for name, value in given.items():
        if name not in known and "**" not in known:
            raise ValueError(f"options: {unknown('option', name, known)}")
        is_number = type(value) in (int, float) and 0 <= value < math.inf
        if name in _NUMBERS and value is not None and not is_number:
            raise ValueError(f"options: {name} must be one number, not negative, but is {value!r}")
        if scene and name == OVERSAMPLING and not (type(value) is int and 1 <= value <= 10**6):
            raise ValueError(f"{name} must be a whole number from 1 to 1,000,000, not {value!r}")
        parameter = signature.parameters.get(name)
        kind, default = getattr(parameter, "annotation", None), getattr(parameter, "default", None)
        if get_origin(kind) is Literal and value not in get_args(kind):
            allowed = " or ".join(map(repr, get_args(kind)))
            raise ValueError(f"options: {name} must be {allowed}, not {value!r}")
        counts = name == "sparsity" or type(default) is int
        options[name] = int(value) if counts and is_number and value % 1 == 0 else value
    return options


def check_call(one: Series, sources: Sources) -> None:
    """Refuse a user's function that needs an argument which it would not get."""
    signature = signature_of(one.solver.function, sources)
    names = ["y", *one.solver.told, *one.options, *one.swept]
    names = [n for n in names if n != OVERSAMPLING or n in signature.parameters]
    first = () if one.solver.call in ("named", "stack") else ("H", "y")
    try:
        signature.bind(*first, **{name: None for name in names if name not in first})
    except TypeError as error:
        form = ", ".join([*(first or ["y=y"]), "**options"])
        raise ValueError(f"{one.family}: is called as function({form}): {error}") from None
