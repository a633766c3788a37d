"""The `recover` and `example` commands. What is slow to import is imported when they run."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from basis_mismatch.measurements.settings import Background, KernelName, Noise, Record, flag

_COLUMNS, _FORMAT, _MODEL, _KERNEL = "Columns", "File format", "Model", "Kernel"


def _option(field: str, panel: str | None, metavar: str | None = None) -> Any:
    description = Record.model_fields[field].description
    return typer.Option(flag(field), help=description, metavar=metavar, rich_help_panel=panel)


def recover(
    file: Annotated[Path, typer.Argument(help=Record.model_fields["file"].description)],
    kernel: Annotated[KernelName, _option("kernel", None)],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Folder for components.csv, components.parquet and report.html. Without it, "
            "the table is only printed.",
        ),
    ] = None,
    x: Annotated[str | None, _option("x", _COLUMNS, "COLUMN")] = None,
    y: Annotated[list[str] | None, _option("y", _COLUMNS, "COLUMN")] = None,
    imag: Annotated[list[str] | None, _option("imag", _COLUMNS, "COLUMN")] = None,
    phase: Annotated[list[str] | None, _option("phase", _COLUMNS, "COLUMN")] = None,
    errors: Annotated[str | None, _option("errors", _COLUMNS, "COLUMN")] = None,
    step: Annotated[float | None, _option("step", _COLUMNS)] = None,
    samples: Annotated[Path | None, _option("samples", _COLUMNS, "FILE")] = None,
    x_range: Annotated[tuple[str, str] | None, _option("x_range", _COLUMNS, "FROM TO")] = None,
    x_unit: Annotated[str | None, _option("x_unit", _COLUMNS, "UNIT")] = None,
    y_unit: Annotated[str | None, _option("y_unit", _COLUMNS, "UNIT")] = None,
    sparsity: Annotated[int | None, _option("sparsity", _MODEL)] = None,
    max_components: Annotated[int, _option("max_components", _MODEL)] = 100,
    false_alarm: Annotated[float, _option("false_alarm", _MODEL)] = 0.01,
    search: Annotated[tuple[float, float] | None, _option("search", _MODEL, "FROM TO")] = None,
    noise: Annotated[Noise, _option("noise", _MODEL)] = "local",
    background: Annotated[Background | None, _option("background", _MODEL)] = None,
    background_column: Annotated[
        list[str] | None, _option("background_column", _MODEL, "COLUMN")
    ] = None,
    background_period: Annotated[list[float] | None, _option("background_period", _MODEL)] = None,
    sensing: Annotated[Path | None, _option("sensing", _MODEL, "FILE")] = None,
    sensing_variable: Annotated[str | None, _option("sensing_variable", _MODEL, "NAME")] = None,
    width: Annotated[float | None, _option("width", _KERNEL)] = None,
    free_width: Annotated[bool, _option("free_width", _KERNEL)] = False,
    free_damping: Annotated[bool, _option("free_damping", _KERNEL)] = False,
    wavelength: Annotated[float | None, _option("wavelength", _KERNEL)] = None,
    template: Annotated[Path | None, _option("template", _KERNEL, "FILE")] = None,
    template_x: Annotated[str | None, _option("template_x", _KERNEL, "COLUMN")] = None,
    template_y: Annotated[str | None, _option("template_y", _KERNEL, "COLUMN")] = None,
    free_phase: Annotated[bool, _option("free_phase", _KERNEL)] = False,
    variable: Annotated[str | None, _option("variable", _FORMAT, "NAME")] = None,
    delimiter: Annotated[
        Literal[",", ";", "|", "tab", "space"] | None, _option("delimiter", _FORMAT, "MARK")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, _option("decimal", _FORMAT, "MARK")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _option("date_order", _FORMAT)
    ] = None,
    skip: Annotated[int, _option("skip", _FORMAT)] = 0,
    missing: Annotated[float | None, _option("missing", _FORMAT)] = None,
) -> None:
    """Find the frequencies, delays or angles in a measurement file, with error bars."""
    record = _record({name: value for name, value in locals().items() if name != "out"})

    from basis_mismatch.cli.terminal import print_result, progress_line
    from basis_mismatch.measurements.job import run_record

    with progress_line() as progress:
        result = run_record(record, out, progress)
    print_result(result, out)


def example(
    name: Annotated[
        Literal["tone", "echo", "array"], typer.Argument(help="The kind of measurement.")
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
