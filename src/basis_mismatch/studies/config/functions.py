"""A user's function other than an estimator, checked against what it can be given."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from basis_mismatch.studies.config.sources import Sources
from basis_mismatch.studies.trials.loading import load, located


def signature_of(reference: str, sources: Sources) -> inspect.Signature:
    """The signature of `module:function`, or of a user's `hash:function`."""
    return inspect.signature(load(located(reference, sources.paths)))


def users_function(
    text: str,
    offered: tuple[str, ...],
    sources: Sources,
    options: Mapping[str, Any] = {},
    swept: Iterable[str] = (),
) -> dict[str, Any]:
    """For `file.py:function`: its reference, its options, and those that it takes of the others."""
    reference = sources.function(text.strip())
    signature = signature_of(reference, sources)
    takes = [name for name in signature.parameters if name in offered]
    swept = [name for name in swept if name in signature.parameters and name not in offered]
    try:
        signature.bind(**dict.fromkeys([*takes, *options, *swept]))
    except TypeError as error:
        raise ValueError(f"{error}; it can be given {', '.join(offered)}") from None
    return {"function": reference, "takes": takes, "options": dict(options), "swept": swept}
