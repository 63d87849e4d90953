"""Parquet, with the columns of `protosmith.arrow`. It is imported only when asked for."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, cast

from protosmith import DecodeError, Error, Message, Registry
from protosmith._core import needs_extra, table_of
from protosmith._io import Damage, Input
from protosmith._paths.path import Path

from . import partitions
from .format_hints import HEAD_SIZE
from .formats import EXAMPLES
from .inputs import File, Inputs

with needs_extra("arrow", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

from protosmith._arrow import TableReader, TimeUnit, layout_of

from . import int96

_ROW_GROUP_BYTES = 64 << 20
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 16 << 20


def encoded(
    messages: Iterable[Message],
    cls: type[Message],
    selected: Sequence[Path],
    *,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
) -> Iterator[bytes]:
    fields = [".".join(path.names) for path in selected] or None
    try:
        layout = layout_of(
            cls, fields, registry=registry, time_unit=time_unit, enum_names=enum_names
        )
    except ValueError as error:
        raise Error(f"--select {error}") from None
    if not layout.schema.names:
        raise Error(f"{table_of(cls).full_name} has no fields to make columns of")
    yield from written(layout.batches_from(messages), layout.schema)


def written(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[bytes]:
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema, write_page_checksum=True) as writer:
        for group in _row_groups(batches):
            writer.write_table(pa.Table.from_batches(group))
            yield sink.getvalue()
            sink.truncate(sink.seek(0))
    yield sink.getvalue()


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


class Reader(Protocol):
    # The columns that a batch must have.
    names: list[str]

    def messages(self, batch: pa.RecordBatch, first: int) -> list[Any]: ...


# From a file's schema, its number of rows, and the columns in its folders' names.
MakeReader = Callable[[pa.Schema, int, dict[str, str | None]], Reader]


def reader(
    cls: type[Message],
    schema: pa.Schema,
    length: int,
    folders: dict[str, str | None],
    *,
    registry: Registry,
    ignore_unknown: bool,
) -> Reader:
    table = table_of(cls)
    try:
        return TableReader(cls, schema, length, registry, ignore_unknown, folders)
    except DecodeError as error:
        if table.full_name in EXAMPLES and table.by_name.keys().isdisjoint(
            schema.names
        ):
            error._add_to_reason(" (if each column is a feature, pass --features)")
        raise


def read(
    source: Input, file: File, inputs: Inputs, fields: Iterable[str], make: MakeReader
) -> Iterator[Message | Damage]:
    """Damage to the file costs the rest of its row group, and a bad value its row."""
    with _seekable(source, file) as (stream, unread):
        with _faults_as_damage():
            table = _File(stream)
        schema, metadata = table.schema, table.metadata
        folders = partitions.values(file.shard, set(fields) - set(schema.names))
        reader = make(schema, metadata.num_rows, folders)
        first = 0
        for group in range(metadata.num_row_groups):
            yield from _group(table, group, reader, first)
            first += metadata.row_group(group).num_rows
            inputs.advance(unread // metadata.num_row_groups)


@contextlib.contextmanager
def _seekable(source: Input, file: File) -> Iterator[tuple[Any, int]]:
    """Parquet is read from its end, so all but a plain local file is copied to disk.

    Also gives how many bytes the progress bar has yet to be told of.
    """
    shard = file.shard
    if isinstance(shard.place, str) and shard.size() and not source.is_compressed:
        head = source.file.read(HEAD_SIZE) or b""
        with shard.open() as stream:
            yield stream, (shard.size() or 0) - len(head)
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(cast(Any, source.file), copy)
            yield copy, 0


@contextlib.contextmanager
def _faults_as_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise DecodeError(f"cannot be read as Parquet: {str(error).strip()}") from None


class _File:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._coarse = self._opened("us")
        self.metadata, self.schema = self._coarse.metadata, self._coarse.schema_arrow
        # Spark has nothing finer than microseconds.
        is_sparks = b"org.apache.spark.version" in (self.metadata.metadata or {})
        leaves = map(self._coarse.schema.column, range(self.metadata.num_columns))
        has_int96 = any(leaf.physical_type == "INT96" for leaf in leaves)
        self._fine = self._opened("ns") if has_int96 and not is_sparks else None

    def batches(self, group: int, names: list[str]) -> Iterator[pa.RecordBatch]:
        stored = self.metadata.row_group(group)
        fitting = stored.num_rows * _BYTES_AT_ONCE // max(1, stored.total_byte_size)
        size = max(1, min(_ROWS_AT_ONCE, fitting))

        def of(file: pq.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
            return file.iter_batches(size, [group], names, use_threads=False)

        if self._fine is None:
            return of(self._coarse, names)
        return map(int96.exact, of(self._coarse, names), of(self._fine, names))

    def _opened(self, int96_unit: Any) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._stream,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=int96_unit,
        )


def _group(
    table: _File, group: int, reader: Reader, first: int
) -> Iterator[Message | Damage]:
    try:
        with _faults_as_damage():
            for batch in filter(len, table.batches(group, reader.names)):
                yield from _rows(batch, reader, first)
                first += len(batch)
    except DecodeError as error:
        yield Damage(error, ending=f"the rest of row group {group} is skipped")


def _rows(
    batch: pa.RecordBatch, reader: Reader, first: int
) -> Iterator[Message | Damage]:
    try:
        messages = reader.messages(batch, first)
    except DecodeError as error:
        if half := len(batch) // 2:
            yield from _rows(batch[:half], reader, first)
            yield from _rows(batch[half:], reader, first + half)
        else:
            yield Damage(error)
    else:
        yield from messages
