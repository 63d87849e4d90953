"""What fields and enum values are called in each format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from .._core import (
    DecodeError,
    Enum,
    Field,
    Table,
    brief,
    members_by_proto_name,
    suggestion,
    with_hint,
)

_T = TypeVar("_T")

# The pattern of a key in backticks, in a FieldMask's path.
QUOTED = "`(?:[^`]++|``)*+`"


def derived(table: Table, derive: Callable[[Table], _T]) -> _T:
    """`derive(table)`, worked out once."""
    found: _T | None = table.derived.get(derive)
    if found is None:
        found = table.derived[derive] = derive(table)
    return found


def json_keys(table: Table) -> dict[Field, str]:
    """The key that each field is printed under.

    proto2 lets two fields share a JSON name. Those keep their schema names, or one
    would overwrite the other.
    """
    uses = Counter(field.json_name for field in table.fields)
    return {f: f.json_name if uses[f.json_name] == 1 else f.name for f in table.fields}


def fields_by_json_key(table: Table) -> dict[str, Field]:
    """Both spellings of each field. A printed key wins over another's schema name."""
    return {
        **{field.json_name: field for field in table.fields},
        **table.by_name,
        **{key: field for field, key in json_keys(table).items()},
    }


def text_name(table: Table, field: Field) -> str:
    """A field's name in text format, where a group goes by its type's name."""
    if field.delimited:
        scope, _, title = field.cls._declaration.full_name.rpartition(".")
        if scope == table.full_name and title.lower() == field.name:
            return str(title)
    return field.name


def enum_members(cls: type[Enum]) -> dict[str, Enum]:
    """An enum's members by schema name, aliases included."""
    cache = cls._file.derived
    members: dict[str, Enum] | None = cache.get((enum_members, cls))
    if members is None:
        members = cache[enum_members, cls] = members_by_proto_name(cls)
    return members


def enum_member(cls: type[Enum], given: str | int) -> Enum | None:
    """The member for a schema name or a 32-bit number, if the enum has one."""
    if isinstance(given, str):
        return enum_members(cls).get(given)
    try:
        return cls(given)
    except ValueError:
        return None


def no_such_member(cls: type[Enum], given: str | int) -> DecodeError:
    hint = ""
    if isinstance(given, str):
        # People leave out the prefix, as the Python names do.
        short = cls.__members__.get(given.upper())
        wanted = given.upper() if short is None else short.proto_name
        hint = suggestion(wanted, enum_members(cls))
    return with_hint(DecodeError(f"{cls._full_name} has no value {brief(given)}"), hint)
