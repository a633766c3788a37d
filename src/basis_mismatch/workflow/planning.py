"""From a config to its jobs. Everything is checked here, before any job runs."""

import json
import math
from collections.abc import Iterable
from contextlib import chdir
from itertools import chain
from pathlib import Path
from typing import Any

from basis_mismatch.measurements.settings import OUTPUTS, Record
from basis_mismatch.studies.config.catalogue import REFERENCE_BOUNDS
from basis_mismatch.studies.config.comparison import comparison_settings
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.outline import Outline, outline_of
from basis_mismatch.studies.config.reading import about, load_config
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.workflow import costs
from basis_mismatch.workflow.disk import check_space
from basis_mismatch.workflow.memory import usable_memory
from basis_mismatch.workflow.plan import MOST_JOBS, Plan
from basis_mismatch.workflow.stages import Stages, user_files

BLOCK_TRIALS = 2000
SCENE_BLOCK_TRIALS = 500


def make_plan(
    raw: Any,
    folders: Iterable[Path] = (),
    results: Path = Path("results"),
    local: bool = True,
) -> Plan:
    """Plan a config, whose files lie in one of `folders` or in the working folder.

    Jobs that are not `local` run on other machines, so this one's memory does not limit them.
    """
    config = load_config(raw)
    plan = Plan(config.memory_limit_mb or (usable_memory() if local else None))
    places, results = [folder.absolute() for folder in (*folders, Path())], results.absolute()
    outlines = {}
    for name, study in config.studies.items():
        with about(f"study {name!r}"), chdir(Path.cwd()):  # A user's kernel may leave the folder.
            outlines[name] = _add_study(plan, name, study, Sources(places, results))
            check_space(plan.disk, results)
    for name, figure in config.figures.items():
        with about(subject := f"figure {name!r}"):
            settings = comparison_settings(name, figure, config.studies, outlines)
            _add_summary(plan, "comparison", subject, name, settings, figure.studies)
    if config.ranking:
        ranked = {name: outline.drawing for name, outline in outlines.items() if outline.series}
        if not ranked:
            raise ValueError("ranking: no study has an estimator")
        _add_summary(plan, "ranking", "ranking", "ranking", {"studies": [*ranked.values()]}, ranked)
    for name, record in config.records.items():
        _add_record(plan, name, record, Sources(places, results))
    if config.claims:
        plan.add("claims", "claims", {}, costs.Cost.of(9e8, 300), name="claims")
    return plan


def _add_summary(
    plan: Plan, rule: str, subject: str, name: str, settings: dict[str, Any], studies: Iterable[str]
) -> None:
    """A job that reads the published tables of some studies."""
    tables = {study: plan.results["aggregate", study] for study in studies}
    settings = settings | {"names": list(tables)}
    plan.add(rule, subject, settings, costs.Cost.of(5e8, 120), after=tables.values(), name=name)


def _add_study(plan: Plan, name: str, study: Study, sources: Sources) -> Outline:
    outline = outline_of(name, study, sources)
    if outline.units:
        size = width = SCENE_BLOCK_TRIALS
        reference = next(iter(study.bounds), None)
    else:
        # With `vectors`, a trial is a realisation.
        width = study.realisations
        size = width if next(filter(None, outline.points)).vectors else BLOCK_TRIALS
        reference = next((bound for bound in REFERENCE_BOUNDS if bound in study.bounds), None)
    blocks = math.ceil(study.trials / size)
    if len(plan.jobs) + blocks * (4 + len(outline.series)) > MOST_JOBS:
        raise ValueError(f"trials: the plan would pass the limit of {MOST_JOBS:,} jobs")
    subject = f"study {name!r}"
    stages = Stages(plan, subject, outline, blocks, sources)
    for index in range(blocks):
        stages.add_block(Block(index, min(size, study.trials - index * size), size, width))

    entries = [
        _entry(one.name, "estimator", [job.hash for job in jobs], one.trials, points)
        for one, jobs, points in zip(
            outline.series, stages.estimated, outline.possible, strict=True
        )
    ]
    numbers = {bound: str(number) for number, bound in enumerate(sorted(study.bounds))}
    entries += [
        _entry(bound, "bound", [numbers[bound]] * blocks, study.trials, outline.points)
        for bound in study.bounds
    ]
    settings = {
        "study": {"name": name, **json.loads(study.model_dump_json(exclude={"figure"}))},
        "sweep": list(outline.sweep.items()),
        "points": stages.points,
        "series": entries,
        "columns": outline.columns,
        "scored": {rule: [job.hash for job in jobs] for rule, jobs in stages.scored.items()},
        "draws": [job.hash for job in stages.drawn],
        "size": size,
        "width": width,
        "reference": reference and numbers[reference],
        "position_units": outline.units,
        "code": sources.code,
        "files": sources.data,
        "scripts": {
            known: sources.watched[known][sources.paths[known]]
            for known in outline.files
            if known in sources.notes
        },
    }
    after = chain(stages.drawn, *stages.estimated, *stages.scored.values())
    cost = costs.table_cost(outline, Block(0, min(size, study.trials), size, width), study.trials)
    table = plan.add("aggregate", subject, settings, cost, after=after, name=name)
    plan.add("figures", subject, outline.drawing, costs.Cost.of(3e8, 60), after=[table], name=name)
    return outline


def _entry(name: str, kind: str, jobs: list[str], trials: int, points: list[Any]) -> dict[str, Any]:
    """A series, as aggregation knows it. `jobs` name its scores in each block."""
    skipped = [row for row, point in enumerate(points) if not point]
    return {"name": name, "kind": kind, "jobs": jobs, "trials": trials, "skipped": skipped}


def _add_record(plan: Plan, name: str, record: Record, sources: Sources) -> None:
    """A record whose files cannot be used becomes a job that fails, so that the others run."""
    from basis_mismatch.files.readers import files_read  # It takes long, and studies do without.

    subject, folder = f"record {name!r}", sources.results / "records" / name
    try:
        named = {key: value for key, value in record if isinstance(value, Path)}
        hashes = {key: sources.add(name, files_read) for key, name in named.items()}
        paths = [Path(path) for files in sources.watched.values() for path in files]
        for output in OUTPUTS:
            if (folder / output).resolve() in paths:
                raise ValueError(f"the results would overwrite the input {folder / output}")
        size = sum(path.stat().st_size for path in paths)
        plan.add(
            "measure",
            subject,
            {"record": record.model_dump(mode="json"), "files": hashes},
            costs.Cost.of(9e8 + 40 * size, 300 + size / 1e4),
            files=user_files(sources, sources.paths),
            name=name,
        )
    except (ValueError, OSError) as error:
        with about(subject):
            plan.add("measure", subject, {"fault": str(error)}, costs.Cost.of(0, 0), name=name)
