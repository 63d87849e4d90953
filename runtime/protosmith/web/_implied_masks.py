"""The mask of a PATCH that sends none: what its JSON names, leaf by leaf."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import Any

from .._core import Field, Table, brief, members_by_proto_name, table_of
from .._formats.json import FORMS
from .._openapi import OUTPUT_ONLY, behaviors
from ..reflect import descriptor
from ._masks import MOST_NAMES
from ._parameters import ByField, map_key, spellings
from ._wire import malformed

# Any other key is quoted, which also lets the mask be printed as JSON.
_PLAIN_KEY = re.compile(r"[a-z][a-z0-9]*(?:_[a-z][a-z0-9]*)*")
_STRUCT, _VALUE = "google.protobuf.Struct", "google.protobuf.Value"
# Unquoted, these would name the fields of a Struct or a Value.
_OWN_NAME = re.compile(r"fields|[a-z]+_value")


def _writable(table: Table) -> dict[str, Field]:
    if _writable not in table.derived:
        declared = descriptor(table.cls)
        table.derived[_writable] = {
            key: field
            for key, (field, _) in spellings(table).items()
            if OUTPUT_ONLY not in behaviors(declared.field(field.name))
        }
    return table.derived[_writable]  # type: ignore[no-any-return]


def _spelled(key: str | int) -> str:
    if not isinstance(key, str):
        return str(key).lower()
    is_plain = _PLAIN_KEY.fullmatch(key) and not _OWN_NAME.fullmatch(key)
    return key if is_plain else "`" + key.replace("`", "``") + "`"


class ImpliedMask:
    """Walks JSON that has already been read as a message, so is known to fit."""

    def __init__(self, in_url: Container[str], room: int, is_lenient: bool) -> None:
        self.paths: list[str] = []
        self._in_url = in_url
        self._is_lenient = is_lenient
        # Every leaf repeats the names above it, so a mask can far outgrow its body.
        self._characters, self._names = room, MOST_NAMES

    def add_fields(self, table: Table, data: dict[str, Any], above: str = "") -> None:
        fields = _writable(table)
        for key, value in data.items():
            field = fields.get(key)
            if field is None:
                if key.startswith("[") and not self._is_lenient:
                    if key not in spellings(table):
                        reason = f"no path of a mask names the extension {brief(key)}"
                        raise malformed(f"{reason}, so send the mask yourself")
                continue
            path = self._joined(above, field.name)
            if path in self._in_url:
                continue
            if field.entry is not None and value is not None:
                for name, each in value.items():
                    entry = self._joined(path, _spelled(map_key(field, name)))
                    self._add(field, each, entry, is_choice=True)
            else:
                self._add(field, value, path, is_choice=field.oneof is not None)

    def _add(self, field: Field, value: Any, path: str, is_choice: bool) -> None:
        """`{}` names nothing, unless it makes an entry or picks a oneof's member."""
        if type(value) is ByField and table_of(field.cls).full_name == _STRUCT:
            value = value["fields"]
        if field.kind == "message" and type(value) is dict and (value or not is_choice):
            table = table_of(field.cls)
            if table.full_name == _STRUCT or (table.full_name == _VALUE and value):
                return self._add_keys(value, path)
            if table.fields and table.full_name not in FORMS:
                return self.add_fields(table, value, path)
        if not (self._is_lenient and _is_unknown_name(field, value)):
            self.paths.append(path)

    def _add_keys(self, struct: dict[str, Any], above: str) -> None:
        for key, value in struct.items():
            path = self._joined(above, _spelled(key))
            if type(value) is dict and value:
                self._add_keys(value, path)
            else:
                self.paths.append(path)

    def _joined(self, above: str, name: str) -> str:
        self._characters -= len(above) + len(name)
        self._names -= above.count(".") + 1
        if self._characters < 0 or self._names < 0:
            raise malformed("the body names too many fields, so send the mask yourself")
        return f"{above}.{name}" if above else name


def _is_unknown_name(field: Field, value: Any) -> bool:
    """The reader skipped such a value, so a path to it would clear the field."""
    if field.kind != "enum" or type(value) is not str or value.lstrip("-").isdigit():
        return False
    return value not in members_by_proto_name(field.cls)
