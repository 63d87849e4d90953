"""Converting to and from the objects of Google's protobuf (`_pb2` modules)."""

from __future__ import annotations

import _thread
from typing import Any, TypeVar, overload

from google.protobuf import message as _google
from google.protobuf.message_factory import GetMessageClass as _GetMessageClass

from ._core import DEFAULT_DEPTH, EncodeError, Error, Table, table_of, within
from ._google_pool import Pool
from ._messages import File, Message, message_of
from ._views import View

__all__ = ["from_pb2", "to_pb2"]

_Ours = TypeVar("_Ours", bound=Message)
_Theirs = TypeVar("_Theirs", bound=_google.Message)

_lock = _thread.RLock()


def from_pb2(
    obj: _google.Message, cls: type[_Ours], *, max_depth: int = DEFAULT_DEPTH
) -> _Ours:
    """Copy one of Google's messages into a new `cls`, with its unknown fields.

    Raises TypeError unless both have the same full name in their schemas.
    """
    if not isinstance(obj, _google.Message):
        raise TypeError(f"expected a message of Google's protobuf, got {_kind(obj)}")
    if not (isinstance(cls, type) and issubclass(cls, Message)):
        raise TypeError(f"expected a protosmith message class, got {_kind(cls)}")
    _check_names(obj.DESCRIPTOR.full_name, table_of(cls).full_name)
    return cls.decode(obj.SerializePartialToString(), max_depth=max_depth)


@overload
def to_pb2(
    message: Message | View[Any], cls: type[_Theirs], *, max_depth: int = DEFAULT_DEPTH
) -> _Theirs: ...


@overload
def to_pb2(
    message: Message | View[Any], cls: None = None, *, max_depth: int = DEFAULT_DEPTH
) -> Any: ...


def to_pb2(
    message: Message | View[Any], cls: Any = None, *, max_depth: int = DEFAULT_DEPTH
) -> Any:
    """Copy a message into a new object of Google's `cls`, with its unknown fields.

    Raises TypeError unless both have the same full name in their schemas. Without
    `cls`, a class is built from the message's own descriptors, in a private pool.
    """
    if not isinstance(message, (Message, View)):
        raise TypeError(f"expected a protosmith message, got {_kind(message)}")
    message = message_of(message)
    table = table_of(type(message))
    if cls is None:
        cls = _google_class(table)
    elif not (isinstance(cls, type) and issubclass(cls, _google.Message)):
        raise TypeError(f"expected a class of Google's protobuf, got {_kind(cls)}")
    _check_names(table.full_name, cls.DESCRIPTOR.full_name)
    data = message.encode(partial=True, max_depth=max_depth)
    try:
        return cls.FromString(data)
    except _google.DecodeError as error:
        refusal = EncodeError(f"Google's protobuf refuses it: {error}")
        raise within(refusal, table.name) from None


def _kind(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__module__}.{value.__qualname__}"
    return f"an instance of {type(value).__module__}.{type(value).__qualname__}"


def _check_names(source: str, target: str) -> None:
    if source != target:
        raise TypeError(f"cannot convert {source} to {target}, another message type")


def _google_class(table: Table) -> Any:
    with _lock:
        if _google_class not in table.derived:
            pool = _pool_of(table.cls._declaration.file)
            descriptor = pool.google.FindMessageTypeByName(table.full_name)
            table.derived[_google_class] = _GetMessageClass(descriptor)
        return table.derived[_google_class]


def _pool_of(file: File) -> Pool:
    """One pool serves an output folder, since Google's objects only mix within one."""
    first = next(iter(file.folder.values()))
    shared: Pool = first.derived.setdefault(Pool, Pool())
    try:
        shared.add(file)
    except Error:
        # protoc lets unrelated files use one extension number, and a pool does not.
        own: Pool = file.derived.setdefault(_pool_of, Pool())
        own.add(file)
        return own
    return shared
