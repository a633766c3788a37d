"""The trials that a job covers."""

from pathlib import Path

from basis_mismatch.studies.trials.batches import Work
from basis_mismatch.studies.trials.point import Block, read_points
from basis_mismatch.workflow.spec import Spec


def work_of(spec: Spec, points: Path, dictionary: Path, mismatch: Path) -> Work:
    """The block of trials in a spec, with the draws that earlier jobs made for it."""
    block = Block(**spec.settings["block"])
    return Work(read_points(points), block, dictionary, mismatch, spec.files)
