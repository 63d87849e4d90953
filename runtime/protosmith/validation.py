"""Checking messages against the `buf.validate` rules of their schemas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias, TypeVar

from . import _upward
from ._core import Error, table_of, type_error, within
from ._messages import Message, message_of
from ._validation import (
    RuleError,
    Violation,
    checker,
    every_violation,
    findings,
    request_findings,
    summary,
)
from ._views import View

__all__ = [
    "RuleError",
    "Validated",
    "ValidationError",
    "Violation",
    "validate",
    "violations",
]

_T = TypeVar("_T")
_encode = Message.encode


class ValidationError(Error):
    """A message that breaks its schema's rules. `violations` has them all."""

    def __init__(self, reason: str, violations: Sequence[Violation] = ()) -> None:
        super().__init__(reason)
        self.violations = list(violations)


def violations(message: Message | View[Any]) -> list[Violation]:
    """List every rule that a message or view breaks, at any depth.

    Raises:
        RuleError: A rule cannot be compiled or evaluated.
    """
    try:
        # The short way, for a class that was seen before: a call is a tenth of the time.
        known = message._declaration.table.derived[checker]  # type: ignore[union-attr]
        found = known[1](known[0](_encode(message))) if known else []  # type: ignore[arg-type]
    except Exception:
        # It may be a view, or lack a `required` field. If not, the long way says why.
        found = None
    if found is None:
        if not isinstance(message, (Message, View)):
            raise type_error("a message", message)
        found = every_violation(message_of(message))
    if not found:
        return []
    table = table_of(type(message_of(message)))
    return [each.violation for each in findings(table, [v.proto for v in found])]


def validate(message: Message | View[Any]) -> None:
    """Check a message or view against its schema's rules, at any depth.

    Raises:
        ValidationError: The message breaks rules. Its `violations` has them all.
        RuleError: A rule cannot be compiled or evaluated.
    """
    if found := violations(message):
        error = ValidationError(summary(found), found)
        raise within(error, table_of(type(message_of(message))).name)


class _Rules:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any, /) -> Any:
        return _upward.pydantic.checked_schema(
            source, handler, request_findings, RuleError
        )


Validated: TypeAlias = Annotated[_T, _Rules()]
"""`Validated[Book]` is a `Book` that pydantic and FastAPI check against its rules."""
