"""The command `run`."""

import argparse
import os
import sys
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from basis_mismatch.workflow.project import PROJECT, SNAKEFILE

_SUFFIXES = (".yaml", ".yml", ".json")
_TAKE_A_FILE = ("--configfile", "--configfiles", "--profile", "--workflow-profile")
_SHOWN = (".csv", ".png", ".html")


def run(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(help="The file with the studies and records.")],
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to SLURM.")] = False,
) -> None:
    """Run a config's studies into ./results. Further options go to Snakemake, such as --cores 2."""
    from basis_mismatch.cli.runner import run_snakemake
    from basis_mismatch.studies.config.reading import load_config, read_config

    if slurm and not find_spec("snakemake_executor_plugin_slurm"):
        raise ValueError("--slurm needs the extra: pip install snakemake-executor-plugin-slurm")
    configs, profiles, options = _sorted_out([str(config), *context.args], slurm)
    for path in configs:  # Snakemake reads them first, and does not say what is wrong with one.
        if not isinstance(content := read_config(path), dict):
            load_config(content)
    outcome = run_snakemake(
        [
            *options,
            *("--snakefile", SNAKEFILE),
            *(f"--profile={profile}" for profile in profiles),
            *("--configfile", *(str(path.resolve()) for path in configs)),
        ]
    )
    for note in outcome.notes:
        print(note, file=sys.stderr)
    for fault in outcome.faults:
        print(f"error: {fault}", file=sys.stderr)
    for path in [outcome.index] if outcome.index and sys.stdout.isatty() else outcome.results:
        if path.suffix in _SHOWN:
            print(path)
    if not outcome.success:
        raise typer.Exit(1)


def _sorted_out(words: list[str], slurm: bool) -> tuple[list[Path], list[str], list[str]]:
    """The config files and the profiles, each overriding those before it, and the other options."""
    place = _place_of_config(words)
    parser = argparse.ArgumentParser("basis-mismatch run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--profile", action="append", default=[])
    given, options = parser.parse_known_args(words[:place] + words[place + 1 :])
    ours = [str(PROJECT / "profiles" / name) for name in ("default", "slurm")[: 1 + slurm]]
    theirs = given.profile or ([] if slurm else [os.environ.get("SNAKEMAKE_PROFILE")])
    profiles = ours + [profile for profile in theirs if profile and profile != "none"]
    return [Path(name) for name in (words[place], *given.configfile)], profiles, options


def _place_of_config(words: list[str]) -> int:
    """The config comes first, or else among Snakemake's options, where its suffix shows it."""
    if not words[0].startswith("-"):
        return 0
    for place, (before, word) in enumerate(pairwise(words), 1):
        if word.lower().endswith(_SUFFIXES) and word[0] != "-" and before not in _TAKE_A_FILE:
            return place
    raise ValueError("name the config file: basis-mismatch run FILE [OPTIONS]")
