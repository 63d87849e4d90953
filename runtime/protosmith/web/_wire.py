"""gRPC's metadata and statuses as HTTP carries them, and the limit on a body."""

from __future__ import annotations

import base64
import gzip
import io
import logging
import re
import zlib
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any, NamedTuple

import grpc
from connectrpc.code import Code
from connectrpc.errors import ConnectError, ErrorDetail
from protobuf.wkt import Any as ConnectAny

from .. import wkt
from .._core import brief
from ..grpc import StatusError
from ..grpc._status import TYPE_PREFIX, type_name

log = logging.getLogger("protosmith.web")

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

DEFAULT_MAX_BODY = 4 * 1024 * 1024

# The two spell one name differently.
_TO_CONNECT = {
    code: Code[code.name.replace("CANCELLED", "CANCELED")]
    for code in grpc.StatusCode
    if code is not grpc.StatusCode.OK
}
_FROM_CONNECT = {theirs: ours for ours, theirs in _TO_CONNECT.items()}

_KEY = re.compile(r"[0-9a-z_.-]+")
_VALUE = re.compile(r"[ -~]*")
_OF_TRANSPORT = re.compile(
    r"content-(type|length|encoding)|(accept|transfer)-encoding|connection|keep-alive"
    r"|te|trailer|upgrade|expect|connect-.*"
    r"|grpc-(timeout|encoding|accept-encoding|status|message|status-details-bin)"
)
_SMALL = 512


class Metadatum(NamedTuple):
    key: str
    value: Any


def to_headers(metadata: Iterable[Any] | None) -> list[tuple[str, str]]:
    """Raises ValueError for what gRPC would refuse, such as a line break."""
    headers = []
    for key, value in metadata or ():
        if not _KEY.fullmatch(key):
            raise ValueError(f"{brief(key)} is not a valid key of metadata")
        if key.endswith("-bin"):
            value = base64.b64encode(value).rstrip(b"=")
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        if not _VALUE.fullmatch(text):
            raise ValueError(f"the metadata {key} must be printable ASCII")
        if not _OF_TRANSPORT.fullmatch(key):
            headers.append((key, text.strip()))
    return headers


def to_metadata(headers: Iterable[tuple[str, str]]) -> tuple[Metadatum, ...]:
    metadata = []
    for key, value in headers:
        if _OF_TRANSPORT.fullmatch(key):
            continue
        try:
            values: list[Any] = [value]
            if key.endswith("-bin"):
                values = [base64.b64decode(part + "==") for part in value.split(",")]
        except ValueError:
            reason = f"the header {key} is not base64"
            raise StatusError(grpc.StatusCode.INVALID_ARGUMENT, reason) from None
        metadata += [Metadatum(key, each) for each in values]
    return tuple(metadata)


class Failure(ConnectError):
    """A status in the form that connectrpc sends. REST reads the status itself."""

    def __init__(self, status: StatusError) -> None:
        details = [
            ErrorDetail(ConnectAny(type_url=TYPE_PREFIX + type_name(d), value=d.value))
            for d in status._packed
        ]
        super().__init__(_TO_CONNECT[status.code], status.message, details)
        self.status = status


def status_of(error: ConnectError) -> StatusError:
    if isinstance(error, Failure):
        return error.status
    details = [
        wkt.Any(type_url=TYPE_PREFIX + detail.type_name, value=detail.message_bytes)
        for detail in error.details
    ]
    return StatusError(_FROM_CONNECT[error.code], str(error.message), details)


def malformed(reason: str) -> Failure:
    return Failure(StatusError(grpc.StatusCode.INVALID_ARGUMENT, reason))


class TooLarge(ConnectError):
    def __init__(self, limit: int) -> None:
        reason = f"the message is larger than the limit of {limit} bytes"
        super().__init__(Code.RESOURCE_EXHAUSTED, reason)


class Gzip:
    """connectrpc's own takes quadratic time over a body of many gzip members."""

    def name(self) -> str:
        return "gzip"

    def compress(self, data: bytes | bytearray | memoryview) -> bytes:
        if len(data) > _SMALL:
            return gzip.compress(data, compresslevel=6, mtime=0)
        # Clearing tables of the usual size would take longer than the call.
        small = zlib.compressobj(wbits=16 + 9, memLevel=1)
        return small.compress(data) + small.flush()

    def decompress(
        self, data: bytes | bytearray | memoryview, read_max_bytes: int | None = None
    ) -> bytes:
        limit = DEFAULT_MAX_BODY if read_max_bytes is None else read_max_bytes
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                plain = file.read(limit + 1)
        except (OSError, EOFError, zlib.error):
            raise malformed("the message is not valid gzip") from None
        if len(plain) > limit:
            raise TooLarge(limit)
        return plain
