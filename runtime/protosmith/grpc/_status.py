"""Errors with details, which travel as a `google.rpc.Status` in a call's trailers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

import grpc

from .. import wkt
from .._core import brief, field
from .._messages import Message, message_of
from .._views import View

_T = TypeVar("_T")

STATUS_KEY = "grpc-status-details-bin"
CODES: dict[int, grpc.StatusCode] = {code.value[0]: code for code in grpc.StatusCode}
TYPE_PREFIX = "type.googleapis.com/"
# Clients begin to drop a call whose trailers pass 8 KiB. The text goes in them twice.
_MOST_TEXT_BYTES = 600


class Status(Message, name="google.rpc.Status"):
    code: int = field(1, "int32")
    message: str = field(2, "string")
    details: list[wkt.Any] = field(3, lambda: wkt.Any, repeated=True)


class StatusError(Exception):
    """Raise this in a servicer's method to end the call with a status.

    Args:
        code: Any `grpc.StatusCode` but `OK`.
        message: The text for the client.
        details: Messages of protosmith, Google's protobuf or protobuf-py. An `Any` is
            sent as it is.

    Raises:
        ValueError: The code is `OK`.
    """

    __module__ = "protosmith.grpc"

    def __init__(
        self, code: grpc.StatusCode, message: str, details: Iterable[object] = ()
    ) -> None:
        if not isinstance(code, grpc.StatusCode):
            raise TypeError(f"expected a grpc.StatusCode, got {brief(code)}")
        if code is grpc.StatusCode.OK:
            raise ValueError("an error's code cannot be OK")
        if not isinstance(message, str):
            raise TypeError(f"expected a str as the message, got {brief(message)}")
        self.code = code
        self.message = message.encode(errors="backslashreplace").decode()
        self.details = tuple(details)
        self._packed = [_packed(detail) for detail in self.details]
        super().__init__(code, message, self.details)

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class Unimplemented(StatusError, NotImplementedError):
    pass


def cut(text: str) -> str:
    """A status's text, short enough to send."""
    data = text.encode()
    if len(data) <= _MOST_TEXT_BYTES:
        return text
    return data[:_MOST_TEXT_BYTES].decode(errors="ignore") + "..."


def status_trailer(
    code: grpc.StatusCode, message: str, details: list[wkt.Any]
) -> tuple[str, bytes]:
    status = Status(code=code.value[0], message=message, details=details)
    return STATUS_KEY, status.encode()


def details_in(trailers: Iterable[Any] | None) -> list[wkt.Any]:
    for key, value in trailers or ():
        if key == STATUS_KEY:
            return Status.decode(value).details
    return []


def error_details(error: BaseException, *classes: type[_T]) -> list[_T]:
    """The details of a failed call that are of these classes, in the order sent.

    Args:
        error: A `grpc.RpcError` or a `StatusError`.
        classes: Message classes, which may be Google's. With `Any` among them, the
            other details come packed.

    Raises:
        TypeError: The error is of another kind.

    Example:
        >>> import grpc
        >>> from protosmith.grpc import StatusError, error_details
        >>> from protosmith.wkt import Duration
        >>> busy = StatusError(grpc.StatusCode.UNAVAILABLE, "busy", [Duration(seconds=3)])
        >>> error_details(busy, Duration)
        [Duration(seconds=3)]
    """
    if isinstance(error, StatusError):
        details = error._packed
    elif isinstance(error, grpc.RpcError):
        details = details_in(getattr(error, "trailing_metadata", tuple)())
    else:
        raise TypeError(f"expected a grpc.RpcError, got {brief(error, 120)}")
    by_name = {_full_name(cls): cls for cls in classes}
    found = []
    for detail in details:
        if cls := by_name.get(type_name(detail)):
            found.append(_parsed(cls, detail.value))
        elif cls := by_name.get("google.protobuf.Any"):
            found.append(_parsed(cls, detail.encode()))
    return found


def type_name(detail: wkt.Any) -> str:
    return detail.type_url.rpartition("/")[2]


def _full_name(cls: Any) -> str:
    if isinstance(cls, type):
        if hasattr(cls, "_declaration"):
            return str(cls._declaration.full_name)
        if hasattr(cls, "FromString"):
            return str(cls.DESCRIPTOR.full_name)  # type: ignore[attr-defined]
        if hasattr(cls, "from_binary"):
            return str(cls.desc().type_name)  # type: ignore[attr-defined]
    raise TypeError(f"a detail must be of a message class, not {brief(cls, 120)}")


def _parsed(cls: Any, data: bytes) -> Any:
    if issubclass(cls, Message):
        return cls.decode(data)
    return cls.FromString(data) if hasattr(cls, "FromString") else cls.from_binary(data)


def _packed(detail: Any) -> wkt.Any:
    detail = message_of(detail) if isinstance(detail, View) else detail
    name = _full_name(type(detail))
    if isinstance(detail, Message):
        data = detail.encode()
    elif hasattr(detail, "SerializeToString"):
        data = detail.SerializeToString()
    else:
        data = detail.to_binary()
    if name == "google.protobuf.Any":
        return wkt.Any.decode(data)
    return wkt.Any(type_url=TYPE_PREFIX + name, value=data)
