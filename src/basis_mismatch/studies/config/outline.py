"""A study of either kind, resolved: its points, series, bounds, measures and figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from basis_mismatch.studies.config import catalogue
from basis_mismatch.studies.config.drawing import figure_settings, scene_figure_settings
from basis_mismatch.studies.config.fields import swept_key
from basis_mismatch.studies.config.functions import users_function
from basis_mismatch.studies.config.kernels import checked_kernel
from basis_mismatch.studies.config.model import REALISATIONS, Study
from basis_mismatch.studies.config.needs import check_needs
from basis_mismatch.studies.config.points import resolve
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.scene import resolve_scene
from basis_mismatch.studies.config.series import (
    Series,
    check_call,
    own_points,
    resolve_estimators,
    with_swept_options,
)
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.config.sweep import expand
from basis_mismatch.studies.figures.text import key_label
from basis_mismatch.studies.scenes.columns import MOST_LISTED, error_names
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.scoring.summary import Measure
from basis_mismatch.studies.trials.point import Description

_RESERVED = ("series", "kind", "trial", "trials", "realisation", "failures", "skipped", "seconds")
_GRID_COLUMNS = [
    Measure("value", "value", "stderr", "median"),
    Measure("position_error", "position_error", "position_stderr", "position_median"),
    Measure("support_found", "support_rate"),
    Measure("failed"),
    Measure("gross_failure", "gross_failure_rate"),
    Measure("bound_ratio", "bound_ratio"),
]
_RATES = ("count_rate", "detection_rate", "false_alarms", "resolution_rate", "coverage")


@dataclass
class Outline:
    """All that the jobs of a study are made from.

    Attributes:
        sweep: The values of each swept key.
        points: Each a `GridPoint`, or each a `Scene`; None where the study skips one.
        files: The hashes of the user's files that the points need.
        series: The estimators.
        possible: For each of those, its own copy of the points, with None where it is skipped.
        drawing: The figure's settings.
        units: In a scene, the unit of each column of position errors.
        bounds: By name, None for ours, and how to call one of the user's.
        measures: The same for the user's measures.
        columns: All that is measured.
    """

    sweep: dict[str, list[Any]]
    points: list[Any]
    files: list[str]
    series: list[Series] = field(default_factory=list)
    possible: list[list[Any]] = field(default_factory=list)
    drawing: dict[str, Any] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, Description | None] = field(default_factory=dict)
    measures: dict[str, Description] = field(default_factory=dict)
    columns: list[Measure] = field(default_factory=list)


def outline_of(name: str, study: Study, sources: Sources) -> Outline:
    """Check everything about a study."""
    scene = bool(study.sources) or any(swept_key(key).startswith("sources.") for key in study.sweep)
    resolver: Any = resolve_scene if scene else resolve
    outline = Outline(*expand(study, partial(resolver, sources=sources)), list(sources.paths))
    points = [point for point in outline.points if point]
    with about("estimators"):
        series = resolve_estimators(study, points, sources)
    outline.series = series = with_swept_options(series, points, sources)
    with about("estimators"):
        for one in series:
            if one.solver.is_users:
                check_call(one, sources)
    outline.possible = [own_points(one, study, outline.points, sources) for one in series]
    with about("bounds"):
        outline.bounds = _bounds(study.bounds, points, sources, scene)
    if not series and not study.bounds:
        raise ValueError("estimators: the study has neither estimators nor bounds")
    outline.columns = _scene_columns(outline, study, points, sources) if scene else [*_GRID_COLUMNS]
    if all(point.kernel for point in points):
        outline.columns.append(Measure.named("ospa", median=True))
    _add_measures(outline, study, points[0], sources)
    _check_swept_options(outline, points[0])
    with about("figure"):
        outline.drawing = drawing_of(outline, name, study)
    return outline


def drawing_of(outline: Outline, name: str, study: Study) -> dict[str, Any]:
    """The settings of a study's figure."""
    points, figure = [point for point in outline.points if point], study.figure
    if figure.kind == "trial":
        if not all(p.kernel and p.dimensions == 1 and not p.kernel.get("function") for p in points):
            raise ValueError("kind: a trial is drawn for a built-in kernel with one coordinate")
        if figure.trial >= study.trials:
            raise ValueError(f"trial: must be below {study.trials:,}, the number of trials")
    if outline.units:
        settings = _scene_drawing(outline, name, study, points)
    else:
        given = outline.sweep, points, outline.series, list(outline.measures)
        settings = figure_settings(name, study, *given)
    return settings | {
        "position_label": key_label("positions", outline.units.get("rmse", "")).replace(
            "Positions", "Position"
        )
    }


def _bounds(
    names: list[str], points: Sequence[Any], sources: Sources, scene: bool
) -> dict[str, Description | None]:
    """Refuse a bound that is unknown or does not apply."""
    known, found = catalogue.SCENE_BOUNDS if scene else catalogue.BOUNDS, dict.fromkeys(names)
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} appears twice")
        if name in known and not all(point.noise_variance for point in points):
            raise ValueError(f"{name} needs noise, but noise_variance is 0")
        if name in known:
            check_needs(name, known[name].needs, points)
        elif scene and ".py" in name:
            with about(name):
                offered = catalogue.BOUND_OFFERED
                found[name] = users_function(name, offered, sources, swept=points[0].options)
        elif ".py" in name or name in catalogue.BOUNDS | catalogue.SCENE_BOUNDS:
            raise ValueError(f"{name} is for a study {'without' if scene else 'with'} `sources`")
        else:
            raise ValueError(unknown("bound", name, known))
    return found


def _scene_columns(
    outline: Outline, study: Study, scenes: list[Scene], sources: Sources
) -> list[Measure]:
    if study.realisations != REALISATIONS:
        raise ValueError("realisations: does not go with sources, where each trial is drawn anew")
    kernel = checked_kernel(scenes[0].kernel, sources)[0]
    if any(scene.units != scenes[0].units for scene in scenes):
        raise ValueError("sweep: the kernels must have the same coordinates and units")
    outline.units = scenes[0].units
    columns = [Measure.named(name, median=True, root=True) for name in outline.units]
    columns += [Measure.named("nmse", median=True), *map(Measure.named, _RATES), Measure("failed")]
    columns.append(Measure.named("bound_ratio"))
    for source in range(min(max(scene.count or 0 for scene in scenes), MOST_LISTED)):
        columns += [Measure.named(name, root=True) for name in error_names(kernel, "rmse", source)]
        columns += map(Measure.named, error_names(kernel, "bias", source))
    return columns


def _add_measures(outline: Outline, study: Study, point: Any, sources: Sources) -> None:
    for text in study.measures:
        with about(f"measures: {text}"):
            own = users_function(text, catalogue.MEASURE_OFFERED, sources, swept=point.options)
            column = Measure.named(own["function"].rpartition(":")[2], median=True)
            taken = {*_RESERVED, *outline.sweep}.union(*(each[:4] for each in outline.columns))
            if clashes := taken.intersection(column[:4]):
                raise ValueError(f"the tables already use the name {min(map(str, clashes))!r}")
            outline.measures[column.name] = own
            outline.columns.append(column)


def _check_swept_options(outline: Outline, point: Any) -> None:
    functions = filter(None, [*outline.bounds.values(), *outline.measures.values()])
    takers = [*(one.swept for one in outline.series), *(own["swept"] for own in functions)]
    for name in point.options:
        if not any(name in swept for swept in takers):
            raise ValueError(
                f"sweep: no estimator has an option {name!r} that it leaves unset, and no bound or "
                "measure of yours takes it"
            )


def _scene_drawing(
    outline: Outline, name: str, study: Study, scenes: list[Scene]
) -> dict[str, Any]:
    unit = "".join(f" ({u})" for u in set(outline.units.values()) if u and len(outline.units) == 1)
    places = {
        "sources.gap": "Gap",
        "sources.separation": "Least separation",
        "grid.step": "Grid step",
    }
    labels = {key: label + unit for key, label in places.items()}
    figure = study.figure
    if not figure.show and all(scene.count == 0 for scene in scenes):
        figure = figure.model_copy(update={"show": ["false-alarms"]})
    return scene_figure_settings(
        name,
        figure,
        outline.sweep,
        outline.series,
        bounds={bound: _label(bound, scenes) for bound in study.bounds},
        position_units=outline.units,
        measures=list(outline.measures),
        sources=min(max(scene.count or 0 for scene in scenes), MOST_LISTED),
        facts=_facts(study, outline, scenes),
        axis_labels=labels | {"sources.count": "Sources"},
    )


def _label(bound: str, scenes: list[Scene]) -> str:
    if bound not in catalogue.SCENE_BOUNDS:
        return bound.rpartition(":")[2]
    label, models = catalogue.SCENE_BOUNDS[bound].label, {_model(scene) for scene in scenes}
    if bound == "joint-crb" and models != {""}:
        label = "Hybrid CRB" if "sensor errors" in models else "CRB, exact kernel"
    return label + " (white Gaussian noise)" * any(any(s.noise.values()) for s in scenes)


def _model(scene: Scene) -> str:
    model = scene.truth["model"].rpartition(":")[2] if scene.truth else ""
    return "sensor errors" if any(scene.tolerances.values()) else model and f"mismatch: {model}"


def _facts(study: Study, outline: Outline, scenes: list[Scene]) -> list[str]:
    """The settings that every point shares."""

    def facts(s: Scene) -> list[str]:
        found = [f"N = {s.measurements}"] + [f"L = {s.count}"] * (s.count is not None)
        found += [f"{s.snapshots:,} snapshots"] * (s.snapshots > 1)
        return found + [_model(s)] * bool(s.truth) + ["count unknown"] * (not s.tell_count)

    shared = set.intersection(*(set(facts(scene)) for scene in scenes))
    parts = [fact for fact in facts(scenes[0]) if fact in shared]
    if study.snr_db is not None and "snr_db" not in outline.sweep:
        parts.append(f"SNR = {study.snr_db:g} dB")
    return [*parts, f"{study.trials:,} trials"]
