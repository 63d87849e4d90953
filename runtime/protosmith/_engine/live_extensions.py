"""Extension values that a program holds, and so may edit.

A message keeps extensions as records, among its unknown fields. When a message or list
is first read or is given, those bytes become `LiveRecords`, which also has the value in
a holder. Nothing reports an edit, so whoever needs the bytes encodes each holder, and
takes the result in place of the stored records if it shows a change.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from .._core import DEPTH_CEILING, EncodeError, Error, within
from .extension_records import numbered_records

if TYPE_CHECKING:
    from .._upward import Extension

_E = TypeVar("_E", bound=Error)
_NUMBER = attrgetter("extension.number")


def from_holder(error: _E) -> _E:
    """Take the holder's own name off the path of an error."""
    error._replace_steps(1)
    return error


class LiveValue:
    """One extension's value, in its holder."""

    __slots__ = ("_rewritten", "as_read", "extension", "holder", "is_given")

    def __init__(
        self,
        extension: Extension[Any, Any],
        holder: Any,
        as_read: bytes | None = None,
        is_given: bool = False,
    ) -> None:
        self.extension = extension
        self.holder = holder
        # A holder that encodes to just this is unedited. One that does not may be too.
        self.as_read = as_read
        # It came from `set`, and the stored record only keeps its place.
        self.is_given = is_given
        # By `deterministic`: stored records, and how their unedited value encodes.
        self._rewritten: dict[bool, tuple[bytes, bytes]] = {}

    def encoding(self) -> bytes:
        try:
            return self.holder.encode(partial=True, max_depth=DEPTH_CEILING)  # type: ignore[no-any-return]
        except EncodeError as error:
            raise from_holder(error) from None

    def shows_edit(self, encoding: bytes, stored: bytes, deterministic: bool) -> bool:
        """Whether the holder, which encodes so, differs from its stored records."""
        if self.is_given or encoding in (stored, self.as_read):
            return self.is_given
        known = self._rewritten.get(deterministic)
        if known is None or known[0] != stored:
            unedited = self.extension._opened(stored, DEPTH_CEILING).encode(
                partial=True, deterministic=deterministic, max_depth=DEPTH_CEILING
            )
            known = self._rewritten[deterministic] = stored, unedited
        return encoding != known[1]

    def is_edited(self, stored: bytes) -> bool:
        try:
            return self.is_given or self.shows_edit(self.encoding(), stored, False)
        except EncodeError:
            return True


class LiveRecords(bytearray):
    """A message's unknown fields and extensions as stored, and the live values among them.

    The engines append to it as to any bytearray, and call its methods by name.
    """

    __slots__ = ("foreign", "values")

    def __init__(
        self,
        stored: bytes,
        values: Iterable[LiveValue] = (),
        foreign: Iterable[Extension[Any, Any]] = (),
    ) -> None:
        super().__init__(stored)
        self.values = {value.extension: value for value in values}
        # Those of another output folder that were set, whether live or scalar.
        self.foreign = tuple(foreign)

    def listed(self) -> list[LiveValue]:
        """In number order, so that the order of reading has no effect."""
        return sorted(self.values.copy().values(), key=_NUMBER)

    def stored(self, value: LiveValue) -> bytes:
        """The records that a value was read from."""
        return value.extension._records.split(bytes(self))[0]

    def edited(self) -> list[LiveValue]:
        values = self.listed()
        stored = _parts(bytes(self), values)[1]
        return [value for value in values if value.is_edited(stored[value])]

    def introduced(self) -> list[Extension[Any, Any]]:
        """The extensions of another output folder that were set or edited here."""
        read = [value for value in self.listed() if value.extension._is_foreign]
        return [
            *self.foreign,
            *(value.extension for value in read if value.is_edited(self.stored(value))),
        ]

    def current(self) -> bytes:
        """The records with every edit. Raises EncodeError, without the message's name."""
        values = self.listed()
        return self.spliced(values, [value.encoding() for value in values], False)

    def spliced(
        self, values: list[LiveValue], encodings: Sequence[bytes], deterministic: bool
    ) -> bytes:
        """The records, given what the holders of `values` encode to."""
        data = bytes(self)
        changed = {v: new for v, new in zip(values, encodings) if new != v.as_read}
        if not changed:
            return data
        values = sorted(changed, key=_NUMBER)
        parts, stored = _parts(data, values)
        edits = {
            value: value.extension._records.from_holder(changed[value])
            for value in values
            if value.shows_edit(changed[value], stored[value], deterministic)
        }
        if not edits:
            return data
        _refuse_rivals(edits)
        out = bytearray()
        for record, owners in parts:
            if owner := next((value for value in owners if value in edits), None):
                record, edits[owner] = edits[owner], b""
            out += record
        return b"".join([out, *edits.values()])

    def are_checked_as_bytes(self) -> bool:
        """Whether the spliced records are enough to find any unset required field."""
        for extension in self.values.copy():
            checked = extension.extendee._declaration.checked_extensions
            if any(extension._reach) and checked.get(extension.number) is not extension:
                return False
        return True

    def shared(self) -> LiveRecords:
        """For a shallow copy of the message."""
        return LiveRecords(bytes(self), self.listed(), self.foreign)

    def take_clones(self, values: list[LiveValue], holders: Sequence[Any]) -> None:
        for value, holder in zip(values, holders):
            clone = LiveValue(value.extension, holder, value.as_read, value.is_given)
            self.values[value.extension] = clone

    def additions(
        self, start: int, done: dict[int, int], depth: int
    ) -> list[tuple[Any, bytes]]:
        """Holders, each with valid records that a merge has appended from `start` on.

        `done` is the merge's own, since it may come to one message many times.
        """
        added = bytes(self[done.get(id(self), start) :])
        done[id(self)] = len(self)
        found = [(v, own) for v, own in _parts(added, self.listed())[1].items() if own]
        for value, own in found:
            value.extension._parse(own, depth)
            value.as_read = None
        return [(value.holder, own) for value, own in found]


def _parts(
    data: bytes, values: list[LiveValue]
) -> tuple[list[tuple[bytes, list[LiveValue]]], dict[LiveValue, bytes]]:
    """Each record with the values that it is part of, and each value's own records."""
    by_number: dict[int, list[LiveValue]] = {}
    for value in values:
        by_number.setdefault(value.extension.number, []).append(value)
    is_set = any(value.extension._is_set_item for value in values[:1])
    parts = []
    own: dict[LiveValue, list[bytes]] = {value: [] for value in values}
    for number, record in numbered_records(data, is_set):
        owners = []
        for value in by_number.get(number, ()):
            if held := value.extension._records.as_held(data, record):
                own[value].append(held)
                owners.append(value)
        parts.append((data[record.start : record.end], owners))
    return parts, {value: b"".join(held) for value, held in own.items()}


def _refuse_rivals(edited: Iterable[LiveValue]) -> None:
    """Two schemas, or two versions of one, may each declare a number."""
    first: dict[int, Extension[Any, Any]] = {}
    for extension in (value.extension for value in edited):
        if (rival := first.setdefault(extension.number, extension)) is not extension:
            reason = f"was also edited as {rival.full_name}, which has the same number"
            raise within(EncodeError(reason), extension._field.name)


def live_records(message: Any) -> LiveRecords | None:
    records = message._unknown
    return records if type(records) is LiveRecords else None
