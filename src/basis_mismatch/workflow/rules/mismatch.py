"""The rule `mismatch`: the errors that set the estimator's dictionary apart from the true one."""

from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.simulation.mismatch import grid_errors, unstructured_errors
from basis_mismatch.simulation.streams import stream
from basis_mismatch.studies.trials.point import member
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.spec import Spec


def mismatch(spec: Spec, out: Path) -> None:
    """Draw e or E for every realisation of a block, at unit variance: one draw serves every σe²."""
    write_arrays(
        out,
        (
            (member(draw, realisation), _errors(draw, realisation))
            for draw in spec.settings["draws"]
            for realisation in range(*spec.settings["realisations"])
        ),
    )


def _errors(draw: dict[str, Any], realisation: int) -> np.ndarray:
    rng = stream(draw["seed"], "mismatch", realisation)
    if draw["model"] == "grid":
        errors = grid_errors(rng, draw["atoms"] * draw["dimensions"], 1.0, draw["shape"])
        return errors.reshape(draw["atoms"], -1) if draw["dimensions"] > 1 else errors
    return unstructured_errors(rng, (draw["measurements"], draw["atoms"]), 1.0, draw["field"])
