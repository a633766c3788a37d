"""The jobs of a plan. A job is named by the hash of everything that its output depends on."""

import json
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from basis_mismatch.fingerprint import digest, fingerprint
from basis_mismatch.workflow.costs import Cost
from basis_mismatch.workflow.execute import FUNCTIONS
from basis_mismatch.workflow.spec import Spec

RESULTS = Path("results")
WORK = RESULTS / ".work"
MOST_JOBS = 100_000

_NUMERICS = ("numpy", "scipy", "numba")
_LIBRARIES = {"figures": ("matplotlib",), "aggregate": ("pandas", "pyarrow")}


@dataclass(frozen=True)
class Job:
    """One run of a rule. A `final` job's outputs have fixed names, and a stamp with its hash."""

    rule: str
    spec: Spec
    cost: Cost
    final: bool

    @property
    def spec_path(self) -> str:
        """Where the spec is stored."""
        return f"{WORK}/{self.rule}/{self.spec.hash}.json"

    @property
    def result(self) -> str:
        """The one output of a job that is not final."""
        return self.spec.outputs["result"]


@dataclass
class Plan:
    """Jobs by rule and wildcard, each after those that it reads from, and the files they need."""

    memory_limit: int
    jobs: dict[tuple[str, str], Job] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    def store(self, kind: str, content: Any) -> str:
        """The path at which `content` will be, as JSON."""
        text = json.dumps(content)
        path = f"{WORK}/{kind}/{digest(text)}.json"
        self.texts[path] = text
        return path

    def add(
        self,
        rule: str,
        subject: str,
        settings: dict[str, Any],
        cost: Cost,
        *,
        inputs: dict[str, str] | None = None,
        modules: tuple[str, ...] = (),
        files: dict[str, str] | None = None,
        name: str = "",
        outputs: dict[str, Path] | None = None,
    ) -> Job:
        """Add a job, unless another study has the very same one.

        A final job has `outputs`, and the `name` by which its rule finds it.
        """
        if cost.memory > self.memory_limit:
            raise ValueError(
                f"a `{rule}` job would need about {cost.memory:,} MB of memory, and the limit is "
                f"{self.memory_limit:,} MB; make it smaller, or set memory_limit_mb for a cluster"
            )
        modules = (FUNCTIONS[rule].partition(":")[0], *modules)
        code = fingerprint(*modules)
        content = json.dumps([settings, inputs], default=str)
        key = digest(rule, content, code, _versions(rule))
        if outputs:
            stamp = next(iter(outputs.values())).parent / f".{rule}.stamp"
            paths = {label: str(path) for label, path in {**outputs, "stamp": stamp}.items()}
            key = digest(key, name)
        else:
            paths = {"result": f"{WORK}/{rule}/{key}.npz"}
        spec = Spec(key, settings, inputs or {}, paths, list(modules), code, files or {}, subject)
        return self.jobs.setdefault((rule, name or key), Job(rule, spec, cost, bool(outputs)))


@cache
def _versions(rule: str) -> str:
    names = _NUMERICS + _LIBRARIES.get(rule, ())
    return json.dumps([sys.version_info[:2], *map(version, names)])
