"""A `FieldMask`'s JSON string. A map key in backticks is data, and stays as it is."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..._core import DecodeError, EncodeError, brief, json_name, within
from ..names import QUOTED

_CAPITAL = re.compile("[A-Z]")
_KEY = re.compile(f"({QUOTED})")
_PATH = re.compile(f"(?:{QUOTED}|[^,])++")


def _snake_case(path: str) -> str:
    return _CAPITAL.sub(lambda capital: "_" + capital[0].lower(), path)


def _recased(path: str, recase: Callable[[str], str]) -> str:
    parts = _KEY.split(path)
    parts[::2] = map(recase, parts[::2])
    return "".join(parts)


def format_paths(paths: list[str]) -> str:
    spelled = [_recased(path, json_name) for path in paths]
    for index, (path, spelling) in enumerate(zip(paths, spelled)):
        names = _KEY.sub("key", path)
        is_one_path = names and "," not in names and "`" not in names
        if not is_one_path or snake_case(spelling) != path:
            error = EncodeError(f"{brief(path)} would not read back from camel case")
            raise within(error, "paths", index)
    return ",".join(spelled)


def split_paths(text: str) -> list[str]:
    return _PATH.findall(text)


def snake_case(path: str) -> str:
    return _recased(path, _snake_case)


def parse_paths(text: str) -> list[str]:
    if "_" in _KEY.sub("", text):
        raise DecodeError(f"expected paths in camel case, got {brief(text)}")
    return split_paths(snake_case(text))
