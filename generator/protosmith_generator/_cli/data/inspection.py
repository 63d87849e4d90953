"""`inspect`'s pass over its files: every field that can be read, and every fault."""

from array import array
from collections.abc import Iterator

from protosmith import DecodeError
from protosmith._core import table_of
from protosmith._formats import Lookup
from protosmith._io import Block, Damage

from . import wire_input
from .inputs import File, Inputs
from .reports import Item
from .schema import Typed
from .sizes import Sizes
from .tree import Flaw, Node, Walk
from .values import flaw
from .wire_input import Part

# Each damaged message costs a look at all that are offered with it.
_AT_ONCE = 4096


class Inspection:
    def __init__(self, inputs: Inputs, typed: Typed | None, limit: int | None) -> None:
        self._inputs = inputs
        self._lookup = Lookup(*typed) if typed else None
        self._table = table_of(typed.cls) if typed else None
        self._is_one = typed.is_one_message if typed else None
        self._limit = limit
        self._count = 0
        self._file = inputs.files[0]
        self.first_fault: str | None = None

    def items(self) -> Iterator[Item]:
        for found in self._found():
            if isinstance(found, File):
                yield found
            elif isinstance(found, Damage):
                yield from self._remains(found)
            else:
                for part in _each(found):
                    yield from self._message(part)

    def sizes(self) -> Sizes:
        sizes = Sizes(self._table, self._lookup)
        for found in self._found():
            if isinstance(found, Damage):
                _add(sizes, self._remains(found))
            elif not isinstance(found, File):
                self._add_messages(sizes, found)
        return sizes

    def _add_messages(self, sizes: Sizes, found: Block | Part) -> None:
        block = found if isinstance(found, Block) else _as_block(found)
        while len(block) and self._count != self._limit:
            if self._limit is not None:
                block = block.part(0, self._limit - self._count)
            done = sizes.add_sound(some := block.part(0, _AT_ONCE))
            self._count += done
            if done < len(some):
                part = found if isinstance(found, Part) else Part(*block.frame(done))
                _add(sizes, self._message(part))
                done += 1
            block = block.part(done, len(block))

    def _found(self) -> Iterator[File | Block | Part | Damage]:
        """It ends once the limit is reached, before anything more is read."""
        files = self._inputs.files
        for self._file in files:
            if self._count == self._limit:
                break
            if len(files) > 1:
                yield self._file
            with self._inputs.open(self._file) as source:
                format, layout = self._file.format, self._inputs.layout
                for found in wire_input.read(source, format, layout, self._is_one):
                    yield found
                    if self._count == self._limit:
                        break
        self._inputs.finish(self._count)

    def _message(self, part: Part) -> Iterator[Item]:
        if self._count == self._limit:
            return
        if self._inputs.skip_damaged:
            flaws = (item for item in self._fields(part) if isinstance(item, Flaw))
            if first := next(flaws, None):
                self._inputs.report(self._file, Damage(_error(part, first)))
                return
        self._count += 1
        yield from self._shown(part)

    def _remains(self, damage: Damage) -> Iterator[Item]:
        if self._inputs.skip_damaged:
            self._inputs.report(self._file, damage)
            return
        error = damage.error
        # Before any fault in what remains, which this one has caused.
        self.first_fault = self.first_fault or self._file.explained(error)
        if damage.remains and damage.remains[2]:
            yield from self._shown(Part(*damage.remains))
        # The fault lies in no message, so its offset counts from the file's start.
        yield Part(None, 0, b"")
        offset = error.offset or 0
        reason = error._bare_reason() if error.line is None else str(error)
        yield Flaw(0, offset, offset, reason, stops=False)

    def _shown(self, part: Part) -> Iterator[Item]:
        yield part
        for item in self._fields(part):
            if isinstance(item, Flaw) and self.first_fault is None:
                self.first_fault = self._file.explained(_error(part, item))
            yield item

    def _fields(self, part: Part) -> Iterator[Node | Flaw]:
        for item in Walk(part.data, self._lookup).items(self._table):
            # Before the caller has the node, since that may clear its `nests`.
            reason = isinstance(item, Node) and flaw(part.data, item)
            yield item
            if isinstance(item, Node) and reason:
                yield Flaw(len(item.path), item.start, item.stop, reason, stops=False)


def _each(found: Block | Part) -> Iterator[Part]:
    frames = found.frames() if isinstance(found, Block) else [found]
    return (Part(*frame) for frame in frames)


def _as_block(part: Part) -> Block:
    spans = memoryview(array("q", (0, len(part.data))))
    return Block(part.data, spans, part.offset, part.number, None)


def _error(part: Part, found: Flaw) -> DecodeError:
    return part.locate(DecodeError(found.reason, offset=found.offset))


def _add(sizes: Sizes, items: Iterator[Item]) -> None:
    data = b""
    for item in items:
        if isinstance(item, Part):
            data = item.data
            sizes.total += len(data)
        elif isinstance(item, Node):
            sizes.add_node(item, data)
