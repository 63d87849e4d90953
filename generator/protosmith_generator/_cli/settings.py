"""What `generate` was asked to do: flags over targets over `[tool.protosmith]`."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from protosmith import Error

from .._evidence import Evidence, joined
from .._input import Inputs, Selection, SharedPackages, Sources
from .._load import modules_for
from .._model import Options, parse_options
from .._paths import absolute, display_path
from .._target import Target
from .pyproject import SWITCH_KEYS, Table, common_keys, find_tables, merged, read_tables

_STDIN = "-"


class Settings(NamedTuple):
    targets: list[Target]
    watch: bool


def read_settings(flags: Mapping[str, Any]) -> Settings:
    """`flags` has the command line's values under the settings' keys."""
    if "" in (*flags["sources"], flags["out"]):
        raise Error("a source or --out is an empty string")
    base, top, own = find_tables()
    base = base or Path.cwd()
    chosen = _chosen(flags, base, top, own)
    tables = [merged(top, table) for table in chosen]
    watch = any(table.get("watch") for table in tables) or flags["watch"]
    piped = None
    if _STDIN in flags["sources"]:
        if flags["watch"]:
            raise Error("--watch cannot watch standard input")
        if sys.stdin.isatty():
            raise Error("- reads a descriptor set: pipe one in, from buf build -o -")
        piped = sys.stdin.buffer.read()
    targets = [_target(flags, base, table, piped) for table in tables]
    if len(own) > 1:
        targets = [
            dataclasses.replace(
                target,
                common_keys=common_keys(top, table),
                has_absent_siblings=len(chosen) < len(own),
            )
            for target, table in zip(targets, chosen)
        ]
    outs = [target.out for target in targets]
    if repeated := next((out for out in outs if outs.count(out) > 1), None):
        raise Error(f"two targets have the same out, {display_path(repeated)}")
    return Settings(targets, bool(watch) and not flags["check"] and piped is None)


def _chosen(
    flags: Mapping[str, Any], base: Path, top: Table, targets: list[Table]
) -> list[Table]:
    """`--out` picks one of the targets, or else makes a run of its own."""
    if flags["out"]:
        out = absolute(flags["out"])
        return [t for t in targets if _out(base, top | t) == out] or [{}]
    replaces_own = flags["sources"] and any("sources" in table for table in targets)
    if len(targets) > 1 and (replaces_own or flags["only"]):
        outs = ", ".join(display_path(_out(base, top | table)) for table in targets)
        raise Error(f"say with --out which target a SOURCE or --only is for: {outs}")
    return targets or [{}]


def _out(base: Path, table: Table) -> Path:
    return absolute(base / table.get("out", "generated"))


def _target(
    flags: Mapping[str, Any], base: Path, table: Table, piped: bytes | None
) -> Target:
    def both(key: str) -> list[str]:
        return [*table.get(key, []), *flags[key]]

    on = {key for key in SWITCH_KEYS if flags[key] or table.get(key)}
    project = [absolute(base / path) for path in table.get("sources", ["proto"])]
    if both("also") and "sources" not in table:
        project = [path for path in project if path.exists()]
    sources = [absolute(path) for path in flags["sources"] if path != _STDIN]
    include = [*flags["include"], *(base / path for path in table.get("include", []))]
    protoc = table.get("protoc")
    if protoc and os.path.dirname(protoc):
        protoc = str(base / protoc)
    inputs = Inputs(
        sources=sources if flags["sources"] else project,
        include=[absolute(path) for path in include],
        deps=both("deps"),
        selection=Selection(flags["only"] or table.get("only", ()), both("exclude")),
        protoc=flags["protoc"] or protoc,
        project=project,
        piped=piped,
        also=both("also"),
    )
    return Target(
        inputs=inputs,
        out=absolute(flags["out"]) if flags["out"] else _out(base, table),
        options=parse_options(on, both("extern"), table),
        check="check" in on,
        fail_on_breaking="fail-on-breaking" in on,
        against=flags["against"] or None,
        templates=tuple(absolute(base / path) for path in table.get("templates", [])),
    )


def configured_target(config: str, out: str | None) -> Target:
    """For the plugin: a file's only target, or the one with this `out`.

    It has no sources of its own, since protoc chooses those.
    """
    file = absolute(config)
    if not file.is_file():
        raise Error(f"config={config} is not a file; name a pyproject.toml")
    if (tables := read_tables(file)) is None:
        raise Error(f"{display_path(file)} has no [tool.protosmith]")
    base, (top, own) = file.parent, tables
    by_out = {_out(base, top | table): table for table in own or [{}]}
    outs = ", ".join(os.path.relpath(path, base) for path in by_out)
    if out is None and len(by_out) > 1:
        raise Error(f"say with target=OUT which target of {config} to follow: {outs}")
    wanted = next(iter(by_out)) if out is None else absolute(base / out)
    if wanted not in by_out:
        raise Error(f"no target of {config} has the out {out}; they have {outs}")
    table = by_out[wanted]
    target = _target(defaultdict(tuple), base, merged(top, table), None)
    return dataclasses.replace(
        target,
        inputs=dataclasses.replace(
            target.inputs,
            sources=(),
            selection=Selection((), target.inputs.selection.exclude),
        ),
        common_keys=common_keys(top, table) if len(own) > 1 else frozenset(),
        has_absent_siblings=len(own) > 1,
    )


def schema_modules(
    sources: Sequence[str], include: Sequence[str]
) -> tuple[dict[str, str], Evidence | None] | None:
    """The modules for a data command: of the sources given, or else of every target.

    None if there are no sources and no project.
    """
    base, top, own = find_tables()
    if not sources and base is None and not os.path.exists("proto"):
        return None
    flags: dict[str, Any] = defaultdict(tuple, include=include)
    targets = [_target(flags, base or Path.cwd(), top | t, None) for t in own or [{}]]
    inputs = [target.inputs for target in targets]
    if sources:
        inputs = [_in_place_of(inputs, [absolute(path) for path in sources])]
    extern = tuple(entry for target in targets for entry in target.options.extern)
    shared = SharedPackages(Options(extern=extern))
    found = list(map(Sources, inputs))
    texts = modules_for(found, shared=shared.files)
    return texts, None if extern else joined(each.evidence for each in found)


def _in_place_of(inputs: Sequence[Inputs], sources: Sequence[Path]) -> Inputs:
    """Other sources, which may import whatever any target may."""
    return Inputs(
        sources=sources,
        include=list({path: 0 for each in inputs for path in each.include}),
        deps=list({name: 0 for each in inputs for name in each.deps}),
        protoc=inputs[0].protoc,
    )
