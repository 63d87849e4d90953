"""Messages as Arrow tables, which pandas, Polars, DuckDB and Parquet take as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ._core import DEFAULT_DEPTH, Buffer, needs_extra
from ._io import (
    DEFAULT_MAX_SIZE,
    Compression,
    OnDamage,
    Sources,
    StorageOptions,
    shards_of,
)
from ._messages import Message
from ._views import View

with needs_extra("arrow", "protosmith.arrow"):
    import pyarrow as pa

from ._arrow import BATCH_SIZE, Files, layout_of, messages_from

__all__ = ["from_table", "read", "schema", "to_table"]

_M = TypeVar("_M", bound=Message)


def schema(cls: type[Message], *, fields: Iterable[str] | None = None) -> pa.Schema:
    """The schema of a message type's tables.

    `fields` are the dotted paths to keep, such as `"pickup.latitude"`, in their order.
    """
    return layout_of(cls, fields).schema


def to_table(
    records: Iterable[_M | View[_M] | Buffer] | pa.Array[Any] | pa.ChunkedArray[Any],
    cls: type[_M],
    *,
    fields: Iterable[str] | None = None,
    max_depth: int = DEFAULT_DEPTH,
) -> pa.Table:
    """A row for each message, view or wire `bytes`, or each value of a binary column.

    What `fields` leaves out is skipped, and not checked. Damaged bytes, and a value
    that Arrow cannot hold, raise a DecodeError with the row and the path.
    """
    return layout_of(cls, fields, max_depth).table_from(records)


def from_table(table: object, cls: type[_M]) -> Iterator[_M]:
    """Iterate over the rows of a table as messages. A missing column leaves its field unset.

    It takes pyarrow's tables, batches and readers, the frames of pandas and Polars, and
    DuckDB's results. A value that does not fit raises a DecodeError with its row and path.
    """
    return messages_from(table, cls)


def read(
    source: Sources,
    cls: type[Message],
    *,
    format: str | None = None,
    fields: Iterable[str] | None = None,
    batch_size: int = BATCH_SIZE,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
    follow: bool = False,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> pa.RecordBatchReader:
    """Stream record files as batches of at most `batch_size` rows.

    `format` is "tfrecord" or "delimited", unless the files' names tell. The source and
    the options after `batch_size` are those of `tfrecord.read`.
    """
    layout = layout_of(cls, fields, max_depth)
    shards = shards_of(source, storage_options)
    files = Files(shards, format, compression, max_size, on_damage, batch_size, follow)
    batches = (batch for batch, _ in files.batches(layout))
    return pa.RecordBatchReader.from_batches(layout.schema, batches)
