"""Reading only the place at fault in JSON text that the native engine has declined.

The engine says where it stopped, and gives the lists and objects around that place. All
that lies before it is sound, so the reference reader finds the same error in those alone.
Positions here count bytes of UTF-8.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, TypeVar

from ..._core import DecodeError, Field, Table, table_of, within
from ..._engine import native
from ..._messages import Message, Registry
from ..input_text import placed
from ..reading import Members, Tail
from . import places, syntax
from .reader import JsonReader
from .scalars import repeated_key

_M = TypeVar("_M", bound=Message)

_SCALAR = re.compile(places.STRING.encode() + rb"|[^\s,\]}]++", re.DOTALL)
_FILLED = re.compile(rb"[\[{]\s*+[^\]}]")


class Level(NamedTuple):
    """A list or object around the place."""

    opener: int
    # How many items end before the place, and where the last of those ends.
    done: int
    resume: int
    # Of an object, every member. Of a list, the two elements after those that are done.
    keys: list[str]
    items: list[int]
    values: list[int]


def _outline(data: bytes, place: int) -> tuple[list[Level], int]:
    """The levels around a place, outermost first, and where the text's value ends.

    With bad syntax the end is 0, and the levels are those around the fault.
    """
    levels, end = native.outline_json(data, place)
    return [Level(*level) for level in reversed(levels)], end


def read_declined(
    cls: type[_M], text: str, registry: Registry | None, depth: int, ignore: bool
) -> _M | None:
    """Raise the text's error, or give its message. None leaves it to a whole reading."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    levels, end = _outline(data, len(data))
    if not end or data[end:].strip(b" \t\r\n"):
        _raise_syntax_error(table_of(cls), text, data, levels, end)
        return None
    stop: list[int] = []
    message = native.trace_json(cls, data, registry, depth, ignore, stop)
    if message is None and (levels := _outline(data, stop[0])[0]):
        reader = _LevelReader(cls, registry, ignore_unknown=ignore)
        reader.raise_error(text, data, levels, stop[0], depth)
    return message


def _raise_syntax_error(
    table: Table, text: str, data: bytes, levels: list[Level], end: int
) -> None:
    """Parse from the last whole value, with an empty string standing in for it."""
    lead, start, skipped = '""' if end else "", end, 0
    if levels:
        last = levels[-1]
        start, skipped = last.resume, max(last.done - 1, 0)
        if last.done:
            lead = f'{{{json.dumps(last.keys[-1])}:""' if last.keys else '[""'
    rest = data[start:].decode()
    part = lead + rest
    at_limit = len(levels) == syntax.DEEPEST
    after = len(lead) or 1
    try:
        syntax.load(part, syntax.next_opener(part, after) if at_limit else len(part))
    except syntax.Fault as fault:
        route = places.route_at(part, fault.index)
        if route and type(route[0]) is int:
            route[0] += skipped
        route[:0] = [up.keys[-1] if up.keys else up.done for up in levels[:-1]]
        index = len(text) - len(part) + fault.index
        raise within(fault.error(table, route, text, index), table.name) from None


class _Unread(Exception):
    """The reader has gone past the place where the engine stopped, and found no fault."""


class _LevelReader(JsonReader[_M]):
    """A value that is not a level is given as its position, and parsed if it is asked for."""

    def raise_error(
        self, text: str, data: bytes, levels: list[Level], stop: int, depth: int
    ) -> None:
        self._data, self._last = data, stop
        root = None
        for level in reversed(levels):
            root = self._container(level, root, stop)
        try:
            self.read_whole(root, depth)
        except _Unread:
            pass
        except DecodeError as error:
            index = len(data[: self._position(levels)].decode())
            raise placed(error, text, index) from None

    def _container(self, level: Level, inner: Any, stop: int) -> Any:
        is_list = self._data[level.opener] == ord("[")
        values: list[Any] = level.values.copy()
        current = 0 if is_list else level.done
        if current < len(values) and level.items[current] <= stop:
            self._last = max(self._last, values[current])
            if inner is not None:
                values[current] = inner
        if is_list:
            return Tail(values, level.done)
        members = Members(zip(level.keys, values), level.done)
        if len(members) < len(values):
            return repeated_key(level.keys)
        # An Any looks at these out of their order.
        for key in ("@type", "value"):
            given = members.get(key)
            if type(given) is int and (
                key == "@type" or not _FILLED.match(self._data, given)
            ):
                members[key] = self._parsed(given)
        return members

    def _parsed(self, position: int) -> Any:
        """A list or object that is no level is sound, and so an empty one will do."""
        if (first := self._data[position]) in b"[{":
            return [] if first == ord("[") else {}
        token = _SCALAR.match(self._data, position)
        assert token is not None
        return syntax.scalar(token[0])

    def _given(self, given: Any) -> Any:
        if type(given) is not int:
            return given
        if given > self._last:
            raise _Unread
        return self._parsed(given)

    def _position(self, levels: list[Level]) -> int:
        """Where the error's route leads. Of a repeated key, the last."""
        if not self.route:
            return levels[0].opener
        level, step = levels[len(self.route) - 1], self.route[-1]
        if type(step) is int:
            return level.values[step - level.done]
        index = -1 - level.keys[::-1].index(step)
        return (level.items if self.key_at_fault else level.values)[index]

    def field(self, field: Field, given: Any, depth: int) -> Any:
        return super().field(field, self._given(given), depth)

    def value(self, field: Field, given: Any, depth: int) -> Any:
        return super().value(field, self._given(given), depth)

    def message(self, table: Table, data: Any, depth: int) -> Any:
        return super().message(table, self._given(data), depth)
