"""The messages that lie directly inside another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ._errors import Key, Step
from ._message import Message
from ._table import Field


def children(
    fields: Iterable[tuple[Field, Any]],
) -> Iterator[tuple[tuple[Step, ...], Message]]:
    """Each message among the values of some fields, after the steps that lead to it."""
    for field, value in fields:
        if field.kind != "message":
            continue
        held: Iterable[tuple[tuple[Step, ...], Any]] = [((), value)]
        if field.repeated:
            held = (((index,), child) for index, child in enumerate(value))
        elif field.entry is not None:
            held = (((Key(key),), child) for key, child in value.items())
        for steps, child in held:
            # A list or dict may have been given anything since it was checked.
            if isinstance(child, field.cls):
                yield (field.name, *steps), child
