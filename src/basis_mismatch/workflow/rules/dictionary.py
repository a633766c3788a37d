"""The rule `dictionary`: each distinct sensing matrix of a block, and the user's arrays."""

from pathlib import Path

from basis_mismatch.studies.trials.batch import member
from basis_mismatch.studies.trials.kernel import read_reference
from basis_mismatch.studies.trials.loading import load, located
from basis_mismatch.studies.trials.store import writing
from basis_mismatch.workflow.spec import Spec


def dictionary(spec: Spec, out: Path) -> None:
    """Make each of the spec's draws for every realisation of a block."""
    sampler = load(spec.settings["sampler"])
    with writing(out) as archive:
        for reference in spec.settings["arrays"]:
            archive[member(reference)] = read_reference(located(reference, spec.files))
        for draw in spec.settings["draws"]:
            for realisation in range(*spec.settings["realisations"]):
                archive[member(draw, realisation)] = sampler.draw(draw, realisation, spec.files)
