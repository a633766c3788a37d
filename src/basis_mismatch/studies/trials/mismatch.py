"""The true atoms of a study, from a built-in model of mismatch or from a user's function."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.simulation import true_atoms
from basis_mismatch.simulation.streams import stream
from basis_mismatch.studies.trials.kernel import make_kernel
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Description
from basis_mismatch.studies.trials.returned import described, numeric

MODELS: dict[str, Callable[..., np.ndarray]] = {
    "sensors": true_atoms.sensor_errors,
    "coupling": true_atoms.coupling,
    "unstructured": true_atoms.entry_errors,
    "near-field": true_atoms.near_sources,
}
OFFERED = ("rng", "kernel", "positions", "atoms")


def is_own(truth: Description | None) -> bool:
    """Whether the atoms may depend on the user's files, so that a replay must read them."""
    return bool(truth and ("kernel" in truth or truth["model"] not in MODELS))


def true_atoms_of(
    draw: Description, positions: np.ndarray, number: int, where: str, files: dict[str, str]
) -> np.ndarray:
    """Those (M, L) at some positions, in the trial or realisation with this number."""
    truth, kernel = draw["truth"], make_kernel(draw["kernel"], files)[0]
    nominal = kernel.atoms(positions).astype(complex if _is_complex(draw, kernel) else float)
    if not nominal.size:
        return nominal
    offered: dict[str, Any] = {"kernel": kernel, "positions": positions, "atoms": nominal}
    offered["rng"] = stream(draw["seed"], "mismatch", number)
    if "kernel" in truth:
        result = make_kernel(truth["kernel"], files)[0].atoms(positions)
    else:
        function = MODELS.get(truth["model"]) or load(located(truth["function"], files))
        named = {n: v for n, v in offered.items() if n in signature(function).parameters}
        named |= truth["options"]
        try:
            if is_own(truth):
                result = call_with(function, f"on {where}", [draw["seed"], number, 2], (), named)
            else:
                result = function(**named)
        except ValueError as error:
            raise ValueError(f"the mismatch {truth['model']!r}: {error}") from None
    atoms, start = numeric(result), f"the mismatch {truth['model']!r} gave"
    if atoms is None or atoms.shape != nominal.shape:
        raise ValueError(
            f"{start} {described(result)} on {where}; the true atoms have shape {nominal.shape}"
        )
    if not np.isfinite(atoms).all():
        raise ValueError(f"{start} NaN or infinity on {where}")
    if np.iscomplexobj(atoms) and not np.iscomplexobj(nominal):
        raise ValueError(f"{start} complex atoms for real data; set `field: complex`")
    return atoms.astype(nominal.dtype)


def _is_complex(draw: Description, kernel: Kernel) -> bool:
    return kernel.is_complex or draw["field"] == "complex"
