"""Record files as Dask DataFrames, for data that outgrows one machine."""

from __future__ import annotations

import dataclasses
import operator
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ._core import DEFAULT_DEPTH, needs_extra
from ._io import (
    DEFAULT_MAX_SIZE,
    Compression,
    OnDamage,
    Sources,
    StorageOptions,
    shards_of,
)
from ._messages import Extension, Message, Registry

with needs_extra("dask", "protosmith.dask"):
    # Dask's own error for a missing pandas does not name the extra.
    import pandas as pd
    import pyarrow as pa

    # isort: split
    import dask.dataframe as dd

from ._arrow import Files, TimeUnit, layout_of
from ._paths.syntax import parse
from .tensorflow._columns import Columns, Features
from .tensorflow._features import Examples
from .tensorflow._reading import INFER_FROM, example_class, ignore, inferred

__all__ = ["read", "read_examples"]

_PARTITION_SIZE = 256 << 20

# Reads one partition: only these columns.
_Read = Callable[[Files, Sequence[str]], pa.Table]


def read(
    source: Sources,
    cls: type[Message],
    *,
    format: str | None = None,
    fields: Iterable[str] | None = None,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
    partition_size: int = _PARTITION_SIZE,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> dd.DataFrame:
    """Read record files as a Dask frame, with a partition for each shard.

    Workers read only the columns that a query uses. The other arguments and the errors
    are those of `arrow.read`.

    Args:
        partition_size: An uncompressed TFRecord file is cut into partitions of at
            most this many bytes.
    """
    paths = fields if fields is None or isinstance(fields, str) else list(fields)
    options: dict[str, Any] = dict(
        max_depth=max_depth, time_unit=time_unit, enum_names=enum_names
    )
    layout = layout_of(cls, paths, registry=registry, **options)
    shards = shards_of(source, storage_options)
    files = Files(shards, format, compression, max_size, on_damage)
    # A worker's default registry would hold only what it happens to have imported.
    extensions = list(layout.members.extensions.values())
    read_one = partial(_messages, cls, paths, extensions, options)
    return _frame(read_one, _partitions(files, partition_size), layout.schema)


def read_examples(
    source: Sources,
    *,
    features: Features = None,
    infer_from: int | None = INFER_FROM,
    cls: type[Message] | None = None,
    partition_size: int = _PARTITION_SIZE,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> dd.DataFrame:
    """Read `Example` records as a Dask frame, with a list column for each feature.

    The columns are inferred during this call, unless `features` gives every kind. The
    other arguments and the errors are those of `tensorflow.read_examples`.

    Args:
        partition_size: As for `read`.
    """
    cls, shards = example_class(cls), shards_of(source, storage_options)
    files = Files(shards, "tfrecord", compression, max_size, on_damage)
    partitions = _partitions(files, partition_size)
    # The workers report the damage.
    quiet = dataclasses.replace(files, on_damage=on_damage and ignore)
    columns, _ = inferred(quiet, cls, features, infer_from, max_depth)
    read_one = partial(_examples, cls, columns, max_depth)
    return _frame(read_one, partitions, columns.schema)


def _partitions(files: Files, partition_size: int) -> list[Files]:
    if (most := operator.index(partition_size)) < 1:
        raise ValueError(f"partition_size must be at least 1, got {most}")
    format, partitions = files.framing_name(), []
    for shard in files.shards:
        if shard.name is None:
            raise TypeError("workers need paths or URLs, not an open file or bytes")
        whole = dataclasses.replace(files, shards=[shard.absolute()], format=format)
        can_cut = format == "tfrecord" and not shard.compression(files.compression)
        size = can_cut and shard.size() or 0
        if (count := -(-size // most)) <= 1:
            partitions.append(whole)
            continue
        cuts = [size * number // count for number in range(count + 1)]
        partitions += [
            dataclasses.replace(whole, byte_range=r) for r in zip(cuts, cuts[1:])
        ]
    return partitions


def _frame(read_one: _Read, partitions: list[Files], schema: pa.Schema) -> dd.DataFrame:
    frame: dd.DataFrame = dd.from_map(  # type: ignore[no-untyped-call]
        _partition,
        partitions,
        read_one=read_one,
        # Dask takes equal arguments for equal results, but files change.
        run=uuid.uuid4().hex,
        meta=_pandas(schema.empty_table()),
        label="protosmith-read",
        enforce_metadata=False,
    )
    return frame


def _partition(
    files: Files, read_one: _Read, run: str, columns: Sequence[str]
) -> pd.DataFrame:
    """Dask passes the columns that a query uses, since there is a parameter for them.

    If that had a default, Dask would leave out an empty list.
    """
    return _pandas(read_one(files, columns).select(list(columns)))


def _pandas(table: pa.Table) -> pd.DataFrame:
    """With no copy, and integers that stay so beside nulls."""
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _messages(
    cls: type[Message],
    paths: Sequence[str] | None,
    extensions: Sequence[Extension[Any, Any]],
    options: dict[str, Any],
    files: Files,
    columns: Sequence[str],
) -> pa.Table:
    paths = [path for path in paths or columns if parse(path)[0][0] in columns]
    layout = layout_of(cls, paths, registry=Registry(extensions), **options)
    batches = [batch for batch, _ in files.batches(layout)]
    return pa.Table.from_batches(batches, layout.schema)


def _examples(
    cls: type[Message],
    every: Columns,
    max_depth: int,
    files: Files,
    columns: Sequence[str],
) -> pa.Table:
    # With every column, a feature that has none is an error.
    kept = every if {*columns} == {*every.schema.names} else every.only(columns)
    found = files.batches(Examples(cls, kept.wanted, max_depth))
    return pa.Table.from_batches([kept.batch(*each) for each in found], kept.schema)
