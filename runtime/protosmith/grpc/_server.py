"""The bases of servicers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, TypeAlias

import grpc

from .._core import table_of, with_stack, within
from .._openapi import has_rules
from .._user_types import first_refused, has_user_types
from ._bad_masks import refusing_bad_masks
from ._handlers import AsyncHandler, BlockingHandler, Check, is_async
from ._rpc import Rpc, Stub
from ._status import StatusError, Unimplemented, cut

Context: TypeAlias = grpc.ServicerContext
AsyncContext: TypeAlias = grpc.aio.ServicerContext[Any, Any]

# For the plain methods of one servicer on an async server. They start as needed.
_THREADS = 40


def unimplemented(context: Context | AsyncContext, /) -> NotImplementedError:
    """Set the status UNIMPLEMENTED, and return the exception that ends the call."""
    error = Unimplemented(grpc.StatusCode.UNIMPLEMENTED, "Method not implemented")
    context.set_code(error.code)
    context.set_details(error.message)
    return error


class BaseServicer:
    # The generated client, which declares the service's name and rpcs.
    _stub: ClassVar[type[Stub]]
    _served_by: str | None = None

    def __init_subclass__(
        cls, client: type[Stub] | None = None, **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if client is not None:
            cls._stub = client
            # Python keeps no docstring for an attribute, and `help` should show one.
            for attribute, rpc in client._rpcs.items():
                rpc.__doc__ = vars(cls)[attribute].__doc__


def stubs_of(servicer: BaseServicer) -> list[type[Stub]]:
    """One for each service: a class may inherit from several servicers."""
    return [vars(c)["_stub"] for c in type(servicer).__mro__ if "_stub" in vars(c)]


class Servicer(BaseServicer):
    """The base of generated servicers whose methods block."""

    def add_to_server(
        self, server: grpc.Server | grpc.aio.Server, *, validate: bool = True
    ) -> None:
        """Serve this object's methods. Call it before the server starts.

        Args:
            server: A blocking or an async grpcio server.
            validate: Refuse requests that break their `buf.validate` rules.
        """
        _register(self, server, validate)


class AsyncServicer(BaseServicer):
    """The base of generated servicers for `grpc.aio`."""

    def add_to_server(self, server: grpc.aio.Server, *, validate: bool = True) -> None:
        """Serve this object's methods. Call it before the server starts.

        Args:
            server: A server from `grpc.aio.server()`.
            validate: Refuse requests that break their `buf.validate` rules.

        Raises:
            TypeError: The server is a blocking one.
        """
        if isinstance(server, grpc.Server):
            name = type(self).__name__
            raise TypeError(f"{name} needs a server from grpc.aio.server()")
        _register(self, server, validate)


def note_served(servicers: Sequence[BaseServicer], by: str) -> None:
    """`by` is "grpc", or "web" for an application that states no interceptors."""
    for servicer in servicers:
        if servicer._served_by not in (None, by):
            raise ValueError(
                f"this {type(servicer).__name__} is served by a gRPC server and by "
                "web.app, and the server's interceptors do not guard the application; "
                "pass them to web.app as interceptors=[...], or interceptors=[] for none"
            )
    for servicer in servicers:
        # The class may be frozen.
        object.__setattr__(servicer, "_served_by", by)


def method_of(servicer: BaseServicer, rpc: Rpc[Any, Any]) -> Callable[..., Any]:
    method: Callable[..., Any] = getattr(servicer, rpc._attribute)
    if is_async(method) and isinstance(servicer, Servicer):
        raise TypeError(f"{rpc._path} is async, so its class needs the AsyncServicer")
    return refusing_bad_masks(method, rpc)


def request_check(stub: type[Stub], rpc: Rpc[Any, Any], validate: bool) -> Check | None:
    """What refuses the rpc's invalid requests. None if no request can be invalid."""
    rules, table = _rules_check(stub, rpc, validate), table_of(rpc._types[0])
    if not has_user_types(table):
        return rules

    def check(request: Any) -> None:
        # The rules go first, since their answer has details.
        if rules is not None:
            rules(request)
        if error := with_stack(first_refused, request):
            text = str(within(error, table.name))
            raise StatusError(grpc.StatusCode.INVALID_ARGUMENT, cut(text))

    return check


def _rules_check(stub: type[Stub], rpc: Rpc[Any, Any], validate: bool) -> Check | None:
    if not validate or not has_rules(table_of(rpc._types[0])):
        return None
    try:
        from ._validating import check_for
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"the requests of {rpc._path} have buf.validate rules, and {error}, "
            "or pass validate=False to serve them unchecked",
            name=error.name,
        ) from None
    return check_for(stub, rpc)


def _register(
    servicer: BaseServicer,
    server: grpc.Server | grpc.aio.Server,
    validate: bool,
) -> None:
    note_served([servicer], "grpc")
    adapter: Callable[..., BlockingHandler | AsyncHandler] = BlockingHandler
    if not isinstance(server, grpc.Server):
        pool = ThreadPoolExecutor(_THREADS, "protosmith.grpc")
        adapter = functools.partial(AsyncHandler, pool=pool)
    for stub in stubs_of(servicer):
        handlers = {
            rpc._name: adapter(
                rpc, method_of(servicer, rpc), request_check(stub, rpc, validate)
            ).for_grpcio()
            for rpc in stub._rpcs.values()
        }
        add_handlers(server, stub._service, handlers)


def add_handlers(
    server: grpc.Server | grpc.aio.Server, service: str, handlers: dict[str, Any]
) -> None:
    generic = grpc.method_handlers_generic_handler(service, handlers)
    server.add_generic_rpc_handlers([generic])
    server.add_registered_method_handlers(service, handlers)
