"""Asking protovalidate, which gives either a message's first violation or all of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import protovalidate
from google.protobuf.message import DecodeError as GoogleDecodeError

from .. import pb2
from .._core import Error, Table, table_of, within
from .._messages import Message
from .._openapi import has_rules, secret_names
from .split_rules import parts_of

# What a violation costs apart from its path, in steps of a path.
_FIXED_COST = 8

_T = TypeVar("_T")
Collect = Callable[..., list[protovalidate.Violation]]
# Google's parser for a class, and a validator's `collect_violations`.
_Checker = tuple[Callable[[bytes], Any], Collect]


class RuleError(Error):
    """A rule that cannot be compiled or evaluated: a fault of the schema."""

    __module__ = "protosmith.validation"


def checker(table: Table) -> _Checker | None:
    """None for a class that has no rules at any depth."""
    if checker not in table.derived:
        found = None
        if has_rules(table):
            # A validator knows schemas by name, so it must never see two versions.
            derived = table.cls._declaration.file.derived
            validator = derived.setdefault(checker, protovalidate.Validator())
            parse = pb2.google_class(table.cls).FromString
            found = parse, validator.collect_violations
        table.derived[checker] = found
    return table.derived[checker]  # type: ignore[no-any-return]


def every_violation(message: Message) -> list[protovalidate.Violation]:
    return searched(message, lambda collect, theirs: collect(theirs))


def searched(message: Message, search: Callable[[Collect, Any], list[_T]]) -> list[_T]:
    """What `search` finds in Google's form of the message. Raises RuleError."""
    table = table_of(type(message))
    if (found := checker(table)) is None:
        return []
    parse, collect = found
    try:
        theirs = parse(message.encode(partial=True))
    except GoogleDecodeError:
        # This fails too, in our words.
        theirs = pb2.to_pb2(message)
    try:
        return search(collect, theirs)
    except (protovalidate.CompilationError, protovalidate.EvaluationError) as error:
        # What went wrong with a value may quote it.
        if isinstance(error, protovalidate.CompilationError) or not secret_names(table):
            fault = RuleError(f"has a faulty rule: {error}")
            raise within(fault, table.name) from error
    fault = RuleError("has a faulty rule, and debug_redact hides the details")
    raise within(fault, table.name)


def left_after(budget: int, table: Table, theirs: Any, depth: int) -> int:
    """The budget less the worst cost of listing all violations. It stops below zero.

    Any field or element that has rules may break one, and each violation has a path.
    """
    pool = theirs.DESCRIPTOR.file.pool
    pending = [(table, theirs, _FIXED_COST + depth + 1)]
    while pending and budget >= 0:
        table, theirs, depth = pending.pop()
        checked = parts_of(pool, table).fields
        budget -= depth * (len(checked) + 1)
        for declared, value in theirs.ListFields():
            field = table.by_number.get(declared.number)
            if field is None or field not in checked:
                continue
            if not field.singular:
                budget -= depth * len(value)
            if budget < 0:
                break
            inner = table_of(field.cls) if field.kind == "message" else None
            if inner is None or not has_rules(inner):
                continue
            if field.entry is not None:
                pending += [(inner, value[k], depth + step_cost(k)) for k in value]
            else:
                items = value if field.repeated else [value]
                pending += [(inner, item, depth + 1) for item in items]
    return budget


def step_cost(key: object) -> int:
    """Each violation below a map's key has a copy of it."""
    return 1 + (len(key) // 16 if isinstance(key, str) else 0)
