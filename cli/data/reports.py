"""The two things that `inspect` prints: the tree, and the sizes of field paths."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from .parts import Part
from .tree import Damage, Node
from .values import Speller

_LEAST_SHARE = 0.001


# A message, then what is in it. Their offsets count from that message's.
Item: TypeAlias = Part | Node | Damage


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
        elif isinstance(item, Damage):
            unread = item.stop - item.offset or ""
            text = f"!! {'stopped here: ' if item.stops else ''}{item.reason}"
            yield _row(part.offset + item.offset, unread, indent + item.depth, text)
        else:
            part = item
            if part.number is not None:
                yield _row(part.offset, len(part.data), 0, f"record {part.number}")


def _row(offset: int | str, size: int | str, depth: int, text: str) -> str:
    return f"{offset:>8} {size:>8}  {'  ' * depth}{text}"


def _label(node: Node) -> str:
    if node.field is None:
        return f"{node.number} (unknown)" if node.unknown else str(node.number)
    doubt = "" if node.typed else " (wrong wire type)"
    return f"{node.number} {node.path[-1]}{doubt}"


def sizes(items: Iterable[Item], full: bool) -> Iterator[str]:
    """Each path's bytes, with tags, lengths and all that is nested in it."""
    total = 0
    taken: Counter[tuple[str, ...]] = Counter()
    counts: Counter[tuple[str, ...]] = Counter()
    for item in items:
        if isinstance(item, Node):
            taken[item.path] += item.stop - item.offset
            counts[item.path] += 1
        elif isinstance(item, Part):
            total += len(item.data)
    shown = [p for p in taken.most_common() if full or p[1] >= total * _LEAST_SHARE]
    yield f"{'bytes':>12} {'share':>7} {'count':>9}  path"
    yield f"{total:>12,} {1:>7.1%} {'':>9}  (all)"
    for path, size in shown:
        yield f"{size:>12,} {size / total:>7.1%} {counts[path]:>9,}  {'.'.join(path)}"
    if hidden := len(taken) - len(shown):
        yield f"Paths under {_LEAST_SHARE:.1%}, which --full lists: {hidden:,}"
