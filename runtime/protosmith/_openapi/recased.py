"""Update masks that came as ProtoJSON, which turns the key `onCall` into `on_call`.

A generated client means the second, and a person the first. The entries that came with
the mask say which. Going by an absent one would remove it from what is stored.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .._core import Field, Table, table_of
from .._formats import QUOTED
from .._messages import Message
from .options import reachable
from .updates import update_of

_SEGMENT = rf"(?:{QUOTED}|[^.])++"
_NOT_TEXT = "true|false|0|-?[1-9][0-9]{0,19}"


def restore_keys(message: Any) -> None:
    """Mends the mask of each update that a message is or holds."""
    table = table_of(type(message))
    if _ways not in table.derived:
        table.derived[_ways] = _ways(table)
    if (ways := table.derived[_ways]) is None:
        return
    if update := update_of(table.cls):
        mask = getattr(message, update.mask.attribute)
        resource = getattr(message, update.resource.attribute)
        for index, path in enumerate(() if mask is None else list(mask.paths)):
            if "_" in path and "." in path:
                mask.paths[index] = _restored(path, resource)
    for field in ways:
        value = getattr(message, field.attribute)
        held = (
            [value] if field.singular else value if field.repeated else value.values()
        )
        for each in held:
            if each is not None:
                restore_keys(each)


def _ways(table: Table) -> list[Field] | None:
    """The fields that lead to updates. None if the class has no update at all."""

    def has_update(table: Table) -> bool:
        return any(update_of(each.cls) for each in reachable(table))

    if not has_update(table):
        return None
    held = (field for field in table.fields if field.kind == "message")
    return [field for field in held if has_update(table_of(field.cls))]


def _restored(path: str, value: Any) -> str:
    names = re.findall(_SEGMENT, path)
    if ".".join(names) != path:
        return path
    for index, name in enumerate(names):
        if isinstance(value, Message):
            if field := table_of(type(value)).by_name.get(name):
                value = getattr(value, field.attribute)
                continue
            value = _entries(value)
        if not (isinstance(value, Mapping) and value):
            break
        key: Any = name[1:-1].replace("``", "`") if name[0] == "`" else name
        if not isinstance(next(iter(value)), str):
            key = json.loads(key) if re.fullmatch(_NOT_TEXT, key) else None
        elif key == name and name not in value and _as_sent(name) in value:
            key = names[index] = _as_sent(name)
        value = None if key is None else value.get(key)
    return ".".join(names)


def _entries(message: Any) -> Any:
    """A path names the keys of a Struct without the fields between."""
    name = table_of(type(message)).full_name
    if name == "google.protobuf.Value" and message.struct_value is not None:
        return message.struct_value.fields
    return message.fields if name == "google.protobuf.Struct" else None


def _as_sent(name: str) -> str:
    return re.sub("_([a-z])", lambda found: found[1].upper(), name)
