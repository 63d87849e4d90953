"""From a column for each feature to the columns of a `SequenceExample` itself."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._arrow import records_of
from ._cells import MEMBERS, Array, Cells, offsets_of
from ._classes import class_named

# A column, and for each cell that is present, its place among the cells of all columns.
_Placed = tuple[Cells, Array]


class Part(NamedTuple):
    """Some rows of a table. A feature list has the cells of its rows and of its steps."""

    length: int
    features: dict[str, Cells]
    lists: dict[str, tuple[Cells, Cells]]

    def weight(self) -> int:
        """About how many bytes its records take."""
        steps = [(name, steps) for name, (_, steps) in self.lists.items()]
        return sum(
            cells.values.nbytes + len(cells.sizes) * (len(name) + 8)
            for name, cells in (*self.features.items(), *steps)
        )

    def records(self, kindless: Container[str]) -> list[bytes]:
        """A null is no feature, or in a `kindless` column one with no kind."""
        context = self._context(kindless)
        columns = {"context": _holding("feature", context)}
        if self.lists:
            lists = self._feature_lists()
            columns = {
                "context": _holding("feature", context, _are_empty(context)),
                "feature_lists": _holding("feature_list", lists, _are_empty(lists)),
            }
        # On the wire, an Example is a SequenceExample with no feature lists.
        cls = class_named(None, "SequenceExample")
        return records_of(pa.record_batch(columns), cls)

    def _context(self, kindless: Container[str]) -> Array:
        everywhere, columns = np.ones(self.length, bool), self.features.items()
        present = {n: everywhere if n in kindless else c.present for n, c in columns}
        offsets, keys, places = _entries(self.length, present)
        placed = [
            (cells, own[cells.present] if name in kindless else own)
            for (name, cells), own in zip(columns, places)
        ]
        return pa.MapArray.from_arrays(offsets, keys, _features(len(keys), placed))

    def _feature_lists(self) -> Array:
        present = {name: rows.present for name, (rows, _) in self.lists.items()}
        offsets, keys, places = _entries(self.length, present)
        columns = list(zip(self.lists.values(), places))
        starts = _starts(len(keys), [(rows, own) for (rows, _), own in columns])
        placed = [
            (steps, _spread(starts[own], rows.sizes)[steps.present])
            for (rows, steps), own in columns
        ]
        lists = pa.LargeListArray.from_arrays(starts, _features(starts[-1], placed))
        return pa.MapArray.from_arrays(offsets, keys, _holding("feature", lists))


def _entries(
    length: int, present: dict[str, Array]
) -> tuple[Array, Array, list[Array]]:
    """The offsets and keys of each row's map, and the places of each column's entries."""
    matrix = np.array([*present.values()], bool).reshape(len(present), length)
    offsets = offsets_of(matrix.sum(0, np.int32))
    free, columns, places = offsets[:-1].copy(), np.empty(offsets[-1], np.int32), []
    for number, rows in enumerate(present.values()):
        places.append(free.copy() if rows.all() else free[rows])
        columns[places[-1]] = number
        free += rows
    keys = _taken(pa.array(list(present), pa.large_string()), columns)
    return offsets.astype(np.int32), keys, places


def _features(count: int, placed: list[_Placed]) -> Array:
    """That many `Feature`s. One that no cell is placed in has no kind."""
    members = []
    for held in MEMBERS:
        own = [each for each in placed if each[0].values.type == held]
        members.append(_member(count, held, own) if own else pa.nulls(count))
    return pa.StructArray.from_arrays(members, list(MEMBERS.values()))


def _member(count: int, held: pa.DataType, placed: list[_Placed]) -> Array:
    starts, absent = _starts(count, placed), np.ones(count, bool)
    # Bytes have no fixed size, so their indices are moved in their place.
    is_bytes, first = held == pa.large_binary(), 0
    moved = np.empty(starts[-1], np.float32 if held == pa.float32() else np.int64)
    for (_, sizes, values), places in placed:
        absent[places] = False
        items = np.arange(first, first := first + len(values)) if is_bytes else values
        moved[_spread(starts[places], sizes)] = items
    array = pa.array(moved)
    if is_bytes:
        array = _taken(pa.concat_arrays([cells.values for cells, _ in placed]), array)
    lists = pa.LargeListArray.from_arrays(starts, array)
    return _holding("value", lists, pa.array(absent))


def _taken(values: Array, indices: Array) -> Array:
    return pc.take(values, indices, boundscheck=False)


def _starts(count: int, placed: list[_Placed]) -> Array:
    """The offsets of that many lists, of which those that hold no cell are empty."""
    offsets = np.zeros(count + 1, np.int64)
    sizes = offsets[1:]
    for cells, places in placed:
        sizes[places] = cells.sizes
    return np.cumsum(offsets, out=offsets)


def _spread(starts: Array, sizes: Array) -> Array:
    """The place of each item, in lists that have these starts and sizes."""
    if sizes.max(initial=0) <= 1:
        return starts if sizes.all() else starts[sizes > 0]
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def _holding(name: str, values: Array, absent: Array = None) -> Array:
    return pa.StructArray.from_arrays([values], [name], mask=absent)


def _are_empty(maps: Array) -> Array:
    return pa.array(np.diff(maps.offsets.to_numpy()) == 0)
