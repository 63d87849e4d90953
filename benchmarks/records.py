"""Record files against the codec alone, `write_examples` beside upb, and `inspect --sizes`."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import protosmith
from generated.tensorflow.core.example.example_pb import Example
from generated.tensorflow.core.util.event_pb import Event
from protosmith import Message, reflect, stream, tensorflow, tfrecord

from .contenders import contenders
from .payloads import Payload, payloads
from .timing import OURS, race, ratio, table

COUNT = 50_000


def _drain(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def _share(
    title: str, job: Callable[[], object], codec: Callable[[], object]
) -> list[str]:
    times = race({"job": job, "codec": codec})
    return [
        title,
        f"{COUNT / times['job']:,.0f}",
        f"{times['codec'] / times['job']:.0%}",
    ]


def _built(value: Any) -> Any:
    """As a program makes it, with no wire bytes behind any field."""
    if isinstance(value, Message):
        fields = reflect.descriptor(type(value)).fields
        found = (
            (field.name, reflect.get_field(value, field))
            for field in fields
            if reflect.has_field(value, field)
        )
        return type(value)(**{name: _built(item) for name, item in found})
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return list(value) if isinstance(value, list) else value


def _store(path: Path, data: bytes) -> None:
    """What the system alone takes to replace a file."""
    draft = path.with_suffix(".tmp")
    draft.write_bytes(data)
    draft.replace(path)


def _rates(module: Any, path: Path, cls: Any, records: list[bytes]) -> list[list[str]]:
    decoded = [cls.decode(record) for record in records]
    built = [_built(cls.decode(record)) for record in records[:1000]] * (COUNT // 1000)
    assert built[0] == cls.decode(records[0])
    module.write(path, decoded)
    assert list(module.read(path, cls)) == [cls.decode(record) for record in records]

    def read_open() -> None:
        with path.open("rb") as file:
            _drain(module.read(file, cls))

    def decode() -> None:
        _drain(map(cls.decode, records))

    def encode() -> None:
        _drain(map(cls.encode, decoded))

    def written(title: str, messages: list[Any]) -> list[str]:
        return _share(
            title,
            lambda: module.write(path, messages),
            lambda: _drain(map(cls.encode, messages)),
        )

    return [
        _share("read a path", lambda: _drain(module.read(path, cls)), decode),
        _share("read an open file", read_open, decode),
        written("write built messages", built),
        # Encoding these is one copy, which costs less than the system's own.
        written("write decoded messages", decoded),
        _share(
            "only store those bytes", partial(_store, path, path.read_bytes()), encode
        ),
    ]


def _peak(path: Path, records: Iterable[bytes]) -> str:
    tfrecord.write(path, records)
    tracemalloc.start()
    _drain(tfrecord.read(path, Example))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        f"Reading {path.stat().st_size / 1e6:,.0f} MB peaks at {peak / 2**20:.1f} MiB."
    )


def _child_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _sizes(path: Path, records: list[bytes]) -> Iterator[str]:
    """In CPU time, with the command's start."""
    tfrecord.write(path, records)
    command: list[str | Path] = [
        Path(sys.executable).with_name("protosmith"),
        "inspect",
        path,
        "--sizes",
    ]
    for options in ([], ["--type", "Example"]):
        start = _child_seconds()
        subprocess.check_output([*command, *options], cwd=path.parent)
        rate = path.stat().st_size / (_child_seconds() - start) / 1e6
        yield f"{' '.join(['inspect --sizes', *options])} reads {rate:,.0f} MB/s."


def _examples_on_upb(cls: Any, rows: Any) -> list[bytes]:
    """It only builds and encodes them, where ours also writes the file."""
    members = {"int64": "int64_list", "float": "float_list", "binary": "bytes_list"}
    kinds = [(f.name, members.get(str(f.type.value_type))) for f in rows.schema]
    records = []
    for row in zip(*(column.to_pylist() for column in rows.columns)):
        example = cls()
        features = example.features.feature
        for (name, member), values in zip(kinds, row):
            if member and values is not None:
                getattr(features[name], member).value.extend(values)
        records.append(example.SerializeToString())
    return records


def _write_examples(path: Path, payload: Payload, records: list[bytes]) -> str:
    tfrecord.write(path, records)
    rows = tensorflow.read_examples(path).read_all()
    ours = partial(tensorflow.write_examples, path, rows)
    theirs = partial(_examples_on_upb, contenders(payload)[1].cls, rows)
    ours()
    assert list(tfrecord.read(path, Example)) == list(map(Example.decode, theirs()))
    times = race({OURS: ours, "upb": theirs})
    rate = len(rows) / times[OURS]
    return f"write_examples writes {rate:,.0f} a second, {ratio(times):.1f}x upb."


def main() -> None:
    found = next(p for p in payloads() if p.type_name == "tensorflow.Example")
    examples = list(itertools.islice(itertools.cycle(found.records), COUNT))
    events = [Event(wall_time=1.7e9 + n, step=n).encode() for n in range(COUNT)]
    kinds = (found.name, Example, examples), ("small events", Event, events)
    print(f"On the {protosmith.ENGINE} engine.\n")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.tfrecord")
        rows = [
            [title, module.__name__, *row]
            for title, cls, records in kinds
            for module in (stream, tfrecord)
            for row in _rates(module, path, cls, records)
        ]
        head = ["records", "module", "job", "a second", "of decode or encode alone"]
        print(table(head, rows), "", sep="\n")
        print(*(_peak(path, examples * times) for times in (1, 10)), sep="\n")
        print(*_sizes(path, examples * 10), sep="\n")
        print(_write_examples(path, found, examples))


if __name__ == "__main__":
    main()
