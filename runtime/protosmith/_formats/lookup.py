"""Finding the types that `Any` values and extensions name."""

from __future__ import annotations

from typing import Any, TypeVar

from .._core import DecodeError, Error, Table, brief, with_hint
from .._messages import Extension, Message, Registry, registry_around

_E = TypeVar("_E", bound=Error)

ANY = "google.protobuf.Any"


class Lookup:
    """The caller's registry, or else the root message's own, fetched when needed."""

    def __init__(self, root: type[Message], registry: Registry | None) -> None:
        if registry is not None and not isinstance(registry, Registry):
            found = type(registry).__qualname__
            raise TypeError(f"registry must be a protosmith.Registry, got {found}")
        self._root = root
        self.given_registry = self._registry = registry

    @property
    def registry(self) -> Registry:
        if self._registry is None:
            self._registry = registry_around(self._root)
        return self._registry

    def packed_class(self, type_url: str) -> type[Message] | None:
        _, slash, name = type_url.rpartition("/")
        return self.registry._messages.get(name) if slash else None

    def no_packed_class(self, type_url: str, error: type[_E]) -> _E:
        """Why `packed_class` found nothing."""
        _, slash, name = type_url.rpartition("/")
        if slash and name:
            reason, hint = self.registry._miss("message", self.registry._messages, name)
            return with_hint(error(reason), hint)
        example = "type.googleapis.com/package.Message"
        return error(f"{brief(type_url, 200)} is not a type URL such as {example!r}")

    def extension_at(self, table: Table, number: int) -> Extension[Any, Any] | None:
        return self.registry._by_number.get((table.full_name, number))

    def extension_named(self, table: Table, name: str) -> Extension[Any, Any] | None:
        found = self.registry._extensions.get(name)
        if found is None and table.message_set:
            found = self.registry._set_items.get((table.full_name, name))
        if found is None or found.extendee._declaration.full_name != table.full_name:
            return None
        return found

    def no_extension(self, table: Table, name: str) -> DecodeError:
        """Why `extension_named` found nothing."""
        known = self.registry._extensions
        if name in known:
            other = known[name].extendee._declaration.full_name
            return DecodeError(f"{name} extends {other}, not {table.full_name}")
        if not table.extension_ranges:
            return DecodeError(f"{table.name} takes no extensions, got {brief(name)}")
        reason, hint = self.registry._miss("extension", known, name)
        return with_hint(DecodeError(reason), hint)
