"""What the name of a file to write promises. It gets that, or it is refused."""

from __future__ import annotations

import io
import os
import re
from typing import Any

from .._core import Error
from .compression import Compression, by_shard_name, ending_of

# Beyond five digits, the names would not sort.
MOST_SHARDS = 99_999

_COUNTED = re.compile(r"(?s)(.*)@0*([1-9][0-9]{0,4})((?:\.\w+)*)")
_ZLIB = (".zlib", ".zz")
_OTHER_FORMATS = {
    "bzip2": (".bz2", ".bz", ".bzip2"),
    "xz": (".xz",),
    "LZMA": (".lzma",),
    "lzip": (".lz",),
    "LZ4": (".lz4",),
    "LZO": (".lzo",),
    "Snappy": (".snappy", ".sz"),
    "Brotli": (".br", ".brotli"),
    "zip": (".zip",),
    "7z": (".7z",),
    "RAR": (".rar",),
    "tar": (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"),
}


def split_count(name: str, shown: str, shards: int | None) -> tuple[str, str]:
    """What comes before and after a shard's number. `name@N` is as readers take it."""
    match = _COUNTED.fullmatch(name)
    if match is None:
        return name, ""
    if int(match[2]) == shards:
        return match[1], match[3]
    if shards is not None:
        raise Error(f"{shown} stands for {match[2]} shards, but shards is {shards}")
    raise Error(
        f"{shown} stands for {match[2]} shards, and not for one file; choose another "
        f"name, or write records with shards={match[2]}"
    )


def compression_for(name: str, asked: Compression) -> Compression:
    """The compression of a path or URL."""
    implied, ending = by_shard_name(name), ending_of(name)
    inner = ending_of(name[: name.lower().rfind(ending)]) if implied else ""
    for kind, endings in _OTHER_FORMATS.items():
        if ending in endings or (inner == ".tar" and inner in endings):
            raise Error(
                f"{name} is named as a {kind} file, which protosmith does not write; "
                "for compression, end the name in .gz or .zst"
            )
    promised = "zlib" if ending in _ZLIB else implied
    if promised and (asked or implied) != promised:
        raise _mismatch(name, promised)
    return asked or implied


def check_open_file(file: Any, asked: Compression) -> None:
    """An open file is never compressed unasked, since it may hold plain records already."""
    name = _stored_name(file)
    if name and (promised := compression_for(name, asked)) != asked:
        raise _mismatch(name, promised)


def _stored_name(file: Any) -> str | None:
    """None for a wrapper such as GzipFile, whose name is that of what it makes."""
    # As those of `tempfile` and of fsspec's local files do, a handle may hold the file.
    if type(file).__module__ in ("tempfile", "fsspec.implementations.local"):
        file = getattr(file, "file", None) or getattr(file, "f", None)
    if isinstance(getattr(file, "raw", file), io.FileIO):
        name = file.name
    else:
        name = getattr(file, "path", None) if hasattr(file, "fs") else None
    if not isinstance(name, (str, bytes, os.PathLike)):
        return None
    # That of an fsspec file can be a signed URL.
    return os.path.basename(os.fsdecode(name).partition("?")[0])


def _mismatch(name: str, promised: Compression) -> Error:
    return Error(
        f"{name} is named as a {promised} file; "
        f"set compression to {promised!r}, or choose another name"
    )
