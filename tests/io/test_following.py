"""Files that grow, appear and are rotated while they are followed."""

import gzip
import itertools
import os
import random
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from protosmith import DecodeError, arrow, stream, tfrecord
from protosmith.tensorflow import Event
from protosmith.wkt import StringValue

from ..support import needs_posix
from .helpers import both, framed, numbered, starts_of


def grow(monkeypatch, path, pieces):
    """Append a piece each time that the reader waits."""
    pending = iter(pieces)

    def append(_):
        with path.open("ab") as file:
            file.write(next(pending))

    path.touch()
    monkeypatch.setattr(time, "sleep", append)
    return pending


@both
@pytest.mark.parametrize("is_open", [False, True])
def test_following_gives_each_record_once_it_is_whole(
    module, is_open, tmp_path, monkeypatch
):
    records = [b"a" * 200, b"", b"bc"]
    data, path = framed(module, records), tmp_path / "x"
    grow(monkeypatch, path, (bytes([byte]) for byte in data))
    with path.open("rb") as file:
        reader = module.read(file if is_open else path, bytes, follow=True)
        for record, end in zip(records, starts_of(module, records)[1:]):
            assert (next(reader), path.stat().st_size) == (record, end)
        reader.close()


@pytest.mark.slow
def test_following_tensorboards_own_writer(tmp_path):
    from tensorboard.compat.proto import event_pb2
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    def log():
        for step in range(1, 4):
            time.sleep(0.1)
            writer.add_event(event_pb2.Event(step=step))
            writer.flush()
        writer.close()

    writer = EventFileWriter(str(tmp_path))
    with ThreadPoolExecutor() as pool:
        pool.submit(log)
        events = tfrecord.read(tmp_path / "events.*", Event, follow=True)
        assert [event.step for event in itertools.islice(events, 4)] == [0, 1, 2, 3]


def test_following_a_gzip_stream_that_is_flushed(tmp_path, monkeypatch):
    packer = zlib.compressobj(wbits=31)
    frames = [framed(tfrecord, [record]) for record in numbered(3)]
    pieces = [packer.compress(f) + packer.flush(zlib.Z_SYNC_FLUSH) for f in frames[:2]]
    pieces += [packer.flush(), gzip.compress(frames[2])]
    grow(monkeypatch, tmp_path / "x.gz", pieces)
    reader = tfrecord.read(tmp_path / "x.gz", bytes, follow=True)
    assert list(itertools.islice(reader, 3)) == numbered(3)


class Idle(Exception):
    pass


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """All that is read, with one step taken each time the reader waits, until it idles."""
    monkeypatch.chdir(tmp_path)

    def run(source, *steps, module=tfrecord, patience=80, **options):
        found, pending = [], [*steps, *[lambda: None] * patience]

        def sleep(_):
            if not pending:
                raise Idle
            pending.pop(0)()

        monkeypatch.setattr(time, "sleep", sleep)
        with pytest.raises(Idle):
            for record in module.read(source, bytes, follow=True, **options):
                found.append(record)
        return found

    return run


def add(name, records, module=tfrecord):
    with open(name, "ab") as file:
        file.write(records if isinstance(records, bytes) else framed(module, records))


def at_once(*steps):
    return lambda: [step() for step in steps]


as_url = pytest.mark.parametrize("prefix", ["", "file://"], ids=["path", "url"])


@both
@as_url
def test_later_files_and_late_appends_to_earlier_ones(follow, module, prefix):
    def adding(name, start):
        return lambda: add(name, numbered(2, start), module)

    adding("log.5", 0)()
    steps = [adding("log.7", 2), adding("log.5", 4), adding("log.1", 6)]
    steps += [at_once(adding("log.9", 10), adding("log.7", 8)), adding("other", 99)]
    found = follow(f"{prefix}{Path.cwd()}/log.*", *steps, module=module)
    assert found == numbered(12)


def test_half_a_record_in_an_earlier_file_is_waited_for(follow):
    data = framed(tfrecord, numbered(2))
    add("a", data[:-1])
    add("b", [b"b"])
    found = follow("*", lambda: None, lambda: add("a", data[-1:]))
    assert found == [numbered(2)[0], b"b", numbered(2)[1]]


def test_half_a_record_in_a_file_that_is_deleted_is_damage(follow):
    add("a", framed(tfrecord, numbered(2))[:-1])
    errors = []
    assert follow("*", lambda: os.remove("a"), on_damage=errors.append) == numbered(1)
    assert len(errors) == 1 and "cut short" in str(errors[0])


def test_following_goes_past_damage(follow):
    add("b", [])
    bad = framed(tfrecord, [b"bad"]).replace(b"bad", b"mad")
    pieces = [bad + framed(tfrecord, numbered(1)), b"\xff" * 30, numbered(1, 1)]
    steps, errors = [lambda p=piece: add("b", p) for piece in pieces], []
    assert follow("*", *steps, on_damage=errors.append) == numbered(2)
    assert len(errors) == 2


@pytest.mark.parametrize("claimed", [30, 44, 100_000])
def test_records_after_half_of_one_are_not_waited_for(follow, claimed):
    add("x", framed(tfrecord, [b"a", b"x" * claimed])[:-claimed])
    errors, idle = [], [lambda: None] * 70
    steps = lambda: add("x", numbered(2)), *idle, lambda: add("x", numbered(1, 2))
    assert follow("x", *steps, on_damage=errors.append) == [b"a", *numbered(3)]
    assert len(errors) == 1


@needs_posix
@pytest.mark.parametrize("source", ["log", "log*"])
def test_rotation_by_renaming(follow, source):
    add("log", numbered(1))
    found = follow(
        source,
        at_once(lambda: add("log", numbered(1, 1)), lambda: os.rename("log", "log.1")),
        lambda: add("log", numbered(1, 2)),
        lambda: add("log.1", numbered(1, 3)),
        at_once(
            lambda: os.rename("log.1", "log.2"),
            lambda: os.rename("log", "log.1"),
            lambda: add("log", numbered(1, 4)),
        ),
    )
    assert found == numbered(5)


@both
@pytest.mark.parametrize("source", ["log", "log*"])
@pytest.mark.parametrize("is_quick", [False, True])
@pytest.mark.parametrize("more", [1, 9])
def test_rotation_by_truncating(follow, module, source, is_quick, more):
    add("log", numbered(3), module)
    steps = [
        lambda: shutil.copy("log", "log.1"),
        lambda: os.truncate("log", 0),
        lambda: add("log", numbered(more, 4), module),
    ]
    steps = [lambda: add("log", numbered(1, 3), module), *steps]
    found = follow(source, *[at_once(*steps)] if is_quick else steps, module=module)
    assert found == numbered(4 + more)


@needs_posix
def test_a_rotated_file_that_is_compressed_is_not_read_again(follow):
    def compress():
        Path("log.1.gz").write_bytes(gzip.compress(Path("log.1").read_bytes()))

    add("log", numbered(3))
    steps = lambda: os.rename("log", "log.1"), compress, lambda: os.remove("log.1")
    assert follow("log*", *steps, lambda: add("log", numbered(1, 3))) == numbered(4)


@needs_posix
def test_rotation_in_a_store_keeps_the_last_records(follow):
    add("log", numbered(1))
    steps = [lambda: add("log", numbered(1, 1)), lambda: os.rename("log", "log.1")]
    step = at_once(*steps, lambda: add("log", numbered(1, 2)))
    assert follow(f"file://{Path.cwd()}/log", step) == numbered(3)


def test_files_that_start_alike_are_each_read(follow):
    add("a", [b"header"])
    found = follow("*", lambda: add("b", [b"header"]), lambda: add("c", [b"header"]))
    assert found == [b"header"] * 3


@needs_posix
@as_url
@pytest.mark.parametrize("name", ["x", "x.gz", "x.zst"])
def test_a_file_that_is_replaced_by_more_or_by_others(follow, prefix, name):
    def writing(records):
        return lambda: tfrecord.write(name, records)

    writing(numbered(2))()
    steps = writing(numbered(4)), writing(numbered(4, 4)), writing(numbered(1, 8))
    assert follow(f"{prefix}{Path.cwd()}/{name}", *steps) == numbered(9)


def test_half_a_record_may_be_truncated_away_but_no_whole_one(follow):
    add("x", framed(tfrecord, [*numbered(2), b"half"])[:-2])
    steps = lambda: os.truncate("x", 48), lambda: add("x", numbered(1, 2))
    assert follow("x", *steps) == numbered(3)
    with pytest.raises(DecodeError, match="x has shrunk to 24 bytes"):
        follow("x", lambda: os.truncate("x", 24))


def test_more_files_than_a_process_may_open(follow):
    resource = pytest.importorskip("resource")
    for number in range(150):
        add(f"x{number:03}", numbered(1, number))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        found = follow("x*", lambda: add("x000", numbered(1, 150)), patience=1)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert found == numbered(151)


@pytest.mark.parametrize("name", ["x", "x.gz", "x.zst"])
def test_files_that_arrive_in_random_pieces(follow, name):
    rng, queues = random.Random(0), []
    for key in "abc":
        tfrecord.write(name, [key.encode() + record for record in numbered(30)])
        data = Path(name).read_bytes()
        cuts = [0, 1, 3, *sorted(rng.sample(range(4, len(data)), 20)), len(data)]
        queues += [[(f"{key}-{name}", data[a:b]) for a, b in itertools.pairwise(cuts)]]
    add(f"a-{name}", b"")
    order = rng.sample(queues * 23, 69)
    found = follow("?-*", *(lambda q=queue: add(*q.pop(0)) for queue in order))
    for key in b"abc":
        assert [record[1:] for record in found if record[0] == key] == numbered(30)


def test_a_table_reader_takes_up_later_files(tmp_path):
    add(tmp_path / "a.tfrecord", numbered(1))
    batches = arrow.read(tmp_path / "*.tfrecord", StringValue, follow=True)
    assert batches.read_next_batch().to_pydict() == {"value": ["000000"]}
    add(tmp_path / "b.tfrecord", numbered(1, 1))
    assert batches.read_next_batch().to_pydict() == {"value": ["000001"]}


def test_what_is_missing_at_the_start_is_refused(tmp_path):
    for source in tmp_path / "x", tmp_path / "x*", f"{tmp_path.as_uri()}/x":
        with pytest.raises(FileNotFoundError):
            next(tfrecord.read(source, bytes, follow=True))


def test_following_ends_with_a_pipe_and_fails_if_an_open_file_shrinks(tmp_path):
    reading, writing = os.pipe()
    with open(writing, "wb") as file:
        stream.write(file, numbered(2))
    with open(reading, "rb") as file:
        assert list(stream.read(file, bytes, follow=True)) == numbered(2)
    stream.write(path := tmp_path / "x", numbered(1))
    with path.open("rb") as file:
        next(reader := stream.read(file, bytes, follow=True))
        os.truncate(path, 0)
        with pytest.raises(DecodeError, match="has shrunk to 0 bytes"):
            next(reader)
