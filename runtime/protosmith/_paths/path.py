"""A path in a schema."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from .. import _core
from .._core import Error, Field, Key, Oneof, Table, brief, table_of
from .._formats import ANY, Lookup
from .._messages import Extension, Message, NotFound
from .syntax import Bare, Part

# What a caller serves, beyond the names of fields. With "items", a path goes through
# every item of a list or a map. With "root", it may start with the message's own name.
Feature = Literal["subscript", "items", "json", "root", "any", "unknown", "oneof"]
_REFUSED: dict[Feature, str] = {
    "subscript": "an index or a key",
    "any": "the message in an Any",
    "unknown": "an unknown field",
    "oneof": "a oneof",
}
_LAST = "is not a message, so must come last"
# The subscript that a mask spells `*`.
EVERY = object()


class NoSuchField(Error, NotFound):
    """A path that leaves the schema."""


class Step(NamedTuple):
    field: Field
    # An index or a key. None takes the whole field.
    subscript: Any = None
    extension: Extension[Any, Any] | None = None
    # What the field is unpacked to, if it is an Any's `value`.
    packed: type[Message] | None = None

    @property
    def name(self) -> str:
        return (
            f"[{table_of(self.packed).full_name}]" if self.packed else self.field.name
        )


class Path(NamedTuple):
    root: Table
    steps: Sequence[Step]
    # What follows the steps and is no field: a oneof, or an unknown number and an index.
    end: Oneof | tuple[int, Any] | None = None

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    def __str__(self) -> str:
        """In full, as an error gives it, with no key of a `debug_redact` field."""
        printed: list[_core.Step] = [self.root.name]
        is_secret = False
        for step in self.steps:
            own: list[_core.Step] = [step.name]
            if (at := step.subscript) is not None and at is not EVERY:
                own.append(at if step.field.repeated else Key(at))
            is_secret |= step.field.redacted
            printed += _core.without_keys(own) if is_secret else own
        if isinstance(self.end, tuple):
            number, index = self.end
            printed += [f"<unknown {number}>", *([] if index is None else [index])]
        elif self.end is not None:
            printed.append(self.end.name)
        return _core.format_path(printed)


def resolve(
    parts: Sequence[Part],
    root: Table,
    lookup: Lookup | None,
    serves: Collection[Feature] = (),
) -> Path:
    """Raises Error for what the schema lacks, and for what the caller does not serve."""
    if "root" in serves and parts[0] == (root.name, None):
        parts = parts if root.name in root.by_name else parts[1:]
    steps: list[Step] = []
    table, end = root, None
    for name, subscript in parts:
        if end is not None:
            raise NoSuchField(f"{Path(root, steps, end)} {_LAST}")
        if steps:
            table = table_below(root, steps)
            last = steps[-1]
            if (
                not (last.field.singular or "items" in serves)
                and last.subscript is None
            ):
                lack = "an index" if last.field.repeated else "a key, such as ['a'],"
                if "subscript" not in serves:
                    raise Error(f"{Path(root, steps)} is not a single message")
                raise Error(f"{Path(root, steps)} needs {lack} before the path goes on")
        if subscript is not None:
            _require("subscript", serves, name)
        if name not in table.by_name and (end := _end(table, name, subscript, serves)):
            continue
        steps.append(step := step_named(table, name, lookup, serves))
        if subscript is not None:
            steps[-1] = Step(
                step.field, _checked(root, steps, subscript), step.extension
            )
    return Path(root, steps, end)


def table_below(root: Table, steps: Sequence[Step]) -> Table:
    """The message that the last step leads into."""
    field, _, _, packed = steps[-1]
    if packed is None and field.kind != "message":
        raise NoSuchField(f"{Path(root, steps)} {_LAST}")
    return table_of(packed or field.cls)


def step_named(
    table: Table, name: str, lookup: Lookup | None, serves: Collection[Feature]
) -> Step:
    if field := table.by_name.get(name):
        return Step(field)
    if name[0] == "[" and lookup is not None:
        if table.full_name == ANY:
            _require("any", serves, name)
            cls = lookup.registry.message(name[1:-1])
            return Step(table.by_name["value"], packed=cls)
        if extension := lookup.extension_named(table, name[1:-1]):
            return Step(extension._field, None, extension)
        raise NoSuchField(str(lookup.no_extension(table, name[1:-1])))
    for field in table.fields if "json" in serves else ():
        if field.json_name == name:
            return Step(field)
    hint = _core.suggestion(name, table.by_name)
    raise NoSuchField(f"{table.full_name} has no field {brief(name)}{hint}")


def _end(
    table: Table, name: str, subscript: Any, serves: Collection[Feature]
) -> Oneof | tuple[int, Any] | None:
    if name[0] == "<":
        _require("unknown", serves, name)
        if subscript is not None and type(subscript) is not int:
            raise Error(f"{name} takes a subscript of int")
        return int(name.removeprefix("<unknown")[:-1]), subscript
    oneof = next((oneof for oneof in table.oneofs if oneof.name == name), None)
    if oneof is None or subscript is not None:
        return None
    _require("oneof", serves, name)
    return oneof


def _require(feature: Feature, serves: Collection[Feature], name: str) -> None:
    if feature not in serves:
        raise NoSuchField(f"{brief(name)}: this path cannot take {_REFUSED[feature]}")


def _checked(root: Table, steps: Sequence[Step], subscript: Any) -> Any:
    field = steps[-1].field
    if field.singular:
        raise Error(f"{Path(root, steps)}: only a list or a map takes a subscript")
    kind = int if field.entry is None else type(field.entry.fields[0].default)
    if isinstance(subscript, Bare):
        subscript = subscript.read_as(kind)
    if type(subscript) is not kind:
        raise Error(f"{Path(root, steps)} takes a subscript of {kind.__name__}")
    return subscript
