"""A figure of the top-level section `figures`, which draws on several studies."""

from dataclasses import replace
from typing import Any

from basis_mismatch.studies.config.figure import JointFigure
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.outline import Outline, drawing_of
from basis_mismatch.studies.config.reading import unknown
from basis_mismatch.studies.figures.fonts import with_fonts


def comparison_settings(
    name: str, figure: JointFigure, studies: dict[str, Study], outlines: dict[str, Outline]
) -> dict[str, Any]:
    """The studies are drawn as one, in which `study` is a further swept key."""
    for each in (names := list(dict.fromkeys(figure.studies))):
        if each not in studies:
            raise ValueError(f"studies: {unknown('study', each, studies)}")
    first, *others = chosen = [outlines[each] for each in names]
    for each, other in zip(names[1:], others, strict=True):
        if set(other.sweep) != set(first.sweep) or other.units != first.units:
            raise ValueError(
                f"studies: {names[0]!r} and {each!r} must be of one kind, with the same swept keys "
                "and the same unit of position"
            )
    sweep = {key: max((one.sweep[key] for one in chosen), key=len) for key in first.sweep}
    merged = replace(
        first,
        sweep=sweep | ({"study": names} if others else {}),
        points=[point for one in chosen for point in one.points],
        series=list({series.name: series for one in chosen for series in one.series}.values()),
        measures={n: m for n, m in first.measures.items() if all(n in o.measures for o in others)},
    )
    defaults: dict[str, Any] = {}
    if others and sweep and figure.kind == "lines":
        defaults["x"] = figure.x or (first.drawing["x"] or list(sweep))[0]
    if others and "curves" not in figure.model_fields_set and figure.x != "study":
        has_curves = figure.kind == "distribution" or (figure.kind == "lines" and sweep)
        defaults["curves"] = ["study"] if has_curves else []
    bounds = list(dict.fromkeys(bound for each in names for bound in studies[each].bounds))
    changes = {"figure": figure.model_copy(update=defaults), "bounds": bounds}
    changes["trials"] = min(studies[each].trials for each in names)
    settings = drawing_of(merged, name, studies[names[0]].model_copy(update=changes))
    facts = [one.drawing["subtitle"].split(", ") for one in chosen]
    shared = [fact for fact in facts[0] if all(fact in each for each in facts)]
    return with_fonts(settings | {"subtitle": ", ".join(shared)}, merged.sweep)
