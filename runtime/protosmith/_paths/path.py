"""A path in a schema."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from .. import _core
from .._core import Error, Field, Key, Table, brief, table_of
from .._formats import ANY, Lookup
from .._messages import Extension, Message, NotFound
from .syntax import Bare, Part

# What a caller serves beyond names: indexes and keys, going through every item of a
# list or a map, JSON names, and the message in an Any.
Serves = Collection[Literal["subscript", "items", "json", "any"]]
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
    steps: Sequence[Step]
    # As its writer spelled it, if that is to be shown again.
    text: str = ""

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    def __str__(self) -> str:
        """In full, as an error gives it, with no key of a `debug_redact` field."""
        printed: list[_core.Step] = [step.field.owner for step in self.steps[:1]]
        is_secret = False
        for step in self.steps:
            own: list[_core.Step] = [step.name]
            if step.subscript is not None and step.subscript is not EVERY:
                own.append(
                    step.subscript if step.field.repeated else Key(step.subscript)
                )
            is_secret |= step.field.redacted
            printed += _core.without_keys(own) if is_secret else own
        return _core.format_path(printed)


def resolve(
    parts: Sequence[Part], root: Table, lookup: Lookup | None, serves: Serves = ()
) -> Path:
    """Raises Error for what the schema lacks, and for what the caller does not serve."""
    steps: list[Step] = []
    for name, subscript in parts:
        table = table_below(steps, "items" in serves) if steps else root
        steps.append(step := step_named(table, name, lookup, serves))
        if subscript is not None:
            steps[-1] = Step(step.field, _checked(steps, subscript, serves), *step[2:])
    return Path(steps)


def table_below(steps: Sequence[Step], through_items: bool = False) -> Table:
    """The message that the last step leads into."""
    field, subscript, _, packed = steps[-1]
    if packed is None and field.kind != "message":
        raise NoSuchField(f"{Path(steps)} is not a message, so must come last")
    if subscript is None and not (field.singular or through_items):
        lack = "an index" if field.repeated else "a key, such as ['a'],"
        raise Error(f"{Path(steps)} needs {lack} before the path goes on")
    return table_of(packed or field.cls)


def step_named(table: Table, name: str, lookup: Lookup | None, serves: Serves) -> Step:
    if field := table.by_name.get(name):
        return Step(field)
    if name[0] == "[" and lookup is not None:
        if table.full_name == ANY:
            if "any" not in serves:
                raise Error(f"{name}: this path cannot take the message in an Any")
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


def _checked(steps: Sequence[Step], subscript: Any, serves: Serves) -> Any:
    field = steps[-1].field
    if "subscript" not in serves:
        raise Error(f"{Path(steps)}: this path cannot take an index or a key")
    if field.singular:
        raise Error(f"{Path(steps)}: only a list or a map takes a subscript")
    kind = int if field.entry is None else type(field.entry.fields[0].default)
    if isinstance(subscript, Bare):
        subscript = subscript.read_as(kind)
    if type(subscript) is not kind:
        raise Error(f"{Path(steps)} takes a subscript of {kind.__name__}")
    return subscript
