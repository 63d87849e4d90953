"""The walk behind `diff`, and the text of each difference."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from .._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    DecodeError,
    EncodeError,
    Field,
    Key,
    Table,
    format_path,
    table_of,
    with_stack,
)
from .._engine import engine, same_floats, same_unknown, unknown_by_number
from .._formats import ANY, Lookup, parse_unknown, split_unknown
from .._messages import Message, Registry, unseen, value_repr
from .result import Difference
from .secrets import may_be_secret

# Asking `==` first skips equal children quickly, but walks unequal ones once a level.
_LEVELS_ASKED_FIRST = 8
_LONG_TEXT = 80
_CONTEXT = 20
# An open `Any` or extension holds all the bytes below it. Together they may hold this
# many times the outermost one's, beyond an amount that costs little.
_MOST_COPIES, _FEW_BYTES = 5, 2**18


def differences(
    left: Message, right: Message, registry: Registry | None
) -> list[Difference]:
    lookup = Lookup(type(left), registry)
    return with_stack(lambda: _Walk(lookup).run(left, right))


class _Walk:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.found: list[Difference] = []
        self.open_sizes: list[int] = []
        self.open_extensions = 0

    def run(self, left: Message, right: Message) -> list[Difference]:
        self.message("", left, right, 0)
        return self.found

    def report(self, path: str, left: Any, right: Any, text: str) -> None:
        self.found.append(Difference(path, left, right, text))

    def message(self, path: str, left: Message, right: Message, level: int) -> None:
        # `==` would parse the extensions below once more for each level.
        asks_first = level < _LEVELS_ASKED_FIRST and not self.open_extensions
        if left is right or (asks_first and engine.equal(left, right)):
            return
        if level > DEPTH_CEILING:
            raise EncodeError(TOO_DEEP_TO_WALK)
        table = table_of(type(left))
        if table.full_name == ANY:
            self.any(path, table, left, right, level)
        else:
            for field in table.fields:
                ours = getattr(left, field.attribute)
                theirs = getattr(right, field.attribute)
                if ours is not theirs:
                    self.field(_below(path, field.name), field, ours, theirs, level)
        unknown = engine.get_unknown(left), engine.get_unknown(right)
        if unknown[0] != unknown[1]:
            self.unknown(path, table, *unknown, level)

    def field(self, path: str, field: Field, left: Any, right: Any, level: int) -> None:
        start = len(self.found)
        if field.singular:
            self.value(path, field, left, right, level)
        elif field.repeated:
            for index, ours, theirs in _aligned(field, left, right):
                if ours is not theirs:
                    self.value(f"{path}[{index}]", field, ours, theirs, level)
        else:
            for key in left | right:
                ours, theirs = left.get(key), right.get(key)
                self.value(path + format_path([Key(key)]), field, ours, theirs, level)
        # A map's keys and the paths inside a message would tell part of the secret.
        if field.redacted and len(self.found) > start:
            del self.found[start:]
            self.report(path, left, right, _redacted_text(left, right))

    def value(self, path: str, field: Field, left: Any, right: Any, level: int) -> None:
        if field.kind == "message" and _both(field.cls, left, right):
            self.message(path, left, right, level + 1)
        elif not _same(field, left, right):
            self.report(path, left, right, self.values_text(field, left, right))

    def values_text(self, field: Field, left: Any, right: Any) -> str:
        if _both(str, left, right) or _both(bytes, left, right):
            return _texts(left, right)
        nothing = "<unset>" if field.singular else "<absent>"
        find = self.lookup.packed_class
        return " != ".join(
            nothing if v is None else value_repr(field, v, find) for v in (left, right)
        )

    @contextlib.contextmanager
    def opening(self, left: bytes, right: bytes) -> Iterator[bool]:
        """Around the parsing of some bytes. Gives whether there is room for that."""
        sizes = self.open_sizes
        sizes.append(len(left) + len(right))
        yield sum(sizes) <= _FEW_BYTES + _MOST_COPIES * sizes[0]
        sizes.pop()

    def any(self, path: str, table: Table, left: Any, right: Any, level: int) -> None:
        with self.opening(left.value, right.value) as has_room:
            if has_room and self.packed(path, left, right, level):
                return
        url = table.by_name["type_url"]
        self.value(_below(path, url.name), url, left.type_url, right.type_url, level)
        if left.value != right.value:
            text = f"{unseen(left.value)} != {unseen(right.value)}"
            self.report(_below(path, "value"), left.value, right.value, text)

    def packed(self, path: str, left: Any, right: Any, level: int) -> bool:
        """Compare what two `Any` hold, and say whether that explained a difference."""
        if left.type_url != right.type_url or left.value == right.value:
            return False
        if (cls := self.lookup.packed_class(left.type_url)) is None:
            return False
        try:
            ours, theirs = cls.decode(left.value), cls.decode(right.value)
        except DecodeError:
            return False
        start, name = len(self.found), f"[{table_of(cls).full_name}]"
        self.message(_below(path, name), ours, theirs, level + 1)
        return len(self.found) > start

    def unknown(
        self, path: str, table: Table, left: bytes, right: bytes, level: int
    ) -> None:
        """Extensions go by value, or by their records where that shows no difference."""
        start = len(self.found)
        with self.opening(left, right) as has_room:
            if has_room:
                self.parsed(path, table, left, right, level)
        if len(self.found) == start and not same_unknown(table, left, right):
            self.records(path, table, left, right)

    def parsed(
        self, path: str, table: Table, left: bytes, right: bytes, level: int
    ) -> None:
        try:
            ours, our_rest = split_unknown(table, left, self.lookup, DEFAULT_DEPTH)
            theirs, their_rest = split_unknown(table, right, self.lookup, DEFAULT_DEPTH)
        except EncodeError:
            return
        self.open_extensions += 1
        self.extensions(path, dict(ours), dict(theirs), level)
        self.open_extensions -= 1
        self.records(path, table, our_rest, their_rest)

    def extensions(
        self, path: str, left: dict[Any, Any], right: dict[Any, Any], level: int
    ) -> None:
        for extension in sorted(left | right, key=lambda extension: extension.number):
            field = extension._field
            unset: Any = [] if field.repeated else None
            ours, theirs = left.get(extension, unset), right.get(extension, unset)
            self.field(_below(path, field.name), field, ours, theirs, level)

    def records(self, path: str, table: Table, left: bytes, right: bytes) -> None:
        ours, theirs = unknown_by_number(left), unknown_by_number(right)
        for number in sorted(ours | theirs):
            pairs = itertools.zip_longest(ours.get(number, ()), theirs.get(number, ()))
            for index, raw in enumerate(pairs):
                if raw[0] != raw[1]:
                    one, other = (data and parse_unknown(data)[0] for data in raw)
                    place = _below(path, f"<unknown {number}>[{index}]")
                    if may_be_secret(table, number):
                        text = " != ".join(unseen(r) if r else "<absent>" for r in raw)
                    else:
                        text = _records_text(raw, one, other)
                    self.report(place, one, other, text)


def _below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _both(cls: type, left: object, right: object) -> bool:
    return isinstance(left, cls) and isinstance(right, cls)


def _same(field: Field, left: Any, right: Any) -> bool:
    if left is None or right is None:
        return left is right
    if field.kind in ("float", "double"):
        return same_floats(field, left, right)
    return bool(left == right)


def _aligned(field: Field, left: list[Any], right: list[Any]) -> list[Any]:
    """Each index with its two elements, leaving out the tail that both lists share.

    So one insertion is one difference, and not one for every element after it.
    """
    tail = 0
    if len(left) != len(right):
        shorter = min(len(left), len(right))
        head = 0
        while head < shorter and _same(field, left[head], right[head]):
            head += 1
        while head + tail < shorter and _same(field, left[~tail], right[~tail]):
            tail += 1
    pairs = itertools.zip_longest(left[: len(left) - tail], right[: len(right) - tail])
    return [(index, *pair) for index, pair in enumerate(pairs)]


def _redacted_text(left: Any, right: Any) -> str:
    return " != ".join("<unset>" if v is None else "<redacted>" for v in (left, right))


def _records_text(raw: tuple[Any, Any], left: Any, right: Any) -> str:
    if left and right:
        if left.value == right.value:
            return "records " + _texts(*raw)
        if _both(bytes, left.value, right.value):
            return _texts(left.value, right.value)
    sides = ("<absent>" if v is None else _excerpt(v.value, 0) for v in (left, right))
    return " != ".join(sides)


def _texts(left: Any, right: Any) -> str:
    """Two strings or two bytes. Long ones are shown from near where they part."""
    if max(len(left), len(right)) <= _LONG_TEXT:
        return f"{left!r} != {right!r}"
    parted = (index for index, (a, b) in enumerate(zip(left, right)) if a != b)
    index = next(parted, min(len(left), len(right)))
    start = max(0, index - _CONTEXT)
    return f"{_excerpt(left, start)} != {_excerpt(right, start)}, from index {index}"


def _excerpt(value: str | bytes | int, start: int) -> str:
    if isinstance(value, int):
        return str(value)
    end = start + _LONG_TEXT
    return f"{'...' * (start > 0)}{value[start:end]!r}{'...' * (end < len(value))}"
