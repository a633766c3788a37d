"""From a study's `kernel` to the description that `studies.trials.kernel` builds it from."""

from typing import Any

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.studies.config.fields import word
from basis_mismatch.studies.config.model import KernelChoice
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.sources import Sources, names_matrix
from basis_mismatch.studies.trials import kernel as built

PRODUCT = "product"


def describe(given: KernelChoice, sources: Sources) -> dict[str, Any]:
    """Its `samples` are None if they are neither given nor implied, and the study must set them."""
    if word(given.name) == PRODUCT:
        return _product(given, sources)
    if given.factors:
        raise ValueError(f"factors: go with `name: {PRODUCT}`")
    if any(low >= high for low, high in np.reshape(given.range or [], (-1, 2))):
        raise ValueError(f"range must run from low to high, not {np.array(given.range).tolist()}")
    function = sources.function(given.name) if ".py" in given.name else None
    if function:
        entry, (module, name) = KernelEntry(given.name), built.CUSTOM.split(":")
    elif word(given.name) in named_kernels():
        entry, module, name = named_kernels()[word(given.name)]
    else:
        raise ValueError(unknown("kernel", given.name, [*named_kernels(), PRODUCT]))
    samples, files = given.samples, {}
    if samples and not entry.has_samples:
        raise ValueError(f"samples: a {entry.name} has one for each row of its responses")
    if given.step and not (entry.has_samples and isinstance(samples, int | None)):
        raise ValueError("step: goes with a count of samples")
    if isinstance(samples, str):
        with about("samples"):
            samples = sources.array(samples)
    for option, value in given.options.items():
        if isinstance(value, str) and names_matrix(value) and not function:
            with about(f"options: {option}"):
                files[option] = sources.array(value)
    options = entry.study_options | given.options
    return {
        "class": f"{module}:{name}",
        "function": function,
        **({"samples": samples or None} if entry.has_samples else {}),
        "spacing": given.step or entry.study_step,
        "range": given.range,
        "options": options | files,
        "files": list(files),
    }


def _product(given: KernelChoice, sources: Sources) -> dict[str, Any]:
    for key in ("samples", "step", "unit", "range", "options"):
        if getattr(given, key):
            raise ValueError(f"{key}: a product has none of its own; give that of each factor")
    if len(given.factors) < 2:
        raise ValueError("factors: a product needs two or more, each as {name, samples}")
    if any(factor.factors for factor in given.factors):
        raise ValueError("factors: list them all in one product")
    factors = []
    for number, factor in enumerate(given.factors, 1):
        with about(f"factor {number}"):
            factors.append(describe(factor, sources))
            if lacks_samples(factors[-1]):
                raise ValueError("samples: is required")
            checked_kernel(factors[-1], sources)
    return {"class": built.PRODUCT, "factors": factors}


def position_units(given: KernelChoice, kernel: Kernel) -> list[str]:
    """The unit of each coordinate, or "" where it follows from that of the user's samples."""
    if given.factors:
        pairs = zip(given.factors, kernel.factors, strict=True)
        return [unit for pair in pairs for unit in position_units(*pair)]
    named = named_kernels().get(word(given.name))
    degrees = named and named.entry.position_unit == "degrees"
    return [given.unit or ("°" if degrees else "")] * kernel.dimensions


def lacks_samples(description: dict[str, Any]) -> bool:
    """Whether the kernel takes samples, and has not been given any."""
    return "samples" in description and description["samples"] is None


def checked_kernel(description: dict[str, Any], sources: Sources) -> tuple[Kernel, np.ndarray]:
    """`make_kernel`, where a wrong argument is a fault of the config."""
    try:
        return built.make_kernel(description, sources.paths)
    except TypeError as error:
        raise ValueError(f"options: {error}") from None


def modules(description: dict[str, Any]) -> set[str]:
    """Those that hold the kernel's class, and its factors'."""
    own = {description["class"].partition(":")[0]}
    return own.union(*map(modules, description.get("factors", ())))
