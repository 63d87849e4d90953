"""`--select`: paths to fields, and the part of a message that they keep."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from protosmith import Error
from protosmith._core import Field, brief, table_of, wire
from protosmith._engine import engine
from protosmith._formats import Lookup
from protosmith._paths import (
    Feature,
    Part,
    Path,
    Step,
    parse_typed,
    resolve,
    step_named,
)

from .schema import Typed
from .tree import declared, inner_table

_SERVED: set[Feature] = {"subscript", "items", "json"}


class Selected(NamedTuple):
    # As it was typed, which is a column's heading.
    text: str
    path: Path


@contextlib.contextmanager
def _selecting(text: str = "") -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(f"--select {f'{brief(text)}: ' if text else ''}{error}") from None


def _split(given: Sequence[str]) -> list[tuple[str, list[Part]]]:
    with _selecting():
        return [path for text in given for path in parse_typed(text)]


def parse(given: Sequence[str], typed: Typed) -> list[Selected]:
    """The paths in all of the `--select` options."""
    root, lookup, selected = table_of(typed.cls), Lookup(*typed), []
    for text, parts in _split(given):
        with _selecting(text):
            selected.append(Selected(text, resolve(parts, root, lookup, _SERVED)))
    return selected


def on_the_wire(given: Sequence[str], typed: Typed | None) -> list[tuple[str, ...]]:
    """Paths as `inspect` names them: by numbers, where there is no schema."""
    paths = []
    for text, parts in _split(given):
        with _selecting(text):
            paths.append(tuple(_wire_names(parts, typed)))
    return paths


def _wire_names(parts: list[Part], typed: Typed | None) -> Iterator[str]:
    table, lookup = (table_of(typed.cls), Lookup(*typed)) if typed else (None, None)
    for name, subscript in parts:
        if subscript is not None:
            raise Error("inspect takes no index or key")
        field: Field | None
        if name.isdecimal():
            field = declared(table, int(name[:20]), lookup)[0]
        elif table is None or lookup is None:
            raise Error(f"no --type gives a field {name!r}")
        else:
            field = step_named(table, name, lookup, _SERVED).field
        yield field.name if field else name
        table = inner_table(field)


def _value_in(message: Any, step: Step) -> Any:
    """The field's whole value, or None if it is absent."""
    if step.extension is None:
        return getattr(message, step.field.attribute)
    return step.extension.get(message) if step.extension.has(message) else None


def project(message: Any, routes: Sequence[Sequence[Step]]) -> Any:
    """A message of only what the routes lead to. It shares those values."""
    if not all(routes):
        return message
    kept = type(message)()
    if unknown := engine.get_unknown(message):
        # A value that does not fit its field lies here, and so do extensions.
        numbers = {route[0].field.number for route in routes}
        records = (r for r in wire.records(unknown) if r.number in numbers)
        engine.set_unknown(kept, b"".join(unknown[r.start : r.end] for r in records))
    for field in dict.fromkeys(route[0].field for route in routes):
        own = [route for route in routes if route[0].field is field]
        step = own[0][0]
        if (value := _value_in(message, step)) is None:
            continue
        if field.singular:
            value = project(value, [route[1:] for route in own])
        elif field.repeated:
            value = [*_elements(dict(enumerate(value)), own, len(value)).values()]
        else:
            value = _elements(value, own, None)
        if step.extension is None:
            setattr(kept, field.attribute, value)
        # A closed enum's records are there already, with the numbers that it lacks.
        elif not field.closed or step.subscript is not None:
            step.extension.set(kept, value)
    return kept


def _elements(
    items: dict[Any, Any], routes: list[Sequence[Step]], length: int | None
) -> dict[Any, Any]:
    """`length` is a list's, whose indexes may count from its end."""
    kept = {}
    for key, item in items.items():
        names = (None, key) if length is None else (None, key, key - length)
        if rests := [route[1:] for route in routes if route[0].subscript in names]:
            kept[key] = project(item, rests)
    return kept


def value_at(message: Any, path: Path) -> Any:
    """The one value at a path, or None if anything on the way is absent."""
    value = message
    for step in path.steps:
        value = _value_in(value, step)
        if value is not None and step.subscript is not None:
            try:
                value = value[step.subscript]
            except LookupError:
                return None
        if value is None:
            return None
    return value
