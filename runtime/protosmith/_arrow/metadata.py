"""What other writers say of their columns in a schema's metadata, and not in its types."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from .._core import DecodeError
from .batches import Unfit
from .nesting import Array, children_of, with_children

# Spark's times as nanoseconds, which pyarrow wraps around outside 1677 to 2262.
SPARK_NANOSECONDS = "spark.nanoseconds"
# Its times in the calendar of Spark 2, which is Julian before 1582.
SPARK_LEGACY = "spark.legacy"

_LABEL = b"ARROW:extension:name"
_SPARK = b"org.apache.spark."
_SPARK_INTERVAL = re.compile(r"interval (day|hour|minute|second)\b")
# pandas and Dask store an index that has no name as one more column.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class _Labelled(pa.ExtensionType):
    """An extension type that pyarrow does not know."""

    def __init__(self, storage: pa.DataType, name: str) -> None:
        super().__init__(storage, name)

    def __arrow_ext_serialize__(self) -> bytes:
        return self.extension_name.encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type: Any, serialized: bytes) -> Any:
        return cls(storage_type, serialized.decode())


class Metadata:
    def __init__(self, schema: pa.Schema) -> None:
        self._schema, self._entries = schema, schema.metadata or {}
        self._spark = self._json(_SPARK + b"sql.parquet.row.metadata")
        self.is_sparks = bool(self._spark)
        self._has_labels = _LABEL in schema.serialize().to_pybytes()

    def columns(
        self,
        length: int | None,
        partitions: Mapping[str, str | None],
        wants: Callable[[str], bool],
        is_data: Callable[[pa.Field[Any]], bool],
    ) -> tuple[list[str], dict[str, str | None], dict[str, range]]:
        """The stored columns, and the wanted partitions and indexes that none hides.

        `length` is given only for rows that are known to be in the order that they were
        stored in. A table in memory may have been sorted since, and keeps its metadata.
        `partitions` has the text of columns that lie in the names of a file's folders.
        `is_data` is asked of a column that is named like an index with no name.
        """
        stored = [
            field.name
            for field in self._schema
            if not _UNNAMED_INDEX.fullmatch(field.name) or is_data(field)
        ]
        texts = {n: v for n, v in partitions.items() if n not in stored and wants(n)}
        taken = {*stored, *partitions}
        ranges = {
            n: v for n, v in self._ranges().items() if n not in taken and wants(n)
        }
        for name, index in ranges.items():
            if length is None or index[length:] or len(index) != length:
                reason = (
                    "was the index of a pandas frame, which stored only its ends, and "
                    "these rows may have been cut or sorted since; call reset_index() "
                    "before storing it"
                )
                raise Unfit(0, reason, name)
        return stored, texts, ranges

    def _ranges(self) -> dict[str, range]:
        """pandas stores an index of evenly spaced integers as its ends alone."""
        try:
            return {
                str(index["name"]): range(index["start"], index["stop"], index["step"])
                for index in self._json(b"pandas").get("index_columns", ())
                if isinstance(index, dict) and index.get("name") is not None
            }
        except (KeyError, TypeError, ValueError):
            raise DecodeError("the metadata of pandas' index is damaged") from None

    def typed(self, array: Array, field: pa.Field[Any]) -> Array:
        """The column, with what the metadata says of it put into its type."""
        if not (self.is_sparks or self._has_labels):
            return array
        return self._typed(array, field, _inside(self._spark, field.name))

    def _json(self, key: bytes) -> dict[str, Any]:
        try:
            found = json.loads(self._entries.get(key, b"{}"))
        except (RecursionError, ValueError):
            found = None
        if not isinstance(found, dict):
            raise DecodeError(f"the table's metadata {key.decode()!r} is damaged")
        return found

    def _typed(self, array: Array, field: pa.Field[Any], spark: Any) -> Array:
        held = array.type
        if children := children_of(array):
            for index, child in enumerate(children):
                inner = held.field(index)
                children[index] = self._typed(child, inner, _inside(spark, inner.name))
            return with_children(array, children)
        if held == pa.int64() and _SPARK_INTERVAL.match(str(spark)):
            return array.view(pa.duration("us"))
        label = (field.metadata or {}).get(_LABEL, b"")
        name = label.decode(errors="replace") or self._spark_label(held, spark)
        if not name or isinstance(held, pa.BaseExtensionType):
            return array
        return pa.ExtensionArray.from_storage(_Labelled(held, name), array)

    def _spark_label(self, held: pa.DataType, spark: Any) -> str | None:
        if spark not in ("timestamp", "date"):
            return None
        version = self._entries.get(_SPARK + b"version", b"")
        is_legacy = _SPARK + b"legacyDateTime" in self._entries or version[:2] == b"2."
        if isinstance(held, pa.TimestampType):
            is_legacy |= _SPARK + b"legacyINT96" in self._entries
            is_legacy |= version[:4] == b"3.0."
            if held.unit == "ns":
                return SPARK_LEGACY if is_legacy else SPARK_NANOSECONDS
        elif not pa.types.is_date(held):
            return None
        return SPARK_LEGACY if is_legacy else None


def _inside(spark: Any, name: str) -> Any:
    """Spark's type of the child that Arrow calls `name`. It is JSON of any shape."""
    if not isinstance(spark, dict):
        return None
    if spark.get("type") == "map":
        halves = [{"name": n, "type": spark.get(f"{n}Type")} for n in ("key", "value")]
        return {"fields": halves}
    if not isinstance(fields := spark.get("fields"), list):
        return spark.get("elementType")
    own = (f for f in fields if isinstance(f, dict) and f.get("name") == name)
    return next(own, {}).get("type")
