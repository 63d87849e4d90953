"""The jobs that people time, as functions of no arguments for each contender."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from . import programs
from .contenders import Buf, Contender, Google

Job = Callable[[], object]


def _each(action: Callable[[Any], object], items: list[Any]) -> Job:
    def job() -> None:
        for item in items:
            action(item)

    return job


def _decode_then(contender: Contender, action: Callable[[Any], object]) -> Job:
    decode, records = contender.decode, contender.payload.records

    def job() -> None:
        for record in records:
            action(decode(record))

    return job


def _decoded(contender: Contender) -> list[Any]:
    # From copies, so that no library can tell two messages came from one object.
    return [contender.decode(bytes(bytearray(r))) for r in contender.payload.records]


def _builder(contender: Contender) -> Callable[[], list[Any]]:
    """Checks once that what it builds is the payload, unknown fields aside."""
    google = Google(contender.payload)
    expected = _decoded(google)
    for message in expected:
        message.DiscardUnknownFields()
    build = programs.builder(contender, expected)
    if [google.decode(contender.encode(message)) for message in build()] != expected:
        print(f"{contender.name} builds {contender.payload.name} without extensions")
    return build


def _build_and_encode(contender: Contender) -> Job:
    build, encode = _builder(contender), contender.encode

    def job() -> None:
        for message in build():
            encode(message)

    return job


def _from_json(contender: Contender) -> Job:
    google = Google(contender.payload)
    return _each(contender.from_json, [google.to_json(m) for m in _decoded(google)])


def _native_values(message: Any) -> dict[str, Any]:
    """One of Google's messages as the nested dicts that its constructor takes."""
    values: dict[str, Any] = {}
    for field, value in message.ListFields():
        kind = field.message_type
        is_map = kind and kind.GetOptions().map_entry
        kind = kind.fields[1].message_type if is_map else kind
        plain: Callable[[Any], Any] = _native_values if kind else lambda scalar: scalar
        if is_map:
            values[field.name] = {key: plain(value[key]) for key in value}
        elif not field.is_extension:
            values[field.name] = (
                list(map(plain, value)) if field.is_repeated else plain(value)
            )
    return values


def _from_dict(contender: Contender) -> Job | None:
    cls, encode = contender.cls, contender.encode
    dicts = list(map(_native_values, _decoded(Google(contender.payload))))
    if isinstance(contender, Buf):
        # It has no way to take such dicts.
        return None
    if isinstance(contender, Google):
        return _each(lambda values: encode(cls(**values)), dicts)
    return _each(lambda values: encode(cls.from_dict(values)), dicts)


def _equal(contender: Contender) -> Job:
    pairs = list(zip(_decoded(contender), _decoded(contender)))

    def job() -> None:
        for left, right in pairs:
            if not left == right:
                raise AssertionError(f"{contender.name} finds equal messages different")

    return job


JOBS: dict[str, Callable[[Contender], Job | None]] = {
    "decode": lambda c: _each(c.decode, c.payload.records),
    "decode and read every field": lambda c: _decode_then(c, programs.reader(c)),
    "decode and encode": lambda c: _decode_then(c, c.encode),
    "build and encode": _build_and_encode,
    "encode a built message": lambda c: _each(c.encode, _builder(c)()),
    "bytes to JSON": lambda c: _decode_then(c, c.to_json),
    "from_json": _from_json,
    "bytes to to_dict(json=True)": lambda c: _decode_then(c, c.to_json_dict),
    "from_dict to bytes": _from_dict,
    "bytes to to_text": lambda c: _decode_then(c, c.to_text),
    "clone": lambda c: _each(c.clone, _decoded(c)),
    "==": _equal,
}


def race_of(name: str, field: Iterable[Contender]) -> dict[str, Job]:
    """One job, for each contender that can do it."""
    return {c.name: job for c in field if (job := JOBS[name](c))}
