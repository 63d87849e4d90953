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
    """The Arrow schema of a message type's tables.

    Args:
        cls: The message class.
        fields: The paths to keep, such as `"pickup.latitude"`, in their order.
        registry: The extensions that it knows get columns named `[full.name]`.
        time_unit: "ns", "us", "ms" or "s", for `Timestamp` and `Duration` columns.
        enum_names: Give enum values as names, or as digits where there is no name.

    Raises:
        KeyError: A path names no field.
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
    """Build a table with a row for each record.

    Args:
        records: Messages, views or wire bytes, or an Arrow column of wire bytes.
        cls, registry, time_unit, enum_names: As for `schema`.
        fields: As for `schema`. What it leaves out is skipped, and not checked.
        max_depth: The deepest nesting of messages to accept.

    Raises:
        DecodeError: A record is damaged, or a column cannot hold a value exactly.

    Example:
        >>> from protosmith import arrow
        >>> from protosmith.wkt import Method
        >>> table = arrow.to_table([Method(name="Get")], Method, fields=["name"])
        >>> table.to_pylist()
        [{'name': 'Get'}]
        >>> list(arrow.from_table(table, Method))
        [Method(name='Get')]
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
    """Iterate over the rows of a table as messages.

    Args:
        table: A pyarrow table, batch or reader, a frame of pandas or Polars, or a
            result of DuckDB. A missing column leaves its field unset.
        cls: The message class.
        registry: Where to find the extensions of columns named `[full.name]`.
        ignore_unknown: Skip columns and enum names that the schema lacks.

    Raises:
        DecodeError: A value does not fit its field, or a column or name is unknown.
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
    """Stream record files as Arrow batches.

    Args:
        source: The files, as for `tfrecord.read`.
        cls, fields, registry, time_unit, enum_names: As for `schema`.
        format: "tfrecord" or "delimited". By default the files' names tell.
        batch_size: The most rows in a batch.
        compression, storage_options, on_damage: As for `tfrecord.read`.
        follow, max_size, max_depth: As for `tfrecord.read`.

    Raises:
        DecodeError: A record is damaged, or a column cannot hold a value exactly.
        OSError: As for `tfrecord.read`.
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
