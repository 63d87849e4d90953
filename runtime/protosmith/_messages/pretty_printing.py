"""What `reprs` chose to show, on one line or as each pretty-printer wants it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_INDENT = " " * 4


class Group(NamedTuple):
    """A call, a list or a dict."""

    title: str
    brackets: str
    # Each part after its keyword or its key's text, which may be empty.
    parts: list[tuple[str, Shown]]

    def lead(self, label: str) -> str:
        return label and label + (": " if self.brackets == "{}" else "=")


Shown = Group | str


def shown_call(title: str, argument: Shown) -> Group:
    return Group(title, "()", [("", argument)])


def one_line(shown: Shown) -> str:
    if isinstance(shown, str):
        return shown
    parts = [shown.lead(label) + one_line(part) for label, part in shown.parts]
    return f"{shown.title}{shown.brackets[0]}{', '.join(parts)}{shown.brackets[1]}"


def _lines(shown: Shown, width: int, start: str = "", end: str = "") -> list[str]:
    """One line if that fits, and otherwise one for each part, as black would."""
    line = start + one_line(shown) + end
    if (
        isinstance(shown, str)
        or len(line) <= width
        or shown.parts in ([], [("", "...")])
    ):
        return [line]
    lines = [start + shown.title + shown.brackets[0]]
    for label, part in shown.parts:
        inner = _lines(part, width - len(_INDENT), shown.lead(label), ",")
        lines += [_INDENT + line for line in inner]
    return [*lines, shown.brackets[1] + end]


def for_ipython(shown: Shown, printer: Any) -> None:
    first, *rest = _lines(shown, printer.max_width - printer.indentation)
    printer.text(first)
    for line in rest:
        printer.break_()
        printer.text(line)


def offer_to_pprint(method: Callable[[Any], str]) -> None:
    """Have pprint lay out the objects whose `__repr__` is `method`, by their `_outline`.

    pprint has no public hook, and is slow to import. It asks for a repr before it looks
    in its table, so a `__repr__` can make this call just in time.
    """
    printer = getattr(sys.modules.get("pprint"), "PrettyPrinter", None)
    getattr(printer, "_dispatch", {})[method] = _for_pprint


def _for_pprint(
    printer: Any, value: Any, stream: Any, indent: int, allowance: int, *_: Any
) -> None:
    lines = _lines(value._outline(), printer._width - indent - allowance)
    stream.write(("\n" + " " * indent).join(lines))


def for_rich(shown: Shown) -> Iterator[Any]:
    """The arguments of a call, as stand-ins that rich lays out and colours."""
    assert isinstance(shown, Group)
    for label, part in shown.parts:
        yield (label, _stand_in(part)) if label else _stand_in(part)


def _stand_in(shown: Shown) -> Any:
    if isinstance(shown, str):
        return _Text(shown)
    if shown.brackets == "[]":
        return [_stand_in(part) for _, part in shown.parts]
    if shown.brackets == "{}":
        return {_Text(key or "..."): _stand_in(part) for key, part in shown.parts}
    return _call_class(shown.title)(shown)


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


class _Call:
    def __init__(self, shown: Group) -> None:
        self.shown = shown

    def __rich_repr__(self) -> Iterator[Any]:
        return for_rich(self.shown)


@functools.lru_cache(256)
def _call_class(title: str) -> type[Any]:
    """rich takes a call's title from its class."""
    return type(title, (_Call,), {})
