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
    GOOGLE_NAMES,
    Buffer,
    Declaration,
    DecodeError,
    EncodeError,
    Reader,
    Writer,
    add_google_hints,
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


# In place of `Self` as a result, which Jedi takes for the class that has the method.
_M = TypeVar("_M", bound="Message")
# What a reader yields. It is not in `_io`, which Jedi takes for Python's own module.
Record = TypeVar("Record", bound="Message | bytes")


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
        __dir__ = instances.names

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

        Args:
            partial: Allow required fields to be unset.
            deterministic: Sort maps by key, so that their order does not matter.
            max_depth: The deepest nesting of messages to allow.

        Raises:
            EncodeError: A required field is unset, a list or dict holds a wrong
                value, or the message is too deep or too large.

        Example:
            >>> from protosmith.wkt import Duration
            >>> Duration(seconds=3).encode().hex()
            '0803'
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
        """Write the wire bytes to a buffer or a file, and return their number.

        Args:
            buffer: A bytearray or binary file to append to, or a writable view to fill.
            partial, deterministic, max_depth: As for `encode`.

        Raises:
            EncodeError: As for `encode`, or the view is too small. Nothing is written.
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
        """Encode the message after its length, which is written as a varint.

        Args:
            buffer: Where to write, as for `encode_into`.
            partial, deterministic, max_depth: As for `encode`.

        Returns:
            The bytes, or their number if they went to `buffer`.

        Raises:
            EncodeError: As for `encode_into`.
        """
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
        cls: type[_M],
        data: Buffer,
        *,
        max_depth: int = DEFAULT_DEPTH,
        copy: bool = True,
    ) -> _M:
        """Parse wire bytes. All of the input is checked here, not when a field is read.

        Args:
            data: The bytes of one message.
            max_depth: The deepest nesting of messages to accept.
            copy: If false, keep a buffer such as an `mmap` in place of a copy. It must
                not change while the message or any part of it lives.

        Raises:
            DecodeError: The bytes are not a valid message, or are nested too deeply.

        Example:
            >>> from protosmith.wkt import Duration
            >>> Duration.decode(bytes.fromhex("0803"))
            Duration(seconds=3)
        """
        given = as_bytes(data) if copy else without_copy(data)
        return engine.decode(cls, given, depth_limit(max_depth))

    @classmethod
    @engine.class_method
    def decode_length_delimited(
        cls: type[_M], source: Buffer | Reader, *, max_depth: int = DEFAULT_DEPTH
    ) -> _M:
        """Parse one message that follows its length, which is a varint.

        Args:
            source: Bytes that start with the length, or a binary file to read on from.
            max_depth: As for `decode`.

        Raises:
            EOFError: The source is at its end.
            DecodeError: The message is cut short or invalid.
        """
        depth = depth_limit(max_depth)
        data, prefix = _read_frame(cls, source)
        try:
            return engine.decode(cls, data, depth)
        except DecodeError as error:
            raise _shifted(error, prefix) from None

    @engine.method
    def merge(self, source: Buffer | Self, *, max_depth: int = DEFAULT_DEPTH) -> None:
        """Merge another message into this one. A failed merge changes nothing.

        Set scalars replace ours, lists are appended, and child messages are merged.

        Args:
            source: A message of the same type, or its wire bytes.
            max_depth: As for `decode`.

        Raises:
            DecodeError: The bytes are not a valid message.
            TypeError: The message is of another type.
        """
        depth = depth_limit(max_depth)
        if isinstance(source, Message):
            _check_same_type(self, source)
            source = engine.encode(source, True, False, depth)
        engine.merge(self, as_bytes(source), depth)

    def merge_length_delimited(
        self, source: Buffer | Reader, *, max_depth: int = DEFAULT_DEPTH
    ) -> None:
        """Merge the message that `decode_length_delimited` would read.

        The arguments and errors are that method's.
        """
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
        """Merge one field from its wire form.

        Args:
            number, wire_type: The two parts of the field's tag.
            data: Exactly what follows the tag on the wire.
            max_depth: As for `decode`.

        Raises:
            DecodeError: The tag or the value is invalid, or bytes follow the value.
        """
        depth = depth_limit(max_depth)
        try:
            tag, record = _one_record(number, wire_type, data)
        except DecodeError as error:
            raise within(error, table_of(type(self)).name) from None
        try:
            engine.merge(self, record, depth)
        except DecodeError as error:
            raise _shifted(error, -len(tag)) from None

    @engine.method
    def clear(self) -> None:
        """Unset every field, leaving the old lists, dicts and children as they are."""
        engine.assign(self, engine.blank(type(self)))

    @engine.method
    def clone(self: _M) -> _M:
        """Return a deep copy."""
        return engine.clone(self)

    def clone_from(self, other: Self) -> None:
        """Become a deep copy of `other`.

        Raises:
            TypeError: `other` is of another type.
        """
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
        """Return the message as ProtoJSON.

        Args:
            indent: The spaces for each level. By default the text is one line.
            print_defaults: Add the empty and zero fields that have no presence.
            schema_names: Spell keys as the schema does, not in camel case.
            enums_as_numbers: Print enum values as numbers, not names.
            registry: Where to find the types of `Any` values, and extensions.
            max_depth: The deepest nesting of messages to allow.

        Raises:
            EncodeError: A value has no JSON form, such as an `Any` of unknown type.

        Example:
            >>> from protosmith.wkt import SourceContext
            >>> SourceContext(file_name="a.proto").to_json()
            '{"fileName":"a.proto"}'
        """
        flags = print_defaults, schema_names, enums_as_numbers
        depth = depth_limit(max_depth)
        return _upward.json.to_json(self, registry, depth, indent, *flags)

    @classmethod
    @engine.class_method
    def from_json(
        cls: type[_M],
        text: str | Buffer,
        *,
        ignore_unknown: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> _M:
        """Parse ProtoJSON. A key may be a field's JSON name or its schema name.

        Args:
            text: The JSON, as a string or as bytes.
            ignore_unknown: Skip unknown fields and enum names.
            registry, max_depth: As for `to_json`.

        Raises:
            DecodeError: The text is not JSON, or does not fit the schema.
        """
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
        """Return the message in protobuf's text format.

        Args:
            one_line: Separate fields with spaces, not line breaks.
            print_unknown: Add unknown fields by number. They do not parse back.
            registry, max_depth: As for `to_json`.

        Raises:
            EncodeError: A list or dict holds a wrong value, or the message is too deep.
        """
        depth = depth_limit(max_depth)
        return _upward.text.to_text(
            self, registry, depth, one_line=one_line, print_unknown=print_unknown
        )

    @classmethod
    @engine.class_method
    def from_text(
        cls: type[_M],
        text: str | Buffer,
        *,
        ignore_unknown: bool = False,
        merge: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> _M:
        """Parse protobuf's text format.

        Args:
            text: The text, as a string or as bytes.
            ignore_unknown: Skip unknown fields and enum names.
            merge: Let a singular field repeat. The last scalar wins, and messages merge.
            registry, max_depth: As for `to_json`.

        Raises:
            DecodeError: The text is malformed, or does not fit the schema.

        Example:
            >>> from protosmith.wkt import Duration
            >>> Duration.from_text("seconds: 3")
            Duration(seconds=3)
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
        """Return the set fields as a new dict of Python values, under schema names.

        A `Struct`, `ListValue` or `Value` becomes its plain data.

        Args:
            json: Give the keys and values that `to_json` would print.
            print_defaults, schema_names, enums_as_numbers: As for `to_json`.
            registry, max_depth: As for `to_json`.

        Raises:
            EncodeError: A value cannot be converted, such as a `Value` with no kind.

        Example:
            >>> from protosmith.wkt import SourceContext
            >>> SourceContext(file_name="a.proto").to_dict()
            {'file_name': 'a.proto'}
        """
        depth = depth_limit(max_depth)
        writer = _upward.json.JsonWriter if json else _upward.dicts.DictWriter
        flags = print_defaults, schema_names, enums_as_numbers
        return writer(self, registry, *flags).write(depth)

    @classmethod
    @engine.class_method
    def from_dict(
        cls: type[_M],
        data: object,
        *,
        json: bool = False,
        ignore_unknown: bool = False,
        registry: Registry | None = None,
        max_depth: int = DEFAULT_DEPTH,
    ) -> _M:
        """Build a message from plain data. The message shares nothing with it.

        Args:
            data: What `to_dict` returns, or what the constructor takes. None leaves a
                field unset, except that it is null for a singular `Value`.
            json: Read ProtoJSON's keys and values.
            ignore_unknown: Skip unknown fields and enum names.
            registry, max_depth: As for `to_json`.

        Raises:
            DecodeError: The data does not fit the schema.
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

    @engine.method
    def __copy__(self: _M) -> _M:
        # Reading makes the native engine build what both copies are to share.
        for field in table_of(type(self)).fields:
            getattr(self, field.attribute)
        copy = engine.blank(type(self))
        engine.assign(copy, self)
        if self._declaration.extension_ranges:
            share_extensions(copy, self)
        instances.set_own_state(copy, instances.own_state(self))
        return copy

    def __deepcopy__(self: _M, memo: dict[int, Any]) -> _M:
        copy = engine.clone(self)
        if own := instances.own_state(self):
            from copy import deepcopy  # here, to keep start-up short

            memo[id(self)] = copy
            instances.set_own_state(copy, deepcopy(own, memo))
        return copy

    def __replace__(self: _M, /, **changes: Any) -> _M:
        table = table_of(type(self))
        refuse_rival_members(table, changes)
        copy = self.__copy__()
        # Unsetting goes first, so that `a=None, b=1` leaves b set in either order.
        for name in sorted(changes, key=lambda name: changes[name] is not None):
            if name not in table.by_public:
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


add_google_hints(Message, GOOGLE_NAMES)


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
