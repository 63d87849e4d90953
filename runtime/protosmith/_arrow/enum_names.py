"""Names in place of the numbers that either engine has put in enum columns."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from .columns import Column
from .nesting import Array, children_of, with_children


def with_names(columns: Sequence[Column], batch: pa.RecordBatch) -> pa.RecordBatch:
    if not columns:
        return batch
    arrays = list(map(_named, columns, batch.columns))
    return pa.RecordBatch.from_arrays(arrays, names=batch.schema.names)


def _named(column: Column, array: Array) -> Array:
    if column.children:
        children = list(map(_named, column.children, children_of(array)))
        return with_children(array, children)
    if column.field.kind != "enum":
        return array
    numbers, cls = array.dictionary_encode(), column.field.cls
    names = [cls(number).proto_name for number in numbers.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(numbers.indices)
