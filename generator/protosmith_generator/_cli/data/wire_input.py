"""The messages in a file of any wire format, as bytes."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from protosmith import DecodeError
from protosmith._core import CHUNK, MAX_SIZE, TOO_LARGE, Reader
from protosmith._io import (
    FRAMINGS,
    Block,
    Damage,
    Input,
    Scanner,
    content_error,
    framing_error,
)

from . import dumps
from .captures import GRPC, U32BE, confluent_start, is_confluent, is_framed
from .schemaless import is_well_formed

_FRAMINGS = {**FRAMINGS, "grpc": GRPC, "u32be": U32BE()}


class Part(NamedTuple):
    """One message of a file. `number` is None if the file is that message alone."""

    number: int | None
    offset: int
    data: bytes
    # In a dump, the line that it starts on. `offset` then counts that line's bytes.
    line: int | None = None

    def locate(self, error: DecodeError) -> DecodeError:
        if self.line is None:
            return content_error(error, self.number, self.offset)
        return content_error(
            error, None, self.offset, f"the message at line {self.line}"
        )


def read(
    source: Input, format: str, layout: dumps.Layout, is_one: dumps.IsOne | None
) -> Iterator[Block | Part | Damage]:
    if format in _FRAMINGS:
        for item in Scanner(source, _FRAMINGS[format], MAX_SIZE, None).items():
            if format == "grpc" and isinstance(item, Block):
                yield from _grpc_messages(item)
            else:
                yield item
    elif format in dumps.SPELLINGS:
        yield from _dumped(dumps.read(lines(source.file), format, layout, is_one))
    else:
        found = whole(source.file)
        if isinstance(found, Damage):
            yield found
        else:
            yield _unwrapped(found) if format == "confluent" else Part(None, 0, found)


def whole(file: Reader) -> bytes | Damage:
    data = io.BytesIO()
    try:
        while data.tell() <= MAX_SIZE and (chunk := file.read(CHUNK)):
            data.write(chunk)
    except DecodeError as error:
        error.offset = data.tell()
        return Damage(error, (None, 0, data.getvalue()))
    if data.tell() > MAX_SIZE:
        return Damage(DecodeError(TOO_LARGE, offset=0))
    return data.getvalue()


def lines(file: Any) -> Iterator[str]:
    """Bad bytes pass through, so that a parser can report them with their place."""
    return io.TextIOWrapper(io.BufferedReader(file), "utf-8-sig", "surrogateescape")


def _unwrapped(data: bytes) -> Part | Damage:
    try:
        start = confluent_start(data)
    except DecodeError as error:
        return Damage(error)
    return Part(None, start, data[start:])


def _grpc_messages(block: Block) -> Iterator[Part | Damage]:
    for index, (number, offset, _) in enumerate(block.frames()):
        try:
            data = GRPC.message(block.data, *block.spans[2 * index : 2 * index + 2])
        except DecodeError as error:
            yield Damage(framing_error(error, number, offset - GRPC.header_size))
        else:
            if data is not None:
                yield Part(number, offset, data)


def _dumped(dump: Iterator[dumps.Dumped | DecodeError]) -> Iterator[Part | Damage]:
    number = 0
    try:
        for found in dump:
            if isinstance(found, DecodeError):
                yield Damage(found)
                continue
            for item in _in_dump(found.data):
                if isinstance(item, Part):
                    yield item._replace(number=number, line=found.line)
                else:
                    item.error._add_to_reason(f" of line {found.line}")
                    yield item
                number += 1
    except DecodeError as error:
        yield Damage(error)


def _in_dump(data: bytes) -> Iterator[Part | Damage]:
    """No message starts as gRPC's and Confluent's framings do, so those are taken off."""
    if data[:1] in (b"\0", b"\1", b"\x80") and not is_well_formed(data):
        if is_framed(data, GRPC):
            spans = GRPC.split(data, 0, MAX_SIZE)
            return _grpc_messages(Block(data, spans, 0, 0, None))
        if is_confluent(data):
            return iter([_unwrapped(data)])
    return iter([Part(None, 0, data)])
