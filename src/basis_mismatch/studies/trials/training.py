"""Training a user's estimator, and handing it what was learnt."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from basis_mismatch.studies.trials.batch import Batch, Work
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Description, Point
from basis_mismatch.studies.trials.returned import described
from basis_mismatch.studies.trials.store import Archive

# What differs from trial to trial, and what pads it where the count of components does.
_STACKED = {"y": 0, "sensing": 0, "noise_variance": 0, "positions": np.nan, "amplitudes": 0}


def untuned(point: Point) -> Point:
    """The point without the estimator's own options, which play no part in its training."""
    return replace(point, options={})


def store_trained(work: Work, own: Description, out: Archive) -> None:
    """Call a `function` with what it `takes` of the trials at the work's only point."""
    stacks: dict[str, list[Any]] = {name: [] for name in own["takes"] if name in _STACKED}
    for batch in work.batches(next(work.groups())):
        for name, stack in stacks.items():
            stack += [batch.offered(name, 0, record) for record in range(len(batch.places))]
    point, named = batch.point, dict(own["options"])
    for name in own["takes"]:
        if name in stacks:
            named[name] = _stacked(stacks.pop(name), _STACKED[name])
        elif name == "rng":
            named[name] = np.random.default_rng(point.seed)
        else:
            named[name] = batch.grid if name == "grid" else batch.offered(name, 0, 0)
    function = load(located(own["function"], work.files))
    learnt = call_with(function, "in training", [point.seed], (), named)
    if not isinstance(learnt, dict):
        raise ValueError(f"its training returned {described(learnt)}, and not a dict of arrays")
    for number, (name, value) in enumerate(learnt.items()):
        if (array := np.asarray(value)).dtype.hasobject or not isinstance(name, str):
            raise ValueError(f"its training returned {name!r}, which is not a named array")
        out[f"{point.key}.{number}"] = array
    out.note(point.key, list(learnt))


def _stacked(values: list[Any], padding: float) -> np.ndarray | None:
    if values[0] is None:
        return None
    shape = map(max, zip(*map(np.shape, values), strict=True))
    stack = np.full(
        (len(values), *shape),
        padding,
        np.result_type(*{np.asarray(v).dtype for v in values}, float),
    )
    for row, value in enumerate(values):
        place: Any = (row, *map(slice, np.shape(value)))
        stack[place] = value
    return stack


def trained(batch: Batch, noise_variance: float) -> dict[str, np.ndarray]:
    """What training returned for a batch's point at this noise level."""
    return _read(batch.work, untuned(replace(batch.point, noise_variance=noise_variance)).key)


@lru_cache(maxsize=16)
def _read(work: Work, key: str) -> dict[str, np.ndarray]:
    archive = next(each for each in work.stored if each.noted(key) is not None)
    return {name: archive[f"{key}.{number}"] for number, name in enumerate(archive.noted(key))}
