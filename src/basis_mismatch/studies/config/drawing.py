"""What a study's figure is to show: its `figure` section, checked and with defaults filled in."""

from typing import Any

from basis_mismatch.studies.config.catalogue import BOUNDS, REFERENCE_BOUNDS
from basis_mismatch.studies.config.fields import swept_key
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.reading import unknown
from basis_mismatch.studies.config.series import Series
from basis_mismatch.studies.trials.point import Point

_SIZES = ("measurements", "atoms", "sparsity")


def figure_settings(
    name: str, study: Study, sweep: dict[str, list[Any]], points: list[Point], series: list[Series]
) -> dict[str, Any]:
    """The settings of `studies.figures.study.draw`."""
    figure = study.figure
    lines = [_estimator_line(one) for one in series]
    lines += [
        {"name": bound, "label": BOUNDS[bound].label, "kind": "bound"} for bound in study.bounds
    ]
    for label in figure.labels:
        if label not in (names := [line["name"] for line in lines]):
            raise ValueError(f"labels: {unknown('series', label, names)}")
    for line in lines:
        line["label"] = figure.labels.get(line["name"], line["label"])
    if figure.baseline and figure.baseline not in study.bounds:
        raise ValueError(
            f"baseline: {unknown('bound of this study', figure.baseline, study.bounds)}"
        )
    if figure.baseline and not series:
        raise ValueError("baseline: there is no estimator to subtract it from")
    if figure.y_range and figure.y_range[0] >= figure.y_range[1]:
        raise ValueError(f"y_range: must run from low to high, not {list(figure.y_range)}")
    if any("position" in statistic for statistic in figure.show) and not all(
        point.kernel for point in points
    ):
        raise ValueError("show: position-error needs a kernel")
    if "gross-failure-rate" in figure.show and not set(REFERENCE_BOUNDS) & set(study.bounds):
        raise ValueError(
            f"show: gross-failure-rate needs one of the bounds {list(REFERENCE_BOUNDS)}"
        )
    corrected = any(one.corrected for one in series)
    return {
        **figure.model_dump(exclude={"labels"}),
        "title": figure.title or name,
        "caption": figure.caption or _caption(lines, sweep),
        "subtitle": _subtitle(study, points),
        "x": _x_keys(figure.x, sweep),
        "show": figure.show or ["mean", "median"][: 1 + corrected],
        "swept": list(sweep),
        "sizes": {size: getattr(points[0], size) for size in _SIZES},
        "per_measurement": all(point.divisor > 1 for point in points),
        "lines": lines,
    }


def _estimator_line(one: Series) -> dict[str, Any]:
    if not one.corrected:
        label = one.label
    elif one.name != f"bice-{one.family}":
        label = one.name
    else:
        label = "BiCE, true support" if one.family == "oracle" else f"BiCE-{one.label}"
    kind = "corrected" if one.corrected else "estimator"
    return {"name": one.name, "label": label, "kind": kind, "family": one.family}


def _x_keys(given: str | None, sweep: dict[str, list[Any]]) -> list[str]:
    """No key, one, or the two of a ratio."""
    if given is None:
        varied = sorted(
            sweep, key=lambda name: (name != "snr_db" or len(sweep[name]) < 2, -len(sweep[name]))
        )
        return varied[:1]
    keys = [swept_key(part) for part in given.split("/")]
    if len(keys) == 1 and keys[0] not in sweep:
        raise ValueError(f"x: {unknown('swept key', keys[0], sweep)}")
    if len(keys) > 1 and (len(keys) > 2 or set(keys) - set(_SIZES) or not set(keys) & set(sweep)):
        raise ValueError(f"x: a ratio takes two of {list(_SIZES)}, and one of them must be swept")
    return keys


def _subtitle(study: Study, points: list[Point]) -> str:
    """The settings that every point shares."""

    def facts(p: Point) -> list[str]:
        model = f"{p.model.replace('none', 'no')} mismatch{' in the data' if p.off_grid else ''}"
        common = [f"N = {p.measurements}", f"K = {p.atoms}", f"L = {p.sparsity:g}", model]
        return common + ([f"σₑ² = {p.variance:.3g}"] if p.model != "none" else [])

    shared = set.intersection(*(set(facts(point)) for point in points))
    parts = [fact for fact in facts(points[0]) if fact in shared]
    swept = {swept_key(name) for name in study.sweep}
    if study.snr_db is not None and "snr_db" not in swept:
        parts.append(f"SNR = {study.snr_db:g} dB")
    if study.noise_variance is not None and "noise_variance" not in swept:
        parts.append(f"σ² = {study.noise_variance:g}")
    return ", ".join([*parts, f"{study.trials:,} trials"])


def _caption(lines: list[dict[str, Any]], sweep: dict[str, list[Any]]) -> str:
    against = f", against {' and '.join(sweep)}" if sweep else ""
    return f"Squared error of {'; '.join(line['label'] for line in lines)}{against}."
