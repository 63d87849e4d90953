"""`--select`: paths to fields, and the part of a message that they keep."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from protosmith import Error
from protosmith._core import Field, table_of, wire
from protosmith._engine import engine
from protosmith._formats import Lookup
from protosmith._paths.path import Path, Serves, Step, resolve, step_named
from protosmith._paths.syntax import Part, parse_typed

from .schema import Typed
from .tree import declared, inner_table

_SERVED: Serves = ("subscript", "items", "json")


def parse(given: Sequence[str], typed: Typed) -> list[Path]:
    """The paths in all of the `--select` options."""
    context = table_of(typed.cls), Lookup(*typed), _SERVED
    return _each(given, lambda text, parts: Path(resolve(parts, *context).steps, text))


def on_the_wire(given: Sequence[str], typed: Typed | None) -> list[tuple[str, ...]]:
    """Paths as `inspect` names them: by numbers, where there is no schema."""
    return _each(given, lambda _, parts: tuple(_wire_names(parts, typed)))


def _each(given: Sequence[str], read: Callable[[str, list[Part]], Any]) -> list[Any]:
    try:
        return [read(*path) for text in given for path in parse_typed(text)]
    except Error as error:
        raise Error(f"--select: {error}") from None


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
