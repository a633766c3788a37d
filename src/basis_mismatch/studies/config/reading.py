"""Reading a config. Every fault becomes one line that names the study and the key."""

import difflib
import json
import re
import typing
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from basis_mismatch.studies.config.fields import key
from basis_mismatch.studies.config.model import Config

NAME = r"[A-Za-z0-9][A-Za-z0-9_.\-]{0,99}"
_RESERVED = (
    "records",
    "readme.md",
    "claims.parquet",
    "claims.md",
    "claims.html",
    "index.html",
    "ranking.md",
    "ranking.html",
)
Model = TypeVar("Model", bound=BaseModel)


class Impossible(ValueError):
    """Sizes that are each valid but do not fit together, which a sweep may skip."""


def load_config(raw: Any) -> Config:
    """Validate what was read from a config file."""
    config = validated(Config, raw)
    if not (config.studies or config.records or config.claims):
        raise ValueError(
            "the config has no studies and no records; `basis-mismatch init` writes one"
        )
    named = {"study": [*config.studies], "record": [*config.records], "figure": [*config.figures]}
    for kind, names in named.items():
        taken = set(_RESERVED if kind == "study" else ())
        if kind == "figure" and "figures" in map(str.lower, config.studies):
            taken.add("figure")
        for name in names:
            if not re.fullmatch(NAME, name):
                raise ValueError(
                    f"{kind} {name!r}: a name is a folder, so it takes up to 100 letters, digits, "
                    "'-', '_' and '.', and starts with a letter or digit"
                )
            if name.lower() in taken:
                raise ValueError(f"{kind} {name!r}: that name is already in use under results/")
            taken.add(name.lower())
    for study in config.studies.values():
        study.estimators = study.estimators + config.estimators
    return config


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys, which would silently lose a study or a setting."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{name.value!r} is given twice", name.start_mark
                )
            seen.add(str(name.value))
        return node


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{name!r} is given twice")
    return dict(pairs)


def read_config(path: Path) -> Any:
    """Parse a file as Snakemake does: as JSON if it is that, and otherwise as YAML."""
    try:
        text = path.read_text(encoding="utf-8")
        with about(str(path)):
            try:
                return json.loads(text, object_pairs_hook=_once_each)
            except json.JSONDecodeError as error:
                as_json = f"line {error.lineno}: {error.msg}"
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fault = as_json if path.suffix.lower() == ".json" else f"line {line}: {error.problem}"
        raise ValueError(f"{path}, {fault}") from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise ValueError(
            f"{path} is not plain UTF-8 text, which Snakemake needs; save it as UTF-8"
        ) from None


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject` before the message of any complaint about the input."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"{subject}: {error}") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A complaint about `name` that offers the nearest of the `known` ones, or else them all."""
    known = list(known)
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}" + (f"; choose from {', '.join(known)}" if known else "")


def validated(model: type[Model], raw: Any) -> Model:
    """`raw` as a `model`, or a ValueError about its first fault."""
    try:
        return model.model_validate({} if raw is None else raw)
    except ValidationError as error:
        faults = error.errors()
    # A misspelt key also shows as a missing one; of a union's branches the deepest came closest.
    first = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    path, section = _locate(model, first["loc"])
    rivals = [fault for fault in faults if _locate(model, fault["loc"])[0] == path]
    fault = (
        first if first["type"] == "extra_forbidden" else max(rivals, key=lambda f: len(f["loc"]))
    )
    if fault["type"] == "extra_forbidden":
        message = unknown("key", str(fault["loc"][-1]), section.model_fields)
    elif fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "is required"
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"must be a set of `key: value` lines, not {fault['input']!r:.60}"
    else:
        message = f"{fault['msg'].replace('Input should', 'must')}, not {fault['input']!r:.60}"
    if model is Config and len(path) > 1:
        parts = [f"{'study' if path[0] == 'studies' else 'record'} {path[1]!r}", ".".join(path[2:])]
    else:
        parts = [".".join(path) or ("the config" if model is Config else "")]
    raise ValueError(": ".join(part for part in (*parts, message) if part))


def _locate(model: type[BaseModel], place: tuple[Any, ...]) -> tuple[list[str], type[BaseModel]]:
    """The keys that the user wrote along pydantic's `place`, and the section that they reach."""
    path: list[str] = []
    by_name = False
    for part in place:
        if by_name:
            path.append(str(part))
            by_name = False
        elif isinstance(part, str) and key(part) == part and part in model.model_fields:
            path.append(part)
            annotation = model.model_fields[part].annotation
            by_name = typing.get_origin(annotation) is dict
            model = next(_sections(annotation), model)
    return path, model


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type(BaseModel)):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _sections(argument)
