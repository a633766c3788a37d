"""What a study's figure is to show: its `figure` section, checked and with defaults filled in."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from basis_mismatch.studies.config.catalogue import BOUNDS, REFERENCE_BOUNDS
from basis_mismatch.studies.config.fields import swept_key, word
from basis_mismatch.studies.config.figure import WIDTHS, Figure
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.series import Series
from basis_mismatch.studies.figures.fonts import with_fonts
from basis_mismatch.studies.figures.statistics import (
    GRID_STATISTICS,
    Statistic,
    scene_statistics,
    shared_statistics,
)
from basis_mismatch.studies.figures.text import AXIS_LABELS, SCENE_LABELS, check_math, key_label
from basis_mismatch.studies.grids.point import GridPoint

_SIZES = ("measurements", "atoms", "sparsity")
Sweep = dict[str, list[Any]]


def figure_settings(
    name: str,
    study: Study,
    sweep: Sweep,
    points: list[GridPoint],
    series: list[Series],
    measures: list[str],
) -> dict[str, Any]:
    """The settings of `studies.figures.study.draw`, for a study on a grid."""
    figure = study.figure
    if figure.baseline and figure.baseline not in study.bounds:
        raise ValueError(
            f"baseline: {unknown('bound of this study', figure.baseline, study.bounds)}"
        )
    if figure.baseline and not series:
        raise ValueError("baseline: there is no estimator to subtract it from")
    median = figure.kind == "lines" and any(one.corrected for one in series)
    names = figure.show or ["mean", "median"][: 1 + median]
    show = _chosen(
        names, {key: [one] for key, one in GRID_STATISTICS.items()} | shared_statistics(measures)
    )
    for one in show:
        if "cells" in one.unit and not all(point.kernel for point in points):
            raise ValueError(f"show: {word(one.column)} needs a kernel")
    if "gross-failure-rate" in names and not set(REFERENCE_BOUNDS) & set(study.bounds):
        raise ValueError(
            f"show: gross-failure-rate needs one of the bounds {list(REFERENCE_BOUNDS)}"
        )
    ending = " / N" if all(point.divisor > 1 for point in points) else ""
    ending += f" above {figure.baseline.upper()}" if figure.baseline else ""
    show = [replace(one, name=one.name + ending) if one.axis == "value" else one for one in show]
    lines = _lines(figure, series, {bound: BOUNDS[bound].label for bound in study.bounds})
    sizes = {size: getattr(points[0], size) for size in _SIZES}
    main, subject = "value", "Squared error"
    if figure.kind == "heat-map":
        main, subject = show[0].axis, show[0].name
    settings = _settings(name, figure, sweep, lines, sizes) | {
        "scene": False,
        "show": _adjusted(show, figure, main),
        "caption": figure.caption or _caption(subject, lines, sweep),
        "subtitle": _subtitle(study, points),
        "axis_labels": {key: AXIS_LABELS.get(key) or key_label(key) for key in sweep},
    }
    return with_fonts(settings, sweep)


def scene_figure_settings(
    name: str,
    figure: Figure,
    sweep: Sweep,
    series: list[Series],
    *,
    bounds: dict[str, str],
    position_units: dict[str, str],
    measures: Sequence[str] = (),
    sources: int = 0,
    facts: Sequence[str] = (),
    axis_labels: dict[str, str] | None = None,
) -> dict[str, Any]:
    """The settings of `studies.figures.study.draw`, for a scene.

    `bounds` holds each bound's legend text, `position_units` the unit of each RMSE column,
    `measures` the columns of the user's measures, and `facts` what the heading says of the scene.
    So many `sources` have columns of their own.
    """
    if figure.baseline:
        raise ValueError("baseline: is for studies without `sources`")
    choices = scene_statistics(position_units, sources) | shared_statistics(list(measures))
    show = _chosen(figure.show or ["rmse"], choices)
    lines = _lines(figure, series, bounds)
    labels = {key: key_label(key, next(iter(position_units.values()))) for key in sweep}
    labels |= AXIS_LABELS | SCENE_LABELS | (axis_labels or {})
    subject = " and ".join(one.name for one in show)
    settings = _settings(name, figure, sweep, lines, {}) | {
        "scene": True,
        "show": _adjusted(show, figure, show[0].axis),
        "caption": figure.caption or _caption(subject, lines, sweep),
        "subtitle": ", ".join(facts),
        "axis_labels": {key: labels[key] for key in sweep},
    }
    return with_fonts(settings, sweep)


def _settings(
    name: str, figure: Figure, sweep: Sweep, lines: list[dict[str, Any]], sizes: dict[str, Any]
) -> dict[str, Any]:
    """What both kinds of study have."""
    heat_map = figure.kind == "heat-map"
    for key in ("y_range",) if heat_map else ("y", "y_scale", "colour_label", "colour_range"):
        if getattr(figure, key):
            hint = "a heat map takes colour_range" if heat_map else "needs kind: heat-map"
            raise ValueError(f"{key}: {hint}")
    title = figure.title if figure.title and isinstance(figure.title, str) else name
    if figure.math:
        texts = {key: getattr(figure, key) for key in ("x_label", "y_label", "colour_label")}
        texts |= {"title": title} | {f"label of {one['name']}": one["label"] for one in lines}
        for key, text in texts.items():
            with about(key):
                check_math(text or "")
    curves = [key for given in figure.curves for key in _keys("curves", given, sweep, {})]
    if curves and (figure.kind in ("heat-map", "trial") or figure.baseline):
        raise ValueError("curves: are for lines and distributions, without a baseline")
    if figure.kind in ("distribution", "trial"):
        x, y = list[str](), list[str]()
        if figure.x or figure.baseline:
            raise ValueError(f"kind: a {figure.kind} takes no x and no baseline")
    else:
        x, y = _axes(figure, {key: sweep[key] for key in sweep if key not in curves}, sizes)
    width = WIDTHS[figure.width] if isinstance(figure.width, str) else figure.width
    return {
        **figure.model_dump(include={"kind", "x_scale", "y_scale", "x_label", "baseline", "math"}),
        "curves": curves,
        "trial": figure.trial,
        "title": title,
        "heading": figure.title is not False,
        "x": x,
        "y": y,
        "y_label": figure.y_label if heat_map else None,
        "width": width and width / 25.4,
        "swept": list(sweep),
        "sizes": sizes,
        "lines": lines,
    }


def _chosen(names: list[str], choices: dict[str, list[Statistic]]) -> list[Statistic]:
    for name in names:
        if name not in choices:
            raise ValueError(f"show: this study has {', '.join(choices)}, but not {name!r}")
    return [statistic for name in names for statistic in choices[name]]


def _adjusted(show: list[Statistic], figure: Figure, main: str) -> list[dict[str, Any]]:
    """The statistics in dB if asked, and those on the `main` axis with the user's text and ends."""
    prefix = "colour" if figure.kind == "heat-map" else "y"
    label, limits = (getattr(figure, f"{prefix}_{key}") for key in ("label", "range"))
    if limits and limits[0] >= limits[1]:
        raise ValueError(f"{prefix}_range: must run from low to high, not {list(limits)}")
    result = []
    for one in show:
        if figure.kind == "distribution" and not one.error:
            raise ValueError(
                f"show: {one.name.lower()} is no error of a trial, and has no distribution"
            )
        changes: dict[str, Any] = {"label": label, "limits": limits} if one.axis == main else {}
        if one.is_error and figure.decibels is not None:
            changes["decibels"] = figure.decibels
        shown = replace(one, **changes)
        if shown.logarithmic and shown.limits and shown.limits[0] <= 0:
            raise ValueError(
                f"{prefix}_range: must be greater than 0 on a logarithmic axis, not "
                f"{list(limits)}; for dB, set decibels: true"
            )
        result.append(asdict(shown))
    return result


def _lines(figure: Figure, series: list[Series], bounds: dict[str, str]) -> list[dict[str, Any]]:
    lines = [_estimator_line(one) for one in series]
    lines += [{"name": name, "label": label, "kind": "bound"} for name, label in bounds.items()]
    names = [line["name"] for line in lines]
    for section in "labels", "styles":
        for name in getattr(figure, section).keys() - set(names):
            raise ValueError(f"{section}: {unknown('series', name, names)}")
    for name, style in figure.styles.items():
        from matplotlib.colors import is_color_like  # It is slow to load, and few plans need it.

        if style.colour and not is_color_like(style.colour):
            raise ValueError(f"styles: {name}: {style.colour!r} is not a colour")
        own = {"color": style.colour, "marker": style.marker, "linestyle": style.dashes}
        lines[names.index(name)]["style"] = {key: value for key, value in own.items() if value}
    return [line | {"label": figure.labels.get(line["name"], line["label"])} for line in lines]


def _estimator_line(one: Series) -> dict[str, Any]:
    if not one.corrected:
        label = one.label
    elif one.name != f"bice-{one.family}":
        label = one.name
    else:
        label = "BiCE, true support" if one.family == "oracle" else f"BiCE-{one.label}"
    kind = "corrected" if one.corrected else "estimator"
    return {"name": one.name, "label": label, "kind": kind, "family": one.family}


def _axes(figure: Figure, sweep: Sweep, sizes: dict[str, Any]) -> tuple[list[str], list[str]]:
    """For each of x and y: no key, one, or the two of a ratio."""
    x, y = _keys("x", figure.x, sweep, sizes), _keys("y", figure.y, sweep, sizes)
    varied = sorted(
        sweep, key=lambda name: (name != "snr_db" or len(sweep[name]) < 2, -len(sweep[name]))
    )
    x = x or [key for key in varied if key not in y][:1] or [k for k in varied if k in y[1:]]
    if figure.kind == "lines":
        return x, []
    y = y or [key for key in varied if key not in x][:1]
    if len(set(x) & set(sweep)) != 1 or len(set(y) & set(sweep) - set(x)) != 1:
        raise ValueError(
            "a heat map needs one swept key along x and another along y, but "
            f"x is {'/'.join(x) or 'missing'} and y is {'/'.join(y) or 'missing'}"
        )
    return x, y


def _keys(axis: str, given: str | None, sweep: Sweep, sizes: dict[str, Any]) -> list[str]:
    keys = [] if given is None else [swept_key(part) for part in given.split("/")]
    if len(keys) == 1 and keys[0] not in sweep:
        raise ValueError(f"{axis}: {unknown('swept key', keys[0], sweep)}")
    if len(keys) > 1 and not sizes:
        raise ValueError(f"{axis}: a scene takes one swept key, not the ratio {given}")
    if len(keys) > 1 and (len(keys) > 2 or set(keys) - set(sizes) or not set(keys) & set(sweep)):
        raise ValueError(
            f"{axis}: a ratio takes two of {list(sizes)}, and one of them must be swept"
        )
    return keys


def _subtitle(study: Study, points: list[GridPoint]) -> str:
    """The settings that every point shares."""

    def facts(p: GridPoint) -> list[str]:
        model = f"{p.model.replace('none', 'no')} mismatch{' in the data' if p.off_grid else ''}"
        common = [f"N = {p.measurements}", f"K = {p.atoms}", f"L = {p.sparsity:g}", model]
        return common + ([f"σₑ² = {p.variance:.3g}"] if p.model in ("grid", "unstructured") else [])

    shared = set.intersection(*(set(facts(point)) for point in points))
    parts = [fact for fact in facts(points[0]) if fact in shared]
    swept = {swept_key(name) for name in study.sweep}
    if study.snr_db is not None and "snr_db" not in swept:
        parts.append(f"SNR = {study.snr_db:g} dB")
    if study.noise_variance is not None and "noise_variance" not in swept:
        parts.append(f"σ² = {study.noise_variance:g}")
    return ", ".join([*parts, f"{study.trials:,} trials"])


def _caption(subject: str, lines: list[dict[str, Any]], sweep: Sweep) -> str:
    against = f", against {' and '.join(sweep)}" if sweep else ""
    return f"{subject} of {'; '.join(line['label'] for line in lines)}{against}."
