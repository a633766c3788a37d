"""From a study's `mismatch` to the description that `studies.trials.mismatch` works from."""

import inspect
import json
from functools import cache
from typing import Any

from basis_mismatch.studies.config.functions import users_function
from basis_mismatch.studies.config.kernels import checked_kernel, describe, lacks_samples
from basis_mismatch.studies.config.model import Mismatch, Setting
from basis_mismatch.studies.config.reading import about, unknown
from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.mismatch import MODELS, OFFERED, true_atoms_of
from basis_mismatch.studies.trials.point import Description

TOLERANCES = ("gain_std", "phase_std", "sample_std")
# The keys that each model takes. Any other, and a user's function, takes `options`.
_KEYS = {
    "none": (),
    "grid": ("variance", "shape", "off_grid"),
    "unstructured": ("variance", "off_grid"),
    "sensors": TOLERANCES,
    "kernel": ("kernel",),
}
_DEFAULT = Mismatch.model_validate({})


def without_foreign_keys(given: Mismatch) -> Mismatch:
    """For a sweep over models, in which some keys are meant for the others."""
    own = ("model", *_KEYS.get(given.model, ("options",)))
    return _DEFAULT.model_copy(update={name: getattr(given, name) for name in own})


def check_keys(given: Mismatch) -> None:
    """Refuse an unknown model, and a key that is not the model's."""
    if given.model not in (*_KEYS, *MODELS) and ".py" not in given.model:
        raise ValueError(f"mismatch.model: {unknown('model', given.model, {**_KEYS, **MODELS})}")
    own = without_foreign_keys(given)
    for name, value in given:
        # `none` switches a mismatch off, so it takes what does not set an error's size.
        idle = given.model == "none" and (name in ("shape", "off_grid") or not value)
        if value != getattr(own, name) and not idle:
            models = (m for m in {**_KEYS, **MODELS} if name in _KEYS.get(m, ["options"]))
            raise ValueError(
                f"mismatch.model: must be {' or '.join(models)}, since there is `{name}`, but is "
                f"{given.model}"
            )
    for name in ("variance", "kernel"):
        if name in _KEYS.get(given.model, ()) and getattr(given, name) is None:
            raise ValueError(f"mismatch.{name}: is required with {given.model} mismatch")


def truth_of(
    setting: Setting, nominal: Description | None, field: str, sources: Sources
) -> Description | None:
    """For a model that makes the true atoms from the `nominal` kernel; None if they are its own."""
    given, model = setting.mismatch, setting.mismatch.model
    options = given.options | {
        n: getattr(given, n) for n in _KEYS.get(model, ()) if n != "off_grid"
    }
    if model == "none" or (model == "sensors" and not any(options.values())):
        return None
    if not nominal:
        raise ValueError(f"kernel: is required with {model} mismatch")
    kernel, ranges = checked_kernel(nominal, sources)
    if model == "kernel":
        with about("mismatch.kernel"):
            return {"model": model, "kernel": _true_kernel(given, nominal, sources)}
    if model not in MODELS:
        with about(f"mismatch: {model}"):
            return {"model": model} | users_function(model, OFFERED, sources, options)
    if given.phase_std and field == "real" and not kernel.real_part:
        raise ValueError("mismatch.phase_std: real pulses in real data have no phase")
    if given.sample_std and not kernel.movable:
        raise ValueError("mismatch.sample_std: the samples of this kernel cannot be moved")
    with about("mismatch.options"):
        _check_options(model, options)
    truth = {"model": model, "options": options}
    draw = {"truth": truth, "kernel": nominal, "field": field, "seed": 0}
    _try(json.dumps([draw, ranges.mean(axis=1)[None].tolist(), sources.paths]))
    return truth


@cache
def _try(case: str) -> None:
    """Make one atom, so that a model which does not suit the kernel is refused in the plan."""
    draw, positions, files = json.loads(case)
    true_atoms_of(draw, positions[0] if len(positions[0]) == 1 else positions, 0, "a trial", files)


def _check_options(model: str, options: dict[str, Any]) -> None:
    known = {
        n: p for n, p in inspect.signature(MODELS[model]).parameters.items() if n not in OFFERED
    }
    for name, value in options.items():
        if name not in known:
            raise ValueError(unknown("option", name, known))
        if type(value) not in (int, float):
            raise ValueError(f"{name} must be a number, not {value!r}")
    for name, parameter in known.items():
        if parameter.default is parameter.empty and name not in options:
            raise ValueError(f"{name} is required with {model} mismatch")


def _true_kernel(given: Mismatch, nominal: Description, sources: Sources) -> Description:
    """It has the samples of the nominal kernel, unless it has its own."""
    assert given.kernel
    true, (kernel, ranges) = describe(given.kernel, sources), checked_kernel(nominal, sources)
    if lacks_samples(true):
        own = nominal.get("samples")
        true["samples"] = kernel.samples.tolist() if own is None else own
        true["spacing"] = given.kernel.step or nominal.get("spacing")
    if true.get("function"):
        true["range"] = true["range"] or ranges.squeeze().tolist()
    other = checked_kernel(true, sources)[0]
    if len(other.samples) != len(kernel.samples):
        raise ValueError(f"has {len(other.samples)} samples, but the kernel {len(kernel.samples)}")
    is_named = not (true.get("function") or nominal.get("function"))
    if other.dimensions != kernel.dimensions or (
        is_named and other.coordinates != kernel.coordinates
    ):
        raise ValueError(
            f"its position is the {' and '.join(other.coordinates)}, but a source's is the "
            f"{' and '.join(kernel.coordinates)}; for near sources, use `model: near-field`"
        )
    return true
