"""Shuffled batches of examples, beside the same loop on upb and beside reading alone.

Only the corpus has real examples, so this needs it. Given the Python of an environment
with TensorFlow, it also measures tf.data on the same files.
"""

from __future__ import annotations

import random
import struct
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import protosmith
from protosmith import tfrecord
from protosmith.tensorflow import Batches, Dense, Example, to_example

from .contenders import contenders
from .payloads import CORPUS, has_corpus, payloads
from .timing import OURS, race, ratio, table

TAXI = CORPUS / "payloads" / "tensorflow" / "taxi.tfrecord"
BATCH_SIZE, SHARDS = 256, 4
TAXI_COPIES, BUFFER = 20, 10_000
IMAGES, IMAGE_SIZE, IMAGE_BUFFER = 4000, 100_000, 1000

FEATURES = {
    "fare": Dense("float", default=0),
    "trip_start_hour": Dense("int64", default=0),
    "payment_type": Dense("bytes", default=b""),
}

# It parses whole batches, which is tf.data's fastest way, and prints an epoch's seconds.
_TF_DATA = """
import glob, sys, time
import tensorflow as tf

features = {
    "fare": tf.io.FixedLenFeature((), tf.float32, 0.0),
    "trip_start_hour": tf.io.FixedLenFeature((), tf.int64, 0),
    "payment_type": tf.io.FixedLenFeature((), tf.string, b""),
}
files = tf.data.Dataset.from_tensor_slices(glob.glob(sys.argv[1])).shuffle(100)
batches = tf.data.TFRecordDataset(files).shuffle(int(sys.argv[2])).batch(int(sys.argv[3]))
batches = batches.map(lambda records: tf.io.parse_example(records, features))
for _ in range(2):
    start = time.process_time()
    for batch in batches:
        pass
print(time.process_time() - start)
"""


def _exhausting(items: Callable[[], Iterable[object]]) -> Callable[[], object]:
    return lambda: deque(items(), maxlen=0)


def _unchecked_records(paths: list[Path]) -> Iterator[bytes]:
    """upb reads no files, so it is spared the checksums."""
    for path in paths:
        with path.open("rb") as file:
            while header := file.read(12):
                yield file.read(struct.unpack_from("<Q", header)[0])
                file.read(4)


def _shuffled(records: Iterator[bytes], size: int) -> Iterator[bytes]:
    buffer = list(islice(records, size))
    for record in records:
        slot = int(random.random() * size)
        yield buffer[slot]
        buffer[slot] = record
    random.shuffle(buffer)
    yield from buffer


def _through_upb(cls: Any, records: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    while batch := list(islice(records, BATCH_SIZE)):
        fares, hours, payments = [], [], []
        for record in batch:
            found = cls.FromString(record).features.feature
            fare = found["fare"].float_list.value
            hour = found["trip_start_hour"].int64_list.value
            payment = found["payment_type"].bytes_list.value
            fares.append(fare[0] if fare else 0.0)
            hours.append(hour[0] if hour else 0)
            payments.append(payment[0] if payment else b"")
        yield {
            "fare": np.array(fares, np.float32),
            "trip_start_hour": np.array(hours, np.int64),
            "payment_type": np.array(payments, object),
        }


def _taxi(folder: Path, records: list[bytes], python: str | None) -> list[list[str]]:
    tfrecord.write(folder / "taxi", records, shards=SHARDS)
    pattern, paths = str(folder / "taxi-*"), sorted(folder.glob("taxi-*"))
    cls = contenders(next(p for p in payloads() if p.name == TAXI.name))[1].cls
    theirs = _through_upb(cls, _unchecked_records([TAXI]))
    for ours, other in zip(Batches(TAXI, FEATURES, BATCH_SIZE), theirs, strict=True):
        assert all(np.array_equal(ours[name], other[name]) for name in FEATURES)

    job = _exhausting(lambda: Batches(pattern, FEATURES, BATCH_SIZE, shuffle=BUFFER))
    upb = _exhausting(
        lambda: _through_upb(cls, _shuffled(_unchecked_records(paths), BUFFER))
    )
    rows = [_row("taxi, beside upb", len(records), race({OURS: job, "upb": upb}, 3))]
    if python:
        command = [python, "-c", _TF_DATA, pattern, str(BUFFER), str(BATCH_SIZE)]
        turns = [
            (race({OURS: job}, 3)[OURS], float(subprocess.check_output(command)))
            for _ in range(3)
        ]
        times = dict(zip([OURS, "tf.data"], map(fmean, zip(*turns))))
        rows.append(_row("taxi, beside tf.data", len(records), times))
    return rows


def _images(folder: Path, records: list[bytes]) -> Iterator[list[str]]:
    image = to_example({"image": random.Random(0).randbytes(IMAGE_SIZE)}).encode()
    path = folder / "images"
    merged = (Example.decode(record + image) for record in records[:IMAGES])
    tfrecord.write(path, merged, shards=SHARDS)
    pattern = f"{path}-*"

    def batches(features: dict[str, Dense]) -> Callable[[], object]:
        return _exhausting(
            Batches(pattern, features, BATCH_SIZE, shuffle=IMAGE_BUFFER).__iter__
        )

    raw = _exhausting(lambda: tfrecord.read(pattern, bytes))
    cases = {"left out": FEATURES, "kept": {**FEATURES, "image": Dense("bytes")}}
    for title, features in cases.items():
        times = race({OURS: batches(features), "raw": raw}, 3)
        yield _row(f"an image, {title}, beside raw records", IMAGES, times)


def _row(title: str, count: int, times: dict[str, float]) -> list[str]:
    rates = (f"{count / seconds:,.0f}" for seconds in times.values())
    return [title, *rates, f"{ratio(times):.2f}x"]


def main() -> None:
    if not has_corpus():
        print(f"No corpus at {CORPUS}: no examples to make batches of.")
        return
    print(f"On the {protosmith.ENGINE} engine.\n")
    records = list(tfrecord.read(TAXI, bytes)) * TAXI_COPIES
    with tempfile.TemporaryDirectory() as folder:
        rows = _taxi(Path(folder), records, next(iter(sys.argv[1:]), None))
        rows += _images(Path(folder), records)
    print(table(["examples a second", OURS, "other", "ratio"], rows))


if __name__ == "__main__":
    main()
