"""The native engine's interface. Its code is in runtime/native/.

A function that may give None declines in that way, and its caller then does the job.
"""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

from _typeshed import ReadableBuffer
from typing_extensions import CapsuleType

from ._core import Declaration, Field
from ._engine import LiveRecords
from ._upward import Message

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)
_F = TypeVar("_F", bound=Callable[..., Any])

# ---- module.c: what both engines offer, which _engine/python documents ----

class Meta(type): ...
class Base: ...

def create_class(
    meta: type[Meta],
    title: str,
    bases: tuple[type, ...],
    namespace: dict[str, Any],
    declaration: Declaration | None,
    /,
) -> Any: ...
def method(function: _F, /) -> _F: ...
def class_method(function: _F, /) -> _F: ...
def blank(cls: type[_M], /) -> _M: ...
def assign(target: Message, original: Message, /) -> None: ...
def clone(message: _M, /) -> _M: ...
def equal(left: Message, right: Message, /) -> bool: ...
def set_fields(message: Message, /) -> list[tuple[Field, Any]]: ...
def get_unknown(message: Message, /) -> bytes: ...
def set_unknown(message: Message, data: bytes | LiveRecords, /) -> None: ...
def decode(cls: type[_M], data: bytes | memoryview, depth: int, /) -> _M: ...
def merge(message: Message, data: bytes, depth: int, /) -> None: ...
def encode(
    message: Message, partial: bool, deterministic: bool, depth: int, /
) -> bytes: ...
def encode_in_parts(
    message: Message, partial: bool, deterministic: bool, depth: int, /
) -> list[bytes | memoryview]: ...
def encoded_size(
    message: Message, partial: bool, deterministic: bool, depth: int, /
) -> int: ...
def field_records(message: Message, field: Field, /) -> bytes | memoryview: ...
def load_field(message: Message, field: Field, records: bytes, /) -> None: ...

# ---- module.c: what only this engine needs ----

class Accessor: ...
class Method: ...

def set_up(callbacks: ModuleType, /) -> None: ...
def note_state(cls: type, /) -> None: ...
def check_extensions(cls: type, /) -> None: ...
def track(message: Message, /) -> None: ...
def empty_free_lists() -> None: ...

# ---- objects/reflection.h: `ask` is given each message that may have extensions ----

def note_descriptors(
    cls: type[Message], descriptors: tuple[object, ...], defaults: tuple[object, ...], /
) -> None: ...
def is_initialized(
    root: Message, ask: Callable[[Message], tuple[Message, ...]], /
) -> bool | None: ...
def discard_unknown(root: Message, ask: Callable[[Message], None], /) -> bool: ...

# ---- formats/functions.c: a Struct, ListValue or Value, from and to Python's values ----

def from_plain_data(cls: type[_M], data: object, depth: int, /) -> _M | None: ...
def to_plain_data(message: Message, /) -> Any | None: ...

# ---- formats/functions.c: finding the place of a fault in JSON ----

_Level: TypeAlias = tuple[int, int, int, list[str], list[int], list[int]]

def outline_json(data: bytes, place: int, /) -> tuple[list[_Level], int]: ...
def trace_json(
    cls: type[_M],
    data: bytes,
    registry: object,
    depth: int,
    ignore_unknown: bool,
    stop: list[int],
    /,
) -> _M | None: ...
def trace_dict(
    cls: type[_M],
    data: object,
    registry: object,
    depth: int,
    ignore_unknown: bool,
    trail: list[tuple[Any, int]],
    /,
) -> _M | None: ...

# ---- records/functions.c: `spans` holds each record's start and end, as int64s ----

def crc32c(data: bytes, portable: bool = ..., /) -> int: ...
def split_records(
    framing: int, data: bytes, start: int, limit: int, verify: bool, /
) -> bytes: ...
def read_record(
    framing: int,
    read: Callable[[int], bytes | None],
    limit: int,
    cls: type[_T],
    depth: int,
    /,
) -> tuple[int, _T] | bytes: ...
def slice_records(data: bytes, spans: ReadableBuffer, /) -> list[bytes]: ...
def decode_records(
    cls: type[_T], data: bytes, spans: ReadableBuffer, depth: int, /
) -> list[_T]: ...
def pack_records(
    framing: int,
    items: Iterator[_T],
    buffers: tuple[bytearray, ...],
    count: int,
    full: int,
    partial: bool,
    deterministic: bool,
    depth: int,
    /,
) -> tuple[int, tuple[_T] | tuple[()] | None]: ...
def tally_fields(
    data: bytes,
    spans: ReadableBuffer,
    scope: int,
    meaning: Callable[[int, int, bytes | None], tuple[int, int]],
    /,
) -> list[tuple[int, int, int]] | int: ...

# ---- arrow/functions.c: a capsule holds an ArrowArray ----

def field_array(
    message: object,
    name: object,
    empty: Callable[..., _T],
    dtypes: tuple[object, ...],
    /,
) -> _T | None: ...
def import_rows(
    capsule: CapsuleType, cls: type[Message], plan: tuple[object, ...], /
) -> list[bytes] | None: ...
def fill_columns(
    parts: Sequence[object],
    run_class: type,
    cls: type[Message],
    plans: tuple[object, ...],
    depth: int,
    most_bytes: int,
    /,
) -> CapsuleType | None: ...
def read_wanted(
    records: Sequence[bytes | memoryview],
    wanted: tuple[tuple[bytes, int, bool, int, bytes], ...],
    /,
) -> list[tuple[bytearray | list[bytes | str], bytearray]] | None: ...
def fill_examples(
    parts: Sequence[object],
    run_class: type,
    wanted: tuple[tuple[bool, bytes], ...] | None,
    sequences: bool,
    most_features: int,
    /,
) -> tuple[list[tuple[bool, str, int]], CapsuleType] | None: ...
