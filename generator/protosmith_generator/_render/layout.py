"""Statements broken into lines as black would leave them.

Black takes milliseconds a statement, so the usual shapes are laid out here and only
the others go to it.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

WIDTH = 88
INDENT = "    "


class Brackets(NamedTuple):
    """Comma-separated items between `opening` and `closing`, such as a call."""

    opening: str
    items: Sequence[str | Brackets]
    closing: str = ")"

    def inside(self) -> str:
        return ", ".join(map(str, self.items))

    def __str__(self) -> str:
        return self.opening + self.inside() + self.closing


class Layout:
    """Each method returns indented lines. `depth` counts the enclosing blocks."""

    def __init__(self, formatted: bool) -> None:
        self._formatted = formatted

    def statement(self, code: str, depth: int) -> str:
        """Any one statement, or a block's header with its colon."""
        line = INDENT * depth + code
        return line if self._fits(line) else _blackened(code, depth)

    def brackets(self, code: Brackets, depth: int) -> str:
        """An item of a longer list, a class header, or a call after a short start."""
        return self._split(code, INDENT * depth, "")

    def class_header(
        self, name: str, arguments: Sequence[str | Brackets], depth: int
    ) -> str:
        return self.brackets(Brackets(f"class {name}(", arguments, "):"), depth)

    def fitted(self, code: Brackets, depth: int) -> str:
        """A statement or header whose items may have brackets of their own to split."""
        text = self.brackets(code, depth)
        return text if self._fits(text) else self.statement(str(code), depth)

    def import_from(self, module: str, names: Sequence[str], depth: int) -> str:
        indent, start = INDENT * depth, f"from {module} import "
        code = start + ", ".join(names)
        if self._fits(indent + code) or not code.isascii():
            return self.statement(code, depth)
        return _indented([start + "(", *(f"{INDENT}{n}," for n in names), ")"], depth)

    def final(self, opening: str, union: Sequence[str], value: str, depth: int) -> str:
        """`name: Final[A | B] = value`, where `opening` ends with the bracket."""
        inside, closing = " | ".join(union), f"] = {value}"
        shapes = (
            [opening + inside + closing],
            [f"{opening}{inside}] = (", INDENT + value, ")"],
            [opening, INDENT + inside, closing],
            [opening, *_one_a_line(union), closing],
        )
        for lines in shapes:
            if self._fits(text := _indented(lines, depth)):
                return text
        return _blackened(shapes[0][0], depth)

    def assignment(
        self, name: str, union: Sequence[str], call: Brackets, depth: int
    ) -> str:
        """`name: A | B = call(...)`."""
        indent, annotation = INDENT * depth, " | ".join(union)
        start = f"{name}: {annotation} = "
        code = start + str(call)
        if self._fits(indent + code):
            return indent + code
        if call.items and self._fits(indent + start + call.opening):
            return self.brackets(call._replace(opening=start + call.opening), depth)
        if not call.items and not self._fits(indent + INDENT + annotation):
            text = _indented([f"{name}: (", *_one_a_line(union), f") = {call}"], depth)
            if self._fits(text):
                return text
        return _blackened(code, depth)

    def _split(self, code: str | Brackets, indent: str, comma: str) -> str:
        line = f"{indent}{code}{comma}"
        if isinstance(code, str) or self._fits(line):
            return line
        inner = indent + INDENT
        body = inner + code.inside()
        # Only a call's arguments may share a line of their own.
        if not (code.opening.endswith("(") and self._fits(body)):
            body = "\n".join(self._split(item, inner, ",") for item in code.items)
        return f"{indent}{code.opening}\n{body}\n{indent}{code.closing}{comma}"

    def _fits(self, text: str) -> bool:
        if not self._formatted:
            return True
        # Black knows the widths of other characters than ASCII.
        return text.isascii() and max(map(len, text.split("\n"))) <= WIDTH


def _one_a_line(union: Sequence[str]) -> list[str]:
    return [INDENT + union[0], *(f"{INDENT}| {member}" for member in union[1:])]


def _indented(lines: Sequence[str], depth: int) -> str:
    return "\n".join(INDENT * depth + line for line in lines)


@functools.lru_cache(maxsize=4096)
def _blackened(code: str, depth: int) -> str:
    import black

    mode = black.Mode(line_length=max(1, WIDTH - len(INDENT) * depth))
    if code.endswith(":"):
        lines = black.format_str(code + " pass", mode=mode).splitlines()[:-1]
    else:
        lines = black.format_str(code, mode=mode).splitlines()
    return _indented(lines, depth)
