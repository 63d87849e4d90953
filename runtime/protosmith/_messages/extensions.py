"""Extensions: typed access to records that a message keeps beside its unknown fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._core import (
    DEFAULT_DEPTH,
    DecodeError,
    EncodeError,
    Field,
    FieldSpec,
    cached,
    checked,
    depth_limit,
    wire,
    within,
    wrong_type,
)
from .._core import field as declare_field
from .._engine import engine
from .message import Message
from .wrappers import unwrapped

if TYPE_CHECKING:
    from .._upward import File, View

_M = TypeVar("_M", bound=Message, contravariant=True)
_V = TypeVar("_V")


class Extension(Generic[_M, _V]):
    """A field of type `_V` that another declaration adds to message `_M`."""

    __module__ = "protosmith"

    _file: File

    def __init__(
        self, full_name: str, extendee: Callable[[], Any], spec: FieldSpec
    ) -> None:
        self.full_name = full_name
        self.number = spec.number
        self._extendee = extendee
        self._spec = spec

    @cached
    def extendee(self) -> type[Message]:
        """The message class that this extends."""
        cls: type[Message] = self._extendee()
        return cls

    def get(self, message: _M | View[_M], *, max_depth: int = DEFAULT_DEPTH) -> _V:
        """Return a copy of the value, or the default when it is not set."""
        value = self._parse(self._split(unwrapped(message))[0], depth_limit(max_depth))
        if value is None:
            field = self._field
            value = field.cls() if field.kind == "message" else field.default
        return value  # type: ignore[no-any-return]

    def has(self, message: _M | View[_M]) -> bool:
        """Whether the value is set. A repeated one is set when it is not empty."""
        own = self._split(unwrapped(message))[0]
        if own and (self._field.closed or self._field.packable):
            return self._parse(own, 0) not in (None, [])
        return bool(own)

    def set(self, message: _M, value: _V, *, max_depth: int = DEFAULT_DEPTH) -> None:
        """Store a copy of `value`, in place of any earlier one."""
        rest = self._split(message)[1]
        holder = self._holder(value=checked(self._field, value))
        try:
            data = engine.encode(holder, True, False, depth_limit(max_depth))
        except EncodeError as error:
            raise self._relabelled(error) from None
        if data and self._is_set_item:
            data = b"\x0b\x10" + wire.varint(self.number) + b"\x1a" + data[1:] + b"\x0c"
        engine.set_unknown(message, rest + data)

    def clear(self, message: _M) -> None:
        """Unset the value."""
        engine.set_unknown(message, self._split(message)[1])

    def __repr__(self) -> str:
        return f"<Extension {self.full_name} = {self.number}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Extension._find, (self._file, self.full_name)

    @staticmethod
    def _find(file: File, full_name: str) -> Extension[Any, Any]:
        return file.extensions[full_name]

    # Pickles name this function, so they must use the class's public module.
    _find.__func__.__module__ = "protosmith"  # type: ignore[attr-defined]

    def _adopt(self, file: File) -> None:
        self._file = file
        self._spec.link()
        self.extendee = self._extendee()

    @cached
    def _field(self) -> Field:
        owner = self.extendee._declaration.full_name.rpartition(".")[2]
        field = Field(owner, "value", self._spec)
        field.name = field.json_name = f"[{self.full_name}]"
        return field

    @property
    def _is_set_item(self) -> bool:
        return self.extendee._declaration.message_set

    @cached
    def _holder(self) -> Any:
        """A message class with this one field, so that the engines do the parsing."""
        spec = self._spec
        # An item's number may be too large for a tag.
        number = 1 if self._is_set_item else spec.number
        namespace = {"value": declare_field(number, spec.type, **spec.options)}
        return type(Message)("Holder", (Message,), namespace, name="Holder")  # type: ignore[misc]

    def _parse(self, data: bytes, depth: int) -> Any:
        try:
            return engine.decode(self._holder, data, depth).value
        except DecodeError as error:
            raise self._relabelled(error) from None

    def _relabelled(self, error: DecodeError | EncodeError) -> Exception:
        del error._steps[:2]
        return within(error, self._field.owner, self._field.name)

    def _split(self, message: Any) -> tuple[bytes, bytes]:
        """This extension's records as the holder reads them, and all the others."""
        if not isinstance(message, self.extendee):
            error = wrong_type(self.extendee.__qualname__, message)
            raise TypeError(f"{self.full_name}: {error._reason}")
        data = engine.get_unknown(message)
        own, rest = bytearray(), bytearray()
        for record in wire.records(data):
            if held := self._as_held(data, record):
                own += held
            else:
                rest += data[record.start : record.end]
        return bytes(own), bytes(rest)

    def _as_held(self, data: bytes, record: wire.Record) -> bytes:
        """A record as the holder reads it, or nothing if it is not this extension's."""
        number, field = record.number, self._field
        if self._is_set_item and record[:2] == (1, wire.START_GROUP):
            number, record = wire.message_set_item(data, record) or (0, record)
        wire_types = (field.wire_type, wire.LENGTH if field.packable else None)
        if number != self.number or record.wire_type not in wire_types:
            return b""
        if self._is_set_item:
            return b"\x0a" + data[record.value_start : record.end]
        return data[record.start : record.end]


def extension(
    full_name: str, extendee: Callable[[], object], field: Any, /, **_later: object
) -> Any:
    """Declare an extension. Generated code calls this."""
    return Extension(full_name, extendee, field)
