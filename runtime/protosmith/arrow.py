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
from ._messages import Message, Registry
from ._views import View

with needs_extra("arrow", "protosmith.arrow"):
    import pyarrow as pa

from ._arrow import BATCH_SIZE, Files, TimeUnit, layout_of, messages_from

__all__ = ["from_table", "read", "schema", "to_table"]

_M = TypeVar("_M", bound=Message)


def schema(
    cls: type[Message],
    *,
    fields: Iterable[str] | None = None,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
) -> pa.Schema:
    """The schema of a message type's tables.

    `fields` are the dotted paths to keep, such as `"pickup.latitude"`, in their order.
    The extensions that `registry` knows have columns named `[full.name]`. `time_unit` is
    that of `Timestamp` and `Duration` columns: "ns", "us", "ms" or "s". With
    `enum_names`, an enum's column has names, and the digits of a number that has none.
    A path that names no field raises KeyError.
    """
    return layout_of(
        cls, fields, registry=registry, time_unit=time_unit, enum_names=enum_names
    ).schema


def to_table(
    records: Iterable[_M | View[_M] | Buffer] | pa.Array[Any] | pa.ChunkedArray[Any],
    cls: type[_M],
    *,
    fields: Iterable[str] | None = None,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
    max_depth: int = DEFAULT_DEPTH,
) -> pa.Table:
    """A row for each message, view or wire `bytes`, or each value of a binary column.

    The columns are those of `schema`. What `fields` leaves out is skipped, and not
    checked. Damaged bytes, and a value that its column cannot hold exactly, raise a
    DecodeError with the row and the path.
    """
    layout = layout_of(
        cls,
        fields,
        max_depth,
        registry=registry,
        time_unit=time_unit,
        enum_names=enum_names,
    )
    return layout.table_from(records)


def from_table(
    table: object,
    cls: type[_M],
    *,
    registry: Registry | None = None,
    ignore_unknown: bool = False,
) -> Iterator[_M]:
    """Iterate over the rows of a table as messages. A missing column leaves its field unset.

    It takes pyarrow's tables, batches and readers, the frames of pandas and Polars, and
    DuckDB's results. A value that does not fit raises a DecodeError with its row and path.
    So does a column or an enum's name that the schema lacks, unless `ignore_unknown`.
    Columns named `[full.name]` are looked up in `registry`.
    """
    return messages_from(table, cls, registry, ignore_unknown)


def read(
    source: Sources,
    cls: type[Message],
    *,
    format: str | None = None,
    fields: Iterable[str] | None = None,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
    batch_size: int = BATCH_SIZE,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
    follow: bool = False,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> pa.RecordBatchReader:
    """Stream record files as batches of at most `batch_size` rows.

    `format` is "tfrecord" or "delimited", unless the files' names tell. The columns are
    those of `schema`. The source and the options after `batch_size` are those of
    `tfrecord.read`.
    """
    layout = layout_of(
        cls,
        fields,
        max_depth,
        registry=registry,
        time_unit=time_unit,
        enum_names=enum_names,
    )
    shards = shards_of(source, storage_options)
    files = Files(shards, format, compression, max_size, on_damage, batch_size, follow)
    batches = (batch for batch, _ in files.batches(layout))
    return pa.RecordBatchReader.from_batches(layout.schema, batches)
