"""The one schema of a stream of examples, and fitting each batch to it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa

from .._arrow import Locate, Unfit, batch_of
from .._core import Error, brief, cached
from ._features import ITEM_TYPES, MOST_FEATURES, TOO_MANY, Found, Name, changed_kind

# The struct of a SequenceExample's feature lists, by the name that tfx-bsl gives it.
SEQUENCES = "##SEQUENCE##"

Features: TypeAlias = Iterable[str] | Mapping[str, Any] | None
Kinds: TypeAlias = dict[Name, str | None]


def asked_for(features: Features) -> Kinds | None:
    """What `features=` names. A name without a kind may be of a feature or of a list."""
    if features is None:
        return None
    if isinstance(features, str):
        raise TypeError(f"features is a list of names; pass [{brief(features)}]")
    if isinstance(features, Mapping):
        asked = {Name(False, n): kind for n, kind in features.items() if n != SEQUENCES}
        lists = features.get(SEQUENCES, {})
        if not isinstance(lists, Mapping):
            raise TypeError(f"{SEQUENCES} takes a dict of kinds, got {brief(lists)}")
        asked |= {Name(True, n): kind for n, kind in lists.items()}
    else:
        asked = {Name(is_list, n): None for n in features for is_list in (False, True)}
    for name, kind in asked.items():
        if not isinstance(name.text, str):
            raise TypeError(f"expected a feature's name, got {brief(name.text)}")
        if not (kind is None or (isinstance(kind, str) and kind in ITEM_TYPES)):
            kinds = "'int64', 'float', 'bytes' or 'string'"
            raise ValueError(f"the kind of {name} must be {kinds}, got {brief(kind)}")
    return asked


@dataclass(frozen=True)
class Columns:
    kinds: Kinds
    # The features to read, or None for all: one that has no column is then an error.
    wanted: tuple[Name, ...] | None

    @classmethod
    def inferred(cls, asked: Kinds | None, sample: Iterable[Found]) -> Columns:
        seen: Kinds = {}
        for found in sample:
            seen |= {name: seen.get(name) or kind for name, kind in found.kinds.items()}
            if asked is None and len(seen) > MOST_FEATURES:
                raise Error(TOO_MANY)
        if asked is None:
            return cls(dict(sorted(seen.items())), None)

        def has_column(name: Name) -> bool:
            twin = Name(not name.is_sequence, name.text)
            if asked[name] or name in seen or twin not in asked:
                return True
            return not name.is_sequence and twin not in seen

        kinds = {n: asked[n] or seen.get(n) for n in asked if has_column(n)}
        return cls(kinds, tuple(asked))

    def only(self, columns: Iterable[str]) -> Columns:
        kept = set(columns)
        names = [
            n for n in self.kinds if (SEQUENCES if n.is_sequence else n.text) in kept
        ]
        return Columns({name: self.kinds[name] for name in names}, tuple(names))

    @cached
    def schema(self) -> pa.Schema:
        fields, lists = (
            [pa.field(n.text, n.column_type(self.kinds[n])) for n in self._names(each)]
            for each in (False, True)
        )
        if lists and Name(False, SEQUENCES) in self.kinds:
            raise Error(f"a feature named {SEQUENCES} would hide the feature lists")
        if lists:
            fields.append(pa.field(SEQUENCES, pa.struct(lists), nullable=False))
        return pa.schema(fields)

    def _names(self, is_sequence: bool) -> list[Name]:
        return [name for name in self.kinds if name.is_sequence == is_sequence]

    def batch(self, found: Found, locate: Locate) -> pa.RecordBatch:
        self.check(found, locate)
        try:
            arrays, lists = (
                [self._array(name, found) for name in self._names(each)]
                for each in (False, True)
            )
        except Unfit as unfit:
            raise locate(unfit.error, unfit.index) from None
        if lists:
            fields = list(self.schema.field(SEQUENCES).type)
            arrays.append(pa.StructArray.from_arrays(lists, fields=fields))
        return batch_of(arrays, self.schema, found.length)

    def check(self, found: Found, locate: Locate) -> None:
        faults = []
        for name, kind in found.kinds.items():
            expected = self.kinds.get(name)
            if kind is None or kind == ("bytes" if expected == "string" else expected):
                continue
            index = _first_with_values(name, found.arrays[name])
            if expected:
                faults.append(changed_kind(index, name, kind, expected))
                continue
            reason = f"{name} first has values after the columns were inferred"
            advice = "pass infer_from=None to look at every record, or give features="
            faults.append(Unfit(index, f"{reason} ({advice})"))
        if faults:
            first = min(faults, key=lambda fault: (fault.index, str(fault.error)))
            raise locate(first.error, first.index)

    def _array(self, name: Name, found: Found) -> pa.Array[Any]:
        held, array = name.column_type(self.kinds[name]), found.arrays.get(name)
        if array is None:
            return pa.nulls(found.length).cast(held)
        try:
            return array if array.type == held else array.cast(held)
        except pa.ArrowInvalid:
            index = next(
                i for i, row in enumerate(array.to_pylist()) if not _is_text(row)
            )
            raise Unfit(index, f"{name} is not valid UTF-8") from None


def _first_with_values(name: Name, array: pa.Array[Any]) -> int:
    rows = (row.as_py() for row in array)
    lists = (row or [] if name.is_sequence else [row] for row in rows)
    return next(i for i, row in enumerate(lists) if any(v is not None for v in row))


def _is_text(value: list[Any] | bytes | None) -> bool:
    if isinstance(value, bytes):
        return value.decode(errors="ignore").encode() == value
    return all(map(_is_text, value or ()))
