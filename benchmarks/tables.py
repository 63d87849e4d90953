"""Records to Arrow tables beside ptars and back, examples beside upb, and Dask's workers.

Only the corpus has real rows, so this needs it.
"""

from __future__ import annotations

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import ptars
import pyarrow as pa
from distributed import Client, LocalCluster

import protosmith
from protosmith import arrow, dask, tensorflow, tfrecord

from .contenders import contenders
from .payloads import CORPUS, Payload, has_corpus, payloads
from .timing import OURS, duration, race, ratio, table

ROWS = 20_000
TAXI = CORPUS / "payloads" / "tensorflow" / "taxi.tfrecord"
TAXI_COPIES = 100

# A title, a payload, the path to its rows, and the fields to keep.
CASES: tuple[tuple[str, str, list[str], list[str] | None], ...] = (
    ("flat: SentencePiece", "test_model.model", ["pieces"], None),
    ("wide: GoogleMessage1", "google_message1_proto3.pb", [], None),
    ("two of its fields", "google_message1_proto3.pb", [], ["field2", "field9"]),
    ("nested: map features", "chicago_13-2101-3044.mvt", ["layers", "features"], None),
    ("nested: map layers", "chicago_13-2101-3044.mvt", ["layers"], None),
    ("nested: Pod", "core.v1.Pod.pb", [], None),
    ("two of its fields", "core.v1.Pod.pb", [], ["metadata.name", "status.phase"]),
)


def _rows(payload: Payload, path: list[str]) -> tuple[Any, Any, list[bytes]]:
    """Our class, Google's descriptor, and at most ROWS rows or about 8 MB of them."""
    ours, upb, _ = contenders(payload)
    messages, descriptor = [ours.decode(payload.records[0])], upb.cls.DESCRIPTOR
    for name in path:
        messages = [row for message in messages for row in getattr(message, name)]
        descriptor = descriptor.fields_by_name[name].message_type
    rows = [message.encode() for message in messages]
    copies = min(ROWS // len(rows), (8 << 20) // sum(map(len, rows)))
    return type(messages[0]), descriptor, rows * copies


def _beside_ptars() -> Iterator[list[str]]:
    by_name = {payload.name: payload for payload in payloads()}
    for title, name, path, fields in CASES:
        cls, descriptor, rows = _rows(by_name[name], path)
        handler = ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)
        column = pa.array(rows, pa.binary())
        times = race(
            {
                OURS: partial(arrow.to_table, rows, cls, fields=fields),
                "list": partial(handler.list_to_record_batch, rows),
                "column": partial(handler.array_to_record_batch, column),
            }
        )
        each = times[OURS], min(times["list"], times["column"])
        yield [title, *(duration(t / len(rows)) for t in each), f"{ratio(times):.1f}x"]


def _drain(rows: pa.Table, cls: Any) -> None:
    deque(arrow.from_table(rows, cls), maxlen=0)


def _back() -> Iterator[list[str]]:
    by_name = {payload.name: payload for payload in payloads()}
    for title, name, path, fields in CASES:
        if fields is None:
            cls, _, rows = _rows(by_name[name], path)
            there = partial(arrow.to_table, rows, cls)
            times = race({OURS: partial(_drain, there(), cls), "there": there})
            each = (duration(seconds / len(rows)) for seconds in times.values())
            yield [title, *each, f"{times[OURS] / times['there']:.1f}x"]


def _examples_through_upb(
    cls: Any, records: list[bytes], schema: pa.Schema
) -> pa.Table:
    """It is given the records and the schema, which ours has to find."""
    columns: dict[str, list[Any]] = {
        name: [None] * len(records) for name in schema.names
    }
    for row, record in enumerate(records):
        for name, feature in cls.FromString(record).features.feature.items():
            if kind := feature.WhichOneof("kind"):
                columns[name][row] = getattr(feature, kind).value[:]
    return pa.table(columns, schema)


def _beside_upb() -> list[str]:
    payload = next(p for p in payloads() if p.name == TAXI.name)
    expected = tensorflow.read_examples(TAXI).read_all()
    records, cls = list(tfrecord.read(TAXI, bytes)), contenders(payload)[1].cls
    theirs = partial(_examples_through_upb, cls, records, expected.schema)
    assert theirs() == expected
    times = race(
        {OURS: lambda: tensorflow.read_examples(TAXI).read_all(), "upb": theirs}
    )
    rates = (f"{len(records) / seconds:,.0f}" for seconds in times.values())
    return [TAXI.name, *rates, f"{ratio(times):.1f}x"]


def _query(client: Any, path: Path) -> tuple[float, float]:
    """Seconds by the clock, and of the busiest worker's CPU, which a load moves less."""
    fares = dask.read_examples(f"{path}-*", features={"fare": "float"})["fare"]
    before, start = client.run(time.process_time), time.perf_counter()
    client.compute(fares.count()).result()
    elapsed, after = time.perf_counter() - start, client.run(time.process_time)
    return elapsed, max(after[worker] - before[worker] for worker in before)


def _client(stack: ExitStack, workers: int) -> Any:
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, **options)  # type: ignore[no-untyped-call]
    return stack.enter_context(Client(stack.enter_context(cluster)))  # type: ignore[no-untyped-call]


def _workers() -> Iterator[list[str]]:
    """The clusters take turns. The first round is left out, since it imports."""
    records = list(tfrecord.read(TAXI, bytes)) * TAXI_COPIES
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        tfrecord.write(path := Path(folder, "taxi"), records, shards=8)
        clients = _client(stack, 1), _client(stack, 2)
        rounds = [[_query(client, path) for client in clients] for _ in range(4)][1:]
    for index, title in enumerate(["by the clock", "busiest worker's CPU"]):
        one, two = (fmean(t[index] for t in times) for times in zip(*rounds))
        yield [title, duration(one), duration(two), f"{one / two:.2f}x"]


def main() -> None:
    if not has_corpus():
        print(f"No corpus at {CORPUS}: nothing to make tables of.")
        return
    print(f"On the {protosmith.ENGINE} engine.\n")
    print(table(["a row", OURS, "ptars", "ratio"], _beside_ptars()), end="\n\n")
    print(table(["a row", "from_table", "to_table", "cost"], _back()), end="\n\n")
    print(
        table(["examples a second", OURS, "upb", "ratio"], [_beside_upb()]), end="\n\n"
    )
    print(table(["Dask", "one worker", "two", "gain"], _workers()))


if __name__ == "__main__":
    main()
