"""A user's bound, measure or generator of sources, checked against what it can be given."""

import inspect
from collections.abc import Mapping
from typing import Any

from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.loading import load, located


def signature_of(reference: str, sources: Sources) -> inspect.Signature:
    """The signature of `module:function`, or of a user's `hash:function`."""
    return inspect.signature(load(located(reference, sources.paths)))


def users_function(
    text: str, offered: tuple[str, ...], sources: Sources, options: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """For `file.py:function`: its reference, those of `offered` that it takes, and its options."""
    reference = sources.function(text.strip())
    signature = signature_of(reference, sources)
    takes = [name for name in signature.parameters if name in offered]
    try:
        signature.bind(**dict.fromkeys([*takes, *options]))
    except TypeError as error:
        raise ValueError(f"{error}; it can be given {', '.join(offered)}") from None
    return {"function": reference, "takes": takes, "options": dict(options)}
