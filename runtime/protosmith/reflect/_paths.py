"""Reading and writing at a path, spelled as `diff` prints it."""

from __future__ import annotations

from typing import Any

from .._core import (
    Error,
    brief,
    checked_element,
    table_of,
    with_stack,
    within,
    within_field,
)
from .._engine import engine
from .._formats import Lookup, parse_unknown
from .._messages import Message, NotFound, Registry, message_of
from .._paths.path import Path, Serves, Step, resolve, table_below
from .._paths.syntax import Part, parse
from .._user_types import by_stored_value
from ._access import Readable, clear_field, get_field, which_oneof, writable

_SERVED: Serves = ("subscript", "json", "any")


def get_path(
    message: Readable, path: str, /, *, registry: Registry | None = None
) -> Any:
    """The value at a path. Unset fields give their defaults, as in `get_field`.

    Args:
        message: A message or a view.
        path: A path such as `node[0].attr['T'].type`. The empty one is the message.
        registry: Where to find the types of `Any` values, and extensions.

    Raises:
        KeyError: A field or a map's key does not exist.
        IndexError: A list has no such index.
        Error: The text is not a path.
    """
    value: Any = message
    found, end = _resolved(message_of(message), path, registry)
    for index, step in enumerate(found.steps):
        value = _whole(value, step)
        if step.subscript is not None:
            value = _element(value, found, index)
    return value if end is None else _beside_fields(value, *end)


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
        Error: The text is not a path.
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
    found, end = _resolved(writable(message, "set a path"), path, registry)
    if end or not found.steps:
        raise Error(
            f"{end[0] if end else repr(path)} is no field of the schema, so cannot be set"
        )
    secret = next((s.field for s in found.steps[:-1] if s.field.redacted), None)
    try:
        return with_stack(by_stored_value, _set, message, found, 0, value)
    except (TypeError, ValueError) as error:
        if secret is None:
            raise
        # A field below a secret does not know that its value is one.
        kind = TypeError if isinstance(error, TypeError) else ValueError
    raise kind(str(within(within_field(Error(""), secret), secret.owner)))


def _resolved(
    root: Message, path: str, registry: Registry | None
) -> tuple[Path, Part | None]:
    """The path, and the oneof or unknown field that follows it, if one does."""
    if not isinstance(path, str):
        raise TypeError(f"expected a path as a str, got {brief(path)}")
    if not path:
        # A violation of a rule on the whole message has this path.
        return Path(()), None
    table, lookup, parts = (
        table_of(type(root)),
        Lookup(type(root), registry),
        parse(path),
    )
    # An error's path starts with the name of its message.
    if parts[0] == (table.name, None) and table.name not in table.by_name:
        parts = parts[1:]
    try:
        return resolve(parts, table, lookup, _SERVED), None
    except NotFound:
        found, (name, at) = resolve(parts[:-1], table, lookup, _SERVED), parts[-1]
        oneofs = (table_below(found.steps) if found.steps else table).oneofs
        is_oneof = at is None and any(oneof.name == name for oneof in oneofs)
        if is_oneof or (name[0] == "<" and not isinstance(at, str)):
            return found, parts[-1]
        raise


def _beside_fields(parent: Any, name: str, at: Any) -> Any:
    if name[0] != "<":
        member = which_oneof(parent, name)
        return None if member is None else get_field(parent, member)
    records = parse_unknown(engine.get_unknown(message_of(parent)))
    records = [each for each in records if f"<unknown {each.number}>" == name]
    if at is not None and not -len(records) <= at < len(records):
        raise IndexError(f"{name}[{at}]: the list's length is {len(records)}")
    return records if at is None else records[at]


def _whole(parent: Any, step: Step) -> Any:
    """What a step names, before any subscript. An unset one gives its default."""
    field = step.field
    if step.packed is not None:
        return parent.unpack(step.packed) if parent.type_url else step.packed()
    if step.extension is not None:
        return step.extension.get(parent)
    value = getattr(parent, field.attribute)
    if value is not None:
        return value
    return field.cls() if field.kind == "message" else field.default


def _element(container: Any, path: Path, index: int) -> Any:
    try:
        return container[path.steps[index].subscript]
    except LookupError:
        place = Path(path.steps[: index + 1])
    if place.steps[-1].field.repeated:
        raise IndexError(f"{place}: the list's length is {len(container)}")
    raise NotFound(f"{place}: the map has no such key")


def _set(parent: Any, path: Path, index: int, value: Any) -> None:
    """Children are attached on the way back, once nothing below them can fail."""
    step, is_last = path.steps[index], index == len(path.steps) - 1
    if step.subscript is None and is_last:
        _store(parent, step, value)
    elif step.subscript is None:
        child = _whole(parent, step)
        _set(child, path, index + 1, value)
        _store(parent, step, child)
    else:
        field, key = step.field, step.subscript
        container = _whole(parent, step)
        if field.entry is not None:
            key = field.entry.fields[0].convert(key)
        elif key != len(container):
            _element(container, path, index)
        is_new = key == len(container) if field.repeated else key not in container
        if is_last:
            value = checked_element(field, key, value)
        else:
            child = field.cls() if is_new else container[key]
            _set(child, path, index + 1, value)
            value = child
        if is_new and field.repeated:
            container.append(value)
        else:
            container[key] = value


def _store(parent: Any, step: Step, value: Any) -> None:
    field = step.field
    if step.packed is not None:
        _pack(parent, step.packed, value)
    elif step.extension is None and value is None:
        clear_field(parent, field.number)
    elif step.extension is None:
        setattr(parent, field.attribute, value)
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
