"""Messages from columns, of our own types or of those that other tools make of them.

Each function gives one value for each slot of its column, with None for a null.
"""

from __future__ import annotations

import contextlib
import decimal
import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._core import (
    INTEGER_RANGES,
    DecodeError,
    Error,
    Field,
    Key,
    Table,
    brief,
    members_by_proto_name,
    no_such_field,
    table_of,
)
from .._messages import check_duration, check_timestamp
from .batches import Unfit
from .columns import TYPES, is_binary, well_known_form, wrapped
from .frames import is_frame, table_of_frame
from .from_messages import BILLION, each, in_list
from .rows import in_row

_ROWS_AT_ONCE = 4096
_NANOSECONDS = {"s": BILLION, "ms": 10**6, "us": 10**3, "ns": 1}
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType
_LIST_VIEWS = pa.ListViewType, pa.LargeListViewType
_TEXTS = pa.string(), pa.large_string(), pa.string_view()
# DuckDB writes durations so, and pyarrow reads them as plain bytes.
_PARQUET_INTERVAL = struct.Struct("<3I")

_Array = Any


def messages_from(source: Any, cls: type[Any], first: int = 0) -> Iterator[Any]:
    """The columns' names are checked at once, and their values as they are reached."""
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(f"expected a table or a stream of batches, got {brief(source)}")
    table = table_of(cls)
    if is_frame(source):
        with _in_rows(table, 0):
            source = table_of_frame(source, table)
    with contextlib.ExitStack() as closing:
        if isinstance(source, pa.Table):
            source = source.to_reader()
        elif not isinstance(source, pa.RecordBatchReader):
            # Until its stream is closed, DuckDB's connection takes no other query.
            source = closing.enter_context(pa.RecordBatchReader.from_stream(source))
        kept = _kept_columns(table, source.schema.names)
        return _streamed(source, kept, cls, first, closing.pop_all())


def _kept_columns(table: Table, names: list[str]) -> list[str]:
    # pandas stores an index that has no name as one more column.
    kept = [name for name in names if not name.startswith("__index_level_")]
    try:
        _fields(table, kept)
    except Unfit as unfit:
        raise unfit.within(table.name).error from None
    return kept


def _streamed(
    reader: pa.RecordBatchReader,
    names: list[str],
    cls: type[Any],
    first: int,
    closing: contextlib.ExitStack,
) -> Iterator[Any]:
    with closing:
        for batch in reader:
            for start in range(0, len(batch), _ROWS_AT_ONCE):
                part = batch.slice(start, _ROWS_AT_ONCE)
                arrays, present = part.select(names).columns, [True] * len(part)
                with _in_rows(table_of(cls), first):
                    found = _messages(cls, names, arrays, present)
                yield from found
                first += len(part)


@contextlib.contextmanager
def _in_rows(table: Table, first: int) -> Iterator[None]:
    try:
        yield
    except Unfit as unfit:
        raise in_row(unfit.within(table.name).error, unfit.index, first) from None


def _fields(table: Table, names: Sequence[str], index: int = 0) -> list[Field]:
    fields: dict[str, Field] = {}
    for name in names:
        if name in fields:
            raise Unfit(index, "has two columns", name)
        if name not in table.by_name:
            unfit = Unfit(index, "")
            unfit.error = no_such_field(table, name, table.by_name)
            raise unfit
        fields[name] = table.by_name[name]
    return list(fields.values())


def _messages(
    cls: type[Any], names: Sequence[str], arrays: Sequence[_Array], present: list[bool]
) -> list[Any]:
    rows: list[dict[str, Any]] = [{} for _ in present]
    chosen: dict[object, Field] = {}
    for field, array in zip(_fields(table_of(cls), names, present.index(True)), arrays):
        if array.null_count == len(array):
            continue
        try:
            for index, value in enumerate(_column(field, array)):
                if value is None:
                    continue
                rows[index][field.attribute] = value
                rival = field.oneof and chosen.setdefault((field.oneof, index), field)
                if rival and rival is not field:
                    raise Unfit(index, f"is set beside {rival.name}, of the same oneof")
        except Unfit as unfit:
            raise unfit.within_field(field) from None
    return [cls(**row) if is_there else None for row, is_there in zip(rows, present)]


def _plain(array: _Array) -> _Array:
    """The array without encodings, which say nothing about its values."""
    if isinstance(array, pa.ExtensionArray):
        return _plain(array.storage)
    if isinstance(array, pa.DictionaryArray):
        values = _plain(array.dictionary)
        # pyarrow cannot take from views, which is what Polars has for categories.
        if pa.types.is_string_view(values.type):
            values = values.cast(pa.large_string())
        return values.take(array.indices)
    if isinstance(array, pa.RunEndEncodedArray):
        return _plain(pc.call_function("run_end_decode", [array]))
    return array


def _column(field: Field, array: _Array) -> list[Any]:
    if field.entry is not None:
        return _dicts(*field.entry.fields, array=_plain(array))
    if not field.repeated:
        return _values(field, array)
    offsets, items = _flattened(_plain(array), "a list")
    try:
        values = _no_nulls(_values(field, items))
    except Unfit as unfit:
        raise in_list(unfit, offsets) from None
    spans = itertools.pairwise(offsets)
    return [values[start:stop] if start < stop else None for start, stop in spans]


def _flattened(array: _Array, expected: str) -> tuple[list[int], _Array]:
    if isinstance(array.type, pa.MapType):
        array = array.cast(pa.list_(array.type.field(0)))
    if not isinstance(array.type, _LISTS + _LIST_VIEWS):
        raise _wrong_column(array, expected)
    lengths = (length or 0 for length in pc.list_value_length(array).to_pylist())
    return list(itertools.accumulate(lengths, initial=0)), _plain(array.flatten())


def _dicts(key_field: Field, value_field: Field, *, array: _Array) -> list[Any]:
    if isinstance(array.type, pa.StructType):
        return _dicts_of_struct(key_field, value_field, array)
    offsets, entries = _flattened(array, "a map")
    if not len(entries):
        return [None] * len(array)
    keys = None
    try:
        key_array, value_array = _halves(entries)
        keys = _no_nulls(_values(key_field, key_array))
        values = _no_nulls(_values(value_field, value_array))
    except Unfit as unfit:
        raise in_list(
            unfit, offsets, Key(keys[unfit.index]) if keys else None
        ) from None
    dicts: list[Any] = []
    for start, stop in itertools.pairwise(offsets):
        found: dict[Any, Any] = {}
        for key, value in zip(keys[start:stop], values[start:stop]):
            if key in found:
                raise Unfit(len(dicts), "is in the map twice", Key(key))
            found[key] = value
        dicts.append(found or None)
    return dicts


def _halves(entries: _Array) -> list[_Array]:
    """Keys and values, from structs of two fields or from lists of two items."""
    if isinstance(entries.type, pa.StructType) and entries.type.num_fields == 2:
        halves = entries.flatten()
        return list(halves[::-1] if entries.type[1].name == "key" else halves)
    offsets, items = _flattened(entries, "a key and a value")
    for index, (start, stop) in enumerate(itertools.pairwise(offsets)):
        if stop - start != 2:
            raise Unfit(index, f"expected a key and a value, got {stop - start} items")
    return [items[::2], items[1::2]]


def _dicts_of_struct(key_field: Field, value_field: Field, array: _Array) -> list[Any]:
    """pyarrow makes a column of Python dicts a struct, with null for a missing key."""
    if key_field.kind != "string":
        raise _wrong_column(array, "a map")
    dicts: list[dict[str, Any]] = [{} for _ in range(len(array))]
    for member, child in zip(array.type, array.flatten()):
        try:
            values = _values(value_field, child)
        except Unfit as unfit:
            raise unfit.within(Key(member.name)) from None
        for found, value in zip(dicts, values):
            if value is not None:
                found[member.name] = value
    return [found or None for found in dicts]


def _no_nulls(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value is None:
            raise Unfit(index, "is null, which a list or a map cannot hold")
    return values


def _wrong_column(array: _Array, expected: str) -> Unfit:
    present = array.is_valid().to_pylist()
    index = present.index(True) if any(present) else 0
    return Unfit(index, f"expected {expected}, got a column of {array.type}")


def _values(field: Field, array: _Array) -> list[Any]:
    """Single values of the field's type."""
    array = _plain(array)
    if array.null_count == len(array):
        return [None] * len(array)
    if field.kind != "message":
        return _scalars(field, array)
    cls, form = field.cls, well_known_form(field)
    if isinstance(array.type, pa.StructType):
        names = [member.name for member in array.type]
        return _messages(cls, names, array.flatten(), array.is_valid().to_pylist())
    if form == "wrapper":
        return each(lambda value: cls(value=value), _scalars(wrapped(field), array))
    if form is not None:
        convert = _timestamp if form == "timestamp" else _duration
        return each(partial(convert, cls), _nanoseconds(array, form))
    if not is_binary(array.type):
        raise _wrong_column(array, "a struct or wire bytes")
    return each(partial(_decoded, cls), array.to_pylist())


def _decoded(cls: type[Any], data: bytes) -> Any:
    try:
        return cls.decode(data)
    except DecodeError as error:
        # The column's path takes the place of the type's name.
        del error._steps[:1]
        raise


def _scalars(field: Field, array: _Array) -> list[Any]:
    held = array.type
    if held == TYPES[field.kind] and not field.closed:
        return list(array.to_pylist())
    if pa.types.is_nested(held) or pa.types.is_temporal(held):
        raise _wrong_column(array, field.kind)
    values = array.to_pylist()
    if field.kind == "enum" and held in _TEXTS:
        return each(_enum_by_name(field.cls), values)
    if field.kind == "string" and is_binary(held):
        values = each(_text, values)
    elif field.kind in INTEGER_RANGES:
        values = _whole_numbers(values, held)
    return each(field.convert, values)


def _enum_by_name(cls: Any) -> Callable[[str], Any]:
    members = {**cls.__members__, **members_by_proto_name(cls)}

    def convert(name: str) -> Any:
        if name not in members:
            raise Error(f"{cls._full_name} has no member {brief(name)}")
        return members[name]

    return convert


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Error("is not valid UTF-8") from None


def _whole_numbers(values: list[Any], held: pa.DataType) -> list[Any]:
    """pandas holds integers as floats where some are missing, and sums are decimals."""
    if not (pa.types.is_floating(held) or pa.types.is_decimal(held)):
        return values
    exact = 2 ** {16: 11, 32: 24, 64: 53}.get(held.bit_width, 256)

    def convert(value: float | decimal.Decimal) -> int:
        if value != value or abs(value) == float("inf") or value != int(value):
            raise Error(f"{value} is not a whole number")
        if isinstance(value, float) and abs(value) >= exact:
            raise Error(f"{value} is too large for a float to have kept exactly")
        return int(value)

    return each(convert, values)


def _nanoseconds(array: _Array, form: str) -> list[Any]:
    held = array.type
    if isinstance(held, pa.TimestampType if form == "timestamp" else pa.DurationType):
        unit = _NANOSECONDS[held.unit]
        return each(lambda count: count * unit, array.cast(pa.int64()).to_pylist())
    if form == "timestamp" and pa.types.is_date(held):
        return _nanoseconds(array.cast(pa.timestamp("ms")), form)
    if form == "duration" and pa.types.is_interval(held):
        return each(_interval, array.to_pylist())
    if form == "duration" and held == pa.binary(_PARQUET_INTERVAL.size):
        return each(_parquet_interval, array.to_pylist())
    # Within a struct, pandas turns times into plain numbers of nanoseconds.
    if pa.types.is_integer(held) or pa.types.is_floating(held):
        return _whole_numbers(array.to_pylist(), held)
    raise _wrong_column(array, f"a {form}")


def _interval(value: tuple[int, int, int]) -> int:
    months, days, nanoseconds = value
    if months:
        raise Error("counts months, which have no fixed length")
    return days * 86_400 * BILLION + nanoseconds


def _parquet_interval(data: bytes) -> int:
    months, days, milliseconds = _PARQUET_INTERVAL.unpack(data)
    return _interval((months, days, milliseconds * 10**6))


def _timestamp(cls: type[Any], total: int) -> Any:
    seconds, nanos = divmod(total, BILLION)
    check_timestamp(seconds, nanos)
    return cls(seconds=seconds, nanos=nanos)


def _duration(cls: type[Any], total: int) -> Any:
    sign = -1 if total < 0 else 1
    seconds, nanos = (sign * part for part in divmod(abs(total), BILLION))
    check_duration(seconds, nanos)
    return cls(seconds=seconds, nanos=nanos)
