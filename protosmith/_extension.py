"""Extensions: typed access to records that a message keeps beside its unknown fields."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _checks, _wire
from ._declare import FieldSpec
from ._engine import engine
from ._errors import DecodeError, EncodeError, within
from ._limits import DEFAULT_DEPTH, depth_limit
from ._message import Message
from ._table import Field
from ._view import View, unwrapped

if TYPE_CHECKING:
    from ._file import File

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

    @cached_property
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
        holder = self._holder(value=_checks.checked(self._field, value))
        try:
            data = engine.encode(holder, True, False, depth_limit(max_depth))
        except EncodeError as error:
            raise self._relabelled(error) from None
        if data and self.extendee._declaration.message_set:
            data = self._as_set_item(data)
        engine.set_unknown(message, rest + data)

    def clear(self, message: _M) -> None:
        """Unset the value."""
        engine.set_unknown(message, self._split(message)[1])

    def __repr__(self) -> str:
        return f"<Extension {self.full_name} = {self.number}>"

    @cached_property
    def _field(self) -> Field:
        owner = self.extendee._declaration.full_name.rpartition(".")[2]
        field = Field(owner, "value", self._spec)
        field.name = field.json_name = f"[{self.full_name}]"
        return field

    @cached_property
    def _holder(self) -> Any:
        """A message class with this one field, so that the engines do the parsing."""
        namespace = {"value": self._spec}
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
        """This extension's records in ordinary form, and all the other records."""
        if not isinstance(message, self.extendee):
            error = _checks.wrong_type(self.extendee.__qualname__, message)
            raise TypeError(f"{self.full_name}: {error._reason}")
        field = self._field
        wire_types = (field.wire_type, _wire.LENGTH if field.packable else None)
        data = engine.get_unknown(message)
        own, rest = bytearray(), bytearray()
        for record in _wire.records(data):
            if record.number == self.number and record.wire_type in wire_types:
                own += data[record.start : record.end]
            elif payload := self._from_set_item(data, record):
                own += payload
            else:
                rest += data[record.start : record.end]
        return bytes(own), bytes(rest)

    def _from_set_item(self, data: bytes, record: _wire.Record) -> bytes:
        if record[:2] == (1, _wire.START_GROUP):
            if self.extendee._declaration.message_set:
                item = _wire.message_set_item(data, record)
                if item is not None and item[0] == self.number:
                    value = data[item[1].value_start : item[1].end]
                    return _wire.tag(self.number, _wire.LENGTH) + value
        return b""

    def _as_set_item(self, record: bytes) -> bytes:
        value = record[_wire.read_varint(record, 0, len(record))[1] :]
        return b"\x0b\x10" + _wire.varint(self.number) + b"\x1a" + value + b"\x0c"


def extension(
    full_name: str, extendee: Callable[[], object], field: Any, /, **_later: object
) -> Any:
    """Declare an extension. Generated code calls this."""
    return Extension(full_name, extendee, field)
