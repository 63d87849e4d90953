"""Parquet, with the columns of `protosmith.arrow`. It is imported only when asked for."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from protosmith import DecodeError, Error, Message
from protosmith._core import needs_extra, table_of
from protosmith._io import Damage, Input

from .inputs import File, Inputs
from .looks import HEAD_SIZE
from .selection import Path

with needs_extra("arrow", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

from protosmith._arrow import layout_of, messages_from

_ROW_GROUP_BYTES = 64 << 20
_ROWS_AT_ONCE = 4096


def encoded(
    messages: Iterable[Message], cls: type[Message], selected: Sequence[Path]
) -> Iterator[bytes]:
    try:
        layout = layout_of(cls, [".".join(path.names) for path in selected] or None)
    except ValueError as error:
        raise Error(f"--select {error}") from None
    if not layout.schema.names:
        raise Error(f"{table_of(cls).full_name} has no fields to make columns of")
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, layout.schema, write_page_checksum=True) as writer:
        for group in _row_groups(layout.batches_from(messages)):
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


def read(
    source: Input, file: File, inputs: Inputs, cls: type[Message], ignore_unknown: bool
) -> Iterator[Message | Damage]:
    """Damage to the file costs the rest of its row group, and a bad value its row."""
    with _seekable(source, file) as (stream, unread):
        with _faults_as_damage():
            table = pq.ParquetFile(
                stream,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            schema = table.schema_arrow
        known = table_of(cls).by_name
        names = [name for name in schema.names if name in known or not ignore_unknown]
        # This checks the names, which would otherwise fail each row.
        messages_from(schema.empty_table().select(names), cls)
        first = 0
        for group in range(table.num_row_groups):
            yield from _group(table, group, names, cls, first)
            first += table.metadata.row_group(group).num_rows
            inputs.advance(unread // table.num_row_groups)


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


def _group(
    table: pq.ParquetFile, group: int, names: list[str], cls: type[Message], first: int
) -> Iterator[Message | Damage]:
    try:
        with _faults_as_damage():
            for batch in table.iter_batches(
                _ROWS_AT_ONCE, [group], names, use_threads=False
            ):
                yield from _rows(batch, cls, first)
                first += len(batch)
    except DecodeError as error:
        yield Damage(error, ending=f"the rest of row group {group} is skipped")


def _rows(
    batch: pa.RecordBatch, cls: type[Message], first: int
) -> Iterator[Message | Damage]:
    try:
        messages = list(messages_from(batch, cls, first))
    except DecodeError as error:
        if half := len(batch) // 2:
            yield from _rows(batch[:half], cls, first)
            yield from _rows(batch[half:], cls, first + half)
        else:
            yield Damage(error)
    else:
        yield from messages
