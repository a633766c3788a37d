"""The commands `run` and `init`."""

import argparse
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from basis_mismatch.atomic import atomic

_SUFFIXES = (".yaml", ".yml", ".json")


def project() -> Path:
    """The folder with the Snakefile: the checkout that this code is in, or the wheel's copy."""
    package = Path(__file__).resolve().parents[1]
    return package / "project" if package.parent.name != "src" else package.parents[1]


def run(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(help="The file with the studies and records.")],
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to SLURM.")] = False,
) -> None:
    """Run a config's studies into ./results. Further options go to Snakemake, such as --cores 2."""
    from basis_mismatch.studies.config.reading import read_config
    from basis_mismatch.workflow.planning import make_plan

    options = [str(config), *context.args]
    if options[0].startswith("-"):  # Snakemake's options came first.
        config = next((Path(o) for o in options if o.lower().endswith(_SUFFIXES)), Path())
        if not config.name:
            raise ValueError("name the config file: basis-mismatch run FILE [OPTIONS]")
    options = [option for option in options if Path(option) != config]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile", default=os.environ.get("SNAKEMAKE_PROFILE"))
    parser.add_argument("--jobs", "-j", nargs="?")
    parser.add_argument("--dry-run", "--dryrun", "-n", nargs="?", const=True)
    known = parser.parse_known_args(options)[0]
    plan = make_plan(read_config(config), [config.parent, known.directory])

    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(project() / "Snakefile")]
    if slurm:
        if not find_spec("snakemake_executor_plugin_slurm"):
            raise ValueError("--slurm needs the extra: pip install snakemake-executor-plugin-slurm")
        command += ["--profile", str(project() / "profiles" / "slurm")]
    elif not (known.profile or known.jobs):
        command += ["--cores", "all"]
    if code := subprocess.call([*command, *options, "--configfile", config.resolve()]):
        raise typer.Exit(code)
    outputs = [path for job in plan.jobs.values() for path in job.spec.outputs.values()]
    for path in (known.directory / name for name in outputs if name.endswith((".png", ".html"))):
        if path.exists() and not known.dry_run:
            print(path)


def init(
    config: Annotated[Path, typer.Argument(help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a commented starter study, and beside it the schema that editors check it with."""
    if config.exists():
        raise ValueError(f"{config} exists already; name another file")
    schema = config.with_name("basis-mismatch.schema.json")
    starter = (project() / "config" / "starter.yaml").read_text(encoding="utf-8")
    with atomic(schema, config) as (new_schema, new_config):
        new_schema.write_bytes((project() / "config" / "schema.json").read_bytes())
        new_config.write_text(starter.replace("schema.json", schema.name), encoding="utf-8")
    print(f"Wrote {config}. Edit it, then give it to `basis-mismatch run`.")
