"""The syntax of a `FieldMask`'s paths, and set operations, which need no schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from .._core import Error, brief, with_hint, within
from .._formats import QUOTED

_T = TypeVar("_T")

_SEGMENT = rf"{QUOTED}|[^.`]++"


class Segment(NamedTuple):
    """One step of a path: a field's name, a map's key, or `*`."""

    # Without its backticks, and None for `*`.
    text: str | None
    spelling: str


Segments = tuple[Segment, ...]
_STAR = Segment(None, "*")


def parse(path: str) -> Segments:
    """The segments, without any `*` at the end: all of a field is the field."""
    spellings = re.findall(_SEGMENT, path) if "`" in path else path.split(".")
    if "`" in path and ".".join(spellings) != path:
        raise Error("backticks must enclose the whole of a key")
    while spellings and spellings[-1] == "*":
        spellings.pop()
    return tuple(map(_segment, spellings))


def _segment(spelling: str) -> Segment:
    if spelling.startswith("`"):
        return Segment(spelling[1:-1].replace("``", "`"), spelling)
    return _STAR if spelling == "*" else Segment(spelling, spelling)


def each(paths: list[str], read: Callable[[Segments], _T]) -> list[_T]:
    """`read` of every parsed path. An error says which path is at fault."""
    results = []
    for index, path in enumerate(paths):
        try:
            results.append(read(parse(path)))
        except Error as error:
            failure = Error(f"in {brief(path, 200)}, {error._bare_reason()}")
            raise within(
                with_hint(failure, error._suggestion()), "FieldMask", "paths", index
            ) from None
    return results


class _Tree:
    """Paths that share their beginnings."""

    def __init__(self, segment: Segment = _STAR) -> None:
        self.segment = segment
        self.children: dict[str | None, _Tree] = {}
        self.ends_a_path = False

    def add(self, path: Segments) -> None:
        node = self
        for segment in path:
            node = node.children.setdefault(segment.text, _Tree(segment))
        node.ends_a_path = True

    def matching(self, segment: Segment) -> list[_Tree]:
        """The children that stand for at least what the segment does."""
        return [self.children[k] for k in {segment.text, None} if k in self.children]

    def covers(self, path: Segments) -> bool:
        nodes = [self]
        for segment in path:
            if any(node.ends_a_path for node in nodes):
                return True
            nodes = [child for node in nodes for child in node.matching(segment)]
        return any(node.ends_a_path for node in nodes)

    def narrowed(self, path: Segments) -> Iterator[Segments]:
        """What `path` has in common with each path here that is no longer."""
        pending: list[tuple[_Tree, Segments]] = [(self, ())]
        for node, start in pending:
            rest = path[len(start) :]
            if node.ends_a_path:
                yield start + rest
            elif rest and rest[0].text is None:
                pending += [(c, (*start, c.segment)) for c in node.children.values()]
            elif rest:
                pending += [(c, (*start, rest[0])) for c in node.matching(rest[0])]


def _tree(paths: Iterable[Segments]) -> _Tree:
    tree = _Tree()
    for path in paths:
        tree.add(path)
    return tree


def normalized(paths: Iterable[Segments]) -> list[str]:
    """The paths in order, without any that another covers."""
    tree, kept = _Tree(), []
    # Whatever covers a path comes before it: it is shorter, or has more stars.
    for path in sorted(paths, key=lambda p: (len(p), -p.count(_STAR), _spellings(p))):
        if not tree.covers(path):
            tree.add(path)
            kept.append(_spellings(path))
    return [".".join(spellings or "*") for spellings in sorted(kept)]


def _spellings(path: Segments) -> list[str]:
    return [segment.spelling for segment in path]


def intersection(ours: list[Segments], theirs: list[Segments]) -> list[str]:
    common: list[Segments] = []
    for paths, tree in (ours, _tree(theirs)), (theirs, _tree(ours)):
        for path in paths:
            common += tree.narrowed(path)
    return normalized(common)
