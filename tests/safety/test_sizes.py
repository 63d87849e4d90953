"""Cut input, lengths that lie, and the 2 GiB limit."""

import io
import mmap
import tempfile

import pytest
from google.protobuf import descriptor_pb2, struct_pb2, text_format
from google.protobuf.message import DecodeError as GoogleError

from protosmith import DecodeError, EncodeError
from protosmith.wkt import FileDescriptorProto

from ..messages.schemas import UNKNOWN, All, Two, busy, google, read_all, tag, varint
from ..support import both, payloads
from .processes import isolated, measures_the_process

LIMIT = 2**31 - 1


def check_truncations(cls, theirs, data):
    """A prefix is read exactly when Google reads it, and as the same message."""
    for size in range(len(data)):
        try:
            expected = theirs.FromString(data[:size])
        except GoogleError:
            with pytest.raises(DecodeError) as caught:
                cls.decode(data[:size])
            assert 0 <= caught.value.offset <= size
        else:
            message = read_all(cls.decode(data[:size]))
            assert theirs.FromString(message.encode(partial=True)) == expected


@pytest.mark.parametrize("cls", [All, Two], ids=["proto3", "proto2"])
def test_every_truncation_of_every_shape(cls):
    groups = Two(part=Two.Part(id=1), row=[Two.Row(cells=["a"])]).encode()
    check_truncations(cls, google(cls), UNKNOWN + groups + busy().encode())


@pytest.mark.slow
def test_every_truncation_of_a_real_descriptor():
    data = struct_pb2.DESCRIPTOR.serialized_pb
    check_truncations(FileDescriptorProto, descriptor_pb2.FileDescriptorProto, data)


@pytest.mark.slow
@pytest.mark.parametrize(
    "entry",
    [p for p in payloads("binary") if not p.values[0] or p.values[0]["bytes"] < 14_000],
)
@pytest.mark.exhaustive
def test_every_truncation_of_a_real_payload(corpus, entry):
    cls, theirs = both(corpus / "schemas" / entry["schema"], entry["type"])
    check_truncations(cls, theirs, (corpus / entry["path"]).read_bytes())


def test_every_truncation_of_json():
    text = busy().to_json().encode()
    for size in range(len(text)):
        with pytest.raises(DecodeError) as caught:
            All.from_json(text[:size])
        assert caught.value.line == 1


def test_every_truncation_of_text():
    text = busy().to_text(one_line=True).encode()
    for size in range(len(text)):
        try:
            message = All.from_text(text[:size])
        except DecodeError as error:
            assert error.line == 1
        else:
            expected = text_format.Parse(text[:size], google(All)())
            assert google(All).FromString(message.encode()) == expected


def cap_memory(extra):
    import resource

    with open("/proc/self/statm") as status:
        size = int(status.read().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (size + extra, size + extra))


@measures_the_process
@isolated
def test_a_length_that_claims_2_gb_allocates_nothing():
    cap_memory(64 << 20)
    with pytest.raises(MemoryError):
        bytes(LIMIT)
    for size in LIMIT - 10, LIMIT, 2**32 - 1, 2**32 + 1:
        claim = varint(size) + b"\x08\x01"
        for number in 14, 15, 17, 21, 23, 34, 37, 81, 900, 1001:
            for read in All.decode, Two.decode, All().merge:
                with pytest.raises(
                    DecodeError, match=f"needs {size} bytes but 2 remain"
                ):
                    read(tag(number, 2) + claim)
        with tempfile.TemporaryFile() as file:
            file.write(claim)
            file.seek(0)
            for source in claim, io.BytesIO(claim), file:
                with pytest.raises(DecodeError, match=f"{size} bytes"):
                    All.decode_length_delimited(source)


def test_input_past_the_wire_limit_is_refused_unread():
    # Pages that are never touched take no memory.
    with mmap.mmap(-1, LIMIT + 1) as data:
        for read in (
            All.decode,
            All().merge,
            lambda data: All().merge_field(15, 2, data),
        ):
            with pytest.raises(DecodeError, match="larger than the 2 GiB"):
                read(data)


@pytest.mark.slow
@measures_the_process
@isolated
def test_a_message_past_the_wire_limit_is_refused():
    with pytest.raises(DecodeError, match="larger than the 2 GiB"):
        All.decode(bytes(LIMIT + 1))
    message = All(many_bytes=[bytes(2**24)] * 128)
    with pytest.raises(EncodeError, match="^All: is larger than the 2 GiB"):
        message.encode()
