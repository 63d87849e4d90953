"""Input of any size and depth, in each way of nesting, and every job that walks it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import protosmith
from protosmith import reflect
from protosmith._core import wire
from protosmith.generator import load

Job = Callable[[], object]

# Two levels each, as a map's entry or an Any takes, stay within the default limit.
DEEP = 48


def record(number: int, value: bytes) -> bytes:
    return wire.tag(number, wire.LENGTH) + wire.varint(len(value)) + value


@functools.cache
def _node() -> Any:
    return load(Path(__file__).parent / "schemas" / "nesting.proto").message(
        "nesting.Node"
    )


def _in_any(data: bytes) -> bytes:
    # Out of order, and with a child after it, so that no engine can pass it on as it is.
    packed = record(2, data) + record(1, b"type.googleapis.com/nesting.Node")
    return record(3, packed) + record(7, b"")


NESTINGS: dict[str, Callable[[bytes], bytes]] = {
    "children": lambda data: record(1, data),
    "maps": lambda data: record(2, record(1, b"key") + record(2, data)),
    "Any": _in_any,
    "extensions": lambda data: record(100, data),
    "unknown groups": lambda data: b"\x4b" + data + b"\x4c",
    "unknown bytes": lambda data: record(9, data),
    "bytes that are nearly a message": lambda data: record(9, data + b"\x07"),
}
# What lies at the bottom, for a size in bytes. The leaves lack a required field.
CONTENTS: dict[str, Callable[[int], bytes]] = {
    "wide": lambda size: record(4, b"\x08\x01") * (size // 4),
    "long": lambda size: record(5, b"x" * size),
}


class Sample:
    """Each part is made afresh, since reading a message leaves it open."""

    def __init__(self, nesting: str, content: str, size: int, levels: int) -> None:
        self.cls = _node()
        self._nest, self._levels = NESTINGS[nesting], levels
        self._content = CONTENTS[content](size)

    def data(self, ending: bytes = b"") -> bytes:
        data = self._content + ending
        for _ in range(self._levels):
            data = self._nest(data)
        return data

    def message(self, ending: bytes = b"") -> Any:
        return self.cls.decode(self.data(ending))


_MARK = record(7, b"\x08\x2a")
_NO_SUCH_TIME = record(6, b"\x10" + wire.varint(2 * 10**9))


def _on_message(action: Callable[[Any], object], ending: bytes = b"") -> Any:
    def prepare(sample: Sample) -> Job:
        message = sample.message(ending)
        return lambda: action(message.clone())

    return prepare


def _on_pair(action: Callable[[Any, Any], object]) -> Any:
    def prepare(sample: Sample) -> Job:
        left, right = sample.message(), sample.message(_MARK)
        return lambda: action(left.clone(), right.clone())

    return prepare


def _reading(form: str, spoil: Callable[[Any], Any], **options: bool) -> Any:
    def prepare(sample: Sample) -> Job:
        layout = {"one_line": True} if form == "text" else options
        written = spoil(getattr(sample.message(_MARK), f"to_{form}")(**layout))
        return functools.partial(
            getattr(sample.cls, f"from_{form}"), written, **options
        )

    return prepare


def _spoiled(written: Any) -> Any:
    """With a wrong value for the mark, which is the last thing at the bottom."""
    if isinstance(written, str):
        return written.replace("42", "[4.2]")
    if isinstance(written, dict):
        return {key: _spoiled(value) for key, value in written.items()}
    return [4.2] if written == 42 else written


JOBS: dict[str, Callable[[Sample], Job]] = {
    "decode": lambda s: functools.partial(s.cls.decode, s.data()),
    "decode, refused": lambda s: functools.partial(s.cls.decode, s.data(b"\x07")),
    "encode": _on_message(lambda m: m.encode(partial=True, deterministic=True)),
    "encode, refused": _on_message(lambda m: m.encode()),
    "to_json": _on_message(lambda m: m.to_json()),
    "to_json, indented": _on_message(lambda m: m.to_json(indent=0)),
    "to_json, refused": _on_message(lambda m: m.to_json(), _NO_SUCH_TIME),
    "to_dict": _on_message(lambda m: m.to_dict()),
    "to_dict(json=True)": _on_message(lambda m: m.to_dict(json=True)),
    "to_text": _on_message(lambda m: m.to_text(one_line=True)),
    "to_text(print_unknown=True)": _on_message(
        lambda m: m.to_text(one_line=True, print_unknown=True)
    ),
    "from_json": _reading("json", lambda written: written),
    "from_json, refused": _reading("json", _spoiled),
    "from_text": _reading("text", lambda written: written),
    "from_text, refused": _reading("text", _spoiled),
    "from_dict": _reading("dict", lambda written: written),
    "from_dict, refused": _reading("dict", _spoiled),
    "from_dict(json=True)": _reading("dict", lambda written: written, json=True),
    "from_dict(json=True), refused": _reading("dict", _spoiled, json=True),
    "repr": _on_message(repr),
    "redact": _on_message(protosmith.redact),
    "==": _on_pair(lambda left, right: left == right),
    "diff": _on_pair(lambda left, right: str(protosmith.diff(left, right))),
    "merge": _on_pair(lambda left, right: left.merge(right)),
    "is_initialized": _on_message(reflect.is_initialized),
    "unknown_fields": _on_message(reflect.unknown_fields),
    "discard_unknown_fields": _on_message(reflect.discard_unknown_fields),
}


def job(name: str, sample: Sample) -> Job:
    """A refusal is an outcome like any other, and its text is part of the cost."""
    action = JOBS[name](sample)

    def run() -> None:
        try:
            action()
        except protosmith.Error as error:
            str(error)

    return run
