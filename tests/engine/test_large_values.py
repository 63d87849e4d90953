"""Large `bytes` values and zero-copy buffers, which are not copied for nothing."""

import io
import mmap
import tracemalloc

import pytest

import protosmith

from ..messages.schemas import All, Leaf, busy, google_rewrite, read_all

SIZE = 2 << 20
saves_memory = pytest.mark.skipif(
    protosmith.ENGINE != "native", reason="the Python engine copies what it reads"
)


@pytest.fixture(scope="module")
def model():
    nodes = [All(one_string=f"n{n}", one_bytes=bytes([n]) * SIZE) for n in range(8)]
    return All(many_all=nodes, map_string_all={"k": nodes[1]}, pick_bytes=b"p" * SIZE)


@pytest.fixture
def mapped(model, tmp_path):
    (tmp_path / "model").write_bytes(model.encode())
    with open(tmp_path / "model", "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def peak_of(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def names(message):
    assert [node.one_string for node in message.many_all] == [f"n{n}" for n in range(8)]


@saves_memory
def test_reading_names_copies_no_large_value(model, mapped):
    data = model.encode()
    assert peak_of(lambda: names(All.decode(data))) < SIZE // 2
    assert peak_of(lambda: names(All.decode(mapped, copy=False))) < SIZE // 2


def test_a_large_value_is_real_bytes_and_the_same_each_time(model, mapped):
    for message in (All.decode(model.encode()), All.decode(mapped, copy=False)):
        value = message.many_all[3].one_bytes
        assert type(value) is bytes and value == b"\3" * SIZE
        assert message.many_all[3].one_bytes is value
        assert message == model and message.clone() == model
        assert message.encode() == google_rewrite(All, model.encode())


@saves_memory
@pytest.mark.parametrize("deterministic", [False, True])
def test_writing_to_a_file_makes_no_second_copy(model, origin, tmp_path, deterministic):
    message = origin(model)
    with open(tmp_path / "out", "wb") as file:
        peak = peak_of(lambda: message.encode_into(file, deterministic=deterministic))
    assert peak < 3 * SIZE
    assert (tmp_path / "out").read_bytes() == model.encode()


@saves_memory
def test_nor_does_a_long_map_of_large_values(tmp_path):
    weights = {key: bytes(SIZE // 20) for key in range(200, 0, -1)}
    message = All.decode(All(map_uint32_bytes=weights).encode())
    with open(tmp_path / "out", "wb") as file:
        assert peak_of(lambda: message.encode_into(file)) < 2 * SIZE
    assert All.decode((tmp_path / "out").read_bytes()).map_uint32_bytes == weights


def test_a_buffer_is_copied_unless_the_caller_lends_it(model):
    buffer = bytearray(model.encode())
    message = All.decode(buffer)
    buffer[:] = b""
    assert message == model


@saves_memory
def test_a_zero_copy_buffer_is_held_for_as_long_as_it_is_needed(mapped):
    node = All.decode(mapped, copy=False).many_all[2]
    with pytest.raises(BufferError):
        mapped.close()
    assert node.one_bytes == b"\2" * SIZE
    del node
    mapped.close()


@pytest.mark.parametrize(
    "lend", [bytearray, memoryview, lambda b: io.BytesIO(b).getbuffer()]
)
def test_small_zero_copy_buffers_give_the_same_message(lend):
    for message in (All(), Leaf(label="a"), busy()):
        again = type(message).decode(lend(message.encode()), copy=False)
        assert again.encode() == message.encode() and read_all(again) == message
    with pytest.raises(protosmith.DecodeError):
        All.decode(lend(busy().encode()[:-1]), copy=False)
