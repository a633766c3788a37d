"""From a study to its points: the sweep expanded, and the setting at each point checked."""

import copy
import itertools
import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from basis_mismatch.studies.config.fields import swept_key
from basis_mismatch.studies.config.mismatch import without_foreign_keys
from basis_mismatch.studies.config.model import (
    MOST_POINTS,
    GridChoice,
    KernelChoice,
    Mismatch,
    NoiseChoice,
    Setting,
    SourceChoice,
    Study,
    typed,
)
from basis_mismatch.studies.config.reading import Impossible, unknown, validated
from basis_mismatch.studies.trials.point import Point

_OPTION = "options."
MAY_SKIP = "; `skip_impossible: true` leaves out such points"
_SECTIONS = {
    "mismatch": Mismatch.model_fields,
    "sources": SourceChoice.model_fields,
    "noise": NoiseChoice.model_fields,
    "grid": GridChoice.model_fields,
    "mismatch.kernel": KernelChoice.model_fields,
    "kernel": KernelChoice.model_fields,
    "kernel.factors": KernelChoice.model_fields,
}
_SWEEPABLE = [
    *(name for name in Setting.model_fields if name not in _SECTIONS),
    *(f"{part}.{name}" for part in _SECTIONS for name in _SECTIONS[part] if name != "factors"),
    "options",
]
Resolved = TypeVar("Resolved", bound=Point)


def expand(
    study: Study, resolve: Callable[[Setting], Resolved]
) -> tuple[dict[str, list[Any]], list[Resolved | None]]:
    """The values of each swept key, and the points of their grid, the last key running fastest.

    A point that is skipped is None.
    """
    sweep = _checked(study)
    base = study.model_dump(include=set(Setting.model_fields))
    columns: dict[str, dict[str, Any]] = {name: {} for name in sweep}
    points: list[Resolved | None] = []
    for combination in itertools.product(*sweep.values()):
        raw = copy.deepcopy(base)
        for name, value in zip(sweep, combination, strict=True):
            holder, last = _place(raw, name)
            holder[last] = copy.deepcopy(value)
        options = typed(raw.pop("options", {}))
        setting = validated(Setting, raw)
        clean = setting.model_dump() | {"options": options}
        for name in sweep:
            holder, last = _place(clean, name)
            columns[name][repr(holder[last])] = holder[last]
        if "mismatch.model" in sweep:
            setting.mismatch = without_foreign_keys(setting.mismatch)
        try:
            points.append(replace(resolve(setting), options=options))
        except Impossible as error:
            if not study.skip_impossible:
                raise ValueError(f"{error}{MAY_SKIP if sweep else ''}") from None
            points.append(None)
            reason = error
    if not any(points):
        raise ValueError(f"every point is impossible; {reason}")
    cells = {name: _cells(list(values.values())) for name, values in columns.items()}
    for name, values in sweep.items():
        if len(set(cells[name])) < len(values):
            raise ValueError(f"sweep: {name} has the same value twice")
    return cells, points


def _checked(study: Study) -> dict[str, list[Any]]:
    sweep = {swept_key(name): values for name, values in study.sweep.items()}
    if len(sweep) < len(study.sweep):
        raise ValueError("sweep: a key is given twice, in two spellings")
    for name, values in sweep.items():
        path, is_option, _ = name.partition(_OPTION)
        path = ".".join(part for part in (path + is_option[:-1]).split(".") if not part.isdigit())
        if path not in _SWEEPABLE:
            raise ValueError(f"sweep: {unknown('setting', name, _SWEEPABLE)}")
        if path.endswith("options") and not is_option:
            raise ValueError(f"sweep: name one option, as in {name}.width")
        if not values or any(isinstance(value, dict | None) for value in values):
            raise ValueError(f"sweep: {name} needs a list of values, such as [0, 20, 40]")
    if (count := math.prod(map(len, sweep.values()))) > MOST_POINTS:
        raise ValueError(f"sweep: {count:,} points, and the limit is {MOST_POINTS:,}")
    return sweep


def _place(raw: Any, dotted: str) -> tuple[Any, Any]:
    """The section or list that holds the last part of a dotted key, and that part."""
    holder, last = {"": raw}, ""
    for part in dotted.split("."):
        if isinstance(holder, dict) and holder.get(last) is None:
            holder[last] = {}
        elif isinstance(holder[last], tuple):
            holder[last] = list(holder[last])
        holder = holder[last]
        is_entry = isinstance(holder, list) and part.isdigit() and int(part) < len(holder)
        if not (is_entry or (isinstance(holder, dict) and not part.isdigit())):
            raise ValueError(f"sweep: {dotted}: there is no entry {part}; lists count from 0")
        last = int(part) if is_entry else part  # type: ignore[assignment]
    return holder, last


def _cells(values: list[Any]) -> list[Any]:
    """Swept values as a column of a table: as they are, or as text if lists or of mixed kinds."""
    kinds = {type(value) for value in values}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        return values
    return [v if isinstance(v, str) else json.dumps(v, default=str) for v in values]
