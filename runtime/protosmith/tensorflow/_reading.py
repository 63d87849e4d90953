"""TFRecord files of examples as a stream of Arrow batches."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
from collections import deque
from collections.abc import Iterator

import pyarrow as pa

from .._arrow import BATCH_BYTES, BATCH_SIZE, Files, Locate
from .._core import DEFAULT_DEPTH, DecodeError
from .._io import (
    DEFAULT_MAX_SIZE,
    Compression,
    OnDamage,
    Sources,
    StorageOptions,
    shards_of,
)
from .._messages import Message
from ._classes import class_named
from ._columns import Columns, Features, Kinds, asked_for
from ._features import Examples, Found

INFER_FROM = 65_536

_Batches = Iterator[tuple[Found, Locate]]


def read_examples(
    source: Sources,
    *,
    features: Features = None,
    batch_size: int = BATCH_SIZE,
    infer_from: int | None = INFER_FROM,
    cls: type[Message] | None = None,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    on_damage: OnDamage = None,
    follow: bool = False,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> pa.RecordBatchReader:
    """Stream `Example` or `SequenceExample` records, with a list column a feature.

    Args:
        source: The TFRecord files, as for `tfrecord.read`.
        features: A list of names to keep, or a dict from names to "int64", "float",
            "bytes" or "string". What it leaves open is inferred.
        batch_size: The most rows in a batch.
        infer_from: How many records to infer the columns from, or None for all.
        cls: Your own generated class, in place of the bundled one.
        compression, storage_options, on_damage: As for `tfrecord.read`.
        follow, max_size, max_depth: As for `tfrecord.read`.

    Raises:
        DecodeError: A record is damaged, or a feature changes kind or first appears
            after the columns were inferred.
        OSError: As for `tfrecord.read`.
    """
    shards = shards_of(source, storage_options)
    files = Files(
        shards, "tfrecord", compression, max_size, on_damage, batch_size, follow
    )
    columns, found = inferred(
        files, example_class(cls), features, infer_from, max_depth
    )
    batches = (columns.batch(*each) for each in found)
    return pa.RecordBatchReader.from_batches(columns.schema, batches)


def example_class(cls: type[Message] | None) -> type[Message]:
    # On the wire, an Example is a SequenceExample with no feature lists.
    chosen: type[Message] = class_named(cls, "SequenceExample", "Example")
    return chosen


def inferred(
    files: Files,
    cls: type[Message],
    features: Features,
    infer_from: int | None,
    max_depth: int,
) -> tuple[Columns, _Batches]:
    """The stream's columns, and all of its batches."""
    if infer_from is not None and operator.index(infer_from) < 1:
        raise ValueError(f"infer_from must be at least 1, or None, got {infer_from}")
    asked = asked_for(features)
    examples = Examples(cls, asked, max_depth)
    batches = files.batches(examples)
    if asked is not None and all(asked.values()):
        return Columns.inferred(asked, ()), batches
    if infer_from is None:
        return Columns.inferred(asked, _first_pass(files, examples)), batches
    # A file that is being followed may have no more for a long time.
    return _sampled(asked, batches, 1 if files.follow else infer_from)


def _first_pass(files: Files, examples: Examples) -> Iterator[Found]:
    if files.follow or any(shard.size() is None for shard in files.shards):
        raise ValueError("infer_from=None reads twice, so it needs whole files by name")
    # The second pass reports the damage.
    quiet = dataclasses.replace(files, on_damage=files.on_damage and ignore)
    with contextlib.suppress(DecodeError):
        for found, _ in quiet.batches(examples):
            yield found


def ignore(error: DecodeError) -> None:
    pass


def _sampled(
    asked: Kinds | None, rest: _Batches, count: int
) -> tuple[Columns, _Batches]:
    head: deque[tuple[Found, Locate]] = deque()
    size, fault = 0, None
    try:
        for found, locate in rest:
            head.append((found, locate))
            count -= found.length
            size += sum(
                array.get_total_buffer_size() for array in found.arrays.values()
            )
            if count <= 0 or size >= BATCH_BYTES:
                break
    except DecodeError as error:
        if not head:
            raise
        fault = error

    def batches() -> _Batches:
        while head:
            yield head.popleft()
        if fault:
            raise fault
        yield from rest

    return Columns.inferred(asked, (found for found, _ in head)), batches()
