"""Getting encoded messages out of, and into, buffers and binary files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._core import (
    CHUNK,
    LONGEST_VARINT,
    MAX_SIZE,
    TOO_LARGE,
    Buffer,
    DecodeError,
    EncodeError,
    Reader,
    Writer,
    read_up_to,
    type_error,
    wire,
    write_all,
)

# A message up to this size goes to a file in one call, which keeps appends whole.
_LARGEST_WRITE = 16 * CHUNK


def _view(data: Any) -> memoryview:
    try:
        return memoryview(data)
    except TypeError:
        raise type_error("a bytes-like object", data) from None


def as_bytes(data: Buffer) -> bytes:
    """Immutable bytes for a decoder: the object itself, or a copy."""
    size = len(data) if type(data) is bytes else _view(data).nbytes
    if size > MAX_SIZE:
        raise DecodeError(TOO_LARGE, offset=0)
    return data if type(data) is bytes else bytes(memoryview(data))


def without_copy(data: Buffer) -> bytes | memoryview:
    """The same for a caller who promises not to change it: no copy, where that can be."""
    view = _view(data)
    if type(data) is bytes or not view.c_contiguous or not 0 < view.nbytes <= MAX_SIZE:
        return as_bytes(data)
    return view.cast("B")


def write_into(target: Buffer | Writer, parts: list[bytes | memoryview]) -> int:
    size = sum(map(len, parts))
    if isinstance(target, bytearray):
        target += parts[0] if len(parts) == 1 else b"".join(parts)
    elif hasattr(target, "write"):
        for block in _blocks(parts) if size > _LARGEST_WRITE else [b"".join(parts)]:
            write_all(target, block)
    else:
        view = _view(target).cast("B")
        if view.readonly:
            raise TypeError(f"cannot write into read-only {type(target).__qualname__}")
        if size > len(view):
            reason = f"needs {size} bytes but the buffer holds {len(view)}"
            raise EncodeError(reason, required=size, remaining=len(view))
        # Joined first, since a part may be a view of the very buffer that is filled.
        view[:size] = b"".join(parts)
    return size


def _blocks(parts: list[bytes | memoryview]) -> Iterator[bytes]:
    """The same blocks however the bytes are divided, so that the engines write alike."""
    block: list[memoryview] = []
    room = CHUNK
    for part in parts:
        rest = memoryview(part)
        while len(rest) >= room:
            yield b"".join([*block, rest[:room]])
            block, rest, room = [], rest[room:], CHUNK
        block.append(rest)
        room -= len(rest)
    if room < CHUNK:
        yield b"".join(block)


def _read_prefix(file: Reader) -> bytes:
    prefix = b""
    while len(prefix) < LONGEST_VARINT and (byte := read_up_to(file, 1)):
        prefix += byte
        if byte[0] < 0x80:
            break
    return prefix


def read_frame(source: Any) -> tuple[bytes, int]:
    """The next length-delimited message, and the size of its length prefix."""
    is_file = hasattr(source, "read")
    view = _view(b"" if is_file else source)
    view = view.cast("B") if view.c_contiguous and view.nbytes else _view(bytes(view))
    prefix = _read_prefix(source) if is_file else bytes(view[:LONGEST_VARINT])
    if not prefix:
        raise EOFError("no more messages")
    size, start = wire.read_varint(prefix, 0, len(prefix))
    if size > MAX_SIZE:
        raise DecodeError(f"a length of {size} bytes {TOO_LARGE}", offset=0)
    data = read_up_to(source, size) if is_file else bytes(view[start : start + size])
    wire.advance(start, size, start + len(data))
    return data, start
