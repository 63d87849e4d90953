"""Converting to and from the objects of Google's protobuf (`_pb2` modules)."""

from __future__ import annotations

import sys
from typing import Any, TypeVar, overload

from ._core import (
    DEFAULT_DEPTH,
    EncodeError,
    Error,
    Table,
    locks,
    needs_extra,
    table_of,
    within,
)
from ._google_pool import Pool
from ._messages import File, Message, message_of
from ._views import View

with needs_extra("pb2", "protosmith.pb2"):
    from google.protobuf import message as _google
    from google.protobuf.message_factory import GetMessageClass as _GetMessageClass

__all__ = ["from_pb2", "google_class", "to_pb2"]

_Ours = TypeVar("_Ours", bound=Message)
_Theirs = TypeVar("_Theirs")


def from_pb2(obj: object, cls: type[_Ours], *, max_depth: int = DEFAULT_DEPTH) -> _Ours:
    """Copy a message of Google's protobuf or proto-plus, with its unknown fields.

    Args:
        obj: The message to copy.
        cls: The protosmith class of the copy.
        max_depth: The deepest nesting of messages to accept.

    Raises:
        TypeError: The two types have different full names in their schemas.
        DecodeError: The message is too deep, or is not valid as a `cls`.
    """
    plain = type(obj).pb(obj) if _is_proto_plus(type(obj)) else obj  # type: ignore[attr-defined]
    if not isinstance(plain, _google.Message):
        raise TypeError(f"expected a message of Google's protobuf, got {_kind(obj)}")
    _check_names(plain.DESCRIPTOR.full_name, _table(cls).full_name)
    return cls.decode(plain.SerializePartialToString(), max_depth=max_depth)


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
    """Copy a message to Google's protobuf or proto-plus, with its unknown fields.

    Args:
        message: The message or view to copy.
        cls: The class of the copy. The default is `google_class(type(message))`.
        max_depth: The deepest nesting of messages to allow.

    Raises:
        TypeError: The two types have different full names in their schemas.
        EncodeError: The message cannot be encoded, or Google's parser refuses it.

    Example:
        >>> from google.protobuf import duration_pb2
        >>> from protosmith import pb2, wkt
        >>> theirs = pb2.to_pb2(wkt.Duration(seconds=3), duration_pb2.Duration)
        >>> pb2.from_pb2(theirs, wkt.Duration)
        Duration(seconds=3)
    """
    if not isinstance(message, (Message, View)):
        raise TypeError(f"expected a protosmith message, got {_kind(message)}")
    message = message_of(message)
    table = table_of(type(message))
    if cls is None:
        cls = _google_class(table)
    elif _is_proto_plus(cls):
        return cls.wrap(to_pb2(message, cls.pb(), max_depth=max_depth))
    elif not (isinstance(cls, type) and issubclass(cls, _google.Message)):
        raise TypeError(f"expected a class of Google's protobuf, got {_kind(cls)}")
    _check_names(table.full_name, cls.DESCRIPTOR.full_name)
    data = message.encode(partial=True, max_depth=max_depth)
    try:
        return cls.FromString(data)
    except _google.DecodeError as error:
        refusal = EncodeError(f"Google's protobuf refuses it: {error}")
        raise within(refusal, table.name) from None


def google_class(cls: type[Message]) -> type[Any]:
    """A class of Google's protobuf, built once from the descriptors of our `cls`.

    It lives in a private pool, with the other classes of its output folder.
    """
    built: type[Any] = _google_class(_table(cls))
    return built


def _is_proto_plus(cls: object) -> bool:
    # Whoever holds such a class has imported the library.
    library = sys.modules.get("proto.message")
    return isinstance(cls, getattr(library, "MessageMeta", ()))


def _table(cls: object) -> Table:
    if not (isinstance(cls, type) and issubclass(cls, Message)):
        raise TypeError(f"expected a protosmith message class, got {_kind(cls)}")
    return table_of(cls)


def _kind(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__module__}.{value.__qualname__}"
    return f"an instance of {type(value).__module__}.{type(value).__qualname__}"


def _check_names(source: str, target: str) -> None:
    if source != target:
        raise TypeError(f"cannot convert {source} to {target}, another message type")


def _google_class(table: Table) -> Any:
    if _google_class not in table.derived:
        with locks.google_pools:
            pool = _pool_of(table.cls._declaration.file)
            descriptor = pool.google.FindMessageTypeByName(table.full_name)
            table.derived.setdefault(_google_class, _GetMessageClass(descriptor))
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
