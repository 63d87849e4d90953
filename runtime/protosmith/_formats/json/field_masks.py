"""A `FieldMask`'s JSON string."""

from __future__ import annotations

import re

from ..._core import DecodeError, EncodeError, brief, json_name, within

_CAPITAL = re.compile("[A-Z]")


def _snake_case(path: str) -> str:
    return _CAPITAL.sub(lambda capital: "_" + capital[0].lower(), path)


def format_paths(paths: list[str]) -> str:
    for index, path in enumerate(paths):
        if not path or "," in path or _snake_case(json_name(path)) != path:
            error = EncodeError(f"{brief(path)} would not read back from camel case")
            raise within(error, "paths", index)
    return ",".join(map(json_name, paths))


def parse_paths(text: str) -> list[str]:
    if "_" in text:
        raise DecodeError(f"expected paths in camel case, got {brief(text)}")
    return [path for path in _snake_case(text).split(",") if path]
