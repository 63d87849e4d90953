"""Taking a nested or encoded array apart, and putting other children in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

Array = Any
LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType
ENCODINGS = pa.DictionaryType, pa.RunEndEncodedType
# Views cannot be taken from, and what is taken from the others may pass 2 GiB.
_LARGE = {
    pa.string().id: "large_string",
    pa.string_view().id: "large_string",
    pa.binary().id: "large_binary",
    pa.binary_view().id: "large_binary",
}


def children_of(array: Array) -> list[Array]:
    """One for each of its type's fields. A map's one child is a struct of its entries."""
    if isinstance(array.type, pa.StructType):
        return [array.field(index) for index in range(array.type.num_fields)]
    return [array.values] if isinstance(array.type, (*LISTS, pa.MapType)) else []


def with_children(array: Array, children: Sequence[Array]) -> Array:
    """The children are as long as those that they replace, and may be of other types."""
    held = array.type
    fields = [held.field(n).with_type(child.type) for n, child in enumerate(children)]
    if all(field.type == held.field(n).type for n, field in enumerate(fields)):
        return array
    if isinstance(held, pa.StructType):
        absent = array.is_null() if array.null_count else None
        return pa.StructArray.from_arrays(children, fields=fields, mask=absent)
    own = array.buffers()[: held.num_buffers]
    return pa.Array.from_buffers(
        _list_like(held, fields[0]), len(array), own, -1, array.offset, list(children)
    )


def decoded(array: Array) -> Array:
    """The value in each slot of an array of one of the `ENCODINGS`."""
    if isinstance(array.type, pa.DictionaryType):
        return _takeable(array.dictionary).take(array.indices)
    # Arrow cannot decode runs of every type, so it is given their numbers.
    first, count = array.find_physical_offset(), array.find_physical_length()
    ends, numbers = array.run_ends.slice(first, count), pa.array(range(count), "int64")
    runs = pa.RunEndEncodedArray.from_arrays(ends, numbers)
    own = pc.call_function("run_end_decode", [runs.slice(array.offset, len(array))])
    return _takeable(array.values.slice(first, count)).take(own)


def value_type(held: Any) -> Any:
    return value_type(held.value_type) if isinstance(held, ENCODINGS) else held


def _takeable(array: Array) -> Array:
    held = array.type
    if isinstance(held, pa.RunEndEncodedType):
        return decoded(array)
    if isinstance(held, pa.JsonType):
        return _takeable(array.storage)
    if children := children_of(array):
        return with_children(array, [*map(_takeable, children)])
    return array.cast(_LARGE[held.id]) if held.id in _LARGE else array


def _list_like(held: Any, item: Any) -> Any:
    if isinstance(held, pa.MapType):
        return pa.map_(*item.type)
    if isinstance(held, pa.FixedSizeListType):
        return pa.list_(item, held.list_size)
    return pa.list_(item) if isinstance(held, pa.ListType) else pa.large_list(item)
