"""The field masks that a REST request sends. Their paths are read against the schema."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._core import Error, Field, Table, brief, json_name, table_of
from .._formats.json import snake_case, split_paths
from .._messages import respelled_path
from .._openapi import Update, update_of
from ._json_text import Cursor
from ._parameters import SentMask, is_mask, spellings
from ._wire import malformed

# Each costs a step of Python, here and wherever the mask is used.
MOST_NAMES = 100_000
_MOST_PARTS = 4 * MOST_NAMES
# How far into a body masks are looked for. The requests of a batch are at this level.
_DEEPEST = 2
# Clients send the same few masks again and again. Those this short are remembered.
_SHORT = 500
# How JSON could hide a letter or a digit of a key.
_ESCAPED = r"\\u00(?:3[0-9]|[4-7])"


def _fields_by_spelling(table: Table) -> dict[str, Field]:
    if _fields_by_spelling not in table.derived:
        table.derived[_fields_by_spelling] = (
            {name: field for name, (field, _) in spellings(table).items()}
            | {json_name(field.name): field for field in table.fields}
            | table.by_name
        )
    return table.derived[_fields_by_spelling]  # type: ignore[no-any-return]


class Masks:
    """Those of one route."""

    def __init__(self, request: Any, response: Any, update: Update | None) -> None:
        self._request = request
        self._update = update
        # Nothing declares where another mask starts. Usually it chooses what is returned.
        fields = [f for f in table_of(response).fields if f.repeated]
        fields += table_of(request).fields
        held = [f.cls for f in fields if f.kind == "message" and not is_mask(f)]
        self._roots = [*dict.fromkeys([response, *held, request])]
        self._remembered: Any = functools.lru_cache(64)(self._paths)

    def fill(self, request: Any, masks: Sequence[SentMask]) -> None:
        """Give their paths to the masks that were read as empty."""
        room = MOST_NAMES
        for route, texts, is_joined in masks:
            holder = mask = request
            for field, index in route:
                holder, mask = mask, getattr(mask, field.attribute)
                mask = mask if index is None else mask[index]
            for text in texts:
                room -= text.count(".") + text.count(",") + 1
                if room < 0:
                    raise malformed(f"the masks have more than {MOST_NAMES} names")
                read = self._remembered if len(text) < _SHORT else self._paths
                mask.paths.extend(read(text, type(holder), field, is_joined))

    def _paths(
        self, text: str, holder: Any, field: Field, is_joined: bool
    ) -> list[str]:
        paths = split_paths(text) if is_joined else [text]
        return [self._read(path, holder, field, is_joined) for path in paths]

    def _read(self, path: str, holder: Any, field: Field, is_joined: bool) -> str:
        try:
            path.encode()
        except UnicodeEncodeError:
            raise malformed(f"{field.name}: is not valid UTF-8") from None
        update = self._update if holder is self._request else update_of(holder)
        if update is not None and field is update.mask:
            try:
                return respelled_path(path, update.resource.cls, _fields_by_spelling)
            except Error as error:
                raise malformed(
                    f"{field.name}: in {brief(path, 200)}, {error}"
                ) from None
        first = path.partition(".")[0]
        for root in self._roots:
            if first in _fields_by_spelling(table_of(root)):
                with contextlib.suppress(Error):
                    return respelled_path(path, root, _fields_by_spelling, False)
        # It belongs to some other message, so the method must judge it.
        return snake_case(path) if is_joined and "_" not in path else path


def _leads_to_masks(table: Table, depth: int) -> dict[str, Field]:
    """By JSON key, the fields that are masks or hold them."""
    key = _leads_to_masks, depth
    if key not in table.derived:
        table.derived[key] = {
            name: field
            for name, (field, _) in spellings(table).items()
            if field.kind == "message" and field.entry is None
            if is_mask(field)
            or (depth > 1 and _leads_to_masks(table_of(field.cls), depth - 1))
        }
    return table.derived[key]  # type: ignore[no-any-return]


def sign_of_masks(table: Table) -> re.Pattern[bytes] | None:
    """What a message's JSON must contain to have a mask. None if it cannot have one."""
    if sign_of_masks not in table.derived:
        keys, tables = set(), {table}
        for depth in range(_DEEPEST, 0, -1):
            found = [pair for t in tables for pair in _leads_to_masks(t, depth).items()]
            keys |= {re.escape(f'"{key}"') for key, field in found if is_mask(field)}
            tables = {table_of(field.cls) for _, field in found}
        pattern = "|".join([*sorted(keys), _ESCAPED]).encode()
        table.derived[sign_of_masks] = re.compile(pattern) if keys else None
    return table.derived[sign_of_masks]  # type: ignore[no-any-return]


def without_masks(
    body: bytes, table: Table, above: Sequence[Field]
) -> tuple[bytes, list[SentMask]]:
    """A message's JSON with its masks emptied, since `from_json` would re-case them."""
    masks: list[SentMask] = []
    pieces: list[str] = []
    copied, room = 0, _MOST_PARTS

    def members() -> Iterator[int]:
        nonlocal room
        for index in cursor.members():
            if (room := room - 1) < 0:
                raise malformed(f"a body with masks has over {_MOST_PARTS} parts")
            yield index

    def visit(table: Table, route: Any, depth: int) -> None:
        wanted = _leads_to_masks(table, depth)
        for _ in members():
            key = cursor.take()
            field = wanted.get(key) if isinstance(key, str) else None
            if field is not None and field.singular:
                value(field, (*route, (field, None)), depth)
            elif field is not None and cursor.peek() == "[":
                for index in members():
                    value(field, (*route, (field, index)), depth)
            else:
                cursor.take()

    def value(field: Field, route: Any, depth: int) -> None:
        nonlocal copied
        if cursor.peek() == "{" and not is_mask(field):
            return visit(table_of(field.cls), route, depth - 1)
        start, text = cursor.at, cursor.take()
        if is_mask(field) and isinstance(text, str):
            masks.append(SentMask(route, [text], is_joined=True))
            # The padding keeps the columns that an error gives.
            pieces.extend([cursor.text[copied:start], '""'.ljust(cursor.at - start)])
            copied = cursor.at

    # Whatever is wrong with the text, `from_json` will say.
    with contextlib.suppress(ValueError, IndexError, RecursionError):
        cursor = Cursor(body.decode())
        if cursor.peek() == "{":
            visit(table, tuple((field, None) for field in above), _DEEPEST)
    if masks:
        body = "".join([*pieces, cursor.text[copied:]]).encode()
    return body, masks
