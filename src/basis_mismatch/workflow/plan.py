"""The jobs of a plan. A job is named by the hash of everything that its output depends on."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

from basis_mismatch.fingerprint import digest, fingerprint
from basis_mismatch.workflow.costs import Cost
from basis_mismatch.workflow.execute import module_of
from basis_mismatch.workflow.spec import Spec, UserFile

MOST_JOBS = 100_000

_NUMERICS = ("numpy", "scipy", "numba")
_LIBRARIES = {
    "figures": ("matplotlib",),
    "comparison": ("matplotlib",),
    "aggregate": ("pandas", "pyarrow"),
}


@dataclass
class Plan:
    """What a config asks for.

    Attributes:
        memory_limit: The most MB that a job may need, if there is a limit.
        jobs: Every job by its hash, each after those that it reads from.
        results: The jobs that make results, by their rule and the study's or record's name.
        points: The points of each sweep as JSON, by its hash.
        disk: The bytes that the jobs will store.
    """

    memory_limit: int | None
    jobs: dict[str, Spec] = field(default_factory=dict)
    results: dict[tuple[str, str], Spec] = field(default_factory=dict)
    points: dict[str, str] = field(default_factory=dict)
    disk: float = 0

    def add_points(self, points: list[dict[str, Any]]) -> str:
        """Add the points of a sweep, and return their hash."""
        text = json.dumps(points)
        self.points[digest(text)] = text
        return digest(text)

    def add(
        self,
        rule: str,
        subject: str,
        settings: dict[str, Any],
        cost: Cost,
        *,
        name: str = "",
        part: str = "",
        after: Iterable[Spec] = (),
        modules: tuple[str, ...] = (),
        files: dict[str, UserFile] | None = None,
        family: dict[str, Any] | None = None,
    ) -> Spec:
        """Add a job, unless another study has the very same one. `Spec` explains the arguments.

        `family` holds those settings in which jobs must agree to give the same at the same point.
        """
        if self.memory_limit and cost.memory > self.memory_limit:
            raise ValueError(
                f"a `{rule}` job would need about {cost.memory:,} MB of memory, and the limit is "
                f"{self.memory_limit:,} MB; make it smaller, or raise memory_limit_mb"
            )
        earlier: dict[str, list[str]] = {}
        for job in {job.hash: job for job in after}.values():
            earlier.setdefault(job.rule, []).append(job.hash)
        modules = (module_of(rule), *modules)
        code = fingerprint(*modules)
        content = json.dumps([settings, earlier], default=str)
        prefix = digest(json.dumps(family), code, _versions(rule)) if family else ""
        spec = Spec(
            family=prefix,
            hash=prefix + digest(rule, name, content, code, _versions(rule)),
            rule=rule,
            name=name,
            settings=settings,
            after=earlier,
            modules=list(modules),
            code=code,
            user_files=files or {},
            subject=subject,
            part=part,
            memory=cost.memory,
            minutes=cost.minutes,
        )
        self.disk += cost.disk * (spec.hash not in self.jobs)
        if name:
            self.results[rule, name] = spec
        return self.jobs.setdefault(spec.hash, spec)


@cache
def _versions(rule: str) -> str:
    names = _NUMERICS + _LIBRARIES.get(rule, ())
    return json.dumps([sys.version_info[:2], *map(version, names)])
