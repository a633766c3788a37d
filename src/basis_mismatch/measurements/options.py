"""How a record's fields appear as options, and the fields that the kernels add."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, create_model

from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.index import named_kernels

Positive = Annotated[float, Field(gt=0)]
ColumnName = int | str
Columns = ColumnName | list[ColumnName] | None
Ranges = tuple[float, float] | list[tuple[float, float]] | None
Settings = TypeVar("Settings", bound=BaseModel)

PANELS = COLUMNS, MODEL, KERNEL, FORMAT = "Columns", "Model", "Kernel", "File format"

# For each kind of a kernel's option: its type, its default, and the word for its value.
_KINDS: dict[str, tuple[Any, Any, str | None]] = {
    "positive": (Positive | None, None, None),
    "number": (float | None, None, None),
    "count": (Annotated[int, Field(ge=1)] | None, None, None),
    "range": (tuple[float, float] | None, None, "FROM TO"),
    "ranges": (Ranges, None, "FROM TO"),
    "table": (Path | None, None, "FILE"),
    "switch": (bool, False, None),
    "curve": (Path | None, None, "FILE"),
    "column": (ColumnName | None, None, "COLUMN"),
    "columns": (Columns, None, "COLUMN"),
}
# For each kind of file, the options of a record that say how to read it, with their kind and help.
FILE_OPTIONS = {
    "curve": {
        "x": ("column", "the x column of that file."),
        "y": ("column", "the y column of that file."),
        "step": ("positive", "the spacing of that file's values, in place of an x column."),
    },
    "table": {
        "x": ("column", "that file's column of positions (default: the first)."),
        "y": ("columns", "its columns of responses, one for each sample (default: the others)."),
        "imag": ("columns", "its columns of imaginary parts."),
    },
}


@dataclass(frozen=True)
class Shown:
    """The panel of `--help` that lists a field, and the word that stands for its value."""

    panel: str
    metavar: str | None = None


@dataclass(frozen=True)
class KernelField:
    """A field of a record that kernels add, with what it means to each of them."""

    kind: str
    help: dict[str, str]

    @property
    def description(self) -> str:
        """Each meaning, after the kernels that share it."""
        kernels: dict[str, list[str]] = {}
        for name, text in self.help.items():
            kernels.setdefault(text, []).append(name)
        return " ".join(f"{', '.join(names)}: {text}" for text, names in kernels.items())


def flag(field: str) -> str:
    """A field's name on the command line."""
    return "--" + field.replace("_", "-")


def kernel_fields() -> dict[str, KernelField]:
    """The options of all kernels."""
    fields: dict[str, KernelField] = {}
    for entry, _, _ in named_kernels().values():
        for name, kind, text in _fields_of(entry):
            field = fields.setdefault(name, KernelField(kind, {}))
            if field.kind != kind:
                raise ValueError(
                    f"the {entry.name} kernel takes {flag(name)} as a {kind}, and "
                    f"{' and '.join(field.help)} as a {field.kind}"
                )
            field.help[entry.name] = text
    return fields


def _fields_of(entry: KernelEntry) -> Iterator[tuple[str, str, str]]:
    for name, option in entry.options.items():
        yield name, option.kind, option.help
        for part, (kind, text) in FILE_OPTIONS.get(option.kind, {}).items():
            yield f"{name}_{part}", kind, text


def with_kernel_fields(model: type[Settings]) -> type[Settings]:
    """`model` with a field for each option of each kernel."""
    fields: dict[str, Any] = {}
    for name, field in kernel_fields().items():
        if name in model.model_fields:
            raise ValueError(
                f"{flag(name)} is an option of every record, so it cannot be the "
                f"{' or '.join(field.help)} kernel's own"
            )
        annotation, default, metavar = _KINDS[field.kind]
        fields[name] = (
            Annotated[annotation, Shown(KERNEL, metavar)],
            Field(default, description=field.description),
        )
    return create_model(
        model.__name__, __base__=model, __doc__=model.__doc__, __module__=model.__module__, **fields
    )
