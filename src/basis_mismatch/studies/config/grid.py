"""From a `grid` section to the description that `studies.trials.grid` builds it from."""

from typing import Any

import numpy as np

from basis_mismatch.studies.config.functions import users_function
from basis_mismatch.studies.config.kernels import checked_kernel
from basis_mismatch.studies.config.model import GridChoice
from basis_mismatch.studies.config.reading import about
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.kernel import read_reference
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Description

MOST_LISTED = 10**6


def describe_grid(given: GridChoice, nominal: Description, sources: Sources) -> Description:
    """Listed points are read here, and go into the description in order."""
    kernel, chosen = checked_kernel(nominal, sources)[0], given.model_dump(exclude_none=True)
    with about("grid"):
        if len(chosen) != 1:
            raise ValueError("give one of step, oversampling and points")
        if np.size(given.step or 0) not in (1, kernel.dimensions):
            raise ValueError("step: must be one number, or one for each coordinate")
        listed: Any = given.points
        if listed is None:
            return chosen
        if isinstance(listed, str) and ".py:" in listed:
            own = users_function(listed, ("kernel",), sources)
            function = load(located(own["function"], sources.paths))
            listed = call_with(
                function, "as the grid", [0], (), dict.fromkeys(own["takes"], kernel)
            )
        elif isinstance(listed, str):
            listed = read_reference(located(sources.array(listed), sources.paths))
        try:
            points = np.unique(kernel.points("points", listed), axis=1)
        except TypeError as error:
            raise ValueError(error) from None
        if not 0 < points.shape[1] <= MOST_LISTED:
            raise ValueError(f"points: there are {points.shape[1]:,}; give 1 to {MOST_LISTED:,}")
    return {"points": kernel.positions(points).tolist()}
