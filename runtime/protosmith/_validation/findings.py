"""protovalidate's violations as we report them: with our paths, and with no secrets."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import protovalidate

from .._core import HIDDEN, Key, Step, Table, format_path, table_of, without_keys
from .._openapi import RULES, custom_option, secret_names
from ..reflect import descriptor

_MOST_PRINTED = 10
# Short enough that a call's status has room for the reason after it.
_LONGEST_PATH = 200


@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Violation:
    """One broken rule. `path` is empty for a rule on the whole message.

    `for_key` says that a map's key is at fault, and not the value at that key.
    """

    path: str
    rule_id: str
    message: str
    for_key: bool = False

    def __str__(self) -> str:
        place = self.path + (" (key)" if self.for_key else "")
        rule = f"[{self.rule_id}]" if self.rule_id else ""
        return " ".join(filter(None, [place and f"{place}:", self.message, rule]))


# Pickles name this. `dataclass` would need that module to be loaded already.
Violation.__module__ = "protosmith.validation"


class Finding(NamedTuple):
    """One violation, in each form that is reported."""

    steps: list[Step]
    violation: Violation
    proto: protovalidate.ViolationPb


def findings(table: Table, protos: Iterable[Any]) -> list[Finding]:
    """Takes the secrets out of each `buf.validate.Violation`, in place."""
    result = []
    for proto in protos:
        elements = [] if (path := proto.field) is None else path.elements
        if secret_names(table):
            steps = _concealed(table, proto, elements)
        else:
            steps = _steps(elements)
        violation = Violation(
            format_path(steps), proto.rule_id, proto.message, proto.for_key
        )
        result.append(Finding(steps, violation, proto))
    return result


def summary(found: Sequence[Violation], is_all: bool = True) -> str:
    listed = "; ".join(str(_shortened(each)) for each in found[:_MOST_PRINTED])
    if (more := len(found) - _MOST_PRINTED) <= 0:
        return listed
    return f"{listed}; and {more} more" if is_all else f"{listed}; and more"


def _shortened(violation: Violation) -> Violation:
    path, half = violation.path, _LONGEST_PATH // 2
    if len(path) <= _LONGEST_PATH:
        return violation
    return dataclasses.replace(violation, path=f"{path[:half]}...{path[-half:]}")


def as_detail(found: Iterable[Finding]) -> object:
    return protovalidate.ViolationsPb(violations=[each.proto for each in found])


def _steps(elements: Iterable[Any]) -> list[Step]:
    steps: list[Step] = []
    for element in elements:
        steps.append(element.field_name)
        if (at := element.subscript) is not None:
            steps.append(at.value if at.field == "index" else Key(at.value))
    return steps


def _concealed(root: Table, proto: Any, elements: list[Any]) -> list[Step]:
    """The violation's steps, once it has lost each key and text that may be secret."""
    table, is_secret = root, False
    steps: list[Step] = []
    # What declares the rules at this place.
    declared: list[Any] = [descriptor(root.cls)]
    for element in elements:
        if (field := table.by_name.get(element.field_name)) is None:
            # It is a oneof, whose one rule has a fixed text.
            return [*steps, element.field_name]
        is_secret |= field.redacted
        steps += without_keys(_steps([element])) if is_secret else _steps([element])
        if is_secret and field.entry is not None:
            element.subscript = None
        declared = [descriptor(table.cls).field(field.name)]
        if field.kind == "message":
            table = table_of(field.cls)
            declared.append(descriptor(table.cls))
    rules = b"".join(rule for each in declared for rule in custom_option(each, RULES))
    sees_secret = is_secret or any(n.encode() in rules for n in secret_names(table))
    if sees_secret and not _is_standard(proto) and proto.message.encode() not in rules:
        proto.message = HIDDEN
    return steps


def _is_standard(proto: Any) -> bool:
    """These rules never quote a value. Any other is CEL, which can build its text."""
    if proto.rule is None or not proto.rule.elements:
        return bool(proto.rule_id == "message.oneof")
    return not any(e.field_name.startswith(("cel", "[")) for e in proto.rule.elements)
