"""What a merge has changed, so that one that fails half way can be undone."""

from __future__ import annotations

from typing import Any

from ..._core import table_of
from ..live_extensions import LiveRecords, live_records
from .storage import store

_ABSENT = object()


class Journal:
    """Each thing is noted as it was before its first change."""

    def __init__(self) -> None:
        self._messages: dict[int, tuple[Any, list[tuple[str, Any, int]]]] = {}
        self._entries: list[tuple[dict[Any, Any], Any, Any]] = []
        # Live records that may have grown, each with its size before.
        self.live: list[tuple[LiveRecords, int]] = []

    def note_message(self, message: Any) -> None:
        if (records := live_records(message)) is not None:
            self.live.append((records, len(records)))
        if id(message) not in self._messages:
            table = table_of(type(message))
            slots = [f.slot for f in table.fields if f.oneof is None]
            slots += [oneof.slot for oneof in table.oneofs]
            values = [(n, getattr(message, n)) for n in ("_unknown", *slots)]
            sized = [
                (n, v, len(v) if type(v) in (list, bytearray, LiveRecords) else -1)
                for n, v in values
            ]
            self._messages[id(message)] = message, sized

    def note_entry(self, items: dict[Any, Any], key: Any) -> None:
        self._entries.append((items, key, items.get(key, _ABSENT)))

    def undo(self) -> None:
        while self._entries:
            items, key, value = self._entries.pop()
            if value is _ABSENT:
                items.pop(key, None)
            else:
                items[key] = value
        # Backwards, since two messages may share a list.
        while self._messages:
            message, slots = self._messages.popitem()[1]
            for slot, value, size in slots:
                store(message, slot, value)
                while size >= 0 and len(value) > size:
                    value.pop()
