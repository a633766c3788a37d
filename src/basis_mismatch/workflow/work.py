"""The trials that a job covers."""

from basis_mismatch.studies.trials.batches import Work
from basis_mismatch.studies.trials.point import Block, read_points
from basis_mismatch.workflow.spec import Spec


def work_of(spec: Spec) -> Work:
    """The block of trials in a spec, with the draws that earlier jobs made for it."""
    inputs, block = spec.inputs, Block(**spec.settings["block"])
    points = read_points(inputs["points"])
    return Work(points, block, inputs["dictionary"], inputs["mismatch"], spec.files)
