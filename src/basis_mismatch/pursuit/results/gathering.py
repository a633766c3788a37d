"""One batch from the results of its records, which may come in any order."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.result import Recovery

# The fields that a batch has once, and those that it has once unless they differ.
_COMMON = "coordinates", "shape_name", "background_names", "noise"
_USUALLY_COMMON = "origin", "search", "samples"
_OBJECTS, _NAMED = ("notes", "mismatch"), ("shared", "shared_std")


class Gathering:
    """A batch of so many records. Each result is copied in as it comes, and need not be kept."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._fields: dict[str, Any] = {name: np.empty(size, object) for name in _OBJECTS}
        self._undecided: dict[int, tuple[NDArray, dict[str, Any]]] = {}

    def add(self, indices: NDArray | int, result: Recovery) -> None:
        """Take the result of one record, or a batch of them with their indices."""
        places, single = np.ravel(indices), not np.ndim(indices)
        own: dict[str, Any] = {}
        self._undecided[places[0]] = places, own
        for name, value in vars(result).items():
            if name in _OBJECTS:
                self._fields[name][places] = np.fromiter([value] if single else value, object)
            elif name in _NAMED + _USUALLY_COMMON:
                own[name] = value
            elif name in _COMMON or value is None:
                self._fields[name] = value
            else:
                value = np.asarray(value)[..., None] if single else value
                padding = -1 if name in ("support", "outliers") else np.nan
                self._fields[name] = self._placed(self._fields.get(name), places, value, padding)

    def result(self) -> Recovery:
        """The batch, once it has all its records."""
        merged = dict(self._fields)
        merged.update({name: tuple(merged[name]) for name in _OBJECTS})
        places, parts = zip(*(part for _, part in sorted(self._undecided.items())), strict=True)

        def joined(values: list) -> NDArray | None:
            array = None
            for own, value in zip(places, values, strict=True):
                array = self._placed(array, own, np.asarray(value)[..., None], np.nan)
            return array

        for name in _NAMED:
            keys = dict.fromkeys(key for part in parts for key in part[name])
            merged[name] = {k: joined([part[name].get(k, np.nan) for part in parts]) for k in keys}
        for name in _USUALLY_COMMON:
            values = [part[name] for part in parts]
            same = all(value is values[0] or np.array_equal(value, values[0]) for value in values)
            merged[name] = values[0] if same else joined(values)
        return Recovery(**merged)

    def _placed(
        self, array: NDArray | None, places: NDArray, value: NDArray, padding: float
    ) -> NDArray:
        """The array with values at some places of its last axis, and enlarged if they need it."""
        known = value if array is None else array
        shape = tuple(map(max, known.shape[:-1], value.shape[:-1]))
        dtype = np.result_type(known.dtype, value.dtype)
        if array is None or (shape, dtype) != (array.shape[:-1], array.dtype):
            old, array = array, np.moveaxis(np.zeros((self._size, *shape), dtype), 0, -1)
            if old is not None:
                _write(array, slice(None), old, padding)
        _write(array, places, value, padding)
        return array


def _write(array: NDArray, places: NDArray | slice, value: NDArray, padding: float) -> None:
    if value.shape[:-1] != array.shape[:-1]:
        array[..., places] = padding
    array[tuple(map(slice, value.shape[:-1]))][..., places] = value


def only(batch: Recovery) -> Recovery:
    """The result for the one vector of a batch that has nothing `shared`."""
    own = {}
    for name, value in vars(batch).items():
        if name in _OBJECTS:
            own[name] = value[0]
        elif isinstance(value, np.ndarray) and name not in _USUALLY_COMMON:
            own[name] = value[..., 0] if value.ndim > 1 else value.item()
    return replace(batch, **own)
