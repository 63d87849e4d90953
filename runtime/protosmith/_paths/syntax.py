"""Reading what `format_path` prints. docs/reflection.md has the syntax."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from .._core import DEPTH_CEILING, Error, brief

_NAME = r"(?P<name> \w+ | \[[\w.]+\] | <unknown\ [0-9]{1,10}> )"
_LITERAL = (
    r"""-?[0-9]{1,20} | True | False | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" """
)
_PART = rf"(?x) {_NAME} (?: \[ (?P<literal> {_LITERAL} ) \] )? (?P<end> \. | \Z )"
# A shell takes the quotes away, so there a key may be bare.
_TYPED_PART = rf"""(?x) \s* {_NAME}
    (?: \[ (?P<bare> (?P<literal> {_LITERAL} ) | [^]'"] [^]]* ) \] )?
    \s* (?P<end> [.,] | \Z )"""

# A name, and its index or key if it has one.
Part = tuple[str, int | str | None]


@functools.lru_cache(256)
def parse(text: str) -> tuple[Part, ...]:
    return tuple((found["name"], _subscript(found)) for found in _scan(text, _PART))


def parse_typed(text: str) -> Iterator[tuple[str, list[Part]]]:
    """Each of the paths that a command line joins with commas, and its text."""
    start, parts = 0, []
    for found in _scan(text, _TYPED_PART):
        parts.append((found["name"], _subscript(found)))
        if found["end"] != ".":
            yield text[start : found.start("end")].strip(), parts
            start, parts = found.end(), []


class Bare(str):
    """A subscript without quotes, whose type the schema must tell."""

    def read_as(self, kind: type) -> int | str:
        if kind is bool and self.lower() in ("true", "false"):
            return self.lower() == "true"
        is_number = kind is int and re.fullmatch(r"\s*[-+]?[0-9]{1,20}\s*", self)
        return int(self) if is_number else str(self)


def _scan(text: str, pattern: str) -> Iterator[re.Match[str]]:
    at, depth, end, match = 0, 0, ".", re.compile(pattern).match
    while end:
        if (found := match(text, at)) is None:
            reason = f"is not a path such as \"node[0].attr['T'].type\", at index {at}"
            if re.compile(r"[^.]*\[<redacted>\]").match(text, at):
                reason = "has a key that debug_redact hides, so cannot be followed"
            raise Error(f"{brief(text, 200)} {reason}")
        if depth > DEPTH_CEILING:
            raise Error(f"{brief(text)} goes deeper than {DEPTH_CEILING} levels")
        at, end = found.end(), found["end"]
        depth = depth + 1 if end == "." else 0
        yield found


def _subscript(found: re.Match[str]) -> int | str | None:
    if (bare := found.groupdict().get("bare")) and bare[0] not in "'\"":
        return Bare(bare)
    try:
        return (text := found["literal"]) and ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise Error(f"{brief(text)} is not an index or a key") from None
