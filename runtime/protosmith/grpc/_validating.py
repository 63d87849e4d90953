"""Refusing a request that breaks its schema's rules. It needs the validation extra."""

from __future__ import annotations

import functools
import itertools
import re
from typing import Any

import grpc

from .._core import EncodeError
from .._messages import Message
from .._openapi import custom_option, for_clients
from .._validation import RuleError, as_detail, request_findings, summary
from ..reflect._descriptors import file_descriptor
from ._handlers import Check
from ._rpc import Rpc, Stub, file_of, log
from ._status import StatusError, cut

# The option `google.api.http`, and a variable of one of its paths.
_HTTP = 72295728
_VARIABLE = re.compile(rb"\{([\w.]+)[=}]")
# Clients begin to drop a call whose trailers pass 8 KiB.
_MOST_DETAIL_BYTES = 5000


def check_for(stub: type[Stub], rpc: Rpc[Any, Any]) -> Check:
    """A function that raises the StatusError that answers an invalid request."""
    service = file_descriptor(file_of(stub)).service(stub._service.rpartition(".")[2])
    routes = b"".join(custom_option(service.method(rpc._name), _HTTP))
    in_paths = {name.decode() for name in _VARIABLE.findall(routes)}
    # Such a method may share its request with an update, but has nothing to add it to.
    by_mask = not re.match("(Batch)?(Create|Insert)", rpc._name)
    return functools.partial(_check, by_mask, in_paths)


def _check(by_mask: bool, in_paths: set[str], request: Message) -> None:
    try:
        found = request_findings(request, by_mask, in_paths)
    except RuleError as error:
        log.error("cannot validate a request: %s", error)
        reason = "Failed to validate request!"
        raise StatusError(grpc.StatusCode.INTERNAL, reason) from None
    except EncodeError as error:
        reason = for_clients(str(error), type(request))
        raise StatusError(grpc.StatusCode.INVALID_ARGUMENT, cut(reason)) from None
    if found:
        sizes = itertools.accumulate(len(v.proto.to_binary()) + 3 for v in found)
        fitting = itertools.takewhile(lambda size: size <= _MOST_DETAIL_BYTES, sizes)
        sent = [violation for violation, _ in zip(found, fitting)]
        raise StatusError(
            grpc.StatusCode.INVALID_ARGUMENT,
            cut(summary([each.violation for each in found], is_all=False)),
            [as_detail(sent)],
        )
