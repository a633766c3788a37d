"""From a config to its jobs. Everything is checked here, before any job runs."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import psutil

from basis_mismatch.measurements.settings import Record
from basis_mismatch.studies.config.catalogue import REFERENCE_BOUNDS
from basis_mismatch.studies.config.drawing import figure_settings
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
from basis_mismatch.workflow.plan import MOST_JOBS, RESULTS, Job, Plan

BLOCK_TRIALS = 2000


def make_plan(raw: Any, folders: Iterable[Path] = ()) -> Plan:
    """Plan a config, whose files lie in one of `folders` or in the working folder."""
    config = load_config(raw)
    plan = Plan(config.memory_limit_mb or psutil.virtual_memory().total // 10**6)
    places = [*folders, Path()]
    for name, study in config.studies.items():
        with about(f"study {name!r}"):
            _add_study(plan, name, study, Sources(places))
    for name, record in config.records.items():
        with about(f"record {name!r}"):
            _add_record(plan, name, record, Sources(places))
    if config.claims:
        outputs = {kind: RESULTS / f"claims.{kind}" for kind in ("parquet", "md", "html")}
        plan.add("claims", "claims", {}, costs.Cost.of(3e8, 300), name="claims", outputs=outputs)
    return plan


def _add_study(plan: Plan, name: str, study: Study, sources: Sources) -> None:
    sweep, points = expand(study, sources)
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
    stages = _Stages(plan, f"study {name!r}", points, sources)
    inputs: dict[str, str] = {}
    for index in range(blocks):
        block = Block(index, min(size, study.trials - index * size), size, study.realisations)
        inputs |= stages.add_block(block, series, study.bounds)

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
        "size": size,
        "width": study.realisations,
        "reference": next((bound for bound in REFERENCE_BOUNDS if bound in study.bounds), None),
    }
    folder = RESULTS / name
    whole = Block(0, min(size, study.trials), size, study.realisations)
    table = plan.add(
        "aggregate",
        stages.subject,
        settings,
        costs.table_cost(len(points), whole, study.trials, len(entries)),
        inputs=inputs,
        name=name,
        outputs={
            "summary": folder / "summary.parquet",
            "csv": folder / "summary.csv",
            "trials": folder / "trials.parquet",
        },
    )
    plan.add(
        "figures",
        stages.subject,
        {**drawing, "table": table.spec.hash},
        costs.Cost.of(0, 60),
        inputs={"summary": table.spec.outputs["summary"]},
        name=name,
        outputs={"png": folder / "figure.png", "pdf": folder / "figure.pdf"},
    )


class _Stages:
    """Adds the jobs of one study that work on blocks of trials."""

    def __init__(self, plan: Plan, subject: str, points: list[Point], sources: Sources) -> None:
        self.plan, self.subject, self.points, self.files = plan, subject, points, sources.paths
        self.points_path = plan.store("points", [asdict(point) for point in points])
        self.kernels = tuple(
            sorted({p.kernel["class"].partition(":")[0] for p in points if p.kernel})
        )
        self.draws: dict[str, dict[str, Any]] = {
            "dictionary": {
                "draws": _distinct(point.sensing_draw() for point in points),
                "matrices": sorted({matrix for point in points for matrix in point.matrices()}),
            },
            "mismatch": {"draws": _distinct(point.mismatch_draw() for point in points)},
        }
        self._costs: dict[tuple[int, bool | None], costs.Cost] = {}

    def add_block(self, block: Block, series: list[Series], bounds: list[str]) -> dict[str, str]:
        """Add one block's jobs, and return the files that aggregation reads."""
        inputs = {"points": self.points_path}
        span = [block.realisations.start, block.realisations.stop]
        for rule, draws in self.draws.items():
            settings = {**draws, "realisations": span}
            job = self.plan.add(
                rule, self.subject, settings, self._cost(block, None), files=self.files
            )
            inputs[rule] = job.result
        results = {}
        for number, one in enumerate(series):
            if (count := min(block.count, one.trials - block.index * block.size)) > 0:
                job = self._add_estimator(one, replace(block, count=count), inputs)
                results[f"{number}/{block.index}"] = job.result
        if bounds:
            job = self._add(
                "bounds", self.subject, {"bounds": sorted(bounds)}, block, inputs, slow=True
            )
            results[f"bounds/{block.index}"] = job.result
        return results

    def _add_estimator(self, one: Series, block: Block, inputs: dict[str, str]) -> Job:
        solver = one.solver
        settings = {"function": solver.function, "told": solver.told, "call": solver.call}
        settings["options"] = dict(sorted(one.options.items()))
        source = solver.function.partition(":")[0]
        modules = () if source in self.files else (source,)
        subject = f"{self.subject}: estimator {one.family!r}"
        job = self._add("solve", subject, settings, block, inputs, modules, solver.slow)
        if one.corrected:
            subject = f"{self.subject}: estimator {one.name!r}"
            return self._add("correct", subject, {}, block, {**inputs, "solve": job.result})
        return job

    def _add(
        self,
        rule: str,
        subject: str,
        settings: dict[str, Any],
        block: Block,
        inputs: dict[str, str],
        modules: tuple[str, ...] = (),
        slow: bool = False,
    ) -> Job:
        return self.plan.add(
            rule,
            subject,
            {**settings, "block": asdict(block)},
            self._cost(block, slow),
            inputs=inputs,
            modules=self.kernels + modules,
            files=self.files,
        )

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


def _add_record(plan: Plan, name: str, record: Record, sources: Sources) -> None:
    given = record.model_dump(mode="json")
    hashes = {key: sources.add(value) for key, value in record if isinstance(value, Path)}
    size = sum(Path(path).stat().st_size for path in sources.paths.values())
    folder = RESULTS / "records" / name
    plan.add(
        "measure",
        f"record {name!r}",
        {"record": given, "files": hashes},
        costs.Cost.of(3e8 + 40 * size, 300 + size / 1e4),
        files=sources.paths,
        name=name,
        outputs={
            "csv": folder / "components.csv",
            "parquet": folder / "components.parquet",
            "report": folder / "report.html",
        },
    )
