"""Our files' descriptors in pools of Google's protobuf, never in its default one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ._core import Error, needs_extra
from ._messages import File

with needs_extra("pb2", "protosmith.pb2"):
    from google.protobuf.descriptor_pool import DescriptorPool


class Pool:
    """A private pool, which takes each file name once."""

    def __init__(self) -> None:
        self.google: Any = DescriptorPool()
        self._names: set[str] = set()

    def add(
        self,
        file: File,
        descriptor_of: Callable[[File], bytes] = lambda f: f.descriptor,
    ) -> None:
        """Add one of our files, after those that it imports."""
        self._add(file, lambda f: f.imports, descriptor_of)

    def add_google(self, file: Any) -> None:
        """The same for a `FileDescriptor` from another pool."""
        self._add(file, lambda f: f.dependencies, lambda f: f.serialized_pb)

    def _add(
        self,
        root: Any,
        imports_of: Callable[[Any], Iterable[Any]],
        descriptor_of: Callable[[Any], bytes],
    ) -> None:
        stack = [root]
        while stack:
            file = stack.pop()
            if file.name in self._names:
                continue
            if missing := [f for f in imports_of(file) if f.name not in self._names]:
                stack += [file, *missing]
                continue
            try:
                self.google.AddSerializedFile(descriptor_of(file))
            except TypeError as error:
                raise Error(f"Google's protobuf refuses {file.name}: {error}") from None
            self._names.add(file.name)
