"""Custom options of other people's schemas, found by their registered numbers.

Their extensions are generated into the user's own package, if they are at all.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._core import Table, table_of
from .._formats import parse_unknown
from .._messages import registry_around
from ..reflect import FieldDescriptor, descriptor

# `buf.validate.field`, `.oneof` and `.message`.
RULES = 1159
# `google.api.field_behavior`, and four of its values.
_BEHAVIOR = 1052
REQUIRED, OUTPUT_ONLY, INPUT_ONLY, IDENTIFIER = 2, 3, 4, 8


def custom_option(declared: Any, number: int) -> list[Any]:
    """The wire values of one option of a descriptor: bytes or integers."""
    records = parse_unknown(declared.options.encode(partial=True))
    return [record.value for record in records if record.number == number]


def behaviors(field: FieldDescriptor) -> set[int]:
    found: set[int] = set()
    for value in custom_option(field, _BEHAVIOR):
        # Packed, each of these small numbers is one byte.
        found.update(value if isinstance(value, bytes) else [value])
    return found


def rules_of(field: FieldDescriptor) -> dict[str, Any]:
    """The field's `buf.validate.FieldRules`, as JSON under schema names."""
    if not (values := custom_option(field, RULES)):
        return {}
    registry = registry_around(field.containing_type.cls)
    try:
        cls = registry.message("buf.validate.FieldRules")
    except KeyError:
        return {}
    message = cls.decode(b"".join(values))
    rules: dict[str, Any] = message.to_dict(json=True, schema_names=True)
    return {} if rules.get("ignore") == "IGNORE_ALWAYS" else rules


def is_required(field: FieldDescriptor, rules: bool = True) -> bool:
    """Whether proto2, Google's field behaviors or protovalidate's `rules` say so."""
    by_rule = rules and rules_of(field).get("required", False)
    return field.is_required or by_rule or REQUIRED in behaviors(field)


def has_rules(table: Table) -> bool:
    """Whether protovalidate has anything to check in the class, at any depth."""
    if has_rules not in table.derived:
        table.derived[has_rules] = any(map(_has_own_rules, reachable(table)))
    return bool(table.derived[has_rules])


def secret_names(table: Table) -> frozenset[str]:
    """The names of the `debug_redact` fields that the class holds, at any depth."""
    if secret_names not in table.derived:
        fields = (field for each in reachable(table) for field in each.fields)
        table.derived[secret_names] = frozenset(f.name for f in fields if f.redacted)
    return table.derived[secret_names]  # type: ignore[no-any-return]


def reachable(root: Table) -> Iterator[Table]:
    """The class, and each that its fields can hold at any depth."""
    queue, seen = [root], {root}
    for table in queue:
        yield table
        held = {table_of(f.cls) for f in table.fields if f.kind == "message"} - seen
        queue += held
        seen |= held


def _has_own_rules(table: Table) -> bool:
    if _has_own_rules not in table.derived:
        parts: list[Any] = []
        if table.cls._declaration.file is not None:
            message = descriptor(table.cls)
            parts = [message, *message.fields, *message.oneofs]
        table.derived[_has_own_rules] = any(custom_option(p, RULES) for p in parts)
    return bool(table.derived[_has_own_rules])
