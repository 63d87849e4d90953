"""What `generate` was asked to do: flags over `[tool.protosmith]` over defaults."""

from __future__ import annotations

import os
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from protosmith import Error, Registry
from protosmith._for_generator import suggestion
from protosmith.generator._load import load_paths
from protosmith.generator._model import SWITCHES, parse_options
from protosmith.generator._paths import absolute, display_path
from protosmith.generator._target import Target

_SWITCHES = (*SWITCHES, "check", "watch", "fail-on-breaking")
_KEYS: dict[str, type] = {
    **dict.fromkeys(("sources", "include", "extern"), list),
    **dict.fromkeys(("out", "protoc"), str),
    **dict.fromkeys(_SWITCHES, bool),
}
_EXPECTED = {list: "a list of strings", str: "a string", bool: "true or false"}
# Likely guesses that are not spelt like the key they mean.
_MEANT = {"I": "include", "proto_path": "include", "src": "sources", "output": "out"}


@dataclass(frozen=True)
class Settings(Target):
    watch: bool
    # The pyproject.toml that has a [tool.protosmith], if any does.
    file: Path | None


def read_settings(flags: Mapping[str, Any]) -> Settings:
    """`flags` has the command line's values under the settings' keys."""
    file, table = _find_table()
    base = file.parent if file else Path.cwd()
    on = {key for key in _SWITCHES if flags[key] or table.get(key)}
    project = [absolute(base / path) for path in table.get("sources", ["proto"])]
    include = [*flags["include"], *(base / path for path in table.get("include", []))]
    protoc = table.get("protoc")
    if protoc and os.path.dirname(protoc):
        protoc = str(base / protoc)
    if "" in (*flags["sources"], flags["out"]):
        raise Error("a source or --out is an empty string")
    return Settings(
        sources=[absolute(path) for path in flags["sources"]] or project,
        project=project,
        include=[absolute(path) for path in include],
        out=absolute(flags["out"] or base / table.get("out", "generated")),
        protoc=flags["protoc"] or protoc,
        options=parse_options(on, [*table.get("extern", []), *flags["extern"]]),
        check="check" in on,
        watch="watch" in on and not flags["check"],
        fail_on_breaking="fail-on-breaking" in on,
        file=file,
    )


def load_schemas(sources: Sequence[str], include: Sequence[str]) -> Registry | None:
    """For a data command: the classes of the sources given, or of the project if any."""
    settings = read_settings(defaultdict(tuple, sources=sources, include=include))
    if not sources and settings.file is None and not settings.sources[0].exists():
        return None
    return load_paths(settings.sources, settings.include, protoc=settings.protoc)


def _find_table() -> tuple[Path | None, dict[str, Any]]:
    """The table of the nearest pyproject.toml, and that file if it has one."""
    here = Path.cwd()
    for file in (folder / "pyproject.toml" for folder in (here, *here.parents)):
        if file.is_file():
            try:
                table = _checked(tomllib.loads(file.read_text("utf-8-sig")))
            except ValueError as error:
                raise Error(f"{display_path(file)}: {error}") from None
            return (None, {}) if table is None else (file, table)
    return None, {}


def _checked(document: dict[str, Any]) -> dict[str, Any] | None:
    tools = document.get("tool")
    table = tools.get("protosmith") if isinstance(tools, dict) else None
    if table is None:
        return None
    if not isinstance(table, dict):
        raise Error("tool.protosmith must be a table")
    for key, value in table.items():
        if key not in _KEYS:
            hint = suggestion(_MEANT.get(key.replace("-", "_")) or key, _KEYS)
            hint = hint or f"; the keys are {', '.join(_KEYS)}"
            raise Error(f"[tool.protosmith] has no key {key!r}{hint}")
        items = value if isinstance(value, list) else []
        if type(value) is not _KEYS[key] or not all(type(i) is str for i in items):
            raise Error(f"[tool.protosmith] {key} must be {_EXPECTED[_KEYS[key]]}")
    return table
