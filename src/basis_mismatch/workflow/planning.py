"""From a config to its jobs. Everything is checked here, before any job runs."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from basis_mismatch.measurements.job import OUTPUTS
from basis_mismatch.measurements.settings import Record
from basis_mismatch.studies.config.catalogue import REFERENCE_BOUNDS
from basis_mismatch.studies.config.drawing import figure_settings
from basis_mismatch.studies.config.kernels import modules
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.reading import about, load_config
from basis_mismatch.studies.config.series import (
    Series,
    check_bounds,
    check_sparsity,
    resolve_estimators,
)
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.config.sweep import expand
from basis_mismatch.studies.trials.point import Block, Point
from basis_mismatch.workflow import costs
from basis_mismatch.workflow.memory import usable_memory
from basis_mismatch.workflow.plan import MOST_JOBS, Plan
from basis_mismatch.workflow.spec import Spec, UserFile

BLOCK_TRIALS = 2000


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
    places = [*folders, Path()]
    for name, study in config.studies.items():
        with about(f"study {name!r}"):
            _add_study(plan, name, study, Sources(places, results))
    for name, record in config.records.items():
        _add_record(plan, name, record, Sources(places, results))
    if config.claims:
        plan.add("claims", "claims", {}, costs.Cost.of(3e8, 300), name="claims")
    return plan


def _add_study(plan: Plan, name: str, study: Study, sources: Sources) -> None:
    sweep, points = expand(study, sources)
    common = list(sources.paths)  # Matrices and the kernel; the estimators' files come later.
    with about("estimators"):
        series = resolve_estimators(study, points, sources)
    check_sparsity(series, points, sources)
    with about("bounds"):
        check_bounds(study.bounds, points)
    if not series and not study.bounds:
        raise ValueError("estimators: the study has neither estimators nor bounds")
    with about("figure"):
        drawing = figure_settings(name, study, sweep, points, series)

    # With `vectors`, a trial is a realisation.
    size = study.realisations if points[0].vectors else BLOCK_TRIALS
    blocks = math.ceil(study.trials / size)
    if len(plan.jobs) + blocks * (3 + len(series)) > MOST_JOBS:
        raise ValueError(f"trials: the plan would pass the limit of {MOST_JOBS:,} jobs")
    stages = _Stages(plan, f"study {name!r}", points, blocks, sources, common)
    scored: dict[str, Spec] = {}
    for index in range(blocks):
        block = Block(index, min(size, study.trials - index * size), size, study.realisations)
        scored |= stages.add_block(block, series, study.bounds)

    entries = [
        {"name": one.name, "kind": "estimator", "source": str(number), "trials": one.trials}
        for number, one in enumerate(series)
    ]
    entries += [
        {"name": bound, "kind": "bound", "source": "bounds", "trials": study.trials}
        for bound in study.bounds
    ]
    settings = {
        "study": {"name": name, **json.loads(study.model_dump_json(exclude={"figure"}))},
        "sweep": list(sweep.items()),
        "series": entries,
        "blocks": {role: job.hash for role, job in scored.items()},
        "size": size,
        "width": study.realisations,
        "reference": next((bound for bound in REFERENCE_BOUNDS if bound in study.bounds), None),
    }
    whole = Block(0, min(size, study.trials), size, study.realisations)
    table = plan.add(
        "aggregate",
        stages.subject,
        settings,
        costs.table_cost(len(points), whole, study.trials, len(entries)),
        after=scored.values(),
        name=name,
    )
    plan.add("figures", stages.subject, drawing, costs.Cost.of(0, 60), after=[table], name=name)


class _Stages:
    """Adds the jobs of one study that work on blocks of trials."""

    def __init__(
        self,
        plan: Plan,
        subject: str,
        points: list[Point],
        blocks: int,
        sources: Sources,
        files: list[str],
    ) -> None:
        self.plan, self.subject, self.points, self.blocks = plan, subject, points, blocks
        self.sources, self.files = sources, files
        self.points_hash = plan.add_points([asdict(point) for point in points])
        self.kernels = tuple(
            sorted({name for p in points if p.kernel for name in modules(p.kernel)})
        )
        self.draws: dict[str, dict[str, Any]] = {
            "dictionary": {
                "draws": _distinct(point.sensing_draw() for point in points),
                "matrices": sorted({matrix for point in points for matrix in point.matrices()}),
            },
            "mismatch": {"draws": _distinct(point.mismatch_draw() for point in points)},
        }
        self._costs: dict[tuple[int, bool | None], costs.Cost] = {}

    def add_block(self, block: Block, series: list[Series], bounds: list[str]) -> dict[str, Spec]:
        """Add one block's jobs, and return those that aggregation reads from."""
        span = [block.realisations.start, block.realisations.stop]
        draws = [
            self.plan.add(
                rule,
                self.subject,
                {**settings, "realisations": span},
                self._cost(block, None),
                part=self._part(block),
                files=_user_files(self.sources, self.files),
            )
            for rule, settings in self.draws.items()
        ]
        scored = {}
        for number, one in enumerate(series):
            if (count := min(block.count, one.trials - block.index * block.size)) > 0:
                job = self._add_estimator(one, replace(block, count=count), draws)
                scored[f"{number}/{block.index}"] = job
        if bounds:
            settings = {"bounds": sorted(bounds)}
            job = self._add("bounds", self.subject, settings, block, draws, slow=True)
            scored[f"bounds/{block.index}"] = job
        return scored

    def _add_estimator(self, one: Series, block: Block, draws: list[Spec]) -> Spec:
        solver = one.solver
        settings = {"function": solver.function, "told": solver.told, "call": solver.call}
        settings["options"] = dict(sorted(one.options.items()))
        source = solver.function.partition(":")[0]
        subject = f"{self.subject}: estimator {one.family!r}"
        job = self._add("solve", subject, settings, block, draws, (source,), solver.slow)
        if one.corrected:
            subject = f"{self.subject}: estimator {one.name!r}"
            return self._add("correct", subject, {}, block, [*draws, job])
        return job

    def _add(
        self,
        rule: str,
        subject: str,
        settings: dict[str, Any],
        block: Block,
        after: list[Spec],
        code: tuple[str, ...] = (),
        slow: bool = False,
    ) -> Spec:
        """`code` holds the names of our modules, and the hashes of the user's files."""
        own = [source for source in code if source in self.sources.paths]
        return self.plan.add(
            rule,
            subject,
            {**settings, "block": asdict(block), "points": self.points_hash},
            self._cost(block, slow),
            part=self._part(block),
            after=after,
            modules=(*self.kernels, *(source for source in code if source not in own)),
            files=_user_files(self.sources, self.files + own),
        )

    def _part(self, block: Block) -> str:
        return f"block {block.index + 1} of {self.blocks}"

    def _cost(self, block: Block, slow: bool | None) -> costs.Cost:
        """The cost of solving a block or, where `slow` is None, of drawing it."""
        if (block.count, slow) not in self._costs:
            self._costs[block.count, slow] = (
                costs.draw_cost(self.points, block)
                if slow is None
                else costs.batch_cost(self.points, block, slow)
            )
        return self._costs[block.count, slow]


def _distinct(draws: Iterable[dict[str, Any] | None]) -> list[dict[str, Any]]:
    by_text = {json.dumps(draw): draw for draw in draws if draw}
    return [by_text[text] for text in sorted(by_text)]


def _user_files(sources: Sources, hashes: Iterable[str]) -> dict[str, UserFile]:
    return {
        known: UserFile(sources.paths[known], sources.watched[known], sources.notes.get(known))
        for known in hashes
    }


def _add_record(plan: Plan, name: str, record: Record, sources: Sources) -> None:
    """A record whose files cannot be used becomes a job that fails, so that the others run."""
    subject, folder = f"record {name!r}", sources.results / "records" / name
    try:
        hashes = {key: sources.add(value) for key, value in record if isinstance(value, Path)}
        paths = [Path(path) for path in sources.paths.values()]
        for output in OUTPUTS:
            if (folder / output).resolve() in paths:
                raise ValueError(f"the results would overwrite the input {folder / output}")
        size = sum(path.stat().st_size for path in paths)
        plan.add(
            "measure",
            subject,
            {"record": record.model_dump(mode="json"), "files": hashes},
            costs.Cost.of(3e8 + 40 * size, 300 + size / 1e4),
            files=_user_files(sources, sources.paths),
            name=name,
        )
    except (ValueError, OSError) as error:
        with about(subject):
            plan.add("measure", subject, {"fault": str(error)}, costs.Cost.of(0, 0), name=name)
