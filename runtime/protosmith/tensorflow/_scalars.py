"""The scalar summaries of TensorBoard's logs."""

from __future__ import annotations

import os
import re
from array import array
from typing import Any

import numpy as np
import pyarrow as pa

from .._core import DecodeError, Error
from .._io import TFRECORD, OnDamage, Shard, StorageOptions, read_blocks
from .._messages import Message
from ._classes import class_named
from ._event_files import runs_in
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
_START = 1
_INT64 = np.iinfo(np.int64)
# From version 2 on, a step that goes back within a file is no sign of a restart.
_OLD_VERSION = re.compile(r"brain\.Event:[01]\b")


def read_scalars(
    logdir: str | os.PathLike[str],
    *,
    cls: type[Message] | None = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
) -> pa.Table:
    """Read TensorBoard's logs as a table of `run`, `tag`, `step`, `wall_time`, `value`.

    Steps that a restart abandoned are left out. So is a record that is still being
    written.

    Args:
        logdir: A folder, URL, pattern or event file. A run is named by its folder's
            path below this, or ".".
        cls: Your own generated `Event`, in place of the bundled one.
        storage_options, on_damage: As for `tfrecord.read`.

    Raises:
        DecodeError: A record is damaged, and there is no `on_damage`.
    """
    event_class = class_named(cls, "Event")
    tables = [_SCHEMA.empty_table()]
    for name, shards in runs_in(os.fsdecode(logdir), storage_options).items():
        run = _Run()
        for shard in shards:
            run.start_file()
            _read(run, shard, event_class, on_damage)
        tables.append(run.table(name))
    return pa.concat_tables(tables)


class _Run:
    """The points of one run as they were written, and the restarts among them."""

    def __init__(self) -> None:
        # A tag's metadata is written once, which may have been in an earlier file.
        self._scalar_tags: set[str] = set()
        self._codes: dict[str, int] = {}
        self._tags, self._steps = array("q"), array("q")
        self._times, self._values = array("d"), array("d")
        # How many points came before, the codes of the tags, and the step resumed at.
        self._restarts: list[tuple[int, int | slice, int]] = []
        self.start_file()

    def start_file(self) -> None:
        self._is_old = True
        self._last_steps: dict[str, int] = {}

    def add(self, event: Any) -> None:
        step = event.step
        if summary := event.summary:
            for tag, number in _scalars(summary, self._scalar_tags):
                last = self._last_steps.get(tag)
                # Most writers mark no restart: they only go on in a new file.
                if last is None or (self._is_old and step < last):
                    code = self._codes.setdefault(tag, len(self._codes))
                    self._restarts.append((len(self._tags), code, step))
                self._last_steps[tag] = step
                self._tags.append(self._codes[tag])
                self._steps.append(step)
                self._times.append(event.wall_time)
                self._values.append(number)
        elif event.file_version:
            self._is_old = bool(_OLD_VERSION.match(event.file_version))
        elif event.session_log and event.session_log.status == _START:
            self._restarts.append((len(self._tags), slice(None), step))

    def table(self, name: str) -> pa.Table:
        """A point stays if it is below the step of each later restart of its tag."""
        tags, steps = np.asarray(self._tags), np.asarray(self._steps)
        highest = np.full(len(self._codes), _INT64.max)
        kept, end = np.empty(len(tags), bool), len(tags)
        # The first point is always a restart, so these spans cover them all.
        for start, codes, step in reversed(self._restarts):
            kept[start:end] = steps[start:end] <= highest[tags[start:end]]
            highest[codes] = np.minimum(highest[codes], max(step - 1, _INT64.min))
            end = start
        columns: list[Any] = [
            pa.repeat(name, len(tags)),
            pa.array(list(self._codes), pa.string()).take(tags),
            steps,
            np.asarray(self._times),
            np.asarray(self._values),
        ]
        return pa.table(columns, schema=_SCHEMA).filter(pa.array(kept))


def _read(run: _Run, shard: Shard, cls: type[Message], on_damage: OnDamage) -> None:
    def report(error: DecodeError) -> None:
        if on_damage is None:
            raise error from None
        on_damage(error)

    def unless_unfinished(error: DecodeError) -> None:
        if not error._is_kind("truncated"):
            report(error)

    for block in read_blocks(shard, TFRECORD, on_damage=unless_unfinished):
        for index, data in enumerate(block.records()):
            try:
                run.add(cls.decode(data))
            except DecodeError as error:
                report(block.locate(error, index))


def _scalars(summary: Any, tags: set[str]) -> list[tuple[str, float]]:
    found = []
    for value in summary.value:
        tag, number = value.tag or value.node_name, value.simple_value
        if number is not None or (value.metadata and _marks_scalars(value.metadata)):
            tags.add(tag)
        elif value.metadata and value.metadata.plugin_data:
            # Another plugin's series may have the same tag.
            continue
        if value.tensor and tag in tags:
            number = _number(tag, value.tensor)
        if number is not None:
            found.append((tag, number))
    return found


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
