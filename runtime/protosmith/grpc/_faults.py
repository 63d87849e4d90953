"""A method's unexpected exception: interceptors and the log see it, and no client does."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import traceback
from typing import Any, cast

import grpc

from ._rpc import log

HIDDEN = "Exception calling application"

_AWAITS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# What Python itself keeps on an exception as it passes.
_OWN = {"__class__", "__traceback__", "__cause__", "__context__", "with_traceback"}


def hide(path: str, error: Exception, context: Any) -> None:
    """For a blocking server, which sends the error's text only if no details are set."""
    is_abort = type(error) is Exception and not error.args and context.code()
    if is_abort or isinstance(error, grpc.RpcError) and not context.is_active():
        return
    if context.details() is None:
        context.set_details("" if context.code() else HIDDEN)
    status = context.code(), context.details()

    def log_unless_mapped() -> None:
        if (context.code(), context.details()) == status:
            log.error("%s failed", path, exc_info=error)

    if not context.add_callback(log_unless_mapped):
        log_unless_mapped()


async def hidden(path: str, error: Exception, context: Any) -> Exception:
    """For an async server, which sends the text of any error that reaches it.

    This ends the call, or else returns what to raise through its interceptors.
    """
    if isinstance(error, grpc.aio.AbortError):
        return error
    # A frame that an error was thrown into has no callers until it next resumes.
    await asyncio.sleep(0)
    code = context.code()
    is_set = code not in (None, grpc.StatusCode.OK)
    if is_set or not _is_intercepted(error):
        log.error("%s failed", path, exc_info=error)
        if context.done():
            return grpc.aio.UsageError(HIDDEN)
        details = context.details() or ("" if is_set else HIDDEN)
        await context.abort(code if is_set else grpc.StatusCode.UNKNOWN, details)

    def log_unless_mapped(_: object) -> None:
        if context.code() in (None, grpc.StatusCode.OK, grpc.StatusCode.UNKNOWN):
            log.error("%s failed", path, exc_info=error)

    context.add_done_callback(log_unless_mapped)
    return _stand_in(error)


def _is_intercepted(error: Exception) -> bool:
    """Whether Python code awaits the handler that caught this. grpcio's is compiled."""
    task = asyncio.current_task()
    if task is not None and inspect.iscoroutine(task.get_coro()):
        return True
    caller = error.__traceback__ and error.__traceback__.tb_frame.f_back
    return caller is not None and bool(caller.f_code.co_flags & _AWAITS)


def _stand_in(error: Exception) -> Exception:
    """An error like this one, whose text only the Python code that catches it can read."""
    made: Any = None
    base: Any
    for base in type(error).__mro__:
        # Some classes allow no subclass. Exception does.
        if made is None and Exception in base.__mro__:
            with contextlib.suppress(Exception):
                cls: Any = _discreet(base)
                made = cls.__new__(cls, *error.args)
    object.__getattribute__(made, "__dict__")["original"] = error
    BaseException.with_traceback(made, error.__traceback__)
    return cast(Exception, made)


@functools.lru_cache(256)
def _discreet(base: Any) -> Any:
    def original(self: Any) -> Any:
        return object.__getattribute__(self, "__dict__")["original"]

    def attribute(self: Any, name: str) -> Any:
        if name in _OWN:
            return object.__getattribute__(self, name)
        return getattr(original(self), name)

    def text(self: Any) -> str:
        catcher = self.__traceback__ and self.__traceback__.tb_frame
        stack = traceback.walk_stack(inspect.currentframe())
        return str(original(self)) if any(f is catcher for f, _ in stack) else HIDDEN

    members = {"__getattribute__": attribute, "__str__": text}
    names = {"__module__": base.__module__, "__qualname__": base.__qualname__}
    # grpcio sends the class's repr too.
    meta = type("Discreet", (type(base),), {"__repr__": lambda _: "error"})
    return meta(base.__name__, (base,), members | names)
