"""The rows of any tool's table as messages: which columns count, batch by batch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from .._core import Table, brief, table_of
from .._messages import Registry
from .batches import Unfit, encoded
from .frames import without_objects
from .members import Members
from .metadata import Metadata
from .nesting import Array
from .rows import in_row
from .to_messages import ColumnReader
from .wire_plans import native_rows

_ROWS_AT_ONCE = 4096


class TableReader:
    """For one table. The names are checked at once.

    `length` and `partitions` are as for `Metadata.columns`.
    """

    def __init__(
        self,
        cls: type[Any],
        schema: pa.Schema,
        length: int | None,
        registry: Registry | None,
        ignore_unknown: bool,
        partitions: Mapping[str, str | None] = {},
    ) -> None:
        self._table, members = table_of(cls), Members(cls, registry)
        self._schema, self._metadata = schema, Metadata(schema)
        self._reader = ColumnReader(
            members, ignore_unknown, not self._metadata.is_sparks
        )
        known = members.of(self._table)
        try:
            stored, self._partitions, self._ranges = self._metadata.columns(
                length,
                partitions,
                wants=lambda name: name in known or not ignore_unknown,
                is_data=lambda field: field.name in known,
            )
            self._reader.fields(
                self._table, [*stored, *self._partitions, *self._ranges]
            )
        except Unfit as unfit:
            raise unfit.within(self._table.name).error from None
        # The columns that a batch must have.
        self.names = [name for name in stored if name in known]

    def messages(self, batch: pa.RecordBatch, first: int) -> list[Any]:
        """Of a batch that is not empty, and starts at row `first`."""
        return [*self.each(batch, first)]

    def each(self, batch: pa.RecordBatch, first: int) -> Iterable[Any]:
        """The same messages, perhaps made as they are reached. Errors come at once."""
        columns = self._columns(batch, first)
        found = self._native(columns, decodes=True)
        return found or self._built(columns, len(batch), first)

    def records(self, batch: pa.RecordBatch, first: int) -> list[bytes]:
        """The same rows as wire bytes."""
        columns = self._columns(batch, first)
        found = self._native(columns, decodes=False)
        return [*(found or map(encoded, self._built(columns, len(batch), first)))]

    def _columns(self, batch: pa.RecordBatch, first: int) -> dict[str, Array]:
        size, typed = len(batch), self._metadata.typed
        given = dict(zip(batch.schema.names, batch.columns))
        columns = {n: typed(given[n], self._schema.field(n)) for n in self.names}
        for name, index in self._ranges.items():
            columns[name] = pa.array(index[first : first + size])
        for name, text in self._partitions.items():
            columns[name] = pa.array([text] * size, pa.string()).dictionary_encode()
        return columns

    def _native(self, columns: dict[str, Array], decodes: bool) -> Iterable[Any] | None:
        members, ignores = self._reader.members, self._reader.ignore_unknown
        return native_rows(self._table, columns, members, ignores, decodes=decodes)

    def _built(self, columns: dict[str, Array], size: int, first: int) -> list[Any]:
        with _in_rows(self._table, first):
            arrays, present = list(columns.values()), [True] * size
            return self._reader.messages(self._table.cls, [*columns], arrays, present)


def messages_from(
    source: Any,
    cls: type[Any],
    registry: Registry | None = None,
    ignore_unknown: bool = False,
) -> Iterator[Any]:
    """The columns' names are checked at once, and their values as they are reached."""
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(f"expected a table or a stream of batches, got {brief(source)}")
    table = table_of(cls)
    with _in_rows(table, 0):
        source = without_objects(source, table, Members(cls, registry), ignore_unknown)
    with contextlib.ExitStack() as closing:
        if isinstance(source, pa.Table):
            source = source.to_reader()
        elif not isinstance(source, pa.RecordBatchReader):
            # Until its stream is closed, DuckDB's connection takes no other query.
            source = closing.enter_context(pa.RecordBatchReader.from_stream(source))
        reader = TableReader(cls, source.schema, None, registry, ignore_unknown)
        return _streamed(source, reader, closing.pop_all())


def records_of(batch: pa.RecordBatch, cls: type[Any], first: int = 0) -> list[bytes]:
    """The encodings of what `messages_from` gives. Errors count the rows from `first`."""
    reader = TableReader(cls, batch.schema, len(batch), None, False)
    return reader.records(batch, first) if len(batch) else []


def _streamed(
    batches: pa.RecordBatchReader, reader: TableReader, closing: contextlib.ExitStack
) -> Iterator[Any]:
    first = 0
    with closing:
        for batch in batches:
            for start in range(0, len(batch), _ROWS_AT_ONCE):
                part = batch.slice(start, _ROWS_AT_ONCE)
                yield from reader.each(part, first)
                first += len(part)


@contextlib.contextmanager
def _in_rows(table: Table, first: int) -> Iterator[None]:
    try:
        yield
    except Unfit as unfit:
        raise in_row(unfit.within(table.name).error, unfit.index, first) from None
