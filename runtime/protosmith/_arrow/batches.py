"""From rows of wire bytes to a batch: natively where that can be, and else in Python.

The native engine takes what is plainly valid. It declines the rest, such as a map with
one key twice, and is then offered the same rows as the encoder would write them.
"""

from __future__ import annotations

import abc
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar

import pyarrow as pa

from .._core import (
    DEPTH_CEILING,
    DecodeError,
    Field,
    Step,
    Table,
    depth_limit,
    within,
    within_field,
)
from .._engine import native
from .._io import OnDamage
from .._messages import Message
from .rows import Locate, Rows

_Batch = TypeVar("_Batch")


class Unfit(Exception):
    """The value at `index` of a column cannot be converted."""

    def __init__(self, index: int, reason: str, *steps: Step) -> None:
        self.index = index
        self.error = DecodeError(reason)
        within(self.error, *steps)

    def within(self, *steps: Step) -> Unfit:
        within(self.error, *steps)
        return self

    def within_field(self, field: Field) -> Unfit:
        within_field(self.error, field)
        return self


def wrong_column(array: Any, expected: str, advice: str = "") -> Unfit:
    present = array.is_valid().to_pylist()
    index = present.index(True) if any(present) else 0
    return Unfit(index, f"expected {expected}, got a column of {array.type}{advice}")


@dataclass
class Exported:
    """Arrays that the native engine made, for Arrow's PyCapsule interface."""

    schema: pa.Schema
    capsule: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[Any, Any]:
        return self.schema.__arrow_c_schema__(), self.capsule

    def batch(self) -> pa.RecordBatch:
        return pa.record_batch(self)


class Builder(abc.ABC, Generic[_Batch]):
    """Makes batches of one message type. Subclasses say what the columns are."""

    most_rows: int = sys.maxsize

    def __init__(self, table: Table, max_depth: int, *, skips: bool) -> None:
        self.table = table
        self.depth = depth_limit(max_depth)
        self._skips = skips

    @abc.abstractmethod
    def fill(self, parts: Sequence[Any]) -> _Batch | None:
        """What the native engine makes of `Rows.parts`, or None if it declines."""

    @abc.abstractmethod
    def build(self, messages: list[Any]) -> _Batch:
        """The same batch from decoded messages. Raises Unfit."""

    @abc.abstractmethod
    def kept(self, data: bytes) -> bytes:
        """A record without the parts that no column takes."""

    def batches(
        self, rows: Rows, on_damage: OnDamage = None
    ) -> Iterator[tuple[_Batch, Locate]]:
        """Batches of the rows before the first fault, or with `on_damage` of all others."""
        if native and (batch := self.fill(rows.parts)) is not None:
            yield batch, rows.locate
            return
        report = on_damage or _raise
        messages: list[tuple[int, Message]] = []
        fault = None
        for index, data in enumerate(rows.records()):
            try:
                messages.append((index, self._decode(data)))
            except DecodeError as error:
                if on_damage is None:
                    fault = rows.locate(error, index)
                    break
                on_damage(rows.locate(error, index))
        yield from self._pieces(messages, rows.locate, report)
        if fault:
            raise fault

    def _pieces(
        self,
        numbered: list[tuple[int, Message]],
        locate: Locate,
        report: Callable[[DecodeError], object],
    ) -> Iterator[tuple[_Batch, Locate]]:
        """One batch; or if some message does not fit, those of the pieces around it."""
        if not numbered:
            return
        try:
            batch = self._of_messages([message for _, message in numbered])
        except Unfit as unfit:
            error, at = unfit.error, unfit.index
        else:
            yield batch, lambda error, index: locate(error, numbered[index][0])
            return
        if len(numbered) == 1:
            report(locate(error, numbered[0][0]))
            return
        # Halving as well keeps many faults from taking quadratic time.
        cuts = sorted({0, at, at + 1, len(numbered) // 2, len(numbered)})
        for start, stop in itertools.pairwise(cuts):
            yield from self._pieces(numbered[start:stop], locate, report)

    def _decode(self, data: bytes) -> Any:
        """Damage in a part that no column takes is no fault."""
        decode = self.table.cls.decode
        if self._skips and not native:
            try:
                return decode(self.kept(data), max_depth=self.depth)
            except DecodeError:
                pass
        try:
            return decode(data, max_depth=self.depth)
        except DecodeError as error:
            try:
                return decode(self.kept(data), max_depth=self.depth)
            except DecodeError:
                # Only the first error's offset is one in the record.
                raise error from None

    def _of_messages(self, messages: list[Message]) -> _Batch:
        batch = self.fill([*map(encoded, messages)]) if native else None
        return self.build(messages) if batch is None else batch


def _raise(error: DecodeError) -> NoReturn:
    raise error


def encoded(message: Message) -> bytes:
    return message.encode(partial=True, max_depth=DEPTH_CEILING)


def batch_of(
    arrays: Sequence[pa.Array[Any]], schema: pa.Schema, length: int
) -> pa.RecordBatch:
    """Unlike pyarrow's own, this keeps the length when there are no columns."""
    if not arrays:
        return pa.record_batch([pa.nulls(length)], names=[""]).select([])
    return pa.RecordBatch.from_arrays(list(arrays), schema=schema)
