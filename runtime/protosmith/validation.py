"""Checking messages against the `buf.validate` rules of their schemas."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

from . import _upward
from ._core import (
    Error,
    Key,
    Step,
    Table,
    format_path,
    needs_extra,
    table_of,
    within,
    wrong_type,
)
from ._messages import Message, message_of
from ._openapi import has_rules
from ._views import View

with needs_extra("validation", "protosmith.validation"):
    import protovalidate
    from google.protobuf.message import DecodeError as _GoogleDecodeError

    from . import pb2

__all__ = [
    "RuleError",
    "Validated",
    "ValidationError",
    "Violation",
    "validate",
    "violations",
]

_T = TypeVar("_T")
_MOST_PRINTED = 10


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


class ValidationError(Error):
    """A message that breaks its schema's rules. `violations` has them all."""

    def __init__(self, reason: str, violations: Sequence[Violation] = ()) -> None:
        super().__init__(reason)
        self.violations = list(violations)


class RuleError(Error):
    """A rule that cannot be compiled or evaluated: a fault of the schema."""


def violations(message: Message | View[Any]) -> list[Violation]:
    """Every rule that the message breaks, at any depth."""
    # This repeats the start of `_broken`, since a call would be a tenth of the time.
    try:
        checker = message._declaration.table.derived[_checker]  # type: ignore[union-attr]
    except (AttributeError, KeyError):
        return _described(_broken(message))
    if checker is None:
        return []
    parse, collect = checker
    try:
        found = collect(parse(_encode(message)))  # type: ignore[arg-type]
    except Exception:
        # It may only lack a `required` field. If not, this words the error.
        found = _broken(message)
    return _described(found) if found else found


def validate(message: Message | View[Any]) -> None:
    """Raise ValidationError if the message breaks any rule."""
    if found := violations(message):
        error = ValidationError(_summary(found), found)
        raise within(error, table_of(type(message_of(message))).name)


class _Rules:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any, /) -> Any:
        return _upward.pydantic.checked_schema(source, handler, _located, RuleError)


Validated: TypeAlias = Annotated[_T, _Rules()]
"""`Validated[Book]` is a `Book` that pydantic and FastAPI check against its rules."""


# Google's parser for a class, and a validator's `collect_violations`.
_Checker = tuple[Callable[[bytes], Any], Callable[..., list[protovalidate.Violation]]]
_encode = Message.encode


def _broken(
    source: Message | View[Any], most_bytes: int | None = None
) -> list[protovalidate.Violation]:
    """protovalidate's findings: just the first, in a message of over `most_bytes`."""
    if not isinstance(source, (Message, View)):
        raise TypeError(wrong_type("a message", source)._reason)
    message = message_of(source)
    table = table_of(type(message))
    if (checker := _checker(table)) is None:
        return []
    (parse, collect), data = checker, message.encode(partial=True)
    try:
        theirs = parse(data)
    except _GoogleDecodeError:
        # This fails too, in our words.
        theirs = pb2.to_pb2(message)
    try:
        is_large = most_bytes is not None and len(data) > most_bytes
        return collect(theirs, fail_fast=is_large)
    except (protovalidate.CompilationError, protovalidate.EvaluationError) as error:
        raise within(RuleError(f"has a faulty rule: {error}"), table.name) from error


def _checker(table: Table) -> _Checker | None:
    """None for a class that has no rules at any depth."""
    if _checker not in table.derived:
        checker = None
        if has_rules(table):
            # A validator knows schemas by name, so it must never see two versions.
            derived = table.cls._declaration.file.derived
            validator = derived.setdefault(_checker, protovalidate.Validator())
            parse = pb2.google_class(table.cls).FromString
            checker = parse, validator.collect_violations
        table.derived[_checker] = checker
    return table.derived[_checker]  # type: ignore[no-any-return]


def _steps(violation: Any) -> list[Step]:
    steps: list[Step] = []
    if (field := violation.field) is not None:
        for element in field.elements:
            steps.append(element.field_name)
            if (at := element.subscript) is not None:
                steps.append(at.value if at.field == "index" else Key(at.value))
    return steps


def _described(found: Sequence[protovalidate.Violation]) -> list[Violation]:
    result = []
    for each in found:
        proto = each.proto
        path = format_path(_steps(proto))
        result.append(Violation(path, proto.rule_id, proto.message, proto.for_key))
    return result


def _located(message: Message) -> list[tuple[list[Step], Violation]]:
    found = _broken(message)
    return list(zip((_steps(each.proto) for each in found), _described(found)))


def _summary(found: Sequence[Violation]) -> str:
    more = len(found) - _MOST_PRINTED
    listed = "; ".join(map(str, found[:_MOST_PRINTED]))
    return f"{listed}; and {more} more" if more > 0 else listed


def _as_detail(found: Sequence[protovalidate.Violation]) -> object:
    return protovalidate.ViolationsPb(violations=[each.proto for each in found])
