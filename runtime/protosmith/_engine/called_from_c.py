"""What the native engine asks of Python: its tables, rare conversions and every wording."""

from __future__ import annotations

from functools import update_wrapper
from typing import TYPE_CHECKING, Any, NoReturn

from .. import _upward
from .._core import (
    TOO_DEEP_TO_WALK,
    EncodeError,
    Error,
    Field,
    Oneof,
    Table,
    checked,
    checked_choice,
    field_doc,
    locks,
    member_named,
    plain_or_same,
    refuse_class,
    shortest_float,
)
from .arguments import refuse_positional, refuse_rival_members, stored_keyword
from .cycles import Notify, find_components
from .equality import same_floats, same_unknown
from .native_tables import count_cells, table_parts
from .python.decoder import explain
from .python.encoder import (
    encode,
    encode_in_parts,
    encoded_size,
    field_records,
    refuse_size,
)
from .python.methods import reduce_class_method
from .required_fields import are_complete_records, has_complete_extensions

if TYPE_CHECKING:
    from .._upward import Message
    from .native_tables import TableParts

__all__ = [
    "Error",
    "are_complete_records",
    "checked",
    "count_cells",
    "field_doc",
    "encode",
    "encode_in_parts",
    "encoded_size",
    "explain",
    "field_records",
    "has_complete_extensions",
    "plain_or_same",
    "reduce_class_method",
    "refuse_class",
    "refuse_positional",
    "refuse_rival_members",
    "refuse_size",
    "same_floats",
    "same_unknown",
    "shortest_float",
    "stored_keyword",
    "update_wrapper",
]

_BUILT_IN = dict, list, tuple, str, bytes, int, float, bool, type(None)


def describe_class(cls: type[Message], notify: Notify) -> TableParts:
    find_components(cls._declaration, notify)
    return table_parts(cls)


def install(cls: type[Message], descriptors: dict[str, Any]) -> None:
    cls._declaration.install(descriptors)


def extension_checker(cls: type[Message]) -> type[Message] | None:
    """A class that reads the extensions of `cls` which can lack a required field."""
    declaration = cls._declaration
    if declaration.extension_checker is None and not declaration.message_set:
        with locks.set_up:
            checked = list(declaration.checked_extensions.values())
            declaration.extension_checker = checked[0]._class_with(checked)
    return declaration.extension_checker


def convert(field: Field, value: Any) -> Any:
    return field.convert(value)


def shortcut(field: Field, value: Any) -> Any:
    """An enum name's member, or a `Conversion.shortcut` for the value's type, or None."""
    if field.kind == "enum":
        return member_named(field.cls, value)
    # Others, such as a proxy, may convert differently from one value to the next.
    is_known = type(value) in _BUILT_IN or type(value).__module__ == "datetime"
    conversion = field.cls._conversion_for(value) if is_known else None
    return conversion and conversion.shortcut


def attribute_for_key(table: Table, given: dict[Any, Any], key: str) -> str | None:
    """The attribute for a key of a nested dict, unless it converts or comes twice."""
    target = table.by_name.get(key) or table.by_public.get(key)
    if target is None or target.attribute != target.public:
        return None
    is_twice = target.name in given and target.public in given
    return None if is_twice else target.attribute


def chosen_attribute(oneof: Oneof, choice: Any) -> tuple[str, Any]:
    member, value = checked_choice(oneof, choice)
    return member.attribute, value


def refuse_depth() -> NoReturn:
    raise EncodeError(TOO_DEEP_TO_WALK)


def transcode(function: str, *arguments: Any) -> Any:
    return getattr(_upward.json, function)(*arguments)
