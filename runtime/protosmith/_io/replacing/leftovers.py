"""The names of a write's own files, and finding and clearing those that are left.

Each is `.protosmith-HOST-BOOT-SPACE-PID-RANDOM` and an ending. None is named after the
file that it is for, or TensorBoard and shard patterns would pick it up.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

PREFIX, JOURNAL = ".protosmith-", ".journal"

_NAME = re.compile(
    r"(\.protosmith(?:-[0-9a-f]{8}){4}-[0-9a-f]{12})(-\d+\.(tmp|old|upload)|\.lock|\.journal)"
)
# A process lists a large folder only now and then, or filling one would take square time.
_NAMES_A_WRITE, _MOST_PAUSES = 500, 1000
_pauses: dict[str, int] = {}


class Process(NamedTuple):
    host: int
    # This start of the system, which its containers share.
    boot: int
    # Where `pid` means this process.
    space: int
    pid: int

    @classmethod
    def this(cls) -> Process:
        return cls._here(os.getpid())

    @classmethod
    @functools.cache
    def _here(cls, pid: int) -> Process:
        host = os.uname()[1] if hasattr(os, "uname") else os.getenv("COMPUTERNAME", "")
        try:
            with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
                boot, space = file.read(), os.readlink("/proc/self/ns/pid")
        except OSError:
            boot = space = host
        marks = (zlib.crc32(os.fsencode(text)) for text in (host, boot, space))
        return cls._make([*marks, pid])

    @classmethod
    def of(cls, stem: str) -> Process:
        return cls._make(int(part, 16) for part in stem.split("-")[1:5])


def new_stem() -> str:
    return PREFIX + "".join(f"{n:08x}-" for n in Process.this()) + os.urandom(6).hex()


def draft_ending(number: int) -> str:
    return f"-{number}.tmp"


def backup_ending(number: int) -> str:
    return f"-{number}.old"


def by_write(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that belong to each write, by its stem. A journal is the first."""
    writes: dict[str, list[str]] = {}
    ours = [name for name in names if name.startswith(PREFIX)]
    for name in sorted(ours, key=lambda name: not name.endswith(JOURNAL)):
        if match := _NAME.fullmatch(name):
            writes.setdefault(match[1], []).append(name)
    return writes


def listed(folder: str, names_in: Callable[[], list[str]]) -> list[str]:
    """A folder's names, or none while it is not due."""
    if pause := _pauses.pop(folder, 0):
        names, pause = [], pause - 1
    else:
        names = names_in()
        pause = len(names) // _NAMES_A_WRITE
    if len(_pauses) > _MOST_PAUSES:
        _pauses.clear()
    if pause:
        _pauses[folder] = pause
    return names


def hurry() -> None:
    """Have the next write list its folder, whatever its size."""
    _pauses.clear()


def tried(step: Callable[..., object], *arguments: object) -> bool:
    """Whether a step worked within two tries. Its error must not hide the write's own."""
    for _ in range(2):
        with contextlib.suppress(Exception):
            step(*arguments)
            return True
    return False
