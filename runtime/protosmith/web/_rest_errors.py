"""A status as Google's HTTP APIs give it."""

from __future__ import annotations

import base64
import contextlib
import json
from typing import Any

from .. import wkt
from .._core import EncodeError
from .._messages import Message, Registry, registry_around
from ..grpc import StatusError
from ..grpc._status import type_name
from ._bindings import to_json

HTTP_CODES = {
    "CANCELLED": 499,
    "UNKNOWN": 500,
    "INVALID_ARGUMENT": 400,
    "DEADLINE_EXCEEDED": 504,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "FAILED_PRECONDITION": 400,
    "ABORTED": 409,
    "OUT_OF_RANGE": 400,
    "UNIMPLEMENTED": 501,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DATA_LOSS": 500,
    "UNAUTHENTICATED": 401,
}


def error_body(status: StatusError, http_code: int, registry: Registry | None) -> bytes:
    """`registry` has the service's types, for what a detail's own folder lacks."""
    error = {"code": http_code, "message": status.message, "status": status.code.name}
    if status.details:
        pairs = zip(status.details, status._packed)
        error["details"] = [_printed(*pair, registry) for pair in pairs]
    return to_json({"error": error})


def _printed(detail: Any, packed: wkt.Any, registry: Registry | None) -> Any:
    registries = [registry]
    if isinstance(detail, Message) and not isinstance(detail, wkt.Any):
        registries.insert(0, registry_around(type(detail)))
    for each in registries:
        with contextlib.suppress(EncodeError):
            return packed.to_dict(json=True, registry=each)
    # Each library has errors of its own for a type that it lacks or cannot print.
    with contextlib.suppress(Exception):
        return {"@type": packed.type_url, **_printed_by_its_library(detail, packed)}
    return {"@type": packed.type_url, "value": base64.b64encode(packed.value).decode()}


def _printed_by_its_library(detail: Any, packed: wkt.Any) -> Any:
    if hasattr(detail, "to_binary"):
        return json.loads(detail.to_json())
    from google.protobuf import descriptor_pool, json_format, message_factory

    own = getattr(detail, "DESCRIPTOR", None)
    pool = descriptor_pool.Default() if own is None else own.file.pool
    cls = message_factory.GetMessageClass(pool.FindMessageTypeByName(type_name(packed)))
    return json_format.MessageToDict(cls.FromString(packed.value), descriptor_pool=pool)
