import asyncio
import gzip
import io
import itertools
import os
import socket
import threading
import tracemalloc
import zlib

import pytest
from google.protobuf import proto

from protosmith import DecodeError, EncodeError, stream

from ..cli.helpers import Trickle, cls, google, leaves, until_error
from ..support import needs_posix

SIZES = (0, 3, 200, 0, 20_000, 1)


def encoded(messages):
    return b"".join(message.encode_length_delimited() for message in messages)


def read_async(data, kind, **options):
    found = []

    async def feed(reader):
        for start in range(0, len(data), 7):
            reader.feed_data(data[start : start + 7])
            await asyncio.sleep(0)
        reader.feed_eof()

    async def consume():
        reader = asyncio.StreamReader()
        feeder = asyncio.create_task(feed(reader))
        async for message in stream.read_async(reader, kind, **options):
            found.append(message)
        await feeder

    try:
        asyncio.run(consume())
    finally:
        yield from found


def read_trickle(data, kind, **options):
    return stream.read(Trickle(data, 3), kind, **options)


readers = pytest.mark.parametrize("read", [stream.read, read_trickle, read_async])


def test_google_reads_what_we_write(tmp_path):
    path = tmp_path / "my leaves.bin"
    assert stream.write(path, iter(leaves(*SIZES))) == len(SIZES)
    file = io.BytesIO(path.read_bytes())
    for size in SIZES:
        assert proto.parse_length_prefixed(google("three.Leaf"), file).id == size
    assert proto.parse_length_prefixed(google("three.Leaf"), file) is None
    assert list(stream.read(str(path), cls("three.Leaf"))) == leaves(*SIZES)


@readers
def test_we_read_what_google_writes(read):
    file = io.BytesIO()
    for size in SIZES:
        message = google("three.Leaf")(id=size, label="x" * size)
        proto.serialize_length_prefixed(message, file)
    assert list(read(file.getvalue(), cls("three.Leaf"))) == leaves(*SIZES)


@readers
def test_every_cut_gives_the_whole_records_then_its_place(read):
    messages = leaves(2, 0, 130)
    data = encoded(messages)
    starts = [len(encoded(messages[:count])) for count in range(4)]
    for end in range(len(data)):
        whole = sum(start <= end for start in starts) - 1
        if end in starts:
            assert list(read(data[:end], cls("three.Leaf"))) == messages[:whole]
            continue
        found, error = until_error(read(data[:end], cls("three.Leaf")), DecodeError)
        assert found == messages[:whole]
        assert error.offset == starts[whole]
        assert f"in record {whole}, at byte {starts[whole]}" in str(error)


@readers
def test_a_fault_inside_a_record_has_its_path_and_file_offset(read):
    data = encoded(leaves(1)) + b"\x03\x12\x05a"
    _, error = until_error(read(data, cls("three.Leaf")), DecodeError)
    expected = "Leaf.label: needs 5 bytes but 1 remain, in record 1, at byte 9"
    assert str(error) == expected


@readers
@pytest.mark.parametrize(
    "prefix, reason",
    [
        (b"\x81\x80\x80\x80\x04", "1073741825 bytes is above max_size"),
        (b"\x80" * 9 + b"\x02", "above max_size"),
        (b"\xff" * 11, "longer than 10 bytes"),
    ],
)
def test_huge_lengths_are_refused(read, prefix, reason):
    with pytest.raises(DecodeError, match=reason):
        list(read(prefix + b"abc", cls("three.Leaf")))


@readers
def test_limits_are_exact(read):
    data = encoded(leaves(6))
    assert list(read(data, cls("three.Leaf"), max_size=10)) == leaves(6)
    with pytest.raises(DecodeError, match=r"max_size \(9\)"):
        list(read(data, cls("three.Leaf"), max_size=9))
    nested = encoded([cls("three.All")(one_leaf=leaves(1)[0])])
    with pytest.raises(DecodeError, match="max_depth"):
        list(read(nested, cls("three.All"), max_depth=0))


def test_a_length_is_not_allocated_before_its_bytes_arrive(tmp_path):
    path, kind = tmp_path / "liar", cls("three.Leaf")
    path.write_bytes(b"\x80\x80\x80\x80\x04abc")
    tracemalloc.start()
    try:
        _, error = until_error(stream.read(path, kind), DecodeError)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "needs 1073741824 bytes but 3 remain" in str(error)
    assert peak < 4 << 20


def test_an_open_file_stays_open_just_after_the_last_record_taken():
    file = io.BytesIO(encoded(leaves(1, 2)) + b"rest")
    assert len(list(itertools.islice(stream.read(file, cls("three.Leaf")), 2))) == 2
    assert file.read() == b"rest"


def test_a_socket_gives_each_message_as_it_arrives():
    left, right = socket.socketpair()
    with left, right:
        right.settimeout(10)
        incoming = stream.read(right, cls("three.Leaf"))
        for message in leaves(0, 300):
            stream.write(left, [message])
            assert next(incoming) == message
        left.shutdown(socket.SHUT_WR)
        assert list(incoming) == []


def test_short_writes_are_completed():
    target = Trickle(step=5)
    stream.write(target, leaves(3, 200))
    assert target.file.getvalue() == encoded(leaves(3, 200))


@needs_posix
def test_a_named_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=stream.write, args=(path, leaves(*SIZES)))
    writer.start()
    assert list(stream.read(path, cls("three.Leaf"))) == leaves(*SIZES)
    writer.join()
    assert path.is_fifo()


@needs_posix
def test_a_file_can_be_rewritten_from_itself_through_a_link(tmp_path):
    path, link = tmp_path / "data", tmp_path / "link"
    stream.write(path, leaves(1, 2, 3))
    path.chmod(0o640)
    link.symlink_to(path)
    stream.write(link, (m for m in stream.read(link, cls("three.Leaf")) if m.id != 2))
    assert path.read_bytes() == encoded(leaves(1, 3))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_names_the_record_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(b"old")
    messages = [*leaves(1), cls("two.Strict")()]
    with pytest.raises(EncodeError, match="Strict.id: is required.*in record 1"):
        stream.write(path, messages)
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]
    assert stream.write(path, messages, partial=True) == 2


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(TypeError, match="expected a message class"):
        stream.read(b"", leaves(1)[0])
    with pytest.raises(TypeError, match="not a generated message class"):
        stream.read(b"", dict)
    with pytest.raises(ValueError, match="max_size cannot be negative"):
        stream.read(b"", cls("three.Leaf"), max_size=-1)
    with pytest.raises(TypeError, match="got a text one"):
        list(stream.read(io.StringIO("x"), cls("three.Leaf")))
    with pytest.raises(TypeError, match="expected a path, a binary file or a socket"):
        stream.write(None, [])
    with pytest.raises(
        TypeError, match="expected a message or bytes, got str, in record 0"
    ):
        stream.write(io.BytesIO(), ["x"])
    with pytest.raises(IsADirectoryError):
        stream.write(f"{tmp_path}/folder/", [])
    with pytest.raises(FileNotFoundError, match=r"nowhere\W+data"):
        stream.write(tmp_path / "nowhere" / "data", [])


def test_compression(tmp_path):
    messages, kind, path = leaves(*SIZES), cls("three.Leaf"), tmp_path / "a.gz"
    stream.write(path, messages)
    assert gzip.decompress(path.read_bytes()) == encoded(messages)
    assert list(stream.read(path, kind)) == messages
    with pytest.raises(DecodeError, match="is gzip-compressed"):
        list(stream.read(path.rename(tmp_path / "a"), kind))

    stream.write(file := io.BytesIO(), messages, compression="zlib")
    assert zlib.decompress(file.getvalue()) == encoded(messages)
    assert list(stream.read(file.getvalue(), kind, compression="zlib")) == messages
