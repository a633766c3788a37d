"""A study of either kind, resolved: its points, series, bounds and figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from basis_mismatch.studies.config import catalogue
from basis_mismatch.studies.config.drawing import figure_settings, scene_figure_settings
from basis_mismatch.studies.config.fields import swept_key
from basis_mismatch.studies.config.functions import users_function
from basis_mismatch.studies.config.model import REALISATIONS, Study
from basis_mismatch.studies.config.needs import check_needs
from basis_mismatch.studies.config.points import resolve
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.scene import resolve_scene
from basis_mismatch.studies.config.series import (
    Series,
    check_call,
    possible_points,
    resolve_estimators,
    with_swept_options,
)
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.config.sweep import expand
from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.scenes.summary import MEASURES

_COLUMNS = (
    *("series", "kind", "trial", "trials", "realisation", "failed", "failures", "skipped"),
    *("bound_ratio", "seconds", "rmse", *MEASURES),
)


@dataclass
class Outline:
    """All that the jobs of a study are made from.

    Attributes:
        sweep: The values of each swept key.
        points: Each a `Point`, or each a `Scene`; None where the study skips one.
        files: The hashes of the user's files that the points need.
        series: The estimators.
        possible: For each of those, the points, with None also where it alone is skipped.
        drawing: The figure's settings.
        units: In a scene, the unit of each column of position errors.
        bounds, measures: The user's own, by name.
    """

    sweep: dict[str, list[Any]]
    points: list[Any]
    files: list[str]
    series: list[Series] = field(default_factory=list)
    possible: list[list[Any]] = field(default_factory=list)
    drawing: dict[str, Any] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, dict[str, Any]] = field(default_factory=dict)
    measures: dict[str, dict[str, Any]] = field(default_factory=dict)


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
    outline.possible = [possible_points(one, study, outline.points, sources) for one in series]
    with about("bounds"):
        outline.bounds = _bounds(study.bounds, points, sources, scene)
    if not series and not study.bounds:
        raise ValueError("estimators: the study has neither estimators nor bounds")
    if scene:
        _add_scene(outline, name, study, points, sources)
    elif study.measures:
        raise ValueError("measures: are for a study of a scene, which has `sources`")
    else:
        with about("figure"):
            outline.drawing = figure_settings(name, study, outline.sweep, points, series)
    return outline


def _bounds(
    names: list[str], points: Sequence[Any], sources: Sources, scene: bool
) -> dict[str, dict[str, Any]]:
    """Refuse a bound that is unknown or does not apply, and return the user's own."""
    known, own = catalogue.SCENE_BOUNDS if scene else catalogue.BOUNDS, {}
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} appears twice")
        if name in known:
            check_needs(name, known[name].needs, points)
        elif scene and ".py" in name:
            with about(name):
                own[name] = users_function(name, catalogue.BOUND_OFFERED, sources)
        elif ".py" in name or name in catalogue.BOUNDS | catalogue.SCENE_BOUNDS:
            raise ValueError(f"{name} is for a study {'without' if scene else 'with'} `sources`")
        else:
            raise ValueError(unknown("bound", name, known))
    return own


def _add_scene(
    outline: Outline, name: str, study: Study, scenes: list[Scene], sources: Sources
) -> None:
    """What only a scene has."""
    if study.realisations != REALISATIONS:
        raise ValueError("realisations: does not go with sources, where each trial is drawn anew")
    outline.units = scenes[0].units
    if any(scene.units != outline.units for scene in scenes):
        raise ValueError("sweep: the kernels must have the same coordinates and units")
    for text in study.measures:
        with about(f"measures: {text}"):
            own = users_function(text, catalogue.MEASURE_OFFERED, sources)
            column = own["function"].rpartition(":")[2]
            taken = (*_COLUMNS, *outline.units, *outline.sweep, *outline.measures)
            if column in taken or column.endswith("_stderr"):
                raise ValueError(f"the tables already use the name {column!r}")
            outline.measures[column] = own
    unit = "".join(f" ({u})" for u in set(outline.units.values()) if u and len(outline.units) == 1)
    places = {"sources.gap": "Gap", "sources.separation": "Least separation"}
    labels = {key: label + unit for key, label in places.items()}
    figure = study.figure
    if not figure.show and all(scene.count == 0 for scene in scenes):
        figure = figure.model_copy(update={"show": ["false-alarms"]})
    with about("figure"):
        outline.drawing = scene_figure_settings(
            name,
            figure,
            outline.sweep,
            outline.series,
            bounds={bound: _label(bound, scenes) for bound in study.bounds},
            position_units=outline.units,
            measures=list(outline.measures),
            facts=_facts(study, outline, scenes),
            axis_labels=labels | {"sources.count": "Sources"},
        )


def _label(bound: str, scenes: list[Scene]) -> str:
    if bound not in catalogue.SCENE_BOUNDS:
        return bound.rpartition(":")[2]
    hybrid = bound == "joint-crb" and any(scene.has_mismatch for scene in scenes)
    label = "Hybrid CRB" if hybrid else catalogue.SCENE_BOUNDS[bound].label
    return label + " (white Gaussian noise)" * any(any(s.noise.values()) for s in scenes)


def _facts(study: Study, outline: Outline, scenes: list[Scene]) -> list[str]:
    """The settings that every point shares."""

    def facts(s: Scene) -> list[str]:
        found = [f"N = {s.measurements}"] + [f"L = {s.count}"] * (s.count is not None)
        found += [f"{s.snapshots:,} snapshots"] * (s.snapshots > 1)
        return found + ["sensor errors"] * s.has_mismatch + ["count unknown"] * (not s.tell_count)

    shared = set.intersection(*(set(facts(scene)) for scene in scenes))
    parts = [fact for fact in facts(scenes[0]) if fact in shared]
    if study.snr_db is not None and "snr_db" not in outline.sweep:
        parts.append(f"SNR = {study.snr_db:g} dB")
    return [*parts, f"{study.trials:,} trials"]
