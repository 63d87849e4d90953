"""The scalar summaries of TensorBoard's logs."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from .._core import DecodeError, Error
from .._io import (
    TFRECORD,
    OnDamage,
    Shard,
    StorageOptions,
    read_blocks,
    shards_of,
)
from .._messages import Message
from ._classes import class_named
from ._tensors import to_numpy

_COLUMNS: dict[str, pa.DataType] = {
    "run": pa.string(),
    "tag": pa.string(),
    "step": pa.int64(),
    "wall_time": pa.float64(),
    "value": pa.float64(),
}
_SCHEMA = pa.schema(_COLUMNS)
_DATA_CLASS_SCALAR = 1
_WIDEST_NUMBER = 8

_Row = tuple[str, int, float, float]


def read_scalars(
    logdir: str | os.PathLike[str],
    *,
    cls: type[Message] | None = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
) -> pa.Table:
    """A table of `run`, `tag`, `step`, `wall_time` and `value`, from a folder of logs.

    `logdir` may also be a URL or one event file. A run is a folder's path below it, or
    ".". A record that is still being written is left out. `cls` is your own `Event`.
    """
    event_class = class_named(cls, "Event")
    batches = []
    # A tag's metadata is written once, which may have been in an earlier file of its run.
    scalar_tags: dict[str, set[str]] = {}
    for run, shard in _event_files(os.fsdecode(logdir), storage_options):
        tags = scalar_tags.setdefault(run, set())
        for rows in _rows(shard, event_class, tags, on_damage):
            columns = [[run] * len(rows), *zip(*rows)]
            batches.append(pa.record_batch(columns, _SCHEMA))  # type: ignore[arg-type]
    return pa.Table.from_batches(batches, _SCHEMA)


def _event_files(logdir: str, options: StorageOptions) -> list[tuple[str, Shard]]:
    """TensorBoard takes the files that have "tfevents" in their names."""
    pattern = "**/*tfevents*"
    if os.path.isdir(logdir):
        names = glob.glob(pattern, root_dir=logdir, recursive=True, include_hidden=True)
        paths = {n: os.path.join(logdir, n) for n in sorted(names)}
        found = [(n, Shard(path)) for n, path in paths.items() if os.path.isfile(path)]
    elif "://" not in logdir or "tfevents" in PurePath(logdir).name:
        found = [("", shard) for shard in shards_of(logdir, options)]
    else:
        shards = shards_of(f"{logdir.rstrip('/')}/{pattern}", options)
        found = [(str(PurePath(str(s.name)).relative_to(logdir)), s) for s in shards]
    runs = [PurePath(name).parent.as_posix() for name, _ in found]
    # Arrow's text is UTF-8, which a folder's name need not be.
    runs = [os.fsencode(run).decode(errors="backslashreplace") for run in runs]
    return sorted(zip(runs, (shard for _, shard in found)), key=lambda pair: pair[0])


def _rows(
    shard: Shard, cls: type[Message], tags: set[str], on_damage: OnDamage
) -> Iterator[list[_Row]]:
    def report(error: DecodeError) -> None:
        if on_damage is None:
            raise error from None
        on_damage(error)

    def unless_unfinished(error: DecodeError) -> None:
        if error._kind != "truncated":
            report(error)

    for block in read_blocks(shard, TFRECORD, on_damage=unless_unfinished):
        rows: list[_Row] = []
        for index, data in enumerate(block.records()):
            try:
                rows += _scalars(cls.decode(data), tags)
            except DecodeError as error:
                report(block.locate(error, index))
        if rows:
            yield rows


def _scalars(event: Any, tags: set[str]) -> list[_Row]:
    rows = []
    for value in event.summary.value if event.summary else ():
        tag, number = value.tag or value.node_name, value.simple_value
        if value.metadata and _marks_scalars(value.metadata):
            tags.add(tag)
        if value.tensor and tag in tags:
            number = _number(tag, value.tensor)
        if number is not None:
            rows.append((tag, event.step, event.wall_time, number))
    return rows


def _marks_scalars(metadata: Any) -> bool:
    plugin = metadata.plugin_data and metadata.plugin_data.plugin_name
    return bool(
        plugin == "scalars" or getattr(metadata, "data_class", 0) == _DATA_CLASS_SCALAR
    )


def _number(tag: str, tensor: Any) -> float:
    try:
        array = to_numpy(tensor, max_size=_WIDEST_NUMBER)
    except Error as error:
        raise DecodeError(f"the scalar {tag!r} cannot be read: {error}") from None
    if array.size != 1 or array.dtype.kind in "Oc":
        raise DecodeError(f"the scalar {tag!r} is not one real number")
    return float(array.item())
