"""Reading and writing at a path, spelled as `diff` prints it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._core import (
    DEPTH_CEILING,
    Error,
    Field,
    Table,
    brief,
    checked_element,
    suggestion,
    table_of,
    with_stack,
    within,
    within_field,
)
from .._engine import engine
from .._formats import ANY, Lookup, parse_unknown
from .._messages import Extension, Message, NotFound, Registry, message_of
from ._access import Readable, clear_field, writable

_PART = r"""(?x)
    (?P<name> \w+ | \[[\w.]+\] | <unknown\ [0-9]{1,10}> )
    (?: \[ (?P<subscript>
        -?[0-9]{1,20} | True | False | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+"
    ) \] )?
    (?: \.(?!\Z) | \Z )
"""


class _Step(NamedTuple):
    """A field, the message in an `Any`, or an unknown field's number."""

    target: Field | type[Message] | int
    extension: Extension[Any, Any] | None
    # An index or key, or None for the whole field.
    subscript: Any
    # The path as far as this step, for errors.
    place: str


def get_path(
    message: Readable, path: str, /, *, registry: Registry | None = None
) -> Any:
    """The value at a path. Unset fields give their defaults, as in `get_field`.

    Args:
        message: A message or a view.
        path: A path such as `node[0].attr['T'].type`.
        registry: Where to find the types of `Any` values, and extensions.

    Raises:
        KeyError: A field or a map's key does not exist.
        IndexError: A list has no such index.
    """
    value: Any = message
    for step in _steps(message_of(message), path, registry):
        value = _whole(value, step)
        if step.subscript is not None:
            value = _element(value, step)
    return value


def set_path(
    message: Message, path: str, value: Any, /, *, registry: Registry | None = None
) -> None:
    """Assign at a path, creating the messages and map entries on the way.

    An error changes nothing.

    Args:
        message: The message to change.
        path, registry: As for `get_path`. The index one past a list's end appends.
        value: The new value. None unsets a field.

    Raises:
        KeyError: A field does not exist.
        IndexError: An index is further past a list's end.
        TypeError: The value is of the wrong type.
        ValueError: The value is out of range.

    Example:
        >>> from protosmith import reflect
        >>> from protosmith.wkt import Api
        >>> api = Api()
        >>> reflect.set_path(api, "methods[0].name", "Get")
        >>> reflect.get_path(api, "methods[0]")
        Method(name='Get')
    """
    steps = list(_steps(writable(message, "set a path"), path, registry))
    if isinstance(steps[-1].target, int):
        raise Error(f"{steps[-1].place}: an unknown field cannot be set")
    above = (step.target for step in steps[:-1] if isinstance(step.target, Field))
    secret = next((field for field in above if field.redacted), None)
    try:
        return with_stack(_set, message, steps, 0, value)
    except (TypeError, ValueError) as error:
        if secret is None:
            raise
        # A field below a secret does not know that its value is one.
        kind = TypeError if isinstance(error, TypeError) else ValueError
    raise kind(str(within(within_field(Error(""), secret), secret.owner)))


@functools.lru_cache(256)
def _parts(path: str) -> list[tuple[str, Any, int]]:
    """Each name, its subscript or None, and where they end in the path."""
    parts: list[tuple[str, Any, int]] = []
    start, pattern = 0, re.compile(_PART)
    while start < len(path) or not parts:
        part = pattern.match(path, start)
        if part is None:
            example = "node[0].attr['T'].type"
            reason = f"is not a path such as {example!r}, at index {start}"
            raise Error(f"{brief(path, 200)} {reason}")
        if len(parts) > DEPTH_CEILING:
            raise Error(f"{brief(path)} goes deeper than {DEPTH_CEILING} levels")
        start = part.end()
        subscript = part["subscript"] and _literal(part["subscript"])
        parts.append((part["name"], subscript, start))
    return parts


def _literal(text: str) -> Any:
    import ast

    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise Error(f"{brief(text)} is not an index or a key") from None


def _steps(root: Message, path: str, registry: Registry | None) -> Iterator[_Step]:
    if not isinstance(path, str):
        raise TypeError(f"expected a path as a str, got {brief(path)}")
    lookup, table = Lookup(type(root), registry), table_of(type(root))
    step = None
    for name, subscript, end in _parts(path):
        if step is not None:
            table = _table_below(step)
        place = path[:end].removesuffix(".")
        step = _Step(*_target(table, name, lookup), subscript, place)
        _check_subscript(step)
        yield step


def _target(table: Table, name: str, lookup: Lookup) -> tuple[Any, Any]:
    if name in table.by_name:
        return table.by_name[name], None
    if name[0] == "<":
        return int(name.removeprefix("<unknown")[:-1]), None
    if name[0] != "[":
        hint = suggestion(name, table.by_name)
        raise NotFound(f"{table.full_name} has no field {brief(name)}{hint}")
    if table.full_name == ANY:
        return lookup.registry.message(name[1:-1]), None
    if extension := lookup.extension_named(table, name[1:-1]):
        return extension._field, extension
    raise NotFound(str(lookup.no_extension(table, name[1:-1])))


def _table_below(step: _Step) -> Table:
    target = step.target
    if isinstance(target, type):
        return table_of(target)
    if isinstance(target, int) or target.kind != "message":
        raise Error(f"{step.place} is not a message, so must come last")
    if not target.singular and step.subscript is None:
        example = "an index" if target.repeated else "a key, such as ['a'],"
        raise Error(f"{step.place} needs {example} before the path goes on")
    return table_of(target.cls)


def _check_subscript(step: _Step) -> None:
    target = step.target
    if step.subscript is None:
        return
    if isinstance(target, int) or (isinstance(target, Field) and target.repeated):
        expected: type = int
    elif isinstance(target, Field) and target.entry is not None:
        expected = type(target.entry.fields[0].default)
    else:
        raise Error(f"{step.place}: only a list or a map takes a subscript")
    if type(step.subscript) is not expected:
        raise Error(f"{step.place}: expected a subscript of {expected.__name__}")


def _whole(parent: Any, step: _Step) -> Any:
    """What a step names, before any subscript. An unset one gives its default."""
    target = step.target
    if isinstance(target, int):
        records = parse_unknown(engine.get_unknown(message_of(parent)))
        return [record for record in records if record.number == target]
    if isinstance(target, type):
        return parent.unpack(target) if parent.type_url else target()
    if step.extension is not None:
        return step.extension.get(parent)
    value = getattr(parent, target.attribute)
    if value is not None:
        return value
    return target.cls() if target.kind == "message" else target.default


def _element(container: Any, step: _Step) -> Any:
    try:
        return container[step.subscript]
    except IndexError:
        raise IndexError(
            f"{step.place}: the list's length is {len(container)}"
        ) from None
    except KeyError:
        raise NotFound(f"{step.place}: the map has no such key") from None


def _set(parent: Any, steps: list[_Step], index: int, value: Any) -> None:
    """Children are attached on the way back, once nothing below them can fail."""
    step, is_last = steps[index], index == len(steps) - 1
    if step.subscript is None and is_last:
        _store(parent, step, value)
    elif step.subscript is None:
        child = _whole(parent, step)
        _set(child, steps, index + 1, value)
        _store(parent, step, child)
    else:
        field: Any = step.target
        container = _whole(parent, step)
        key = _checked_key(field, container, step)
        is_new = key == len(container) if field.repeated else key not in container
        if is_last:
            value = checked_element(field, key, value)
        else:
            child = field.cls() if is_new else container[key]
            _set(child, steps, index + 1, value)
            value = child
        if is_new and field.repeated:
            container.append(value)
        else:
            container[key] = value


def _checked_key(field: Field, container: Any, step: _Step) -> Any:
    if field.entry is not None:
        return field.entry.fields[0].convert(step.subscript)
    if step.subscript != len(container):
        _element(container, step)
    return step.subscript


def _store(parent: Any, step: _Step, value: Any) -> None:
    target: Any = step.target
    if isinstance(target, type):
        _pack(parent, target, value)
    elif step.extension is None and value is None:
        clear_field(parent, target.number)
    elif step.extension is None:
        setattr(parent, target.attribute, value)
    elif value is None:
        step.extension.clear(parent)
    else:
        step.extension.set(parent, value)


def _pack(holder: Any, cls: type[Message], value: Any) -> None:
    payload = value if isinstance(value, cls) else cls.from_dict(value)
    packed = holder.pack(payload, partial=True)
    if not holder.holds(cls):
        holder.type_url = packed.type_url
    holder.value = packed.value
