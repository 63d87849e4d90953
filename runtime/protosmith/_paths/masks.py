"""A `FieldMask`'s paths in a schema: their fields, copying by them, and finding them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from .._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    EncodeError,
    Error,
    Field,
    Table,
    brief,
    no_such_field,
    plain_or_same,
    table_of,
)
from .._engine import engine, in_extension_ranges, same_floats, same_unknown
from .._messages import Message
from . import mask_syntax
from .mask_syntax import Segment, Segments
from .path import EVERY, Step, table_below

# In JSON these are single values, so servers take no paths into them.
_SINGLE_VALUES = tuple(
    f"protosmith.wkt.google.protobuf.{name}_pb"
    for name in ("any", "duration", "field_mask", "struct", "timestamp", "wrappers")
)
_STRUCT, _VALUE = "google.protobuf.Struct", "google.protobuf.Value"

Route = list[Step]
# The fields that lead to a message, and the one that is copied whole from it.
_Chain = tuple[tuple[Field, ...], Field]

# Masks come from clients, so a class remembers only so many paths, and only short ones.
_MOST_PATHS, _LONGEST_PATH = 256, 200
# Paths may overlap, so past this many deep copies one of the whole source serves all.
_MOST_COPIES = 8


def resolve(paths: list[str], cls: type[Message]) -> list[Route]:
    """The steps along each path. `*` alone has none."""
    return mask_syntax.each(paths, lambda path: _route(path, table_of(cls)))


def mask_tree(paths: list[str], cls: type[Message]) -> dict[Any, Any] | None:
    """The paths as nested dicts, by field name, key or EVERY. None is all of a value."""
    root: dict[Any, Any] = {}
    for route in resolve(paths, cls):
        # No message that was read goes deeper.
        steps = _to_whole_value(route[: DEFAULT_DEPTH + 1])
        pairs = [(field.name, part) for field, part, _, _ in steps]
        *way, last = ["", *(key for pair in pairs for key in pair if key is not None)]
        node = root
        for key in way:
            if (node := node.setdefault(key, {})) is None:
                break
        else:
            node[last] = None
    return root.get("", {})  # type: ignore[no-any-return]


def _to_whole_value(route: Route) -> Route:
    """A path into a wrapper or a Timestamp stands for that value. A Struct has keys."""
    for end, (field, part, _, _) in enumerate(route):
        if field.kind == "message" and field.cls.__module__ in _SINGLE_VALUES:
            if all(step.subscript is None for step in route[end + 1 :]):
                return [*route[:end], Step(field, None if part is EVERY else part)]
    return route


def respelled_path(
    path: str,
    cls: type[Message],
    names: Callable[[Table], dict[str, Field]],
    suggest: bool = True,
) -> str:
    """A path whose fields go by any of `names`, under their schema names.

    Keys stay as they are. `suggest` puts the nearest name in an error, which is slow.
    """
    spelled: list[str] = []
    segments = mask_syntax.parse(path)
    _route(segments, table_of(cls), names, spelled, suggest)
    stars = path[len(".".join(segment.spelling for segment in segments)) :]
    return ".".join(spelled) + stars


def _route(
    path: Segments,
    root: Table,
    names: Callable[[Table], dict[str, Field]] = lambda table: table.by_name,
    spelled: list[str] | None = None,
    suggest: bool = True,
) -> Route:
    route: Route = []
    segments = iter(path)
    for segment in segments:
        table = table_below(route) if route else root
        name = segment.spelling
        if table.full_name in (_STRUCT, _VALUE) and name not in table.by_name:
            route += _steps_to_key(table, segment)
        elif field := names(table).get(name):
            inner = None if field.singular else next(segments, None)
            route.append(Step(field, None if inner is None else _part(field, inner)))
            name = field.name if inner is None else f"{field.name}.{inner.spelling}"
        else:
            raise no_such_field(table, name, table.by_name if suggest else ())
        if spelled is not None:
            spelled.append(name)
    return route


def _steps_to_key(table: Table, key: Segment) -> Route:
    """A Struct's keys are named as its JSON shows them, without the fields between."""
    if table.full_name == _VALUE:
        field = table.by_name["struct_value"]
        return [Step(field), *_steps_to_key(table_of(field.cls), key)]
    return [Step(table.by_name["fields"], _part(table.by_name["fields"], key))]


def _part(field: Field, segment: Segment) -> object:
    text = segment.text
    if text is None:
        return EVERY
    if field.entry is None:
        raise Error(f"{field.name!r} is a list, so must come last or before '*'")
    key_field = field.entry.fields[0]
    if not segment.spelling:
        raise Error("an empty key needs backticks")
    if key_field.kind == "string":
        return key_field.convert(text)
    if key_field.kind == "bool" and text in ("true", "false"):
        return text == "true"
    if key_field.kind != "bool" and re.fullmatch("0|-?[1-9][0-9]{0,19}", text):
        return key_field.convert(int(text))
    raise Error(f"{field.name!r} has keys of {key_field.kind}, not {brief(text)}")


def apply(paths: list[str], source: Any, target: Any) -> None:
    """Copy what the paths name. All is read first, since the two may share children."""
    chains = _chains(paths, type(target))
    if chains is None or (len(chains) > _MOST_COPIES and _copies_much(chains)):
        routes = resolve(paths, type(target))
        copy = engine.clone(source)
        for route in routes:
            _move(route, copy, target)
        return
    copies = []
    for parents, field in chains:
        theirs, present = source, 0
        for parent in parents:
            if (theirs := getattr(theirs, parent.attribute)) is None:
                theirs = parents[-1].cls()
                break
            present += 1
        value = getattr(theirs, field.attribute)
        if value is not None and (field.kind == "message" or not field.singular):
            value = _copied(field, value)
        copies.append((parents, present, field, value))
    for parents, present, field, value in copies:
        ours = target
        for parent in parents:
            if (child := getattr(ours, parent.attribute)) is None:
                if present <= 0:
                    break
                setattr(ours, parent.attribute, child := parent.cls())
            ours = child
            present -= 1
        else:
            setattr(ours, field.attribute, value)


def _chains(paths: list[str], cls: type[Message]) -> list[_Chain] | None:
    """The fields along each path, or None if any path has a key or a `*`."""
    derived = table_of(cls).derived
    try:
        known = derived[_chains]
        return [known[path] for path in paths]
    except (KeyError, TypeError):
        known = derived.setdefault(_chains, {})
    chains = []
    for path, route in zip(paths, resolve(paths, cls)):
        if not route or any(step.subscript is not None for step in route):
            return None
        *parents, field = (step.field for step in route)
        chains.append(chain := (tuple(parents), field))
        if len(known) >= _MOST_PATHS:
            known.clear()
        if type(path) is str and len(path) <= _LONGEST_PATH:
            known[path] = chain
    return chains


def _copies_much(chains: list[_Chain]) -> bool:
    deep = sum(field.kind == "message" or not field.singular for _, field in chains)
    return deep > _MOST_COPIES


def _copied(field: Field, value: Any) -> Any:
    """A deep copy of a field's message, list or dict, as `clone` would make it."""
    if field.singular:
        return engine.clone(value)
    if value and field.kind != "message":
        elements = value if field.repeated else value.values()
        # Scalars that all have their plain form's type need no converting.
        plain = {type(plain_or_same(field, first)) for first in islice(elements, 1)}
        if plain.issuperset(map(type, elements)):
            return value.copy()
    if field.repeated:
        return [_copied_element(field, element) for element in value]
    return {key: _copied_element(field, item) for key, item in value.copy().items()}


def _copied_element(field: Field, value: Any) -> Any:
    if field.kind != "message":
        return plain_or_same(field, value)
    return engine.clone(value) if issubclass(type(value), field.cls) else value


def _move(route: Route, source: Any, target: Any) -> None:
    """Give `target` the very values that `source` has at the end of a route."""
    if not route:
        engine.assign(target, source)
        return
    pairs = [(source, target)]
    for step in route[:-1]:
        pairs = [pair for parents in pairs for pair in _children(step, *parents)]
    field, part, _, _ = route[-1]
    for source, target in pairs:
        theirs = getattr(source, field.attribute)
        if part is None:
            setattr(target, field.attribute, theirs)
        elif part in theirs:
            getattr(target, field.attribute)[part] = theirs[part]
        else:
            getattr(target, field.attribute).pop(part, None)


def _children(step: Step, source: Any, target: Any) -> Iterator[tuple[Any, Any]]:
    """The messages that a step leads to. Where one side has none, it gets an empty one."""
    field, part, _, _ = step
    theirs, ours = getattr(source, field.attribute), getattr(target, field.attribute)
    if field.singular:
        if ours is None and theirs is not None:
            setattr(target, field.attribute, ours := field.cls())
        if ours is not None:
            yield theirs or field.cls(), ours
    elif field.repeated:
        ours += [field.cls() for _ in range(len(theirs) - len(ours))]
        yield from zip(theirs, ours)
        yield from ((field.cls(), child) for child in ours[len(theirs) :])
    else:
        for key in theirs | ours if part is EVERY else [part]:
            if key in theirs or key in ours:
                yield theirs.get(key) or field.cls(), ours.setdefault(key, field.cls())


def changes(before: Message, after: Message) -> list[str]:
    """The paths of the fields that differ, in order."""
    if not _same_extensions(before, after):
        # No path names an extension.
        return ["*"]
    paths = []
    pending = [("", before, after, DEPTH_CEILING)]
    while pending:
        prefix, left, right, depth = pending.pop()
        if depth < 0:
            raise EncodeError(TOO_DEEP_TO_WALK)
        for field in table_of(type(left)).fields:
            ours = getattr(left, field.attribute)
            theirs = getattr(right, field.attribute)
            if ours is theirs:
                continue
            if _differ_only_in_fields(field, ours, theirs):
                pending.append((f"{prefix}{field.name}.", ours, theirs, depth - 1))
            elif not _same(field, ours, theirs):
                paths.append(prefix + field.name)
    return sorted(paths)


def _same_extensions(before: Message, after: Message) -> bool:
    table = table_of(type(before))
    if not table.extension_ranges:
        return True
    ours, theirs = engine.get_unknown(before), engine.get_unknown(after)
    return same_unknown(
        table, in_extension_ranges(table, ours), in_extension_ranges(table, theirs)
    )


def _differ_only_in_fields(field: Field, ours: Any, theirs: Any) -> bool:
    """Whether paths into two children can name all that differs between them."""
    if field.kind != "message" or not field.singular or ours is None or theirs is None:
        return False
    if field.cls.__module__ in _SINGLE_VALUES:
        return False
    unknown = engine.get_unknown(ours), engine.get_unknown(theirs)
    return same_unknown(table_of(field.cls), *unknown)


def _same(field: Field, ours: Any, theirs: Any) -> bool:
    if field.kind not in ("float", "double") or ours is None or theirs is None:
        return bool(ours == theirs)
    if field.singular:
        return same_floats(field, ours, theirs)
    if len(ours) != len(theirs):
        return False
    if field.repeated:
        return all(same_floats(field, *pair) for pair in zip(ours, theirs))
    return all(k in theirs and same_floats(field, ours[k], theirs[k]) for k in ours)
