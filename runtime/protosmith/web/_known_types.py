"""The types that a service's `Any` values and extensions may name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core import table_of
from .._messages import File, Registry
from .._openapi import reachable
from ..grpc._rpc import Stub, file_of


def names_types(stub: type[Stub]) -> bool:
    """Whether a request or a response can hold an `Any` or an extension."""
    classes = {cls for rpc in stub._rpcs.values() for cls in rpc._types}
    return any(
        table.extension_ranges or table.full_name == "google.protobuf.Any"
        for cls in classes
        for table in reachable(table_of(cls))
    )


class KnownTypes(Registry):
    """Those of `given`, then what is imported of these services' output folders.

    A message's own folder is not enough, since it may come from a shared package.
    A module that is imported later counts too, so this stands for the newest registry.
    """

    def __init__(self, stubs: Iterable[type[Stub]], given: Registry | None) -> None:
        homes: list[File] = []
        for stub in stubs:
            homes.append(file_of(stub))
            for rpc in stub._rpcs.values():
                homes += [cls._declaration.file for cls in rpc._types]
        self._first = [*([] if given is None else given._files), *homes[:1]]
        self._folders = list({id(file.folder): file.folder for file in homes}.values())
        self._newest: tuple[int, Registry | None] = 0, None

    def __getattr__(self, name: str) -> Any:
        count = sum(map(len, self._folders))
        if self._newest[0] != count or self._newest[1] is None:
            files = [file for folder in self._folders for file in [*folder.values()]]
            self._newest = count, Registry([*self._first, *files])  # type: ignore[list-item]
        return getattr(self._newest[1], name)
