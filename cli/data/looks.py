"""What input that does not parse seems to be."""

from protosmith._io import DELIMITED, TFRECORD

from .captures import GRPC, U32BE, is_confluent, is_framed
from .dumps import is_dump
from .guesses import is_well_formed

HEAD_SIZE = 1 << 16

_LFS = "It is a Git LFS pointer, and not the data; `git lfs pull` fetches that."
_DESCRIPTIONS = {
    "tfrecord": "a TFRecord file",
    "parquet": "a Parquet file",
    "grpc": "gRPC frames",
    "u32be": "messages that each follow a 4-byte length",
    "confluent": "a Kafka message in Confluent's framing",
    "hex": "hex",
    "base64": "base64",
    "delimited": "messages that each follow a varint length",
}


def advice(head: bytes, format: str) -> str:
    """A sentence, if a file that starts with `head` looks like another format."""
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        return _LFS
    found = likely_format(head)
    if found is None or found == format:
        return ""
    # Any message's first byte passes for a length, so this is only worth a guess.
    if found == "delimited" and format not in ("binary", "tfrecord"):
        return ""
    return f"It looks like {_DESCRIPTIONS[found]}; pass --from {found}."


def likely_format(head: bytes) -> str | None:
    if TFRECORD.length(head, 0) is not None:
        return "tfrecord"
    if head.startswith(b"PAR1"):
        return "parquet"
    if found := _wrapping(head, cut=len(head) == HEAD_SIZE):
        return found
    text = head.decode("utf-8-sig", "replace")
    if len(head) == HEAD_SIZE:
        # Whole lines, or else whole bytes.
        text = text.rpartition("\n")[0] or text[: len(text) // 12 * 12]
    for format in ("hex", "base64"):
        if is_dump(text, format, _may_start_message):
            return format
    return (
        "delimited"
        if head and is_framed(head, DELIMITED, len(head) == HEAD_SIZE)
        else None
    )


def _wrapping(head: bytes, cut: bool) -> str | None:
    """These start with a byte that no message starts with."""
    if not head or head[0] > 1:
        return None
    # A reading that accounts for every byte comes before one that ends in mid-frame.
    for is_cut in (False, True) if cut else (False,):
        if is_framed(head, GRPC, is_cut):
            return "grpc"
        if is_framed(head, U32BE(), is_cut):
            return "u32be"
        if is_confluent(head, is_cut):
            return "confluent"
    return None


def _may_start_message(data: bytes) -> bool:
    return (
        is_well_formed(data, cut=len(data) > 64) or _wrapping(data, False) is not None
    )
