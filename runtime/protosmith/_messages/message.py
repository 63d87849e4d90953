"""The base of generated messages."""

from __future__ import annotations

import copyreg
from collections.abc import Iterator
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Self,
    TypeVar,
    dataclass_transform,
    overload,
)

from .. import _upward
from .._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    Buffer,
    Declaration,
    DecodeError,
    EncodeError,
    Reader,
    Writer,
    depth_limit,
    table_of,
    type_error,
    wire,
    within,
)
from .._engine import engine, refuse_keyword, refuse_rival_members
from . import instances, pretty_printing
from .buffers import as_bytes, read_frame, without_copy, write_into
from .conversions import conversion_for
from .extension_storage import share_extensions
from .for_fastapi import PydanticSerializer
from .message_class import MessageType
from .reprs import message_repr, outline
from .signatures import Init

if TYPE_CHECKING:
    from .._upward import Registry


_M = TypeVar("_M", bound="Message")


@dataclass_transform(kw_only_default=True)
class Message(engine.Base, metaclass=MessageType):
    """A protobuf message. Build one with keywords, or parse one with `decode`."""

    __module__ = "protosmith"
    __hash__ = None  # type: ignore[assignment]

    if TYPE_CHECKING:
        # Not at run time, where `get_type_hints` would list them among the fields.
        _declaration: ClassVar[Declaration]
        _stands_for: ClassVar[str]
        _conversion_for: ClassVar[Any]
    else:
        __dict__ = instances.DICT
        __class__ = instances.CLASS
        __init__ = Init()

    # For a well-known type, what its fields also take: "json", or a class of `datetime`.
    _stands_for = ""
    _conversion_for = classmethod(conversion_for)

    @engine.method
    def encode(
        self,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> bytes:
        """Return the wire bytes: fields in number order, then unknown ones.

        `partial` allows unset required fields. `deterministic` sorts maps by key.
        """
        return engine.encode(self, partial, deterministic, depth_limit(max_depth))

    def encode_into(
        self,
        buffer: Buffer | Writer,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> int:
        """Append to a bytearray or binary file, or fill a writable view.

        Returns the number of bytes. On an error nothing is written.
        """
        depth = depth_limit(max_depth)
        return _write_into(
            self, buffer, engine.encode_in_parts(self, partial, deterministic, depth)
        )

    @overload
    def encode_length_delimited(
        self,
        buffer: None = None,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> bytes: ...

    @overload
    def encode_length_delimited(
        self,
        buffer: Buffer | Writer,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> int: ...

    def encode_length_delimited(
        self,
        buffer: Buffer | Writer | None = None,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> bytes | int:
        """Like `encode`, or `encode_into` given a buffer, after a varint length."""
        depth = depth_limit(max_depth)
        parts = engine.encode_in_parts(self, partial, deterministic, depth)
        parts.insert(0, wire.varint(sum(map(len, parts))))
        return b"".join(parts) if buffer is None else _write_into(self, buffer, parts)

    @engine.method
    def encoded_len(self, *, max_depth: int = DEFAULT_DEPTH) -> int:
        """Return `len(self.encode(partial=True))`."""
        return engine.encoded_size(self, True, False, depth_limit(max_depth))

    @classmethod
    @engine.class_method
    def decode(
        cls, data: Buffer, *, max_depth: int = DEFAULT_DEPTH, copy: bool = True
    ) -> Self:
        """Parse wire bytes. Every fault is raised here, as a DecodeError.

        With `copy=False`, a buffer such as an `mmap` is kept in place of a copy, and must
        not be changed while the message or any part of it lives.
        """
        given = as_bytes(data) if copy else without_copy(data)
        return engine.decode(cls, given, depth_limit(max_depth))

    @classmethod
    @engine.class_method
    def decode_length_delimited(
        cls, source: Buffer | Reader, *, max_depth: int = DEFAULT_DEPTH
    ) -> Self:
        """Parse the first message of some bytes, or the next one of a binary file.

        Raises EOFError at a clean end, and DecodeError at a cut one.
        """
        depth = depth_limit(max_depth)
        data, prefix = _read_frame(cls, source)
        try:
            return engine.decode(cls, data, depth)
        except DecodeError as error:
            raise _shifted(error, prefix) from None

    def merge(self, source: Buffer | Self, *, max_depth: int = DEFAULT_DEPTH) -> None:
        """Merge wire bytes or another message in. A failed merge changes nothing."""
        depth = depth_limit(max_depth)
        if isinstance(source, Message):
            _check_same_type(self, source)
            source = engine.encode(source, True, False, depth)
        engine.merge(self, as_bytes(source), depth)

    def merge_length_delimited(
        self, source: Buffer | Reader, *, max_depth: int = DEFAULT_DEPTH
    ) -> None:
        """Merge the message that `decode_length_delimited` would read."""
        depth = depth_limit(max_depth)
        data, prefix = _read_frame(type(self), source)
        try:
            engine.merge(self, data, depth)
        except DecodeError as error:
            raise _shifted(error, prefix) from None

    def merge_field(
        self,
        number: int,
        wire_type: int,
        data: Buffer,
        *,
        max_depth: int = DEFAULT_DEPTH,
    ) -> None:
        """Merge one field. `data` is exactly what follows its tag on the wire."""
        depth = depth_limit(max_depth)
        try:
            tag, record = _one_record(number, wire_type, data)
        except DecodeError as error:
            raise within(error, table_of(type(self)).name) from None
        try:
            engine.merge(self, record, depth)
        except DecodeError as error:
            raise _shifted(error, -len(tag)) from None

    def clear(self) -> None:
        """Unset every field, leaving the old lists, dicts and children as they are."""
        engine.assign(self, engine.blank(type(self)))

    @engine.method
    def clone(self) -> Self:
        """Return a deep copy."""
        return engine.clone(self)

    def clone_from(self, other: Self) -> None:
        """Become a deep copy of `other`."""
        _check_same_type(self, other)
        engine.assign(self, engine.clone(other))

    @engine.method
    def to_json(
        self,
        *,
        indent: int | None = None,
        print_defaults: bool = False,
        schema_names: bool = False,
        enums_as_numbers: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> str:
        """Return ProtoJSON, on one line unless `indent` is given.

        `print_defaults` adds the empty and zero fields that have no presence.
        `schema_names` writes `snake_case` keys as the schema does, not in camel case.
        """
        flags = print_defaults, schema_names, enums_as_numbers
        depth = depth_limit(max_depth)
        return _upward.json.to_json(self, registry, depth, indent, *flags)

    @classmethod
    @engine.class_method
    def from_json(
        cls,
        text: str | Buffer,
        *,
        ignore_unknown: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> Self:
        """Parse ProtoJSON. `ignore_unknown` skips unknown fields and enum names."""
        depth = depth_limit(max_depth)
        return _upward.json.from_json(
            cls, text, registry, depth, ignore_unknown=ignore_unknown
        )

    @engine.method
    def to_text(
        self,
        *,
        one_line: bool = False,
        print_unknown: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> str:
        """Return text format. `print_unknown` adds unknown fields, by number."""
        depth = depth_limit(max_depth)
        return _upward.text.to_text(
            self, registry, depth, one_line=one_line, print_unknown=print_unknown
        )

    @classmethod
    @engine.class_method
    def from_text(
        cls,
        text: str | Buffer,
        *,
        ignore_unknown: bool = False,
        merge: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> Self:
        """Parse text format. `ignore_unknown` skips unknown fields and enum names.

        `merge` lets a singular field repeat: the last scalar wins, and messages merge.
        """
        depth = depth_limit(max_depth)
        return _upward.text.from_text(
            cls, text, registry, depth, ignore_unknown=ignore_unknown, merge=merge
        )

    @engine.method
    def to_dict(
        self,
        *,
        json: bool = False,
        print_defaults: bool = False,
        schema_names: bool = False,
        enums_as_numbers: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> Any:
        """Return the set fields as a new dict of native values, under schema names.

        A Struct, ListValue or Value is its plain data, and a Value with no kind raises
        EncodeError. `json` gives what `to_json` would print instead, as objects. The
        other options are `to_json`'s.
        """
        depth = depth_limit(max_depth)
        writer = _upward.json.JsonWriter if json else _upward.dicts.DictWriter
        flags = print_defaults, schema_names, enums_as_numbers
        return writer(self, registry, *flags).write(depth)

    @classmethod
    @engine.class_method
    def from_dict(
        cls,
        data: object,
        *,
        json: bool = False,
        ignore_unknown: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> Self:
        """Build from what `to_dict` returns or a constructor takes, sharing nothing.

        None is null for a singular Value, and leaves any other field unset.
        """
        depth = depth_limit(max_depth)
        reader = _upward.json.JsonReader if json else _upward.dicts.DictReader
        return reader(cls, registry, ignore_unknown=ignore_unknown).read(data, depth)

    def __bytes__(self) -> bytes:
        return engine.encode(self, False, False, DEFAULT_DEPTH)

    @engine.method
    def __eq__(self, other: object) -> bool:
        if getattr(type(other), "_declaration", None) is not self._declaration:
            return NotImplemented
        return engine.equal(self, other)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        pretty_printing.offer_to_pprint(Message.__repr__)
        return message_repr(self)

    def _outline(self) -> pretty_printing.Shown:
        return outline(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        pretty_printing.for_ipython(self._outline(), printer)

    def __rich_repr__(self) -> Iterator[Any]:
        return pretty_printing.for_rich(self._outline())

    def __copy__(self) -> Self:
        # Reading makes the native engine build what both copies are to share.
        for field in table_of(type(self)).fields:
            getattr(self, field.attribute)
        copy = engine.blank(type(self))
        engine.assign(copy, self)
        if self._declaration.extension_ranges:
            share_extensions(copy, self)
        instances.set_own_state(copy, instances.own_state(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy = engine.clone(self)
        if own := instances.own_state(self):
            from copy import deepcopy  # here, to keep start-up short

            memo[id(self)] = copy
            instances.set_own_state(copy, deepcopy(own, memo))
        return copy

    def __replace__(self, /, **changes: Any) -> Self:
        table = table_of(type(self))
        refuse_rival_members(table, changes)
        copy = self.__copy__()
        # Unsetting goes first, so that `a=None, b=1` leaves b set in either order.
        for name in sorted(changes, key=lambda name: changes[name] is not None):
            if name not in table.by_attribute:
                refuse_keyword(table, name)
            if changes[name] is None:
                delattr(copy, name)
            else:
                setattr(copy, name, changes[name])
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        data = engine.encode(self, True, False, DEPTH_CEILING)
        own = instances.own_state(self)
        state = (data, own) if own else data
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: bytes | tuple[bytes, dict[str, Any]]) -> None:
        data, own = state if isinstance(state, tuple) else (state, {})
        instances.set_own_state(self, own)
        engine.assign(self, engine.decode(type(self), data, DEPTH_CEILING))

    __pydantic_serializer__ = PydanticSerializer()

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any, /) -> Any:
        return _upward.pydantic.core_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any, /) -> Any:
        return _upward.pydantic.json_schema(cls, handler)


def as_instance(cls: type[_M], message: Any) -> _M:
    """The message as a user's subclass, made like `decode` does: without `__init__`."""
    if cls is table_of(cls).cls:
        return message  # type: ignore[no-any-return]
    result = engine.blank(cls)
    engine.assign(result, message)
    return result


def _check_same_type(message: Message, other: object) -> None:
    expected = message._declaration.cls
    if not issubclass(type(other), expected):
        raise type_error(expected.__qualname__, other)


def _write_into(
    message: Message, buffer: Buffer | Writer, parts: list[bytes | memoryview]
) -> int:
    try:
        return write_into(buffer, parts)
    except EncodeError as error:
        raise within(error, table_of(type(message)).name) from None


def _read_frame(cls: type[Message], source: Buffer | Reader) -> tuple[bytes, int]:
    try:
        return read_frame(source)
    except DecodeError as error:
        raise within(error, table_of(cls).name) from None


def _shifted(error: DecodeError, distance: int) -> DecodeError:
    error.offset = max(0, (error.offset or 0) + distance)
    return error


def _one_record(number: int, wire_type: int, data: Buffer) -> tuple[bytes, bytes]:
    """A field's tag and its whole record, refusing bytes after the value."""
    if not 1 <= number <= wire.MAX_NUMBER:
        raise DecodeError(f"{number} is not a valid field number", offset=0)
    if not 0 <= wire_type <= wire.FIXED32:
        raise DecodeError(f"{wire_type} is not a valid wire type", offset=0)
    value = as_bytes(data)
    key = number << 3 | wire_type
    try:
        spare = len(value) - wire.skip_value(value, 0, len(value), key, DEPTH_CEILING)
    except DecodeError:
        # Merging finds the same fault, and names the field.
        spare = 0
    if spare:
        raise DecodeError(f"{spare} bytes follow the value", offset=len(value) - spare)
    tag = wire.varint(key)
    return tag, as_bytes(tag + value)
