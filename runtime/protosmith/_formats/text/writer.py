"""A message as text format, laid out as Google's printers do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core import (
    DecodeError,
    EncodeError,
    Field,
    Key,
    Table,
    checked_items,
    from_root,
    plain_elements,
    table_of,
    wire,
    within,
    within_any,
    within_field,
)
from ..._engine import engine
from ..._messages import Extension, Message, Registry, set_item_name
from ..lookup import ANY, Lookup
from ..names import derived, text_name
from ..writing import Unpacker, as_decoded, below
from . import scalars
from .tokens import TYPE_URL

# What comes before a field's value, and what spells the value; None for a message.
_Step = tuple[str, Callable[[Any], str] | None]


def to_text(
    message: Message,
    registry: Registry | None,
    depth: int,
    *,
    one_line: bool,
    print_unknown: bool,
) -> str:
    def attempt() -> str:
        writer = _Writer(Lookup(type(message), registry), one_line, print_unknown)
        writer.message(message, "", depth)
        if one_line:
            return " ".join(writer.lines)
        return "\n".join([*writer.lines, ""])

    return from_root(message, attempt)


def _step(name: str, field: Field) -> _Step:
    if field.kind == "message" or field.entry is not None:
        return f"{name} {{", None
    spell = scalars.writer(field)
    if field.kind == "string" and not field.verified:
        return f"{name}: ", lambda value: spell(as_decoded(value))
    return f"{name}: ", spell


def _plan(table: Table) -> dict[Field, _Step]:
    return {field: _step(text_name(table, field), field) for field in table.fields}


def _extension_step(extension: Extension[Any, Any]) -> _Step:
    name = set_item_name(extension) or extension.full_name
    return _step(f"[{name}]", extension._field)


class _Writer:
    def __init__(self, lookup: Lookup, one_line: bool, print_unknown: bool) -> None:
        self.lookup = lookup
        self.unpacker = Unpacker(lookup)
        self.print_unknown = print_unknown
        self.indent = "" if one_line else "  "
        self.lines: list[str] = []
        # Inside an Any, map order is part of the bytes that reading back must give.
        self.sorts_maps = True

    def message(self, message: Message, pad: str, depth: int) -> None:
        table = table_of(type(message))
        if table.full_name == ANY and self._expanded_any(message, pad, depth):
            return
        plan = table.derived.get(_plan) or derived(table, _plan)
        present = engine.set_fields(message)
        if not table.extension_ranges and not self.print_unknown:
            return self._fields(plan, present, pad, depth)
        extensions, unknown = self.unpacker.split(table, message, depth)
        if extensions:
            plan = plan | {e._field: _extension_step(e) for e, _ in extensions}
            present += [(extension._field, value) for extension, value in extensions]
            present.sort(key=lambda pair: pair[0].number)
        self._fields(plan, present, pad, depth)
        if self.print_unknown:
            self._unknown(unknown, 0, len(unknown), pad, depth)

    def _fields(
        self,
        plan: dict[Field, _Step],
        present: list[tuple[Field, Any]],
        pad: str,
        depth: int,
    ) -> None:
        lines = self.lines
        try:
            for field, value in present:
                label, spell = plan[field]
                if spell is None:
                    if field.singular:
                        lines.append(pad + label)
                        self.message(value, pad + self.indent, below(depth))
                        lines.append(pad + "}")
                    elif field.repeated:
                        self._messages(field, label, value, pad, depth)
                    else:
                        self._map(field, label, value, pad, depth)
                elif field.singular:
                    lines.append(f"{pad}{label}{spell(value)}")
                else:
                    start = pad + label
                    for element in plain_elements(field, value):
                        lines.append(start + spell(element))
        except EncodeError as error:
            raise within_field(error, field) from None

    def _messages(
        self, field: Field, label: str, values: list[Any], pad: str, depth: int
    ) -> None:
        lines, inner = self.lines, pad + self.indent
        start, end = pad + label, pad + "}"
        for index, value in enumerate(plain_elements(field, values)):
            lines.append(start)
            try:
                self.message(value, inner, below(depth))
            except EncodeError as error:
                raise within(error, index) from None
            lines.append(end)

    def _map(
        self, field: Field, label: str, items: dict[Any, Any], pad: str, depth: int
    ) -> None:
        assert field.entry is not None
        key_field, value_field = field.entry.fields
        plan, inner = derived(field.entry, _plan), pad + self.indent
        # In the order of their bytes, as deterministic encoding has them.
        entries = {_order(key): (key, v) for key, v in checked_items(field, items)}
        for order in sorted(entries) if self.sorts_maps else entries:
            key, value = entries[order]
            self.lines.append(pad + label)
            try:
                pair = [(key_field, key), (value_field, value)]
                self._fields(plan, pair, inner, below(depth))
            except EncodeError as error:
                error._replace_steps(1, Key(key))
                raise
            self.lines.append(pad + "}")

    def _expanded_any(self, message: Any, pad: str, depth: int) -> bool:
        """Print an Any's content if it can be read. Its plain fields serve otherwise."""
        cls = self.lookup.packed_class(message.type_url)
        if cls is None or depth == 0 or not TYPE_URL.fullmatch(message.type_url):
            return False
        try:
            payload = self.unpacker.content(message, cls, depth - 1)
        except DecodeError:
            return False
        self.lines.append(f"{pad}[{message.type_url}] {{")
        sorted_outside, self.sorts_maps = self.sorts_maps, False
        try:
            self.message(payload, pad + self.indent, depth - 1)
        except EncodeError as error:
            raise within_any(error, cls._declaration.full_name) from None
        self.sorts_maps = sorted_outside
        self.lines.append(pad + "}")
        if self.print_unknown and (unknown := engine.get_unknown(message)):
            self._unknown(unknown, 0, len(unknown), pad, depth)
        return True

    def _unknown(self, data: bytes, pos: int, end: int, pad: str, depth: int) -> int:
        """Print records up to `end`, or the end of their group. Returns what follows."""
        while pos < end:
            key, pos = wire.read_tag(data, pos, end)
            label, wire_type = f"{pad}{key >> 3}", key & 7
            if wire_type == wire.END_GROUP:
                break
            if wire_type == wire.START_GROUP:
                pos = self._unknown_block(label, data, pos, end, pad, depth)
            elif wire_type == wire.VARINT:
                value, pos = wire.read_varint(data, pos, end)
                self.lines.append(f"{label}: {value}")
            elif wire_type == wire.LENGTH:
                start, pos = wire.read_length(data, pos, end)
                if _is_message(data, start, pos, depth):
                    self._unknown_block(label, data, start, pos, pad, depth)
                else:
                    self.lines.append(
                        f"{label}: {scalars.write_bytes(data[start:pos])}"
                    )
            else:
                start, pos = pos, wire.skip_value(data, pos, end, key, 0)
                self.lines.append(f"{label}: 0x{data[start:pos][::-1].hex()}")
        return pos

    def _unknown_block(
        self, label: str, data: bytes, pos: int, end: int, pad: str, depth: int
    ) -> int:
        self.lines.append(label + " {")
        pos = self._unknown(data, pos, end, pad + self.indent, below(depth))
        self.lines.append(pad + "}")
        return pos


def _order(key: Any) -> Any:
    return key.encode(errors="surrogateescape") if type(key) is str else key


def _is_message(data: bytes, pos: int, end: int, depth: int) -> bool:
    """Whether some bytes parse as a child that `depth` leaves room for."""
    if pos == end or depth == 0:
        return False
    try:
        while pos < end:
            key, pos = wire.read_tag(data, pos, end)
            pos = wire.skip_value(data, pos, end, key, depth - 1)
    except DecodeError:
        return False
    return True
