"""Messages from columns, of our own types or of those that other tools make of them.

Each method gives one value for each slot of its column, with None for a null.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._core import DecodeError, Field, Key, Table, table_of
from . import times
from .batches import Unfit, wrong_column
from .columns import is_binary, well_known_form, wrapped
from .from_messages import each, in_list
from .members import Members, add_extension
from .nesting import LISTS, Array
from .values import (
    SKIPPED,
    TEXTS,
    as_meant,
    extension_name,
    of_category,
    plain,
    scalars,
)

_LIST_VIEWS = pa.ListViewType, pa.LargeListViewType


@dataclass
class ColumnReader:
    members: Members
    ignore_unknown: bool
    # Whether the text of a time with no zone is in UTC.
    is_utc: bool

    def fields(
        self, table: Table, names: Sequence[str], index: int = 0
    ) -> list[Field | None]:
        """The field of each column, or None for one that is to be ignored."""
        known, seen = self.members.of(table), set()
        for name in names:
            if name in seen:
                raise Unfit(index, "has two columns", name)
            if name in known:
                seen.add(name)
            elif not self.ignore_unknown:
                unfit = Unfit(index, "")
                unfit.error = self.members.lack(table, name)
                raise unfit
        return list(map(known.get, names))

    def messages(
        self,
        cls: type[Any],
        names: Sequence[str],
        arrays: Sequence[Array],
        present: list[bool],
    ) -> list[Any]:
        rows: list[dict[str, Any]] = [{} for _ in present]
        chosen: dict[object, Field] = {}
        extended = []
        fields = self.fields(table_of(cls), names, present.index(True))
        for field, array in zip(fields, arrays):
            if field is None or array.null_count == len(array):
                continue
            try:
                values = self._column(field, array)
                if extension := self.members.extensions.get(field):
                    extended.append((extension, values))
                else:
                    _put(field, values, rows, chosen)
            except Unfit as unfit:
                raise unfit.within_field(field) from None
        found: list[Any] = [
            cls(**row) if there else None for row, there in zip(rows, present)
        ]
        for extension, values in extended:
            for message, value in zip(found, values):
                if value is not None and value is not SKIPPED:
                    add_extension(extension, message, value)
        return found

    def _column(self, field: Field, array: Array) -> list[Any]:
        if field.entry is not None:
            return self._dicts(*field.entry.fields, array=plain(array))
        if not field.repeated:
            return self._values(field, array)
        offsets, items = _flattened(plain(array), "a list")
        try:
            values = _no_nulls(self._values(field, items))
        except Unfit as unfit:
            raise in_list(unfit, offsets) from None
        spans = itertools.pairwise(offsets)
        if self.ignore_unknown and field.kind == "enum":
            return [[v for v in values[i:j] if v is not SKIPPED] for i, j in spans]
        return [values[start:stop] if start < stop else None for start, stop in spans]

    def _dicts(
        self, key_field: Field, value_field: Field, *, array: Array
    ) -> list[Any]:
        if isinstance(array.type, pa.StructType):
            return self._dicts_of_struct(key_field, value_field, array)
        offsets, entries = _flattened(array, "a map")
        if not len(entries):
            return [None] * len(array)
        keys = None
        try:
            key_array, value_array = _halves(plain(entries))
            keys = _no_nulls(self._values(key_field, key_array))
            values = _no_nulls(self._values(value_field, value_array))
        except Unfit as unfit:
            key = Key(keys[unfit.index]) if keys else None
            raise in_list(unfit, offsets, key) from None
        dicts: list[Any] = []
        for start, stop in itertools.pairwise(offsets):
            found: dict[Any, Any] = {}
            for key, value in zip(keys[start:stop], values[start:stop]):
                if key in found:
                    raise Unfit(len(dicts), "is in the map twice", Key(key))
                if value is not SKIPPED:
                    found[key] = value
            dicts.append(found or None)
        return dicts

    def _dicts_of_struct(
        self, key_field: Field, value_field: Field, array: Array
    ) -> list[Any]:
        """pyarrow makes a column of Python dicts a struct, with null for a missing key."""
        if key_field.kind != "string":
            raise wrong_column(array, "a map")
        dicts: list[dict[str, Any]] = [{} for _ in range(len(array))]
        for member, child in zip(array.type, array.flatten()):
            try:
                values = self._values(value_field, child)
            except Unfit as unfit:
                raise unfit.within(Key(member.name)) from None
            for found, value in zip(dicts, values):
                if value is not None and value is not SKIPPED:
                    found[member.name] = value
        return [found or None for found in dicts]

    def _values(self, field: Field, given: Array) -> list[Any]:
        """Single values of the field's type."""
        array, name = plain(given), extension_name(given)
        if array.null_count == len(array):
            return [None] * len(array)
        cls, is_message = field.cls, field.kind == "message"
        is_struct = isinstance(array.type, pa.StructType)
        if is_message and well_known_form(field) == "wrapper" and not is_struct:
            return each(lambda v: cls(value=v), self._values(wrapped(field), given))
        if name:
            array = as_meant(field, array, name)
        is_category = isinstance(given, pa.DictionaryArray) and array.type in TEXTS
        if is_category and field.kind not in ("string", "enum"):
            return each(partial(of_category, field, self.is_utc), array.to_pylist())
        if not is_message:
            return scalars(field, array, self.ignore_unknown)
        if is_struct:
            names, present = [m.name for m in array.type], array.is_valid().to_pylist()
            return self.messages(cls, names, array.flatten(), present)
        return self._whole_messages(field, array, name == "arrow.json")

    def _whole_messages(self, field: Field, array: Array, is_json: bool) -> list[Any]:
        cls, kind = field.cls, times.time_kind(field)
        if is_json:
            options = dict(
                registry=self.members.lookup.registry,
                ignore_unknown=self.ignore_unknown,
            )
            parse = partial(cls.from_json, **options)
            return each(partial(_parsed, parse), array.to_pylist())
        if is_binary(array.type) and not well_known_form(field):
            return each(partial(_parsed, cls.decode), array.to_pylist())
        if kind is None:
            raise wrong_column(array, "a struct or wire bytes")
        return times.of_column(kind, cls, array)


def _put(
    field: Field,
    values: list[Any],
    rows: list[dict[str, Any]],
    chosen: dict[object, Field],
) -> None:
    """`chosen` has the member that is set, for each oneof and row."""
    for index, value in enumerate(values):
        if value is None or value is SKIPPED:
            continue
        rows[index][field.attribute] = value
        rival = field.oneof and chosen.setdefault((field.oneof, index), field)
        if rival and rival is not field:
            raise Unfit(index, f"is set beside {rival.name}, of the same oneof")


def _flattened(array: Array, expected: str) -> tuple[list[int], Array]:
    if isinstance(array.type, pa.MapType):
        array = array.cast(pa.list_(array.type.field(0)))
    if not isinstance(array.type, LISTS + _LIST_VIEWS):
        raise wrong_column(array, expected)
    lengths = (length or 0 for length in pc.list_value_length(array).to_pylist())
    return list(itertools.accumulate(lengths, initial=0)), array.flatten()


def _halves(entries: Array) -> list[Array]:
    """Keys and values, from structs of two fields or from lists of two items."""
    if isinstance(entries.type, pa.StructType) and entries.type.num_fields == 2:
        halves = entries.flatten()
        return list(halves[::-1] if entries.type[1].name == "key" else halves)
    offsets, items = _flattened(entries, "a key and a value")
    for index, (start, stop) in enumerate(itertools.pairwise(offsets)):
        if stop - start != 2:
            raise Unfit(index, f"expected a key and a value, got {stop - start} items")
    return [items[::2], items[1::2]]


def _no_nulls(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value is None:
            raise Unfit(index, "is null, which a list or a map cannot hold")
    return values


def _parsed(parse: Callable[[Any], Any], data: bytes | str) -> Any:
    try:
        return parse(data)
    except DecodeError as error:
        # The column's path takes the place of the type's name.
        error._replace_steps(1)
        raise
