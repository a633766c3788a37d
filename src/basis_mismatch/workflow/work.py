"""The trials that a job covers."""

from pathlib import Path

import numpy as np

from basis_mismatch.studies.scenes.scene import read_scenes
from basis_mismatch.studies.trials.batches import Work
from basis_mismatch.studies.trials.loading import load
from basis_mismatch.studies.trials.point import Block, read_points
from basis_mismatch.workflow.spec import Spec


def scene_tables(spec: Spec, points: Path) -> dict[str, np.ndarray]:
    """Run a job of a scene. Its code is loaded by name, to stay out of other jobs' hashes."""
    block, run = Block(**spec.settings["block"]), load(spec.settings["scene"])
    return run(spec.settings, read_scenes(points), block, spec.files)


def work_of(spec: Spec, points: Path, dictionary: Path, mismatch: Path) -> Work:
    """The block of trials in a spec, with the draws that earlier jobs made for it."""
    block = Block(**spec.settings["block"])
    return Work(read_points(points), block, dictionary, mismatch, spec.files)
