"""A batch of examples as a column for each feature that is found in it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .._arrow import Builder, Exported, Run, Unfit
from .._core import LENGTH, brief, table_of, varint, wire
from .._engine import native
from .._messages import Message

# Every row takes room in every column.
MOST_FEATURES = 10_000
# From a SequenceExample down to the values of one step.
_DEPTH = 5

# A feature's kind, by the number of its member. None is that of one with no values.
_KINDS = None, "bytes", "float", "int64"
ITEM_TYPES: dict[str | None, pa.DataType] = {
    None: pa.null(),
    "bytes": pa.binary(),
    "string": pa.string(),
    "float": pa.float32(),
    "int64": pa.int64(),
}


class Name(NamedTuple):
    """A feature list may have the name of a feature."""

    is_sequence: bool
    text: str

    def __str__(self) -> str:
        return f"feature {'list ' * self.is_sequence}{brief(self.text)}"

    def column_type(self, kind: str | None) -> pa.DataType:
        values = pa.list_(ITEM_TYPES[kind])
        return pa.list_(values) if self.is_sequence else values


class Found(NamedTuple):
    length: int
    kinds: dict[Name, str | None]
    arrays: dict[Name, pa.Array[Any]]


def changed_kind(index: int, name: Name, kind: str, expected: str) -> Unfit:
    return Unfit(index, f"{name} holds {kind} values, but its column {expected} ones")


class Examples(Builder[Found]):
    """`wanted` names the features to take, or is None for all."""

    def __init__(
        self, cls: type[Message], wanted: Collection[Name] | None, max_depth: int
    ) -> None:
        super().__init__(table_of(cls), max_depth, skips=wanted is not None)
        self._wanted = None
        if wanted is not None:
            self._wanted = {(name.is_sequence, name.text.encode()) for name in wanted}
        self._has_sequences = 2 in self.table.by_number

    def fill(self, parts: Sequence[Any]) -> Found | None:
        wanted = None if self._wanted is None else tuple(self._wanted)
        result = self.depth >= _DEPTH and native.fill_examples(
            parts, Run, wanted, self._has_sequences, MOST_FEATURES
        )
        if not result:
            return None
        columns, capsule = result
        kinds = {Name(is_sequence, text): _KINDS[n] for is_sequence, text, n in columns}
        schema = pa.schema([("", n.column_type(kind)) for n, kind in kinds.items()])
        batch = Exported(schema, capsule).batch()
        return Found(len(batch), kinds, dict(zip(kinds, batch.columns)))

    def build(self, messages: list[Any]) -> Found:
        kinds: dict[Name, str | None] = {}
        columns: dict[Name, list[Any]] = {}
        for index, message in enumerate(messages):
            for name, entry in self._entries(message):
                if name not in columns:
                    if self._wanted is None and len(columns) == MOST_FEATURES:
                        raise Unfit(index, TOO_MANY)
                    kinds[name], columns[name] = None, [None] * len(messages)
                features = entry.feature if name.is_sequence else [entry]
                lists = [_values(each, name, kinds, index) for each in features]
                columns[name][index] = lists if name.is_sequence else lists[0]
        arrays = {n: pa.array(columns[n], n.column_type(kinds[n])) for n in columns}
        return Found(len(messages), kinds, arrays)

    def _entries(self, message: Any) -> list[tuple[Name, Any]]:
        context = message.context if self._has_sequences else message.features
        lists = message.feature_lists if self._has_sequences else None
        maps = context.feature if context else {}, lists.feature_list if lists else {}
        return [
            (Name(is_sequence, text), entry)
            for is_sequence, entries in zip((False, True), maps)
            for text, entry in entries.items()
            if self._wants(is_sequence, text.encode())
        ]

    def _wants(self, is_sequence: bool, name: bytes) -> bool:
        return self._wanted is None or (is_sequence, name) in self._wanted

    def kept(self, data: bytes) -> bytes:
        parts: list[bytes] = []
        for number in self.table.by_number:
            for whole in _contents(data, number):
                entries = b"".join(
                    _record(1, entry)
                    for entry in _contents(whole, 1)
                    if self._wants(number == 2, [b"", *_contents(entry, 1)][-1])
                )
                parts.append(_record(number, entries))
        return b"".join(parts)


TOO_MANY = f"there are more than {MOST_FEATURES} features; choose some with features="


def _values(
    feature: Any, name: Name, kinds: dict[Name, str | None], index: int
) -> list[Any] | None:
    if feature.kind is None:
        return None
    member, values = feature.kind
    kind, expected = member.removesuffix("_list"), kinds[name]
    if expected is not None and kind != expected:
        raise changed_kind(index, name, kind, expected)
    kinds[name] = kind
    return list(values.value)


def _contents(data: bytes, number: int) -> list[bytes]:
    records = (
        record for record in wire.records(data) if record[:2] == (number, LENGTH)
    )
    return [data[slice(*wire.content(data, record))] for record in records]


def _record(number: int, content: bytes) -> bytes:
    return wire.tag(number, LENGTH) + varint(len(content)) + content
