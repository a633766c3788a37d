"""The rule `dictionary`: each distinct sensing matrix of a block, and the user's matrices."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from basis_mismatch.files.arrays import read_matrix
from basis_mismatch.simulation.sensing import sensing_matrix
from basis_mismatch.simulation.streams import stream
from basis_mismatch.studies.trials.point import member
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.spec import Spec


def dictionary(spec: Spec, out: Path) -> None:
    """Draw Ψ for every realisation of a block."""
    write_arrays(out, _arrays(spec))


def _arrays(spec: Spec) -> Iterator[tuple[str, np.ndarray]]:
    for reference in spec.settings["matrices"]:
        source, _, variable = reference.partition(":")
        yield member(reference), read_matrix(Path(spec.files[source]), variable or None)
    for draw in spec.settings["draws"]:
        arguments = {name: value for name, value in draw.items() if name != "seed"}
        for realisation in range(*spec.settings["realisations"]):
            rng = stream(draw["seed"], "sensing", realisation)
            yield member(draw, realisation), sensing_matrix(rng, **arguments)
