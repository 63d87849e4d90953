"""A field's value in words, on one line that is safe for a terminal."""

import itertools
import re
import struct
from collections.abc import Iterator

from protosmith import DecodeError
from protosmith._core import Field, members_by_number, shortest_float, wire

from . import schemaless
from .tree import Node

_CHARACTERS = 100
_BYTES = 16
_NUMBERS = 8
_ESCAPES = {'"': '\\"', "\\": "\\\\"}
_CONTINUATION = bytes(range(0x80, 0x100))
_ENDLESS_VARINT = re.compile(rb"[\x80-\xff]{10}")


def flaw(data: bytes, node: Node) -> str | None:
    """What would make `decode` refuse a value that is whole as a record."""
    field = node.typed
    if field is None or node.cut or node.nests or node.wire_type != wire.LENGTH:
        return None
    value = data[node.start : node.stop]
    if field.kind == "string" and field.verified and schemaless.text_of(value) is None:
        return "the string is not valid UTF-8"
    if field.packable and not _is_whole_run(field.kind, value):
        return f"the bytes are not a whole run of {field.kind} values"
    return None


def _is_whole_run(kind: str, value: bytes) -> bool:
    if kind in wire.FIXED_FORMATS:
        return len(value) % struct.calcsize(wire.FIXED_FORMATS[kind]) == 0
    return value[-1:] < b"\x80" and not _ENDLESS_VARINT.search(value)


class Speller:
    """Long values are cut, with `...`, unless `full`."""

    def __init__(self, full: bool) -> None:
        self._full = full

    def value(self, data: bytes, node: Node) -> str:
        if node.nests:
            return _heading(node)
        value = data[node.start : node.stop]
        field = node.typed
        if field is None:
            return self._guessed(node, value)
        if field.kind == "message" or field.entry is not None:
            return f"{self._bytes(value)} (too deep to show)"
        if field.kind == "string":
            return self._text(value.decode(errors="surrogateescape"))
        if field.kind == "bytes":
            return self._text_or_none(node, value) or self._bytes(value)
        if node.wire_type == wire.LENGTH:
            return self._run(field.kind, value, field)
        return next(_numbers(field.kind, value, field))

    def _guessed(self, node: Node, value: bytes) -> str:
        if node.wire_type == wire.VARINT:
            return schemaless.varint(wire.read_varint(value, 0, len(value))[0])
        if node.wire_type in (wire.FIXED32, wire.FIXED64):
            return schemaless.fixed(value)
        if text := self._text_or_none(node, value):
            return text
        kind = schemaless.packed_kind(value)
        reading = f" (packed {kind} {self._run(kind, value, None)})" if kind else ""
        return self._bytes(value) + reading

    def _text_or_none(self, node: Node, value: bytes) -> str | None:
        if not schemaless.is_mostly_text(value):
            return None
        text = schemaless.text_of(value, cut=node.cut is not None)
        return None if text is None else self._text(text)

    def _text(self, text: str) -> str:
        shown = text if self._full else text[:_CHARACTERS]
        ending = "..." if len(shown) < len(text) else ""
        return f'"{"".join(map(_escaped, shown))}"{ending}'

    def _bytes(self, value: bytes) -> str:
        shown = value if self._full else value[:_BYTES]
        return f"<{shown.hex(' ')}{' ...' if len(shown) < len(value) else ''}>"

    def _run(self, kind: str, value: bytes, field: Field | None) -> str:
        limit = None if self._full else _NUMBERS
        shown = list(itertools.islice(_numbers(kind, value, field), limit))
        if kind in wire.FIXED_FORMATS:
            count = len(value) // struct.calcsize(wire.FIXED_FORMATS[kind])
        else:
            count = len(value.translate(None, _CONTINUATION))
        if count > len(shown):
            shown.append(f"... {count - len(shown)} more")
        return f"[{', '.join(shown)}]"


def _heading(node: Node) -> str:
    if node.table is None:
        return "group" if node.wire_type == wire.START_GROUP else "message"
    return node.table.name


def _escaped(character: str) -> str:
    if character.isprintable():
        return _ESCAPES.get(character, character)
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) & 0xFF:02x}"
    if "\x80" <= character <= "\xff":
        # `\x` would look like a byte that is not UTF-8.
        return f"\\u{ord(character):04x}"
    return character.encode("unicode_escape").decode()


def _numbers(kind: str, value: bytes, field: Field | None) -> Iterator[str]:
    """Each whole value in the bytes."""
    if kind in wire.FIXED_FORMATS:
        layout = struct.Struct("<" + wire.FIXED_FORMATS[kind])
        whole = memoryview(value)[: len(value) - len(value) % layout.size]
        for (number,) in layout.iter_unpack(whole):
            yield str(shortest_float(number) if kind == "float" else number)
        return
    pos = 0
    while pos < len(value):
        try:
            number, pos = wire.read_varint(value, pos, len(value))
        except DecodeError:
            return
        yield _varint(kind, number, field)


def _varint(kind: str, number: int, field: Field | None) -> str:
    if kind == "bool":
        return "true" if number else "false"
    bits = 64 if kind.endswith("64") else 32
    number &= (1 << bits) - 1
    if kind.startswith("sint"):
        number = number >> 1 ^ -(number & 1)
    elif not kind.startswith("uint") and number >> (bits - 1):
        number -= 1 << bits
    if field is not None and kind == "enum":
        member = members_by_number(field.cls).get(number)
        return str(number) if member is None else member.proto_name
    return str(number)
