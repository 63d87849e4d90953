"""gzip, zlib and Zstandard streams, over files that need not seek or fill a read."""

from __future__ import annotations

import importlib
import re
import sys
import zlib
from typing import Any, Literal, TypeAlias

from .._core import DecodeError, Writer, brief, needs_extra, of_kind, write_all

Compression: TypeAlias = Literal["gzip", "zlib", "zstd"] | None

COMPRESSIONS = ("gzip", "zlib", "zstd")
MAGIC_SIZE = 4

WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
# A frame, and the skippable frame that pzstd writes first.
_ZSTD_MAGIC = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_ENDINGS: dict[str, Compression] = {".gz": "gzip", ".zst": "zstd"}
# Release 0.2.0 left files with these plain, so a reader looks at their first bytes.
_LONG_ENDINGS: dict[str, Compression] = {".gzip": "gzip", ".zstd": "zstd"}
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")


def checked(compression: Compression) -> Compression:
    if compression not in (None, *COMPRESSIONS):
        raise ValueError(
            "compression must be 'gzip', 'zlib', 'zstd' or None, "
            f"got {brief(compression)}"
        )
    return compression


def by_ending(name: str) -> Compression:
    return _ENDINGS.get(name[name.rfind(".") :].lower())


def ending_of(name: str) -> str:
    """In lower case. A shard's number may follow it."""
    _, dot, ending = _SHARD_NUMBER.sub("", name).rpartition(".")
    return dot and dot + ending.lower()


def by_shard_name(name: str) -> Compression:
    """The compression that a name implies."""
    ending = ending_of(name)
    return _ENDINGS.get(ending) or _LONG_ENDINGS.get(ending)


def bare_name(name: str) -> str:
    """In lower case, and without a shard's number or the ending of a compression."""
    name = _SHARD_NUMBER.sub("", name.lower())
    return (
        _SHARD_NUMBER.sub("", name.rpartition(".")[0]) if by_shard_name(name) else name
    )


def announced(start: bytes) -> Compression:
    """The compression whose header these bytes start with. zlib's is easily a chance."""
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith(_ZSTD_MAGIC):
        return "zstd"
    if len(start) < 2 or start[0] & 0x8F != 0x08:
        return None
    return "zlib" if int.from_bytes(start[:2]) % 31 == 0 else None


def surely_announced(start: bytes) -> Compression:
    is_sure = start.startswith((b"\x1f\x8b\x08", *_ZSTD_MAGIC))
    return announced(start) if is_sure else None


def wrong_compression(actual: Compression, offset: int | None = None) -> DecodeError:
    advice = f"the data is {actual}-compressed; set compression to {actual!r}"
    return of_kind("compression", DecodeError(advice, offset=offset))


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        return importlib.import_module("compression.zstd")
    with needs_extra("zstd", "Zstandard compression"):
        return importlib.import_module("backports.zstd")


class Compressor:
    def __init__(self, file: Writer, compression: str) -> None:
        self._file = file
        if compression == "zstd":
            zstd = zstd_module()
            options = {zstd.CompressionParameter.checksum_flag: 1}
            self._stream = zstd.ZstdCompressor(options=options)
        else:
            self._stream = zlib.compressobj(wbits=WINDOW_BITS[compression])

    def write(self, data: bytes, /) -> None:
        if packed := self._stream.compress(data):
            write_all(self._file, packed)

    def finish(self) -> None:
        write_all(self._file, self._stream.flush())
