"""Finds and checks `[tool.protosmith]`."""

import tomllib
from pathlib import Path
from typing import Any

from protosmith import Error
from protosmith._for_generator import suggestion

from .._model import SWITCHES, parse_bases, parse_types
from .._paths import display_path, nearest_pyproject

Table = dict[str, Any]

SWITCH_KEYS = (*SWITCHES, "check", "watch", "fail-on-breaking")
_KEYS: dict[str, type] = {
    **dict.fromkeys(("sources", "include", "deps", "only", "exclude", "extern"), list),
    **dict.fromkeys(("templates", "also"), list),
    **dict.fromkeys(("types", "bases"), dict),
    **dict.fromkeys(("out", "protoc"), str),
    **dict.fromkeys(SWITCH_KEYS, bool),
}
_TABLES = {"types": parse_types, "bases": parse_bases}
_EXPECTED = {list: "a list of strings", str: "a string", bool: "true or false"}
# Likely guesses that are not spelt like the key they mean.
_MEANT = {
    "I": "include",
    "proto_path": "include",
    "src": "sources",
    "output": "out",
    "dependencies": "deps",
}


def find_tables() -> tuple[Path | None, Table, list[Table]]:
    """The nearest pyproject.toml's folder if it has the table, the table, its targets."""
    if (file := nearest_pyproject()) and (tables := read_tables(file)):
        return file.parent, *tables
    return None, {}, []


def read_tables(file: Path) -> tuple[Table, list[Table]] | None:
    """A file's table and its targets, or None if it has no such table."""
    try:
        tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool")
        if isinstance(tools, dict) and "protosmith" in tools:
            return _split(tools["protosmith"])
    except ValueError as error:
        raise Error(f"{display_path(file)}: {error}") from None
    return None


def merged(top: Table, target: Table) -> Table:
    """A target's keys replace the top table's, but its types and bases add to them."""
    return top | target | {k: top.get(k, {}) | target.get(k, {}) for k in _TABLES}


def common_keys(top: Table, target: Table) -> frozenset[tuple[str, str]]:
    """The keys of types and bases that a target has only from the top table."""
    return frozenset(
        (name, key)
        for name in _TABLES
        for key in top.get(name, {}).keys() - target.get(name, {}).keys()
    )


def _split(table: object) -> tuple[Table, list[Table]]:
    if not isinstance(table, dict):
        raise Error("tool.protosmith must be a table")
    targets = table.pop("targets", [])
    if not isinstance(targets, list) or not all(type(t) is dict for t in targets):
        raise Error("each target must be a table under [[tool.protosmith.targets]]")
    _check(table, "[tool.protosmith]", [*_KEYS, "targets"])
    for number, target in enumerate(targets, 1):
        _check(target, f"target {number} of [[tool.protosmith.targets]]", [*_KEYS])
    return table, targets


def _check(table: Table, title: str, keys: list[str]) -> None:
    for key, value in table.items():
        if key == "against":
            raise Error(f"{title} has no key {key!r}; give --against to the command")
        if key not in _KEYS:
            hint = suggestion(_MEANT.get(key.replace("-", "_")) or key, keys)
            hint = hint or f"; the keys are {', '.join(keys)}"
            raise Error(f"{title} has no key {key!r}{hint}")
        if key in _TABLES:
            try:
                _TABLES[key](value)
            except Error as error:
                raise Error(f"{title} {error}") from None
        items = value if isinstance(value, list) else []
        if type(value) is not _KEYS[key] or not all(type(i) is str for i in items):
            raise Error(f"{title} {key} must be {_EXPECTED[_KEYS[key]]}")
