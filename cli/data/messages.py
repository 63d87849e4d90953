"""The messages that `convert` reads, from files of any format."""

import contextlib
import itertools
from collections.abc import Generator, Iterator
from typing import Any

from protosmith import DecodeError, Error, Message
from protosmith._core import DEFAULT_DEPTH
from protosmith._io import Block, Damage, Decoder, Input, in_record

from . import json_input, parts
from .formats import SINGLE, WIRE
from .inputs import File, Inputs
from .schema import Typed


class Messages:
    """An iterable that knows where the last message came from."""

    def __init__(
        self, inputs: Inputs, typed: Typed, ignore_unknown: bool, limit: int | None
    ) -> None:
        self._inputs = inputs
        self._cls = typed.cls
        self._options: dict[str, Any] = dict(
            ignore_unknown=ignore_unknown, registry=typed.registry
        )
        self._limit = limit
        self.file = inputs.files[0]
        self._number = 0
        # The last message's, if it lay in one.
        self.block: Block | None = None

    def __iter__(self) -> Iterator[Message]:
        count = 0
        # Closed before the output replaces a file, which Windows refuses for an open one.
        with contextlib.closing(self._sound()) as messages:
            for message in itertools.islice(messages, self._limit):
                count += 1
                yield message
        self._inputs.finish(count)

    def _sound(self) -> Generator[Message]:
        for file in self._inputs.files:
            self.file = file
            with contextlib.closing(self._read(file)) as items:
                for number, item in enumerate(items):
                    self._number = number
                    if isinstance(item, Damage):
                        self._inputs.report(file, item)
                    else:
                        yield item

    def blame(self, error: Error) -> Error:
        """For a message that was read but cannot be written."""
        number = None if self.file.format in SINGLE else self._number
        return Error(f"{self.file.title}: {in_record(error, number)}")

    def _read(self, file: File) -> Generator[Message | Damage]:
        with self._inputs.open(file) as source:
            try:
                if file.format in WIRE:
                    yield from self._decoded(source, file)
                elif file.format == "parquet":
                    from . import parquet

                    ignore = self._options["ignore_unknown"]
                    yield from parquet.read(
                        source, file, self._inputs, self._cls, ignore
                    )
                elif file.format == "jsonl":
                    lines = parts.lines(source.file)
                    yield from json_input.read_lines(self._cls, lines, self._options)
                elif isinstance(data := parts.whole(source.file), Damage):
                    yield data
                elif file.format == "json":
                    yield json_input.read_one(self._cls, data, self._options)
                else:
                    yield self._cls.from_text(data, **self._options)
            except DecodeError as error:
                yield Damage(error)

    def _decoded(self, source: Input, file: File) -> Iterator[Message | Damage]:
        decoder = Decoder(self._cls, DEFAULT_DEPTH)
        for item in parts.read(source, file.format, self._inputs.warner(file)):
            self.block = item if isinstance(item, Block) else None
            if isinstance(item, Damage):
                yield item
            elif isinstance(item, Block):
                for batch in decoder.batches(item):
                    yield from batch if isinstance(batch, list) else [Damage(batch)]
            else:
                try:
                    yield self._cls.decode(item.data)
                except DecodeError as error:
                    yield Damage(item.locate(error))
