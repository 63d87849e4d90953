"""What a decoded payload keeps in memory, its input bytes included if it keeps them."""

from __future__ import annotations

import gc
import tracemalloc
from collections.abc import Callable
from typing import Any

from . import programs
from .contenders import Buf, Contender, Protosmith
from .payloads import payloads
from .timing import table

# Copies are kept up to this size, beside which the engine's free lists count for little.
_TOTAL = 60_000_000


def _kept(contender: Contender, action: Callable[[Any], object]) -> int:
    def load() -> list[Any]:
        copies = [bytes(bytearray(record)) for record in contender.payload.records]
        messages = list(map(contender.decode, copies))
        for message in messages:
            action(message)
        return messages

    # Once first, so that the classes' tables are not counted.
    load()
    tracemalloc.start()
    copies = []
    while tracemalloc.get_traced_memory()[0] < _TOTAL:
        copies.append(load())
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size // len(copies)


def main() -> None:
    rows = []
    for payload in payloads():
        ours, peer = Protosmith(payload), Buf(payload)
        sizes = [
            sum(map(len, payload.records)),
            _kept(ours, id),
            _kept(ours, programs.reader(ours)),
            _kept(peer, programs.reader(peer)),
        ]
        rows.append([payload.name, *(f"{size / 1000:,.1f}" for size in sizes)])
    head = ["Memory, kB", "bytes", "unread", "all read", "protobuf-py, all read"]
    print(table(head, rows), end="\n\n")


if __name__ == "__main__":
    main()
