"""A study's kernel, built from its description."""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.files.arrays import as_numbers, choose_variable, read_array
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.sampling import intervals
from basis_mismatch.studies.trials.loading import call, load, located

CUSTOM, PRODUCT = "basis_mismatch.kernels.custom:Custom", "basis_mismatch.kernels.product:Product"


def capacity(kernel: Kernel, measurements: int, field: str, snapshots: int = 1) -> int:
    """The most components whose unknowns leave one real value to measure the noise with."""
    parts = 2 if field == "complex" else 1
    amplitude = max(parts, 1 + kernel.real_part) * snapshots
    unknowns = amplitude + kernel.dimensions + bool(kernel.shape_name)
    return (parts * measurements * snapshots - 1 - len(kernel.shared)) // unknowns


def periods_of(kernel: Kernel) -> np.ndarray:
    """The period of each coordinate, or zero."""
    return np.array([period or 0.0 for period in np.broadcast_to(kernel.period, kernel.dimensions)])


def cells_at(kernel: Kernel, positions: np.ndarray) -> np.ndarray:
    """The width of the kernel's cell in each coordinate at (L, D) positions."""
    return kernel.units(kernel.parameters(positions.T, kernel.shape))[: kernel.dimensions].T


def make_kernel(description: dict[str, Any], files: dict[str, str]) -> tuple[Kernel, np.ndarray]:
    """The kernel of a point, and the (D, 2) ranges that its grid covers."""
    return _kernel(_located(description, files))


def _located(description: dict[str, Any], files: dict[str, str]) -> str:
    """The description as text, with the paths of the user's files. Their hashes key the cache."""
    entry = dict(description)
    if "factors" in entry:
        return json.dumps(entry | {"factors": [_located(f, files) for f in entry["factors"]]})
    for key in ("function", "samples"):
        if isinstance(entry.get(key), str):
            entry[key] = located(entry[key], files)
    entry["files"] = {name: located(entry["options"][name], files) for name in entry["files"]}
    return json.dumps(entry | {"hashes": description})


@cache
def _kernel(description: str) -> tuple[Kernel, np.ndarray]:
    entry = json.loads(description)
    family = load(entry["class"])
    if "factors" in entry:
        factors, parts = zip(*map(_kernel, entry["factors"]), strict=True)
        return family(*factors), np.vstack(parts)
    samples = entry.get("samples")
    if isinstance(samples, int):
        samples = entry["spacing"] * np.arange(samples)
    elif isinstance(samples, str):
        samples = read_reference(samples)
    options = entry["options"] | {
        name: read_reference(file) for name, file in entry["files"].items()
    }
    if entry["function"]:
        options = {
            "function": partial(call, load(entry["function"]), "as the kernel", **options),
            "limits": entry["range"],
        }
    kernel: Kernel = family(**options) if samples is None else family(samples, **options)
    ranges = intervals("range", entry["range"] or kernel.ranges, kernel.dimensions)
    # A real wave has atoms at any frequency, though its amplitude cannot be fitted near zero.
    low, high = np.broadcast_to(kernel.domain, ranges.shape).T
    beyond = np.maximum(low - ranges[:, 0], ranges[:, 1] - high) / kernel.resolution
    if beyond.max() > 0.01 and not kernel.real_part:
        k = beyond.argmax()
        raise ValueError(
            f"range: the {kernel.coordinates[k]} must be from {low[k]:g} to {high[k]:g}"
        )
    return kernel, ranges


def read_reference(reference: str) -> np.ndarray:
    """The array `path:variable`."""
    path, _, variable = reference.rpartition(":")
    return as_numbers(read_array(Path(path), choose_variable(Path(path), variable or None)), path)
