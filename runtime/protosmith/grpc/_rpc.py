"""One rpc as a client class declares it, and its messages' way on and off the wire."""

from __future__ import annotations

import copy
import importlib
import inspect
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypedDict, TypeVar

import grpc

from .._core import DecodeError, EncodeError, type_error, wrong_type
from .._messages import FORMAT, File, Message

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)
_M = TypeVar("_M", bound=Message)

# grpcio's own logger is silent until a program sets up logging. This one is not.
log = logging.getLogger("protosmith.grpc")


def check_format(module: str, format: int, /) -> None:
    """Refuse a module that is too new. Generated code calls this first."""
    if format > FORMAT:
        reason = f"{module} is in format {format}, which needs a newer protosmith"
        raise ImportError(f"{reason}; upgrade, or generate the code again", name=module)


class CallOptions(TypedDict, total=False):
    timeout: float | None
    metadata: Sequence[tuple[str, str | bytes]] | grpc.aio.Metadata | None
    credentials: grpc.CallCredentials | None
    wait_for_ready: bool | None
    compression: grpc.Compression | None


class Codec(Generic[_M]):
    """An rpc's requests or responses. grpcio hides a failure's cause, so this logs it."""

    def __init__(self, cls: type[_M], subject: str) -> None:
        self._cls = cls
        self._subject = subject

    def of_right_type(self, message: _M) -> _M:
        if not isinstance(message, self._cls):
            raise wrong_type(self._cls.__qualname__, message)
        return message

    def to_bytes(self, message: _M) -> bytes:
        """`encode` without the log, for a caller who will see the error."""
        return self.of_right_type(message).encode()

    def encode(self, message: _M) -> bytes:
        try:
            return self.to_bytes(message)
        except EncodeError as error:
            log.error("cannot encode %s: %s", self._subject, error)
            raise

    def decode(self, data: bytes) -> _M:
        try:
            return self._cls.decode(data)
        except DecodeError as error:
            log.error("cannot decode %s: %s", self._subject, error)
            raise


class Stub:
    """The base of clients. `_rpcs` holds the class's rpcs by attribute."""

    _service: ClassVar[str]
    _rpcs: ClassVar[dict[str, Rpc[Any, Any]]]
    _channel: Any

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name is not None:
            cls._service = name
            cls._rpcs = {a: v for a, v in vars(cls).items() if isinstance(v, Rpc)}
            for rpc in cls._rpcs.values():
                rpc._join(name)


def file_of(stub: type[Stub]) -> File:
    """The file that declares a generated client's service."""
    module = importlib.import_module(stub.__module__.removesuffix("_grpc") + "_pb")
    file: File = module._FILE
    return file


class Rpc(Generic[Request, Response]):
    """Read from a client, it gives a function that is bound to the client's channel."""

    # The name of the channel's method for this call shape, such as `unary_stream`.
    _shape: ClassVar[str]
    _signature: ClassVar[inspect.Signature]
    _call: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if call := vars(cls).get("__call__"):
            cls._signature, call.__signature__ = _signatures(call)

    def __init__(
        self, name: str, request: type[Request], response: type[Response], /
    ) -> None:
        self._name = name
        self._types = request, response
        self.__signature__ = self._signature

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    # To a checker the function is the rpc itself. Jedi would lose its types in `Self`.
    if not TYPE_CHECKING:

        def __get__(self, client: Stub | None, owner: type | None = None) -> Any:
            return self if client is None else self._bound_to(client)

    def _bound_to(self, client: Stub) -> Callable[..., Any]:
        bound = copy.copy(self)
        bound._call = getattr(client._channel, self._shape)(
            self._path,
            request_serializer=self._serializer(),
            response_deserializer=self._responses.decode,
            _registered_method=True,
        )
        function = _as_function(bound, type(client))
        # Later reads find it there, unless a subclass's method has the name.
        if getattr(type(client), self._attribute) is self:
            vars(client)[self._attribute] = function
        return function

    def __repr__(self) -> str:
        return f"<rpc {self._path}>"

    def _serializer(self) -> Callable[[Any], bytes]:
        return self._requests.encode

    def _join(self, service: str) -> None:
        self._path = f"/{service}/{self._name}"
        self._requests = Codec(self._types[0], f"a request to {self._path}")
        self._responses = Codec(self._types[1], f"a response of {self._path}")


def _as_function(rpc: Any, owner: type) -> Callable[..., Any]:
    """For a live object, Jedi looks up the declared types only if it is a function."""
    call = rpc.__call__

    def function(*args: Any, **options: Any) -> Any:
        return call(*args, **options)

    methods = {n: getattr(rpc, n) for n in ("with_call", "future") if hasattr(rpc, n)}
    vars(function).update(vars(rpc), **methods)
    function.__name__ = rpc._attribute
    function.__qualname__ = f"{owner.__qualname__}.{rpc._attribute}"
    function.__doc__ = call.__doc__
    return function


def _signatures(
    call: Callable[..., Any],
) -> tuple[inspect.Signature, inspect.Signature]:
    """An rpc's and its `__call__`'s, which name the keywords so that mocks refuse others.

    A mock reads the second. It drops a parameter when it compares calls, though not
    when it is called, so there is one to spare.
    """
    this, sent, _ = inspect.signature(call).parameters.values()
    options = [
        inspect.Parameter(name, sent.KEYWORD_ONLY, default=None)
        for name in CallOptions.__annotations__
    ]
    this, spare = (p.replace(kind=p.POSITIONAL_ONLY) for p in (this, sent))
    padded = [this, spare.replace(name="_", default=None), sent.replace(default=None)]
    return inspect.Signature([sent, *options]), inspect.Signature(padded + options)


def stream_of(requests: Iterable[_M]) -> Iterator[_M]:
    """grpcio wants an iterator, and would only find out on another thread."""
    try:
        return iter(requests)
    except TypeError:
        raise type_error("an iterable of requests", requests) from None
