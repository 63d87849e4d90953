"""Parquet data sets that are folders, where a folder named `key=value` holds a column."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from protosmith import DecodeError, Error
from protosmith._io import Shard, shards_of

from .formats import format_of

_NULL = "__HIVE_DEFAULT_PARTITION__"
# What writers leave beside the data.
_COMPANION = re.compile(
    r"_SUCCESS|_(common_)?metadata|_temporary|_(started|committed)_\d+|.*\.crc"
)
# Such a folder also holds files that its log has deleted, or never committed.
_LOGS = "_delta_log", "_spark_metadata"
_DASKS_FILE = re.compile(r"part\.\d+\.parquet")


@dataclass(frozen=True)
class _Part(Shard):
    # How many of its folders only say where the data set is.
    above: int = 0


def shards_in(sources: Sequence[Any], given: str | None) -> list[Shard]:
    """`shards_of`, which for Parquet also opens folders, and passes over companions."""
    if given not in (None, "parquet"):
        return shards_of(sources)
    folders = [s for s in sources if isinstance(s, str) and _is_folder(s)]
    inside = {folder: _files_in(folder, given) for folder in folders}
    shards = shards_of([each for s in sources for each in inside.get(s, [s])])
    data = list(filter(_is_data, shards))
    if not (data and (given or all(map(_is_parquet, data)))):
        return shards
    places = [*(shard.name or "" for shard in data), *map(_within, folders)]
    above = len(os.path.commonprefix(list(map(_folders, places))))
    return [_Part(**vars(shard), above=above) for shard in data]


def _is_folder(source: str) -> bool:
    is_folder = source.endswith("/") if "://" in source else os.path.isdir(source)
    return is_folder and not _is_companion(source)


def _within(folder: str) -> str:
    return folder.rstrip("/") + "/**"


def _is_companion(name: str) -> bool:
    return _COMPANION.fullmatch(os.path.basename(name.rstrip("/"))) is not None


def _is_data(shard: Shard) -> bool:
    return not _is_companion(shard.name or "")


def _is_parquet(shard: Shard) -> bool:
    return format_of(shard.name or "") == "parquet"


def _files_in(folder: str, given: str | None) -> list[Shard]:
    depth, kept, keyless = len(_folders(_within(folder))), [], []
    for shard in shards_of(_within(folder)):
        name = shard.name or ""
        below = [*_folders(name)[depth:], os.path.basename(name)]
        if log := next((each for each in below if each in _LOGS), None):
            raise Error(f"{folder}: only its {log} says which files count; export it")
        # As Spark and pyarrow have it.
        if _is_data(shard) and not any(n[0] in "._" and "=" not in n for n in below):
            kept.append(shard)
            keyless += [each for each in below[:-1] if "=" not in each]
    if not (kept and (given or all(map(_is_parquet, kept)))):
        raise Error(
            f"{folder} is a folder, and not one of .parquet files; "
            "name its files with a pattern, or pass --from parquet"
        )
    if keyless:
        raise Error(
            f"{folder}: the folder {keyless[0]!r} may be a column's value, but is not "
            "named key=value; if it is none, name the files with a pattern"
        )
    return sorted(kept, key=_by_number)


def _by_number(shard: Shard) -> list[Any]:
    """Dask's part.10 comes after its part.9."""
    pieces = re.split("([0-9]+)", shard.name or "")
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


def values(shard: Shard, lacking: Container[str]) -> dict[str, str | None]:
    """The text of each column in a file's path, or None for a null.

    Above the data set, a key counts only if it is a field that the file is `lacking`.
    """
    if shard.name is None:
        return {}
    folders = _folders(shard.name)
    above = shard.above if isinstance(shard, _Part) else len(folders)
    is_dasks = _DASKS_FILE.fullmatch(os.path.basename(shard.name))
    found: dict[str, str | None] = {}
    for depth, folder in enumerate(folders):
        key, equals, text = folder.partition("=")
        if equals and (unquote(key) in lacking or depth >= above):
            read = _as_dask_wrote if is_dasks else _unquoted
            found[unquote(key)] = None if text == _NULL else read(text)
        elif found and is_dasks and not equals:
            reason = "may be part of the value before it, since Dask escapes no slash"
            raise DecodeError(f"the folder {folder!r} {reason}")
    return found


def _folders(name: str) -> list[str]:
    path = name if "://" in name else os.path.abspath(name)
    return path.replace(os.sep, "/").split("/")[:-1]


def _as_dask_wrote(text: str) -> str:
    """Dask escapes nothing, but a writer that does can give its files the same names."""
    if (plain := unquote(text)) != text and quote(plain, safe="") == text:
        raise DecodeError(
            f"the folder's value {text!r} is {plain!r} unless Dask wrote it; "
            "write the data set again with that column inside the files"
        )
    return _unquoted(text.replace("%", "%25"))


def _unquoted(text: str) -> str:
    try:
        return unquote(text, errors="strict").encode().decode()
    except UnicodeError:
        raise DecodeError(f"the folder's value {text!r} is not UTF-8") from None
