"""A copy of the project in which the examples have what they need, and take seconds.

The commands stay as they are written. What they work on is cut down: the configs, the tests and
the benchmarks.
"""

import re
import sys
from pathlib import Path

import yaml
from checkout import Checkout

from basis_mismatch.measurements.examples import tone

_SMALL_STUDY = {"estimators": ["omp"], "bounds": [], "trials": 4, "realisations": 2}
_SMALL_BENCHMARKS = [
    ("__main__.py", r"default=2\.0", "default=0.0"),
    ("problems.py", r"^SIZES = .*", "SIZES = (20, 30, 2), (200, 210, 2)"),
    ("matrix_free.py", r"\(2\*\*14, 2\*\*20, 100\)", "(2**7, 2**9, 4)"),
    ("refined.py", r"^VECTORS = .*", "VECTORS = 4"),
    ("command.py", r"[\d_]+_000, \d+, True", "400, 2, True"),
    ("command.py", r', "NUMBA_CACHE_DIR": folder', ""),
    ("threaded.py", r"20?_000", "20"),
    ("threaded.py", r"^HARD = .*", "HARD = 2"),
    ("subspace.py", r"^RECORDS = .*", "RECORDS = 5"),
    ("atomic_norm.py", r"^RECORDS = .*", "RECORDS = 1"),
    ("atomic_norm.py", "in 32, 64", "in 12, 16"),
    ("frames.py", r"\(256, 128\), \(256, 128, 8\)", "(32, 28), (32, 16, 4)"),
]


def small_project(folder, code, environment):
    """The copy for a page whose examples are `code`. What they install goes into `environment`."""
    copy = Checkout(folder)
    _cut_configs(copy, code)
    for name, pattern, small in _SMALL_BENCHMARKS:
        path = folder / "benchmarks" / name
        text, count = re.subn(pattern, small, path.read_text(encoding="utf-8"), flags=re.M)
        assert count, f"{pattern} is no longer in {name}"
        path.write_text(text, encoding="utf-8")
    for path in folder.glob("tests/**/test_*.py"):
        if path != folder / "tests/test_tables.py":
            path.unlink()
    if re.search(r"\b(pip3?|uv)\b", code):
        _own_environment(copy, code, environment)
    _write_inputs(copy, code)
    return copy


def _cut_configs(copy, code):
    """Keep the studies that the page names, or else the first, and poll SLURM often."""
    for name in "config/config.yaml", "config/starter.yaml":
        config = yaml.safe_load((copy.folder / name).read_bytes())
        studies = config["studies"]
        kept = [study for study in studies if study in code] or list(studies)[:1]
        config["studies"] = {
            study: studies[study] | _SMALL_STUDY | {"figure": {}} for study in kept
        }
        config["claims"] = config.get("claims", False) and bool(re.search("claims|gallery", code))
        copy.write(name, yaml.safe_dump(config))
    name = "profiles/slurm/config.yaml"
    waits = {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 2}
    profile = yaml.safe_load((copy.folder / name).read_bytes())
    copy.write(name, yaml.safe_dump(profile | waits, sort_keys=False))


def _own_environment(copy, code, place):
    """Let the page install into an environment that starts with only pip, not the tests' own."""
    copy.environment |= {
        "PATH": f"{place / 'bin'}:{copy.environment['PATH']}",
        "VIRTUAL_ENV": str(place),
        "UV_PROJECT_ENVIRONMENT": str(place),
        "UV_COMPILE_BYTECODE": "0",
    }
    copy.run(f"uv venv --seed --allow-existing --python '{sys.executable}' '{place}'")
    if re.search(r"^pip3? install", code, re.M):
        copy.run("uv sync --inexact --no-install-project")  # pip would take minutes over these.


def _write_inputs(copy, code):
    """The reader's own files, and the results that the page reads without making them."""
    for name in set(re.findall(r"(?<![\w/.-])[\w-]+\.yaml", code)):
        if f"init {name}" not in code:
            # A study of its own, so that a run of the starter is not already done.
            study = yaml.safe_load((copy.folder / "config/starter.yaml").read_bytes())["studies"]
            mine = {"studies": {Path(name).stem: study.popitem()[1] | {"seed": 7}}}
            copy.write(name, yaml.safe_dump(mine))
    copy.write("log.csv", "time,level\n" + tone().content.decode().partition("\n")[2])
    if "snakemake" not in code and (tables := re.findall(r'"(results/[\w-]+/\w+\.\w+)"', code)):
        copy.run(f"snakemake --cores 1 {' '.join(set(tables))}")
