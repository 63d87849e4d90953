"""Tables as files of examples, with a feature for each column."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

import pyarrow as pa

from .. import tfrecord
from .._arrow import BATCH_SIZE, Metadata, Unfit, value_type
from .._core import brief
from .._io import Compression, StorageOptions, Target
from ._cells import BYTES_AT_ONCE, Array, Cells, cells_of, in_column, steps_of
from ._columns import SEQUENCES
from ._features import Name
from ._frames import without_objects
from ._reshaping import Part

# The metadata of a column whose nulls are features with no kind, and not missing ones.
NO_KIND: dict[bytes | str, bytes | str] = {b"protosmith.null": b"no kind"}

_FIRST_ROWS = 256
_CELLS_AT_ONCE = 1 << 22


def write_examples(
    target: Target,
    table: object,
    *,
    compression: Compression = None,
    deterministic: bool = False,
    shards: int | None = None,
    storage_options: StorageOptions = None,
) -> int:
    """Write each row of a table as an `Example`, and return their number.

    A path is replaced only once all are written. After an error it has its old content.

    Args:
        target: Where to write, as for `tfrecord.write`.
        table: A table, frame or reader, as for `arrow.from_table`. Each cell becomes a
            feature as in `to_example`, but a null leaves its feature out.
        deterministic: Write the features sorted by name, not in the columns' order.
        compression, shards, storage_options: As for `tfrecord.write`.

    Raises:
        TypeError: A column is of a type that no feature holds, or a list has a null.
        ValueError: A number is out of range, or two columns have one name.
        OSError: The store fails.

    Example:
        >>> import pyarrow as pa
        >>> from protosmith.tensorflow import read_examples, write_examples
        >>> write_examples("fares.tfrecord", pa.table({"fare": [7.5, None]}))
        2
        >>> read_examples("fares.tfrecord").read_all().to_pydict()
        {'fare': [[7.5], None]}
    """
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"expected a table or a stream of batches, got {brief(table)}")
    table = without_objects(table)
    with contextlib.ExitStack() as closing:
        if not isinstance(table, pa.RecordBatchReader):
            # Until its stream is closed, DuckDB's connection takes no other query.
            table = closing.enter_context(pa.RecordBatchReader.from_stream(table))
        encoder = RowEncoder(table.schema, None, sort=deterministic)
        return tfrecord.write(
            target,
            itertools.chain.from_iterable(encoder.streamed(table)),
            compression=compression,
            shards=shards,
            storage_options=storage_options,
        )


class RowEncoder:
    """For one table. Its types are checked at once.

    `length` and `partitions` are as for `Metadata.columns`.
    `wanted` names the columns and feature lists to take, or is None for all.
    """

    def __init__(
        self,
        schema: pa.Schema,
        length: int | None,
        partitions: Mapping[str, str | None] = {},
        wanted: Collection[str] | None = None,
        sort: bool = False,
    ) -> None:
        self._schema, self._metadata, self._sort = schema, Metadata(schema), sort
        self._wanted = wanted
        try:
            # An index is never a list, as a feature of such a name would be.
            stored, self._partitions, self._ranges = self._metadata.columns(
                length, partitions, self._wants, lambda f: f.type.num_fields > 0
            )
        except Unfit as unfit:
            raise ValueError(f"column {unfit.error}") from None
        # The columns that a batch must have.
        self.names = [n for n in stored if self._wants(n) or n == SEQUENCES]
        _check_unique(self.names)
        self._kindless = {
            field.name
            for field in schema
            if NO_KIND.items() <= (field.metadata or {}).items()
        }
        # `nulls` alone gives run-end-encoded items a bitmap that they may not have.
        empty = [pa.concat_arrays([pa.nulls(0, value_type(f.type))]) for f in schema]
        batch = pa.RecordBatch.from_arrays(empty, schema.names)
        self.features = [name for name, _ in self._columns(batch, 0)]
        _check_unique(name.text for name in self.features if name.is_sequence)
        self._part(batch, 0)

    def streamed(self, batches: Iterable[pa.RecordBatch]) -> Iterator[list[bytes]]:
        """Takes a few rows at first, and then as many as make `BYTES_AT_ONCE`."""
        most = min(BATCH_SIZE, _CELLS_AT_ONCE // (len(self.features) + 1))
        first, count = 0, min(_FIRST_ROWS, most)
        for batch in batches:
            while len(batch):
                part = self._part(batch[:count], first)
                weight = part.weight() + 1
                fitting = part.length * BYTES_AT_ONCE // weight
                count = max(1, min(fitting, 16 * count, most))
                # Rows that are far larger than those before are taken again, in parts.
                if part.length == 1 or weight <= 4 * BYTES_AT_ONCE:
                    yield part.records(self._kindless)
                    batch, first = batch[part.length :], first + part.length

    def records(self, batch: pa.RecordBatch, first: int) -> list[bytes]:
        """Of a batch that starts at row `first`."""
        return self._part(batch, first).records(self._kindless)

    def _part(self, batch: pa.RecordBatch, first: int) -> Part:
        features: dict[str, Cells] = {}
        lists: dict[str, tuple[Cells, Cells]] = {}
        columns = list(self._columns(batch, first))
        if self._sort:
            columns.sort(key=lambda column: column[0])
        for name, column in columns:
            with in_column(name.text, first):
                if name.is_sequence:
                    lists[name.text] = steps_of(column)
                else:
                    features[name.text] = cells_of(column)
        return Part(len(batch), features, lists)

    def _wants(self, name: str) -> bool:
        return self._wanted is None or name in self._wanted

    def _columns(
        self, batch: pa.RecordBatch, first: int
    ) -> Iterator[tuple[Name, Array]]:
        for name, index in self._ranges.items():
            part = index[first : first + len(batch)]
            yield Name(False, name), pa.array(part, pa.int64())
        for name in self.names:
            column = self._metadata.typed(batch.column(name), self._schema.field(name))
            if name == SEQUENCES and pa.types.is_struct(column.type):
                for field, child in zip(column.type, column.flatten()):
                    if self._wants(field.name):
                        yield Name(True, field.name), child
            elif self._wants(name):
                yield Name(False, name), column
        for name, text in self._partitions.items():
            yield Name(False, name), pa.repeat(pa.scalar(text, pa.string()), len(batch))


def _check_unique(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {brief(name)}")
