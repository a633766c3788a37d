"""Every type that a public function returns has a public name."""

import inspect
from typing import get_args, get_type_hints

import basis_mismatch as bm

PUBLIC = [
    getattr(module, name) for module in (bm, bm.bounds, bm.kernels) for name in module.__all__
]


def own_classes(annotation):
    if isinstance(annotation, type) and annotation.__module__.startswith("basis_mismatch"):
        yield annotation
    for argument in get_args(annotation):
        yield from own_classes(argument)


def test_results_their_fields_and_their_base_classes_are_exported():
    met = set()
    for value in PUBLIC:
        if inspect.isfunction(value):
            met.update(own_classes(get_type_hints(value)["return"]))
        elif isinstance(value, type):
            hints = [hint for name, hint in get_type_hints(value).items() if name[0] != "_"]
            met.update(own for hint in (*hints, *value.__mro__) for own in own_classes(hint))
    assert {bm.Note, bm.Spectrum, bm.bounds.JointBound, bm.kernels.Pulse, bm.BiceFit} <= met
    assert [one for one in met if one not in PUBLIC] == []
