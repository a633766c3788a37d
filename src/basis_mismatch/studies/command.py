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
    from basis_mismatch.studies.config import read_config
    from basis_mismatch.studies.plan import make_plan

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    parser.add_argument("--profile")
    parser.add_argument("--jobs", "-j", nargs="?")
    parser.add_argument("--dry-run", "--dryrun", "-n", nargs="?", const=True)
    known = parser.parse_known_args(context.args)[0]
    plan = make_plan(read_config(config), [config.parent, known.directory])

    if slurm and not find_spec("snakemake_executor_plugin_slurm"):
        raise ValueError("--slurm needs the extra: pip install snakemake-executor-plugin-slurm")
    defaults = ["--profile", str(project() / "profiles" / "slurm")] if slurm else []
    if not (slurm or known.profile or known.jobs or os.environ.get("SNAKEMAKE_PROFILE")):
        defaults = ["--cores", "all"]
    snakemake = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        "--snakefile",
        str(project() / "Snakefile"),
    ]
    if code := subprocess.call(
        [*snakemake, *defaults, *context.args, "--configfile", config.resolve()]
    ):
        raise typer.Exit(code)
    for job in plan.jobs.values() if not known.dry_run else ():
        for kind in ("png", "report", "html"):
            if (
                kind in job.spec.outputs
                and (path := known.directory / job.spec.output(kind)).exists()
            ):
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
