"""Taking a struct, list or map array apart, and putting other children in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

Array = Any
LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType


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


def _list_like(held: Any, item: Any) -> Any:
    if isinstance(held, pa.MapType):
        return pa.map_(*item.type)
    if isinstance(held, pa.FixedSizeListType):
        return pa.list_(item, held.list_size)
    return pa.list_(item) if isinstance(held, pa.ListType) else pa.large_list(item)
