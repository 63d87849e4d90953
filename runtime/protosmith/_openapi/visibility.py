"""What `google.api` visibility keeps from the public."""

from __future__ import annotations

from typing import Any

from .._formats import parse_unknown
from ..reflect import FieldDescriptor
from .options import custom_option

# Every kind of declaration has its `VisibilityRule` under this number.
_VISIBILITY = 72295727
_RESTRICTION = 2


def is_restricted(declared: Any) -> bool:
    """Whether a declaration has a label, or is nested in a message that has one."""
    rule = parse_unknown(b"".join(custom_option(declared, _VISIBILITY)))
    if any(record.number == _RESTRICTION and record.value for record in rule):
        return True
    parent = getattr(declared, "parent", None)
    is_field = isinstance(declared, FieldDescriptor)
    return parent is not None and not is_field and is_restricted(parent)


def is_public(field: FieldDescriptor) -> bool:
    """A field of a restricted type would give that type away."""
    held = field.message_type or field.enum_type
    return not (is_restricted(field) or (held is not None and is_restricted(held)))


def public_values(enum: Any) -> dict[str, int]:
    """The numbers of an enum descriptor's values, by name."""
    return {v.name: v.number for v in enum.values if not is_restricted(v)}
