"""The jobs of one study that work on blocks of trials."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from basis_mismatch.studies.config.functions import signature_of
from basis_mismatch.studies.config.kernels import modules
from basis_mismatch.studies.config.outline import Outline
from basis_mismatch.studies.config.series import OVERSAMPLING, Series
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.grid import kernel_lattice
from basis_mismatch.studies.trials.point import Block
from basis_mismatch.workflow import costs
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.spec import Spec, UserFile


class Stages(ABC):
    """Adds a study's jobs to a plan, one block at a time."""

    def __init__(
        self, plan: Plan, subject: str, outline: Outline, blocks: int, sources: Sources
    ) -> None:
        self.plan, self.subject, self.outline = plan, subject, outline
        self.blocks, self.sources = blocks, sources
        self.points = [point for point in outline.points if point]
        self.kernels = sorted({name for p in self.points if p.kernel for name in modules(p.kernel)})
        self._hashes: dict[tuple[bool, ...], str] = {}
        self._all = self._stored(outline.points)
        self._possible = [self._stored(points) for points in outline.possible]
        self._costs: dict[tuple[int, str | None], costs.Cost] = {}

    def add_block(self, block: Block, bounds: list[str]) -> dict[str, Spec]:
        """Add one block's jobs, and return those that aggregation reads from."""
        draws, scored = self._add_draws(block), {}
        for number, one in enumerate(self.outline.series):
            if (count := min(block.count, one.trials - block.index * block.size)) > 0:
                own = replace(block, count=count)
                job = self._add_estimator(one, self._possible[number], own, draws)
                scored[f"{number}/{block.index}"] = job
        if bounds:
            settings = {"bounds": sorted(bounds), "points": self._all}
            scored[f"bounds/{block.index}"] = self._add_bounds(settings, block, draws)
        return scored

    def _add_draws(self, block: Block) -> list[Spec]:
        return []

    @abstractmethod
    def _add_estimator(self, one: Series, points: str, block: Block, draws: list[Spec]) -> Spec: ...

    @abstractmethod
    def _add_bounds(self, settings: dict[str, Any], block: Block, draws: list[Spec]) -> Spec: ...

    @abstractmethod
    def _estimate(self, rule: str, block: Block, one: Series | None) -> costs.Cost: ...

    def _stored(self, points: list[Any]) -> str:
        """The hash under which the plan holds these points."""
        if (kept := tuple(map(bool, points))) not in self._hashes:
            self._hashes[kept] = self.plan.add_points([p and asdict(p) for p in points])
        return self._hashes[kept]

    def _add(
        self,
        rule: str,
        settings: dict[str, Any],
        block: Block,
        after: list[Spec],
        one: Series | None = None,
        functions: Iterable[str | None] = (),
    ) -> Spec:
        """`functions` are those that the job loads by name, ours and the user's."""
        code = [function.partition(":")[0] for function in functions if function]
        own = [source for source in code if source in self.sources.paths]
        if one and one.files and rule == "solve":
            settings, own = settings | {"files": one.files}, [*own, one.files]
        name = one and (one.family if rule == "solve" and after else one.name)
        return self.plan.add(
            rule,
            f"{self.subject}: estimator {name!r}" if one else self.subject,
            {**settings, "block": asdict(block)},
            self._cost(rule, block, one),
            part=self._part(block),
            after=after,
            modules=(*self.kernels, *(source for source in code if source not in own)),
            files=user_files(self.sources, self.outline.files + own),
        )

    def _part(self, block: Block) -> str:
        return f"block {block.index + 1} of {self.blocks}"

    def _cost(self, rule: str, block: Block, one: Series | None = None) -> costs.Cost:
        if (key := (block.count, f"{rule} {one and one.name}")) not in self._costs:
            self._costs[key] = self._estimate(rule, block, one)
        return self._costs[key]


class GridStages(Stages):
    """With a truth on a grid, trials share draws that jobs of their own store."""

    def _add_draws(self, block: Block) -> list[Spec]:
        span = [block.realisations.start, block.realisations.stop]
        return [
            self.plan.add(
                rule,
                self.subject,
                {**settings, "realisations": span},
                self._cost(rule, block),
                part=self._part(block),
                files=user_files(self.sources, self.outline.files),
            )
            for rule, settings in self._draws.items()
        ]

    @cached_property
    def _draws(self) -> dict[str, dict[str, Any]]:
        return {
            "dictionary": {
                "draws": _distinct(point.sensing_draw() for point in self.points),
                "matrices": sorted({m for point in self.points for m in point.matrices()}),
            },
            "mismatch": {"draws": _distinct(point.mismatch_draw() for point in self.points)},
        }

    def _add_estimator(self, one: Series, points: str, block: Block, draws: list[Spec]) -> Spec:
        job = self._add("solve", _call(one, points), block, draws, one, [one.solver.function])
        if one.corrected:
            return self._add("correct", {"points": points}, block, [*draws, job], one)
        return job

    def _add_bounds(self, settings: dict[str, Any], block: Block, draws: list[Spec]) -> Spec:
        return self._add("bounds", settings, block, draws)

    def _estimate(self, rule: str, block: Block, one: Series | None) -> costs.Cost:
        if rule in self._draws:
            return costs.draw_cost(self.points, block)
        return costs.batch_cost(
            self.points, block, rule != "correct" and (not one or one.solver.slow)
        )


class SceneStages(Stages):
    """In a scene each trial has its own draws, which every job makes again from their streams."""

    def _add_estimator(self, one: Series, points: str, block: Block, draws: list[Spec]) -> Spec:
        solver, measures = one.solver, self.outline.measures
        oversampled = OVERSAMPLING in (*one.options, *one.swept)
        functions = {
            "scene": "basis_mismatch.studies.scenes.solving:run_block",
            "joint": solver.joint,
            "bice": "basis_mismatch.solvers.bice:bice" if one.corrected else None,
        }
        settings = _call(one, points) | functions | {"measures": measures}
        settings["takes_oversampling"] = (
            oversampled and OVERSAMPLING in signature_of(solver.function, self.sources).parameters
        )
        loaded = [solver.function, *functions.values(), *(m["function"] for m in measures.values())]
        return self._add("solve", settings, block, [], one, loaded)

    def _add_bounds(self, settings: dict[str, Any], block: Block, draws: list[Spec]) -> Spec:
        run, own = "basis_mismatch.studies.scenes.bounds:run_block", self.outline.bounds
        loaded = [run, *(bound["function"] for bound in own.values())]
        return self._add("bounds", settings | {"scene": run, "own": own}, block, [], None, loaded)

    def _estimate(self, rule: str, block: Block, one: Series | None) -> costs.Cost:
        def atoms(scene: Any) -> int:
            on_grid = one and {"H", "dH", "grid"} & set(one.solver.told)
            fineness = one.options_at(scene).get(OVERSAMPLING, 1 if on_grid else 4) if one else 1
            return math.prod(kernel_lattice(scene.kernel, fineness, self.sources.paths))

        solver = one.solver if one else None
        dense = bool(solver and ("H" in solver.told or (solver.slow and not solver.is_users)))
        sizes = [(scene, atoms(scene)) for scene in self.points]
        return costs.scene_cost(sizes, block, dense, slow=bool(solver and solver.slow))


def _call(one: Series, points: str) -> dict[str, Any]:
    """How a job is to call an estimator."""
    solver = one.solver
    settings = {"function": solver.function, "told": solver.told, "call": solver.call}
    options = dict(sorted(one.options.items()))
    return settings | {"options": options, "swept": one.swept, "points": points}


def _distinct(draws: Iterable[dict[str, Any] | None]) -> list[dict[str, Any]]:
    by_text = {json.dumps(draw): draw for draw in draws if draw}
    return [by_text[text] for text in sorted(by_text)]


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
