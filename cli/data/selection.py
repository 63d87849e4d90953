"""`--select`: paths to fields, and the part of a message that they keep."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from protosmith import Error
from protosmith._core import DEFAULT_DEPTH, Field, Table, brief, suggestion, table_of

from .tree import inner_table

_STEP = re.compile(r"""(?x) \s* (?P<name> \w+ )
    (?: \[ (?P<subscript> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | [^]]+ ) \] )?
    \s* (?P<end> [.,] | \Z )""")


class Step(NamedTuple):
    field: Field
    # An index or a key. None takes all of a list or a map.
    subscript: Any = None


class Path(NamedTuple):
    text: str
    steps: Sequence[Step]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(step.field.name for step in self.steps)


def parse(given: Sequence[str], table: Table) -> list[Path]:
    """The paths in all of the `--select` options."""
    return [_resolved(text, parts, table) for text, parts in _split(given)]


def on_the_wire(given: Sequence[str], table: Table | None) -> list[tuple[str, ...]]:
    """Paths as `inspect` names them: by numbers, where there is no schema."""
    paths = []
    for text, parts in _split(given):
        if any(subscript for _, subscript in parts):
            raise Error(f"--select {brief(text)}: inspect takes no index or key")
        paths.append(tuple(_wire_names(text, [name for name, _ in parts], table)))
    return paths


def _wire_names(text: str, names: list[str], table: Table | None) -> Iterator[str]:
    for name in names:
        field = None
        if not name.isdecimal():
            if table is None:
                raise Error(f"--select {brief(text)}: no --type gives a field {name!r}")
            field = _field(text, table, name)
        elif table is not None:
            field = table.by_number.get(int(name[:20]))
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


def _resolved(text: str, parts: list[tuple[str, str | None]], root: Table) -> Path:
    steps: list[Step] = []
    for name, subscript in parts:
        table = _table_below(steps[-1].field) if steps else root
        if table is None:
            raise Error(f"--select {brief(text)}: {steps[-1].field.name} has no fields")
        field = _field(text, table, name)
        steps.append(Step(field, subscript and _subscript(text, field, subscript)))
    return Path(text, steps)


def _table_below(field: Field) -> Table | None:
    return table_of(field.cls) if field.kind == "message" else None


def _field(text: str, table: Table, name: str) -> Field:
    """By its name in the schema, or in the JSON that the user may have been reading."""
    field = table.by_name.get(name) or next(
        (field for field in table.fields if field.json_name == name), None
    )
    if field is None:
        lack = f"{table.full_name} has no field {name!r}"
        raise Error(f"--select {brief(text)}: {lack}{suggestion(name, table.by_name)}")
    return field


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
    for field in dict.fromkeys(route[0].field for route in routes):
        own = [route for route in routes if route[0].field is field]
        value = getattr(message, field.attribute)
        if value is None:
            continue
        if field.singular:
            value = project(value, [route[1:] for route in own])
        elif field.repeated:
            value = [*_elements(dict(enumerate(value)), own, len(value)).values()]
        else:
            value = _elements(value, own, None)
        setattr(kept, field.attribute, value)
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
    for field, subscript in path.steps:
        value = getattr(value, field.attribute)
        if subscript is not None:
            try:
                value = value[subscript]
            except LookupError:
                return None
        if value is None:
            return None
    return value
