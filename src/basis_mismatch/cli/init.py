"""The command `init`."""

from pathlib import Path
from typing import Annotated

import typer

from basis_mismatch.atomic import atomic
from basis_mismatch.workflow.project import PROJECT


def init(
    config: Annotated[Path, typer.Argument(help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a commented starter study, and beside it the schema that editors check it with."""
    if config.exists():
        raise ValueError(f"{config} exists already; name another file")
    schema = config.with_name("basis-mismatch.schema.json")
    starter = (PROJECT / "config" / "starter.yaml").read_text(encoding="utf-8")
    with atomic(schema, config) as (new_schema, new_config):
        new_schema.write_bytes((PROJECT / "config" / "schema.json").read_bytes())
        new_config.write_text(starter.replace("schema.json", schema.name), encoding="utf-8")
    print(f"Wrote {config}. Edit it, then give it to `basis-mismatch run`.")
