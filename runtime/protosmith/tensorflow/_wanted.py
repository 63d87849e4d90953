"""The values of chosen features, from the wire bytes of examples.

This is the reference for arrow/parsing.c, and words the errors of both engines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._array_input import objects
from .._core import LENGTH, DecodeError, brief, varint, wire
from .._engine import native

DTYPES: dict[str, np.dtype[Any]] = {
    "bytes": np.dtype(object),
    "float": np.dtype(np.float32),
    "int64": np.dtype(np.int64),
    "string": np.dtype(object),
}
# The numbers of Feature's members.
_BYTES, _FLOAT, _INT64 = 1, 2, 3
_MEMBERS = {"bytes": _BYTES, "float": _FLOAT, "int64": _INT64, "string": _BYTES}
_KINDS = {_BYTES: "bytes", _FLOAT: "float", _INT64: "int64"}

# Where something starts and stops in a record.
_Span: TypeAlias = tuple[int, int]
# A feature's values, as packed numbers or as objects, and the splits between their rows.
_Buffers: TypeAlias = tuple[bytearray | list[Any], bytearray]


class Wanted(NamedTuple):
    name: bytes
    member: int
    is_text: bool
    # How many values each record has, or -1 for any number.
    length: int
    # The Feature message that stands in for a missing one, or nothing.
    default: bytes

    @classmethod
    def of(cls, name: str, kind: str, length: int, default: bytes) -> Wanted:
        return cls(name.encode(), _MEMBERS[kind], kind == "string", length, default)


def encoded_feature(kind: str, values: Sequence[Any], times: int = 1) -> bytes:
    if kind == "float":
        content = _record(1, np.array(values, "<f4").tobytes() * times)
    elif kind == "int64":
        content = _record(1, b"".join(varint(v & wire.MASK64) for v in values) * times)
    else:
        encoded = (v.encode() if kind == "string" else v for v in values)
        content = b"".join(_record(1, value) for value in encoded) * times
    return _record(_MEMBERS[kind], content)


def _record(number: int, content: bytes) -> bytes:
    return wire.tag(number, LENGTH) + varint(len(content)) + content


def read_wanted(
    records: Sequence[bytes | memoryview],
    wanted: tuple[Wanted, ...],
    place: Callable[[int], str],
) -> list[tuple[NDArray[Any], Any]]:
    """Each feature's values, flat. With them come the rows' splits, if its length varies."""
    found = native.read_wanted(records, wanted) if native else None
    if found is None:
        found = _read(records, wanted, place)
    return [
        (
            _array(values, each),
            np.frombuffer(splits, "<i8") if each.length < 0 else None,
        )
        for each, (values, splits) in zip(wanted, found)
    ]


def _array(values: bytearray | list[Any], wanted: Wanted) -> NDArray[Any]:
    if isinstance(values, list):
        return objects(values)
    return np.frombuffer(values, "<f4" if wanted.member == _FLOAT else "<i8")


def _read(
    records: Sequence[bytes | memoryview],
    wanted: tuple[Wanted, ...],
    place: Callable[[int], str],
) -> list[_Buffers]:
    columns = [_Values(each) for each in wanted]
    for row, record in enumerate(records):
        # One record that is declined does not slow down the rest.
        if native and (found := native.read_wanted([record], wanted)):
            for column, (values, _) in zip(columns, found):
                column.add_found(values)
            continue
        try:
            data = memoryview(record)
            entries = dict(_entries(data))
            for column in columns:
                column.add_row(data, entries.get(column.wanted.name, []))
        except DecodeError as error:
            error._add_to_reason(f", in {place(row)}")
            raise error from None
    return [column.buffers() for column in columns]


def _fields(data: Any, *spans: _Span) -> Iterator[tuple[int, _Span]]:
    """The number and content of each field that has a length."""
    for span in spans:
        for record in wire.records(data, *span):
            if record.wire_type == LENGTH:
                yield record.number, wire.content(data, record)


def _entries(data: memoryview) -> Iterator[tuple[bytes, list[_Span]]]:
    """Each name, with the parts of its Feature, which merge."""
    maps = [span for number, span in _fields(data, (0, len(data))) if number == 1]
    for entry in (span for number, span in _fields(data, *maps) if number == 1):
        name, parts = b"", []
        for number, (start, stop) in _fields(data, entry):
            if number == 1:
                name = bytes(data[start:stop])
            elif number == 2:
                parts.append((start, stop))
        yield name, parts


def _last_member(data: memoryview, parts: list[_Span]) -> tuple[int, list[_Span]]:
    """A Feature's member, or 0 if it has no kind, and the parts of that list."""
    member, lists = 0, []
    for number, span in _fields(data, *parts):
        if number == member:
            lists.append(span)
        elif number in _KINDS:
            member, lists = number, [span]
    return member, lists


class _Values:
    """One feature's values so far. Numbers are kept as runs of packed bytes."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self._items: list[Any] = []
        self._splits = [0]

    def add_found(self, values: bytearray | list[Any]) -> None:
        """A row that the native engine has read."""
        if isinstance(values, list):
            self._items += values
            count = len(values)
        else:
            self._items.append(values)
            count = len(values) // (4 if self.wanted.member == _FLOAT else 8)
        self._splits.append(self._splits[-1] + count)

    def add_row(self, data: memoryview, parts: list[_Span]) -> None:
        try:
            self._splits.append(self._splits[-1] + self._add_feature(data, parts))
        except DecodeError as error:
            name = f"feature {brief(self.wanted.name.decode())}"
            verb = "" if error.offset is None else "is damaged: "
            reason = f"{name} {verb}{error._bare_reason()}"
            raise DecodeError(reason, offset=error.offset) from None

    def _add_feature(self, data: Any, parts: list[_Span]) -> int:
        _, expected, _, length, default = self.wanted
        member, lists = _last_member(data, parts)
        if not member:
            if default:
                return self._add_feature(memoryview(default), [(0, len(default))])
            if length >= 0:
                raise DecodeError("is missing and has no default")
            return 0
        if member != expected:
            asked = "string" if self.wanted.is_text else _KINDS[expected]
            raise DecodeError(f"holds {_KINDS[member]} values, not {asked} ones")
        add = (self._add_bytes, self._add_floats, self._add_integers)[member - 1]
        records = (r for span in lists for r in wire.records(data, *span))
        count = sum(add(data, record) for record in records if record.number == 1)
        if length not in (-1, count):
            values = f"{count} value{'s' * (count != 1)}"
            raise DecodeError(f"has {values}, but its shape holds {length}")
        return count

    def _add_bytes(self, data: Any, record: wire.Record) -> int:
        if record.wire_type != LENGTH:
            return 0
        value = data[slice(*wire.content(data, record))]
        try:
            self._items.append(
                str(value, "utf-8") if self.wanted.is_text else bytes(value)
            )
        except UnicodeDecodeError:
            raise DecodeError("is not valid UTF-8") from None
        return 1

    def _add_floats(self, data: Any, record: wire.Record) -> int:
        if record.wire_type not in (LENGTH, wire.FIXED32):
            return 0
        start, stop = wire.content(data, record)
        if (stop - start) % 4:
            reason = f"{stop - start} bytes are not a whole number of floats"
            raise DecodeError(reason, offset=start)
        self._items.append(data[start:stop])
        return (stop - start) // 4

    def _add_integers(self, data: Any, record: wire.Record) -> int:
        if record.wire_type not in (LENGTH, wire.VARINT):
            return 0
        (position, stop), before = wire.content(data, record), len(self._items)
        while position < stop:
            value, position = wire.read_varint(data, position, stop)
            self._items.append(value.to_bytes(8, "little"))
        return len(self._items) - before

    def buffers(self) -> _Buffers:
        splits = bytearray(np.array(self._splits, "<i8").data)
        if self.wanted.member == _BYTES:
            return self._items, splits
        return bytearray().join(self._items), splits
