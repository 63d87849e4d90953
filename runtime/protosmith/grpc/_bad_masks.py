"""A method that fails on the paths of its request's update mask: the caller's fault."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import grpc

from .._core import Error, table_of
from .._openapi import secret_names, update_of
from .._paths.masks import mask_tree
from ._handlers import is_async
from ._rpc import Rpc
from ._status import StatusError


def refusing_bad_masks(
    method: Callable[..., Any], rpc: Rpc[Any, Any]
) -> Callable[..., Any]:
    """The method runs first, since it may give paths a meaning of its own."""
    update = update_of(rpc._types[0])
    if update is None or rpc._shape != "unary_unary":
        return method
    field, resource = update.mask, update.resource.cls

    def refuse_if_bad(request: Any, error: Error) -> None:
        mask = getattr(request, field.attribute)
        if mask is None or not error._starts_at("FieldMask"):
            return
        try:
            mask_tree(mask.paths, resource)
        except Error as bad:
            # A path may hold the key of a secret map.
            is_secret = secret_names(table_of(resource))
            reason = "has a path that is not valid" if is_secret else bad._bare_reason()
            code = grpc.StatusCode.INVALID_ARGUMENT
            raise StatusError(code, f"{field.name}: {reason}") from None

    def blocking(request: Any, *rest: Any) -> Any:
        try:
            return method(request, *rest)
        except Error as error:
            refuse_if_bad(request, error)
            raise

    async def asynchronous(request: Any, *rest: Any) -> Any:
        try:
            return await method(request, *rest)
        except Error as error:
            refuse_if_bad(request, error)
            raise

    return functools.wraps(method)(asynchronous if is_async(method) else blocking)
