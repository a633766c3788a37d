"""The trials that a job covers."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from basis_mismatch.studies.trials.batch import Work
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.loading import load
from basis_mismatch.studies.trials.store import Archive
from basis_mismatch.workflow.spec import Spec


@contextmanager
def work_of(spec: Spec, points: Path, *draws: Path | None) -> Iterator[Work]:
    """The block of trials in a spec, with the draws that earlier jobs made for it.

    The sampler is loaded by name, to stay out of the hashes of the other kind of study.
    """
    sampler, block = load(spec.settings["sampler"]), Block(**spec.settings["block"])
    entries = [each and sampler.point_class(**each) for each in json.loads(points.read_bytes())]
    with ExitStack() as stack:
        stored = [stack.enter_context(Archive(path)) for path in draws if path]
        yield Work(sampler, entries, block, stored, spec.files)


def listed(inputs: Path) -> dict[str, Path]:
    """The files that are named in this one, by their job's hash. A command could not hold them."""
    return {
        Path(line).stem: Path(line).absolute() for line in inputs.read_text().splitlines() if line
    }


def folders_of(inputs: Path) -> list[Path]:
    """The folders of the files that are named in this one."""
    return [Path(line).parent for line in inputs.read_text().splitlines()]
