"""From a column for each feature to the columns of a `SequenceExample` itself."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._arrow import records_of
from ._cells import MEMBERS, Array, Cells, offsets_of
from ._classes import class_named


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
        rows = _as_messages(self.length, self.features, kindless, self.lists)
        # On the wire, an Example is a SequenceExample with no feature lists.
        return records_of(rows, class_named(None, "SequenceExample"))


def _as_messages(
    size: int,
    features: dict[str, Cells],
    kindless: Container[str],
    lists: dict[str, tuple[Cells, Cells]],
) -> pa.RecordBatch:
    """A null leaves its feature out, or in a `kindless` column gives one with no kind."""
    everywhere = np.ones(size, bool)
    present = {
        name: everywhere if name in kindless else cells.present
        for name, cells in features.items()
    }
    values = _features(
        (
            cells
            if name in kindless
            else cells._replace(present=cells.present[cells.present])
        )
        for name, cells in features.items()
    )
    context = _maps(size, present, values)
    if not lists:
        return pa.record_batch({"context": _holding("feature", context)})
    steps = _features(steps for _, steps in lists.values())
    sizes = _joined(rows.sizes for rows, _ in lists.values())
    values = _holding("feature", _lists(sizes, steps))
    sequences = _maps(size, {n: rows.present for n, (rows, _) in lists.items()}, values)
    return pa.record_batch(
        {
            "context": _holding("feature", context, _are_empty(context)),
            "feature_lists": _holding("feature_list", sequences, _are_empty(sequences)),
        }
    )


def _features(columns: Iterable[Cells]) -> Array:
    """A `Feature` for each cell of one column after another. A null has no kind."""
    found = list(columns)
    starts = offsets_of([len(cells.present) for cells in found])
    members = []
    for held in MEMBERS:
        absent, sizes = np.ones(starts[-1], bool), np.zeros(starts[-1], np.int64)
        values = [pa.array([], held)]
        for cells, start, stop in zip(found, starts, starts[1:]):
            if cells.values.type == held:
                absent[start:stop] = ~cells.present
                sizes[start:stop][cells.present] = cells.sizes
                values.append(cells.values)
        lists = _lists(sizes, pa.concat_arrays(values))
        members.append(_holding("value", lists, pa.array(absent)))
    return pa.StructArray.from_arrays(members, list(MEMBERS.values()))


def _maps(size: int, present: dict[str, Array], values: Array) -> Array:
    """`values` go column by column, and a map's go row by row."""
    places = [np.flatnonzero(rows) for rows in present.values()]
    rows = _joined(places)
    # Small integers sort in linear time.
    order = rows.astype(np.min_scalar_type(size)).argsort(kind="stable")
    columns = np.repeat(np.arange(len(places)), _lengths(places))
    keys = pa.array(list(present), pa.large_string()).take(columns[order])
    offsets = offsets_of(np.bincount(rows, minlength=size)).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, values.take(order))


def _lengths(arrays: Collection[Array]) -> Array:
    return np.fromiter(map(len, arrays), np.int64, len(arrays))


def _joined(numbers: Iterable[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.int64), *numbers])


def _lists(sizes: Array, values: Array) -> Array:
    return pa.LargeListArray.from_arrays(offsets_of(sizes), values)


def _holding(name: str, values: Array, absent: Array = None) -> Array:
    return pa.StructArray.from_arrays([values], [name], mask=absent)


def _are_empty(maps: Array) -> Array:
    return pa.array(np.diff(maps.offsets.to_numpy()) == 0)
