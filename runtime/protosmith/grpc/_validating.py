"""Refusing a request that breaks its schema's rules. It needs the validation extra."""

from __future__ import annotations

import itertools
from typing import Any

import grpc

from .._core import EncodeError
from .._messages import Message
from .._openapi import for_clients
from ..validation import RuleError, _as_detail, _broken, _described, _summary
from ._handlers import Check
from ._rpc import Rpc, Stub, log
from ._status import StatusError

# Each byte of a request could be a violation, which costs a thousand times as much.
_MOST_BYTES_SEARCHED = 64 * 1024
# Clients begin to drop a call whose trailers pass 8 KiB. The text goes in them twice.
_MOST_DETAIL_BYTES = 5000
_MOST_TEXT_BYTES = 600


def check_for(stub: type[Stub], rpc: Rpc[Any, Any]) -> Check:
    return check_request


def check_request(request: Message) -> None:
    """Raise the StatusError that answers a request, unless it is valid."""
    try:
        found = _broken(request, _MOST_BYTES_SEARCHED)
    except RuleError as error:
        log.error("cannot validate a request: %s", error)
        reason = "Failed to validate request!"
        raise StatusError(grpc.StatusCode.INTERNAL, reason) from None
    except EncodeError as error:
        reason = for_clients(str(error), type(request))
        raise StatusError(grpc.StatusCode.INVALID_ARGUMENT, _cut(reason)) from None
    if found:
        sizes = itertools.accumulate(len(v.proto.to_binary()) + 3 for v in found)
        fitting = itertools.takewhile(lambda size: size <= _MOST_DETAIL_BYTES, sizes)
        sent = [violation for violation, _ in zip(found, fitting)]
        raise StatusError(
            grpc.StatusCode.INVALID_ARGUMENT,
            _cut(_summary(_described(found))),
            [_as_detail(sent)],
        )


def _cut(text: str) -> str:
    data = text.encode()
    if len(data) <= _MOST_TEXT_BYTES:
        return text
    return data[:_MOST_TEXT_BYTES].decode(errors="ignore") + "..."
