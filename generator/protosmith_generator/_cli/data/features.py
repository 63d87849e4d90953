"""`convert --features`: Parquet with a column for each feature of an example."""

import functools
import itertools
import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

from protosmith import DecodeError, Error, Message
from protosmith._core import DEFAULT_DEPTH, brief, needs_extra, table_of

with needs_extra("tensorflow", "--features"):
    import pyarrow as pa
    import pyarrow.compute as pc

    from protosmith.tensorflow._writing import NO_KIND, RowEncoder

from protosmith._arrow import Rows, layout_of
from protosmith.tensorflow._classes import class_named
from protosmith.tensorflow._columns import Columns, Kinds, asked_for
from protosmith.tensorflow._features import (
    MOST_FEATURES,
    TOO_MANY,
    Examples,
    Found,
    Name,
)

from . import parquet
from .inputs import File, Place

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 8 << 20
_TOO_MANY = f"there are more than {MOST_FEATURES} features; choose some with --select"


def encoded(
    messages: Iterable[Message],
    place: Callable[[], Place],
    selected: Sequence[str],
    ignore_unknown: bool,
) -> Iterator[bytes]:
    """The last record may bring a new column, so the batches wait in a temporary file."""
    survey = _Survey(selected)
    with tempfile.TemporaryFile() as waiting:
        count = 0
        for rows in _gathered(messages, place):
            for found in survey.batches(rows):
                data = pickle.dumps(found, pickle.HIGHEST_PROTOCOL)
                pickle.dump((pa.compress(data, asbytes=True), len(data)), waiting)
                count += 1
        columns = survey.columns()
        schema = survey.marked(columns.schema, ignore_unknown)
        waiting.seek(0)
        batches = (
            columns.batch(_restored(waiting), lambda error, _: error)
            for _ in range(count)
        )
        yield from parquet.written(batches, schema)


def _restored(file: IO[bytes]) -> Found:
    found: Found = pickle.loads(pa.decompress(*pickle.load(file)))
    return found


def _gathered(
    messages: Iterable[Message], place: Callable[[], Place]
) -> Iterator[Rows]:
    pending = iter(messages)
    while True:
        records, places, size = [], [], 0
        for message in itertools.islice(pending, _ROWS_AT_ONCE):
            records.append(message.encode(partial=True))
            places.append(place())
            if (size := size + len(records[-1])) >= _BYTES_AT_ONCE:
                break
        if not records:
            return

        def locate(error: DecodeError, index: int, places: Any = places) -> DecodeError:
            if TOO_MANY in str(error):
                return DecodeError(_TOO_MANY)
            return DecodeError(places[index].said(error))

        yield Rows(records, locate)


class _Survey:
    """Makes batches of records, and notes what columns they need."""

    def __init__(self, selected: Sequence[str]) -> None:
        self._asked = asked_for(selected or None)
        cls = class_named(None, "SequenceExample")
        self._examples = Examples(cls, self._asked, DEFAULT_DEPTH)
        self._context = layout_of(cls, ["context"])
        self._kinds: Kinds = {}
        self._length = 0
        # How many records have each feature, and how many have it with no kind.
        self._present: Counter[str] = Counter()
        self._kindless: Counter[str] = Counter()

    def batches(self, rows: Rows) -> Iterator[Found]:
        for found, locate in self._examples.batches(rows):
            self._kinds |= {n: self._kinds.get(n) or k for n, k in found.kinds.items()}
            if len(self._kinds) > MOST_FEATURES:
                raise Error(_TOO_MANY)
            Columns(self._kinds, None).check(found, locate)
            self._length += found.length
            yield found
        context: Any = self._context.table_from(rows.parts).column(0)
        for chunk in context.chunks:
            self._count(chunk.field("feature"))

    def _count(self, maps: Any) -> None:
        has_kind = [member.is_valid() for member in maps.items.flatten()]
        kindless = pc.invert(functools.reduce(pc.or_, has_kind))
        for counter, keys in (
            (self._present, maps.keys),
            (self._kindless, maps.keys.filter(kindless)),
        ):
            names, counts = keys.value_counts().flatten()
            for name, count in zip(names.to_pylist(), counts.to_pylist()):
                if Name(False, name) in self._kinds:
                    counter[name] += count

    def columns(self) -> Columns:
        seen = {name.text for name in self._kinds}
        for name in self._asked or ():
            if name.text not in seen and self._length:
                raise Error(f"--select: no record has the feature {brief(name.text)}")
        if self._length and not seen:
            raise Error("the records have no features to make columns of")
        return Columns.inferred(self._asked, [Found(0, self._kinds, {})])

    def marked(self, schema: pa.Schema, ignore_unknown: bool) -> pa.Schema:
        """A null can stand for a missing feature or one with no kind, but not for both."""
        for name in self._kindless:
            if self._present[name] == self._length:
                index = schema.get_field_index(name)
                schema = schema.set(index, schema.field(index).with_metadata(NO_KIND))
            elif not ignore_unknown:
                raise Error(
                    f"feature {brief(name)} is missing from some records and has no kind "
                    "in others, and both would be nulls; to accept that, pass "
                    "--ignore-unknown"
                )
        return schema


class Reader:
    """The rows of one Parquet file as examples. It stands in for a `TableReader`."""

    def __init__(
        self,
        cls: type[Message],
        selected: Sequence[str],
        file: File,
        schema: pa.Schema,
        length: int,
        folders: Mapping[str, str | None],
    ) -> None:
        self._cls = cls
        try:
            self._encoder = RowEncoder(schema, length, folders, selected or None)
        except (TypeError, ValueError) as error:
            advice = "--select names the columns to keep."
            if {*schema.names} <= table_of(cls).by_name.keys():
                advice = "The file may have been written without --features."
            raise Error(f"{file.title}: {error}. {advice}") from None
        self.names, features = self._encoder.names, self._encoder.features
        for name in sorted({*selected} - {name.text for name in features}):
            raise Error(f"{file.title}: has no column {brief(name)} for --select")
        if table_of(cls).name == "Example" and any(n.is_sequence for n in features):
            raise Error(f"{file.title}: has feature lists; pass --type SequenceExample")

    def messages(self, batch: pa.RecordBatch, first: int) -> list[Any]:
        try:
            records = self._encoder.records(batch, first)
        except (TypeError, ValueError) as error:
            raise DecodeError(str(error)) from None
        return list(map(self._cls.decode, records))
