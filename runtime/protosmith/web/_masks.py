"""The field masks that a REST request sends. Their paths are read against the schema."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Sequence
from typing import Any

from .._core import DEFAULT_DEPTH, Error, Field, Table, brief, json_name, table_of
from .._formats.json import snake_case, split_paths
from .._openapi import Update, reachable, update_of
from .._paths.masks import respelled_path
from ._json_text import Cursor
from ._parameters import SentMask, is_mask, map_key, spellings, up_to_secret
from ._wire import malformed

# Each costs a step of Python, here and wherever the mask is used.
MOST_NAMES = 100_000
_MOST_PARTS = 4 * MOST_NAMES
# Clients send the same few masks again and again. Those this short are remembered.
_SHORT = 500
# How JSON could hide a letter or a digit of a key.
_ESCAPED = r"\\u00(?:3[0-9]|[4-7])"
# What follows the key of a mask that `from_json` is sure to accept.
_PLAIN_VALUE = re.compile(rb'\s*+:\s*+"([a-z][a-zA-Z]*+(?:[.,][a-z][a-zA-Z]*+)*+)"')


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
                if index is not None:
                    mask = mask[index if field.repeated else map_key(field, str(index))]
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
                reason = f"in {brief(path, 200)}, {error}"
            if start := up_to_secret(table_of(update.resource.cls), path):
                reason = f"a path that starts with {brief(start, 200)} is not valid"
            raise malformed(f"{field.name}: {reason}")
        first = path.partition(".")[0]
        for root in self._roots:
            if first in _fields_by_spelling(table_of(root)):
                with contextlib.suppress(Error):
                    return respelled_path(path, root, _fields_by_spelling, False)
        # It belongs to some other message, so the method must judge it.
        return snake_case(path) if is_joined and "_" not in path else path


def _leads_to_masks(table: Table) -> dict[str, tuple[Field, Table | None]]:
    """By JSON key, the fields that hold masks, with their class unless it is the mask."""
    if _leads_to_masks not in table.derived:
        table.derived[_leads_to_masks] = {
            name: (field, None if is_mask(field) else table_of(field.cls))
            for name, (field, _) in spellings(table).items()
            if field.kind == "message"
            if is_mask(field) or _mask_keys(table_of(field.cls))
        }
    return table.derived[_leads_to_masks]  # type: ignore[no-any-return]


def _mask_keys(table: Table) -> set[str]:
    """The JSON keys of the masks that a class holds, at any depth."""
    if _mask_keys not in table.derived:
        table.derived[_mask_keys] = {
            name
            for each in reachable(table)
            if any(map(is_mask, each.fields))
            for name, (field, _) in spellings(each).items()
            if is_mask(field)
        }
    return table.derived[_mask_keys]  # type: ignore[no-any-return]


def sign_of_masks(table: Table) -> re.Pattern[bytes] | None:
    """What a message's JSON must contain to have a mask. None if it cannot have one."""
    if sign_of_masks not in table.derived:
        keys = [re.escape(f'"{key}"') for key in _mask_keys(table)]
        pattern = "|".join([*sorted(keys), _ESCAPED]).encode()
        table.derived[sign_of_masks] = re.compile(pattern) if keys else None
    return table.derived[sign_of_masks]  # type: ignore[no-any-return]


def lone_mask(
    body: bytes, table: Table, sign: re.Match[bytes]
) -> tuple[Field, str] | None:
    """A field and its text, if the body's only mask is plain and may be that field."""
    plain = _PLAIN_VALUE.match(body, sign.end())
    if plain is None or sign.re.search(body, sign.end()):
        return None
    found = _leads_to_masks(table).get(sign[0][1:-1].decode())
    if found is None or found[1] is not None or not found[0].singular:
        return None
    return found[0], plain[1].decode()


def without_masks(
    body: bytes, table: Table, above: Sequence[Field]
) -> tuple[bytes, list[SentMask]]:
    """A message's JSON with its masks emptied, since `from_json` would re-case them."""
    masks: list[SentMask] = []
    pieces: list[str] = []
    copied, room = 0, _MOST_PARTS

    def visit(table: Table | None, route: Any, holder: Field | None = None) -> None:
        """One message of the class, or the list or map of them that `holder` is."""
        nonlocal copied, room
        start = cursor.at
        is_list = holder is not None and holder.repeated
        if holder is None and table is None:
            if isinstance(sent := cursor.take(), str):
                masks.append(SentMask(route, [sent], True))
                # The padding keeps the columns that an error gives.
                pieces.extend([text[copied:start], '""'.ljust(cursor.end - start)])
                copied = cursor.end
        elif text[start] != ("[" if is_list else "{") or len(route) > DEFAULT_DEPTH:
            cursor.take()
        else:
            wanted = {} if table is None else _leads_to_masks(table)
            for index in cursor.members():
                if (room := room - 1) < 0:
                    raise malformed(f"a body with masks has over {_MOST_PARTS} parts")
                key = index if is_list else cursor.take()
                if holder is not None:
                    visit(table, (*route, (holder, key)))
                elif key not in wanted:
                    cursor.take()
                elif (found := wanted[key])[0].singular:
                    visit(found[1], (*route, (found[0], None)))
                else:
                    visit(found[1], route, found[0])

    # Whatever is wrong with the text, `from_json` will say.
    try:
        cursor = Cursor(text := body.decode())
        visit(table, tuple([(field, None) for field in above]))
    except (ValueError, IndexError, TypeError, RecursionError):
        pass
    if masks:
        body = "".join([*pieces, text[copied:]]).encode()
    return body, masks
