"""Tables as files of examples, with a feature for each column."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import tfrecord
from .._array_input import said_of
from .._arrow import BATCH_SIZE, TableReader
from .._arrow.metadata import Metadata, is_unnamed_index
from .._core import brief
from .._io import Compression, StorageOptions, Target
from .._tensorflow_classes.tensorflow.core.example.feature_pb import (
    BytesList,
    FeatureLists,
    Features,
)
from ._cells import (
    MEMBERS,
    Array,
    Cells,
    Refused,
    cells_of,
    of_feature_lists,
    of_objects,
    offsets_of,
    steps_of,
)
from ._columns import SEQUENCES
from ._features import Name

# Rows are taken a few at first, and then as many as make about this many bytes.
_FIRST_ROWS, _BYTES_AT_ONCE = 64, 4 << 20
_NOTHING = pa.scalar(b"", pa.large_binary())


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
    table = _without_objects(table)
    length = len(table) if isinstance(table, (pa.Table, pa.RecordBatch)) else None
    with contextlib.ExitStack() as closing:
        if not isinstance(table, pa.RecordBatchReader):
            # Until its stream is closed, DuckDB's connection takes no other query.
            table = closing.enter_context(pa.RecordBatchReader.from_stream(table))
        encoder = RowEncoder(table.schema, length, sort=deterministic)
        return tfrecord.write(
            target,
            itertools.chain.from_iterable(encoder.streamed(table)),
            compression=compression,
            shards=shards,
            storage_options=storage_options,
        )


class RowEncoder:
    """For one table, of `length` rows if that is known. Its types are checked at once.

    `constants` has the text of columns that lie in the names of a file's folders.
    """

    def __init__(
        self,
        schema: pa.Schema,
        length: int | None,
        constants: Mapping[str, str | None] = {},
        sort: bool = False,
    ) -> None:
        self._schema, self._metadata, self._sort = schema, Metadata(schema), sort
        # The columns that a batch must have.
        self.names = [name for name in schema.names if not is_unnamed_index(name)]
        _check_unique(self.names)
        self._constants = {n: v for n, v in constants.items() if n not in self.names}
        self._ranges = {
            name: index
            for name, index in self._metadata.ranges().items()
            if name not in (*self.names, *constants)
        }
        for name, index in self._ranges.items():
            if length is None or index[length:] or len(index) != length:
                raise ValueError(
                    f"{brief(name)} was the index of a pandas frame, which stored only "
                    "its ends; call reset_index() before storing it"
                )
        empty = [pa.nulls(0, field.type) for field in schema]
        self.records(pa.RecordBatch.from_arrays(empty, schema=schema), 0)

    def streamed(self, batches: Iterable[pa.RecordBatch]) -> Iterator[list[bytes]]:
        first, count = 0, _FIRST_ROWS
        for batch in batches:
            while len(batch):
                records = self.records(batch[:count], first)
                batch, first = batch[count:], first + len(records)
                fitting = len(records) * _BYTES_AT_ONCE // sum(map(len, records))
                count = max(1, min(fitting, 16 * count, BATCH_SIZE))
                yield records

    def records(self, batch: pa.RecordBatch, first: int) -> list[bytes]:
        """Of a batch that starts at row `first`."""
        features: list[Array] = []
        lists: list[Array] = []
        columns = list(self._columns(batch, first))
        _check_unique(name for name, _ in columns)
        if self._sort:
            columns.sort(key=lambda column: column[0])
        for name, column in columns:
            with _said_of(name, first):
                (lists if name.is_sequence else features).append(_entries(name, column))
        size = len(batch)
        whole = _as_field(_concatenated(features, size), np.ones(size, bool))
        if lists:
            content = _concatenated(lists, size)
            second = _as_field(content, pc.binary_length(content).to_numpy() > 0)
            # Field 2 differs from field 1 in its first byte.
            tagged = pc.binary_replace_slice(second, 0, 1, b"\x12")
            second = pc.if_else(pc.equal(second, _NOTHING), second, tagged)
            whole = _concatenated([whole, second], size)
        records: list[bytes] = whole.to_numpy(zero_copy_only=False).tolist()
        return records

    def _columns(
        self, batch: pa.RecordBatch, first: int
    ) -> Generator[tuple[Name, Array]]:
        for name, index in self._ranges.items():
            part = index[first : first + len(batch)]
            yield Name(False, name), pa.array(part, pa.int64())
        for name in self.names:
            column = self._metadata.typed(batch.column(name), self._schema.field(name))
            if name == SEQUENCES and pa.types.is_struct(column.type):
                for field, child in zip(column.type, column.flatten()):
                    yield Name(True, field.name), child
            else:
                yield Name(False, name), column
        for name, text in self._constants.items():
            yield Name(False, name), pa.repeat(pa.scalar(text, pa.string()), len(batch))


def _check_unique(names: Iterable[str | Name]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            text = name.text if isinstance(name, Name) else name
            raise ValueError(f"{count} columns are named {brief(text)}")


@contextlib.contextmanager
def _said_of(name: Name, first: int) -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        row = "" if refused.index is None else f", in row {first + refused.index}"
        raise said_of(f"column {brief(name.text)}{row}", refused.error) from None


def _entries(name: Name, column: Array) -> Array:
    """For each row, the bytes of a map that has this one entry, or none."""
    if not name.is_sequence:
        rows = cells_of(column)
        cls, field, values = Features, "feature", _features(rows)
    elif column.type == pa.null():
        return pa.repeat(_NOTHING, len(column))
    else:
        rows, steps = steps_of(column)
        lists = _lists(rows.sizes, _features(steps, with_gaps=True))
        values = pa.StructArray.from_arrays([lists], ["feature"])
        cls, field = FeatureLists, "feature_list"
    keys = pa.repeat(name.text, len(values))
    offsets = offsets_of(rows.present).astype(np.int32)
    return _encoded(cls, field, pa.MapArray.from_arrays(offsets, keys, values))


def _features(cells: Cells, with_gaps: bool = False) -> Array:
    """A `Feature` for each cell that is present. A gap is one with no kind."""
    sizes, absent = cells.sizes, None
    if with_gaps:
        sizes, absent = np.zeros(len(cells.present), np.int64), pa.array(~cells.present)
        sizes[cells.present] = cells.sizes
    if (member := MEMBERS.get(cells.values.type)) is None:
        return pa.StructArray.from_arrays([pa.nulls(len(sizes))], ["bytes_list"])
    lists = _lists(sizes, cells.values)
    kind = pa.StructArray.from_arrays([lists], ["value"], mask=absent)
    return pa.StructArray.from_arrays([kind], [member])


def _lists(sizes: Array, values: Array) -> Array:
    return pa.LargeListArray.from_arrays(offsets_of(sizes), values)


def _concatenated(parts: list[Array], size: int) -> Array:
    if not parts:
        return pa.repeat(_NOTHING, size)
    return pc.binary_join_element_wise(*parts, _NOTHING)


def _as_field(contents: Array, present: Array) -> Array:
    """Each as field 1 of a message, where bytes look as a message does."""
    kept = contents if present.all() else contents.filter(present)
    return _encoded(BytesList, "value", _lists(present, kept))


def _encoded(cls: Any, field: str, column: Array) -> Array:
    if not len(column):
        return pa.array([], pa.large_binary())
    batch = pa.record_batch([column], [field])
    messages = TableReader(cls, batch.schema, None, None, False).messages(batch, 0)
    return pa.array([message.encode() for message in messages], pa.large_binary())


def _without_objects(source: Any) -> Any:
    """A table for a frame that Arrow's interface would not give exactly, or the source."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(source, pandas.DataFrame):
        levels = [
            (name, source.index.get_level_values(level))
            for level, name in enumerate(source.index.names)
            if name is not None and name not in source.columns
        ]
        columns, convert = [*levels, *source.items()], _of_pandas
    elif polars and isinstance(source, polars.DataFrame):
        columns, convert = [(s.name, s) for s in source.get_columns()], _of_polars
    else:
        return source
    arrays = []
    for name, series in columns:
        if not isinstance(name, str):
            raise TypeError(f"a column's name must be text, got {brief(name)}")
        with _said_of(Name(False, name), 0):
            arrays.append(convert(series))
    names = [name for name, _ in columns]
    return pa.table(arrays or [pa.nulls(len(source))], names or ["__index_level_0__"])


def _of_pandas(series: Any) -> Array:
    if series.dtype.name == "category" and series.dtype.categories.dtype == object:
        series = series.astype(object)
    if series.dtype.name.startswith("Sparse"):
        series = sys.modules["pandas"].Series(series.array.to_dense())
    if series.dtype != object:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
            error = TypeError(f"a feature cannot hold {series.dtype}")
            raise Refused(None, error) from None
    values = [None if gone else v for v, gone in zip(series, series.isna())]
    if series.name == SEQUENCES and any(isinstance(v, dict) for v in values):
        return of_feature_lists(values)
    return of_objects(values)


def _of_polars(series: Any) -> Array:
    # Arrow's interface gives the addresses of objects, and has no such integers.
    if series.dtype.is_object() or _has_128_bits(series.dtype):
        return of_objects(series.to_list())
    return pa.chunked_array(series)


def _has_128_bits(dtype: Any) -> bool:
    if hasattr(dtype, "inner"):
        return _has_128_bits(dtype.inner)
    return str(dtype) in ("Int128", "UInt128")
