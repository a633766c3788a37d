"""The `recover` and `example` commands. What is slow to import is imported when they run."""

import signal
from inspect import Parameter, Signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from basis_mismatch.measurements.options import PANELS, Shown, flag
from basis_mismatch.measurements.settings import Record

_OUT = typer.Option(
    metavar="DIR",
    help="Folder for components.csv, components.parquet and report.html. Without it, the table is "
    "only printed.",
)


def recover(**options: Any) -> None:
    """Find the frequencies, delays, angles, peaks or decays in a file, with error bars."""
    out = options.pop("out")
    record = _record(options)

    from basis_mismatch.cli.terminal import early_answer, print_result, progress_line
    from basis_mismatch.measurements.job import run_record

    with progress_line() as line, early_answer(line) as (progress, preview):
        result = run_record(record, out, progress, preview)
    print_result(result, out)
    if result.fit.stop_reason == "unfinished":
        raise typer.Exit(128 + signal.SIGINT)


def example(
    name: Annotated[
        Literal["tone", "echo", "array", "radar", "spectrum"],
        typer.Argument(help="The kind of measurement."),
    ] = "tone",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder to write into.")] = Path(),
) -> None:
    """Write a simulated measurement, and print its true components and a command to try."""
    from basis_mismatch.measurements.examples import write_example

    typer.echo(write_example(name, out))


def _record(options: dict[str, Any]) -> Record:
    try:
        return Record(**options)
    except ValidationError as error:
        # A value that fits no member of a union has a fault for each; the last is the list's.
        fault = error.errors()[-1]
        subject = f"{flag(str(fault['loc'][0]))}: " if fault["loc"] else ""
        raise ValueError(subject + fault["msg"].removeprefix("Value error, ")) from None


def _signature() -> Signature:
    """The parameters that Typer makes the options of `recover` from: those of a record, and out."""
    panels: dict[str | None, list[Parameter]] = {panel: [] for panel in (None, *PANELS)}
    for name, field in Record.model_fields.items():
        shown = next((item for item in field.metadata if isinstance(item, Shown)), None)
        panels[shown.panel if shown else None].append(_parameter(name, field, shown))
    out = Annotated[Path | None, _OUT]
    panels[None].append(Parameter("out", Parameter.KEYWORD_ONLY, default=None, annotation=out))
    return Signature([parameter for panel in panels.values() for parameter in panel])


def _parameter(name: str, field: FieldInfo, shown: Shown | None) -> Parameter:
    if name == "file":
        about = typer.Argument(help=field.description)
    else:
        about = typer.Option(
            flag(name) + f"/{flag(f'no_{name}')}" * (field.annotation == bool | None),
            help=field.description,
            metavar=shown.metavar if shown else None,
            rich_help_panel=shown.panel if shown else None,
        )
    return Parameter(
        name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if field.is_required() else field.default,
        annotation=Annotated[_typed(field.annotation), about],
    )


def _typed(annotation: Any) -> Any:
    """A field's type as Typer takes it: of a union's members the list, or else the text."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _typed(members[0])
    if origin in (list, tuple):
        return origin[*map(_typed, members)]
    if origin in (Union, UnionType):
        kinds = [_typed(member) for member in members if member is not NoneType]
        return max(kinds, key=lambda kind: (get_origin(kind) is list, kind is str))
    return annotation


recover.__signature__ = _signature()  # type: ignore[attr-defined]
