"""`--select`: paths to fields, and the part of a message that they keep."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from protosmith import Error, Extension
from protosmith._core import (
    DEFAULT_DEPTH,
    Field,
    Table,
    brief,
    suggestion,
    table_of,
    wire,
)
from protosmith._engine import engine
from protosmith._formats import Lookup

from .schema import Typed
from .tree import declared, inner_table

_STEP = re.compile(r"""(?x) \s* (?P<name> \w+ | \[[\w.]+\] )
    (?: \[ (?P<subscript> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | [^]]+ ) \] )?
    \s* (?P<end> [.,] | \Z )""")


class Step(NamedTuple):
    field: Field
    # An index or a key. None takes all of a list or a map.
    subscript: Any = None
    extension: Extension[Any, Any] | None = None

    def value_in(self, message: Any) -> Any:
        """The field's whole value, or None if it is absent."""
        if self.extension is None:
            return getattr(message, self.field.attribute)
        return self.extension.get(message) if self.extension.has(message) else None


class Path(NamedTuple):
    text: str
    steps: Sequence[Step]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(step.field.name for step in self.steps)


def parse(given: Sequence[str], typed: Typed) -> list[Path]:
    """The paths in all of the `--select` options."""
    return [_resolved(text, parts, typed) for text, parts in _split(given)]


def on_the_wire(given: Sequence[str], typed: Typed | None) -> list[tuple[str, ...]]:
    """Paths as `inspect` names them: by numbers, where there is no schema."""
    paths = []
    for text, parts in _split(given):
        if any(subscript for _, subscript in parts):
            raise Error(f"--select {brief(text)}: inspect takes no index or key")
        paths.append(tuple(_wire_names(text, [name for name, _ in parts], typed)))
    return paths


def _wire_names(text: str, names: list[str], typed: Typed | None) -> Iterator[str]:
    table, lookup = (table_of(typed.cls), Lookup(*typed)) if typed else (None, None)
    for name in names:
        field: Field | None
        if name.isdecimal():
            field = declared(table, int(name[:20]), lookup)[0]
        elif table is None or lookup is None:
            raise Error(f"--select {brief(text)}: no --type gives a field {name!r}")
        else:
            field = _step(text, table, name, lookup).field
        yield field.name if field else name
        table = inner_table(field)


def _split(given: Sequence[str]) -> Iterator[tuple[str, list[tuple[str, str | None]]]]:
    """Each path as it was typed, and its names and subscripts."""
    for text in given:
        start = pos = 0
        parts: list[tuple[str, str | None]] = []
        end = ","
        while end:
            if not (step := _STEP.match(text, pos)) or len(parts) > DEFAULT_DEPTH:
                example = "name,node.op,labels['app']"
                raise Error(f"--select {brief(text)} is not paths such as {example}")
            parts.append((step["name"], step["subscript"]))
            pos, end = step.end(), step["end"]
            if end != ".":
                yield text[start : step.start("end")].strip(), parts
                start, parts = pos, []


def _resolved(text: str, parts: list[tuple[str, str | None]], typed: Typed) -> Path:
    root, lookup = table_of(typed.cls), Lookup(*typed)
    steps: list[Step] = []
    for name, subscript in parts:
        table = _table_below(steps[-1].field) if steps else root
        if table is None:
            raise Error(f"--select {brief(text)}: {steps[-1].field.name} has no fields")
        step = _step(text, table, name, lookup)
        if subscript is not None:
            step = step._replace(subscript=_subscript(text, step.field, subscript))
        steps.append(step)
    return Path(text, steps)


def _table_below(field: Field) -> Table | None:
    return table_of(field.cls) if field.kind == "message" else None


def _step(text: str, table: Table, name: str, lookup: Lookup) -> Step:
    """By its name in the schema, or in the JSON that the user may have been reading."""
    if name.startswith("["):
        if extension := lookup.extension_named(table, name[1:-1]):
            return Step(extension._field, None, extension)
        raise Error(f"--select {brief(text)}: {lookup.no_extension(table, name[1:-1])}")
    field = table.by_name.get(name) or next(
        (field for field in table.fields if field.json_name == name), None
    )
    if field is None:
        lack = f"{table.full_name} has no field {name!r}"
        raise Error(f"--select {brief(text)}: {lack}{suggestion(name, table.by_name)}")
    return Step(field)


def _subscript(text: str, field: Field, spelled: str) -> Any:
    if field.singular:
        raise Error(f"--select {brief(text)}: {field.name} is not a list or a map")
    expected = int if field.entry is None else type(field.entry.fields[0].default)
    # A shell takes the quotes away.
    if expected is str and spelled[0] not in "'\"":
        return spelled
    try:
        value = ast.literal_eval(spelled.title() if expected is bool else spelled)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        value = None
    if type(value) is not expected:
        reason = f"{field.name} takes a subscript of {expected.__name__}"
        raise Error(f"--select {brief(text)}: {reason}")
    return value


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
        if (value := step.value_in(message)) is None:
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
        value = step.value_in(value)
        if value is not None and step.subscript is not None:
            try:
                value = value[step.subscript]
            except LookupError:
                return None
        if value is None:
            return None
    return value
