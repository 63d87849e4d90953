"""The messages that `convert` reads, from files of any format."""

import contextlib
import io
import itertools
from collections.abc import Collection, Generator, Iterator, Sequence
from functools import partial
from typing import Any

from protosmith import DecodeError, Error, Message
from protosmith._core import DEFAULT_DEPTH, table_of
from protosmith._engine import engine
from protosmith._io import Block, Damage, Decoder, Input

from . import format_hints, json_input, wire_input
from .dumps import Ambiguous
from .formats import WIRE
from .inputs import File, Inputs, Place
from .schema import Typed


class Messages:
    """An iterable that knows where the last message came from.

    With `features`, Parquet's columns are features: those named, or else all.
    """

    def __init__(
        self,
        inputs: Inputs,
        typed: Typed,
        ignore_unknown: bool,
        limit: int | None,
        features: Sequence[str] | None = None,
    ) -> None:
        self._features = features
        self._inputs = inputs
        self._typed = typed
        self._cls = typed.cls
        self._options: dict[str, Any] = dict(
            ignore_unknown=ignore_unknown, registry=typed.registry
        )
        self._limit = limit
        self.file = inputs.files[0]
        self._number = 0
        # The last message's, if it lay in one.
        self.block: Block | None = None
        # The number of that block's first record, or else the last message's own bytes.
        self._first = 0
        self._data: bytes | None = None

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
            self.file, self._number = file, -1
            with contextlib.closing(self._read(file)) as items:
                for number, item in enumerate(items):
                    self._number = number
                    if isinstance(item, Damage):
                        self._inputs.report(file, item)
                    else:
                        yield item

    def place(self) -> Place:
        return Place(self.file, self._number)

    def blame(self, error: Error) -> Error:
        """For a message that was read but cannot be written."""
        return Error(self.place().said(error))

    def bytes_of(self, message: Message) -> bytes:
        """Those of the last message, as the file has them if it does."""
        if self.block is not None:
            return self.block.frame(self._number - self._first)[2]
        return message.encode(partial=True) if self._data is None else self._data

    def _read(self, file: File) -> Generator[Message | Damage]:
        self.block = self._data = None
        with self._inputs.open(file) as source:
            items = self._items(source, file)
            if file.is_guessed and file.format == "binary":
                for item in items:
                    self._check_guess(item, file)
                    yield item
            else:
                yield from items

    def _check_guess(self, item: Message | Damage, file: File) -> None:
        """Text or records can pass for one message, though seldom for a tidy one."""
        other = format_hints.likely_format(file.head)
        if isinstance(item, Damage) or other is None or other == "parquet":
            return
        data = self.bytes_of(item)
        if not engine.get_unknown(item) and item.encode(partial=True) == data:
            return
        rival = Messages(self._inputs, self._typed, False, None)
        items = rival._items(Input(io.BytesIO(data)), File(file.shard, other, False))
        has_values = False
        with contextlib.suppress(Ambiguous):
            for found in items:
                if isinstance(found, Damage) or engine.get_unknown(found):
                    return
                has_values = has_values or found != self._cls()
            if not has_values:
                return
        raise Ambiguous(
            f"it reads both as binary and as {other}; pass --from binary or --from {other}"
        )

    def _items(self, source: Input, file: File) -> Iterator[Message | Damage]:
        try:
            if file.format in WIRE:
                yield from self._decoded(source, file.format)
            elif file.format == "parquet":
                yield from self._rows(source, file)
            elif file.format == "jsonl":
                lines = wire_input.lines(source.file)
                yield from json_input.read_lines(self._cls, lines, self._options)
            elif isinstance(data := wire_input.whole(source.file), Damage):
                yield data
            elif file.format == "json":
                yield json_input.read_one(self._cls, data, self._options)
            else:
                yield self._cls.from_text(data, **self._options)
        except DecodeError as error:
            yield Damage(error)

    def _rows(self, source: Input, file: File) -> Iterator[Message | Damage]:
        from . import parquet

        make: parquet.MakeReader
        fields: Collection[str]
        if self._features is None:
            make = partial(parquet.reader, self._cls, **self._options)
            fields = table_of(self._cls).by_name.keys()
        else:
            from . import features

            make = partial(features.Reader, self._cls, self._features, file)
            fields = self._features
        return parquet.read(source, file, self._inputs, fields, make)

    def _decoded(self, source: Input, format: str) -> Iterator[Message | Damage]:
        decoder = Decoder(self._cls, DEFAULT_DEPTH)
        layout, is_one = self._inputs.layout, self._typed.is_one_message
        for item in wire_input.read(source, format, layout, is_one):
            self.block = item if isinstance(item, Block) else None
            if isinstance(item, Damage):
                yield item
            elif isinstance(item, Block):
                self._first = self._number + 1
                for batch in decoder.batches(item):
                    yield from batch if isinstance(batch, list) else [Damage(batch)]
            else:
                self._data = item.data
                try:
                    yield self._cls.decode(item.data)
                except DecodeError as error:
                    yield Damage(item.locate(error))
