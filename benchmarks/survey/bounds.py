"""Each bound that takes data: three sources on a line array, or ten atoms of a dictionary."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from basis_mismatch import bounds, kernels
from benchmarks.survey import growth

COLUMNS = "Bound", *growth.COLUMNS
ANGLES, SIZE = [-31.0, 4.5, 22.0], 100
AMPLITUDES = np.random.default_rng(0).normal(size=(3, 20, 2)) @ [1, 1j]


def _on_array(bound: Callable[..., Any], *given: Any, **options: Any) -> Callable[..., growth.Work]:
    return lambda size: partial(bound, kernels.LineArray(np.arange(size) / 2), *given, **options)


def _misspecified(size: int) -> growth.Work:
    signal = kernels.LineArray(np.arange(size) * 0.50001).atoms(ANGLES) @ AMPLITUDES
    return _on_array(bounds.misspecified_crb, signal, ANGLES, 0.01)(size)


def _on_grid(bound: Callable[..., Any], matrices: int, *given: Any) -> Callable[..., growth.Work]:
    def prepared(size: int) -> growth.Work:
        H = np.random.default_rng(0).normal(size=(matrices, size, 2 * size)) / np.sqrt(size)
        return partial(bound, *H, np.arange(10), *given)

    return prepared


_SOURCES = ANGLES, AMPLITUDES, 0.01
CASES = {
    "joint_crb": _on_array(bounds.joint_crb, *_SOURCES),
    "joint_crb, gain errors": _on_array(bounds.joint_crb, *_SOURCES, gain_std=0.05),
    "mismatched_error": _on_array(bounds.mismatched_error, *_SOURCES, gain_std=0.05),
    "misspecified_crb": _misspecified,
    "stochastic_crb": _on_array(bounds.stochastic_crb, ANGLES, np.ones(3), 0.01, 20),
    "ziv_zakai": _on_array(bounds.ziv_zakai, 1.0, 10.0),
    "ecrb": _on_grid(bounds.ecrb, 1, 0.01),
    "bcrb": _on_grid(bounds.bcrb, 1, 0.01, 1.0, 1e-4),
    "calibration_floor": _on_grid(bounds.calibration_floor, 1, 0.01, 1e-4, 1.0),
    "iecrb": _on_grid(bounds.iecrb, 3, 0.01, 1.0, 1e-4),
    "bice_error": _on_grid(bounds.bice_error, 3, 0.01, 1.0, 1e-4),
}


def rows(only: str) -> Iterator[list[str]]:
    for name, prepared in growth.chosen(CASES, only):
        yield [name, *growth.growth(prepared, SIZE)[0]]
