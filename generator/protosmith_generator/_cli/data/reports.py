"""The two things that `inspect` prints: the tree, and the sizes of field paths."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from .inputs import File
from .sizes import Path, Sizes
from .tree import Flaw, Node
from .values import Speller
from .wire_input import Part

_LEAST_SHARE = 0.001


# One of several files; a message; then what is in it, with offsets from that message's.
Item: TypeAlias = File | Part | Node | Flaw


def tree(items: Iterable[Item], full: bool) -> Iterator[str]:
    speller = Speller(full)
    part = Part(None, 0, b"")
    yield _row("offset", "size", 0, "field")
    for item in items:
        indent = part.number is not None
        if isinstance(item, Node):
            text = f"{_label(item)}: {speller.value(part.data, item)}"
            text += " (cut short)" if item.cut else ""
            size, depth = item.stop - item.offset, indent + len(item.path) - 1
            yield _row(part.offset + item.offset, size, depth, text)
        elif isinstance(item, Flaw):
            unread = item.stop - item.offset or ""
            text = f"!! {'stopped here: ' if item.stops else ''}{item.reason}"
            yield _row(part.offset + item.offset, unread, indent + item.depth, text)
        elif isinstance(item, File):
            yield _row("", "", 0, f"file {item.title!r}")
        else:
            part = item
            if part.number is not None:
                line = "" if part.line is None else f" (line {part.line})"
                yield _row(
                    part.offset, len(part.data), 0, f"record {part.number}{line}"
                )


def _row(offset: int | str, size: int | str, depth: int, text: str) -> str:
    return f"{offset:>8} {size:>8}  {'  ' * depth}{text}"


def _label(node: Node) -> str:
    if node.field is None:
        return f"{node.number} (unknown)" if node.unknown else str(node.number)
    doubt = "" if node.typed else " (wrong wire type)"
    return f"{node.number} {node.path[-1]}{doubt}"


def sizes(
    found: Sizes, is_selected: Callable[[Path], bool], full: bool
) -> Iterator[str]:
    total, taken = found.total, found.taken
    paths = sorted(filter(is_selected, taken), key=lambda path: (-taken[path], path))
    shown = [path for path in paths if full or taken[path] >= total * _LEAST_SHARE]
    yield f"{'bytes':>12} {'share':>7} {'count':>9}  path"
    yield f"{total:>12,} {1:>7.1%} {'':>9}  (all)"
    for path in shown:
        size, count = taken[path], found.counts[path]
        yield f"{size:>12,} {size / total:>7.1%} {count:>9,}  {'.'.join(path)}"
    if hidden := len(paths) - len(shown):
        yield f"Paths under {_LEAST_SHARE:.1%}, which --full lists: {hidden:,}"
