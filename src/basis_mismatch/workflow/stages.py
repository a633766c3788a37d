"""The jobs of one study that work on blocks of trials."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from basis_mismatch.studies.config.kernels import modules
from basis_mismatch.studies.config.model import MOST_TRIALS
from basis_mismatch.studies.config.outline import Outline
from basis_mismatch.studies.config.series import Series
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.training import untuned
from basis_mismatch.workflow import costs
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.spec import Spec, UserFile

# A job that solves has all their files open.
_MOST_TRAININGS = 500


class Stages:
    """Adds a study's jobs to a plan, one block at a time.

    Attributes:
        drawn: The jobs of `dictionary` and `mismatch`.
        estimated: For each estimator, the job of each block that stores its estimates.
        scored: The job of each block, for the rules `score` and `bounds`.
    """

    def __init__(
        self, plan: Plan, subject: str, outline: Outline, blocks: int, sources: Sources
    ) -> None:
        self._plan, self._subject, self._outline = plan, subject, outline
        self._blocks, self._sources = blocks, sources
        self._points = [point for point in outline.points if point]
        self._package = f"basis_mismatch.studies.{'scenes' if outline.units else 'grids'}"
        self._sampler = f"{self._package}.sampler:{'Trial' if outline.units else 'Realisation'}"
        kernels = [k for p in self._points for k in (p.kernel, (p.truth or {}).get("kernel")) if k]
        self._kernels = sorted({name for kernel in kernels for name in modules(kernel)})
        self.points, *self._own_points = (
            plan.add_points([point and vars(point) for point in points])
            for points in (outline.points, *outline.possible)
        )
        self._cost, self._draws = cache(self._estimate), _draws(self._points)
        self._trained = cache(self._add_training)
        self.drawn: list[Spec] = []
        self.estimated: list[list[Spec]] = [[] for _ in outline.series]
        self.scored: dict[str, list[Spec]] = {"score": [], "bounds": []}

    def add_block(self, block: Block) -> None:
        """Add one block's jobs."""
        outline, draws = self._outline, self._add_draws(self._draws, block)
        self.drawn += draws
        estimates = []
        for number, one in enumerate(outline.series):
            if (count := min(block.count, one.trials - block.index * block.size)) > 0:
                estimates.append(
                    self._add_estimator(number, one, replace(block, count=count), draws)
                )
                self.estimated[number].append(estimates[-1])
        if estimates:
            scoring, own = f"{self._package}.measures:measures", outline.measures
            settings: dict[str, Any] = {"points": self.points, "scoring": scoring, "measures": own}
            loaded = [scoring, *(each["function"] for each in own.values())]
            after = [*draws, *sorted(estimates, key=lambda job: job.hash)]
            self.scored["score"].append(self._add("score", settings, block, after, loaded))
        if bounds := sorted(outline.bounds.items()):
            formulas = f"{self._package}.bounds"
            settings = {"points": self.points, "formulas": formulas, "bounds": bounds}
            loaded = [formulas, *(own["function"] for _, own in bounds if own)]
            self.scored["bounds"].append(self._add("bounds", settings, block, draws, loaded))

    def _add_draws(self, draws: dict[str, dict[str, Any]], block: Block) -> list[Spec]:
        span = [block.realisations.start, block.realisations.stop]
        return [
            self._add(rule, settings | {"realisations": span}, block, [])
            for rule, settings in draws.items()
            if any(settings.values())
        ]

    def _add_training(self, number: int, width: int | None) -> list[Spec]:
        """A job for each distinct point. Its trials are numbered beyond those of any study."""
        if not (training := self._outline.series[number].training):
            return []
        count, jobs = training["trials"], []
        block = Block(MOST_TRIALS, count, count, width or count)
        points = {p.key: p for p in map(untuned, filter(None, self._outline.possible[number]))}
        if len(points) > _MOST_TRAININGS:
            raise ValueError(f"train: takes a sweep of up to {_MOST_TRAININGS} points")
        for point in points.values():
            settings = {"training": training, "points": self._plan.add_points([vars(point)])}
            draws = self._add_draws(_draws([point]), block)
            jobs.append(self._add("train", settings, block, draws, [training["function"]], number))
        return jobs

    def _add_estimator(self, number: int, one: Series, block: Block, draws: list[Spec]) -> Spec:
        solver, points = one.solver, {"points": self._own_points[number]}
        how = {name: getattr(solver, name) for name in ("function", "joint", "told", "call")}
        loaded = [solver.function, solver.joint, one.files]
        how |= {"files": one.files, "training": one.training}
        trained = self._trained(number, block.width if block.width < block.size else None)
        job = self._add("solve", how | points, block, draws + trained, loaded, number)
        return (
            self._add("correct", points, block, [*draws, job], (), number) if one.corrected else job
        )

    def _add(
        self,
        rule: str,
        settings: dict[str, Any],
        block: Block,
        after: list[Spec],
        loaded: Iterable[str | None] = (),
        number: int | None = None,
    ) -> Spec:
        """`loaded` is what the job loads by name: our modules and functions, and the user's."""
        code = [each.partition(":")[0] for each in (self._sampler, *loaded) if each]
        own, subject = [source for source in code if source in self._sources.paths], self._subject
        if number is not None:
            one = self._outline.series[number]
            subject += f": estimator {one.family if rule == 'solve' else one.name!r}"
        settings = settings | {"sampler": self._sampler}
        family = settings | {"points": None, "block": asdict(replace(block, count=0))}
        return self._plan.add(
            rule,
            subject,
            settings | ({"block": asdict(block)} if "points" in settings else {}),
            self._cost(rule, replace(block, index=0), number),
            part=f"block {block.index + 1} of {self._blocks}",
            after=after,
            modules=(*self._kernels, *(source for source in code if source not in own)),
            files=user_files(self._sources, self._outline.files + own),
            family=family if rule == "solve" else None,
        )

    def _estimate(self, rule: str, block: Block, number: int | None) -> costs.Cost:
        return costs.job_cost(rule, self._outline, number, block, self._sources.paths)


def _draws(points: list[Any]) -> dict[str, dict[str, Any]]:
    """For each rule, the distinct ones of all points."""
    found: dict[str, dict[str, Any]] = {"dictionary": {}, "mismatch": {}}
    for point in points:
        for rule, draw in point.draws().items():
            found[rule] |= {json.dumps(draw): draw} if draw else {}
    arrays = {"dictionary": sorted({each for point in points for each in point.arrays()})}
    return {
        rule: {"draws": [draws[text] for text in sorted(draws)], "arrays": arrays.get(rule, [])}
        for rule, draws in found.items()
    }


def user_files(sources: Sources, hashes: Iterable[str]) -> dict[str, UserFile]:
    """The user's files with these hashes, as a spec holds them."""
    return {
        known: UserFile(
            sources.paths[known],
            sources.watched[known],
            sources.notes.get(known),
            sources.late.get(known, {}),
        )
        for known in hashes
    }
