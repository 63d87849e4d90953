"""Hypothesis strategies for messages."""

from __future__ import annotations

import math
from typing import Any, TypeVar

from . import wkt
from ._core import (
    INTEGER_RANGES,
    Field,
    Oneof,
    Table,
    needs_extra,
    suggestion,
    table_of,
)
from ._messages import (
    BILLION,
    FIRST_SECOND,
    LAST_SECOND,
    LONGEST_DURATION,
    Message,
    as_instance,
)
from ._user_types import by_stored_value, has_user_types

with needs_extra("testing", "protosmith.testing"):
    from hypothesis import strategies as st
    from hypothesis.errors import InvalidArgument

__all__ = ["messages"]

_M = TypeVar("_M", bound=Message)
_Strategy = st.SearchStrategy[Any]

# Beyond these only `required` fields get messages, so recursive schemas stay small.
_MOST_MESSAGES = 25
_DEEPEST = 8


def messages(
    cls: type[_M], /, **fields: st.SearchStrategy[Any]
) -> st.SearchStrategy[_M]:
    """A Hypothesis strategy for valid messages, which shrink towards the empty one.

    Args:
        cls: The message class.
        fields: Strategies for some fields or oneofs, which then are always drawn.

    Raises:
        hypothesis.errors.InvalidArgument: A keyword names no field or is not a
            strategy, or the required fields of `cls` never end.

    Example:
        >>> from hypothesis import given, strategies as st
        >>> from protosmith.testing import messages
        >>> from protosmith.wkt import Method
        >>> @given(messages(Method, name=st.just("Get")))
        ... def test_name(method):
        ...     assert method.name == "Get"
        >>> test_name()
    """
    if not (isinstance(cls, type) and issubclass(cls, Message)):
        raise InvalidArgument(f"expected a message class, got {cls!r}")
    table = table_of(cls)
    for name, strategy in fields.items():
        if name not in table.by_public:
            hint = suggestion(name, table.by_public)
            raise InvalidArgument(f"{table.name} has no field {name!r}{hint}")
        if not isinstance(strategy, st.SearchStrategy):
            raise InvalidArgument(f"{name} needs a strategy, such as st.just(value)")
    if not _can_be_complete(table):
        raise InvalidArgument(
            f"no {table.name} is valid: its required fields never end"
        )
    return _whole(cls, fields)


class _Room:
    """How many more messages the one being drawn may hold, and how far down."""

    messages = levels = 0


# Shared within an example, so that the strategies below can be made once and kept.
_ROOM = st.shared(st.builds(_Room), key=_Room)


@st.composite
def _whole(draw: st.DrawFn, cls: type[_M], given: dict[str, _Strategy]) -> _M:
    table = table_of(cls)
    values = dict(_as_stored(table, name, draw(each)) for name, each in given.items())
    room = draw(_ROOM)
    room.messages, room.levels = _MOST_MESSAGES, _DEEPEST
    return as_instance(cls, _message(draw, table, values))


def _as_stored(table: Table, name: str, value: Any) -> tuple[str, Any]:
    """A field that converts takes the schema's value, or else the user's."""
    attribute = table.by_public[name].attribute
    if value is None or not has_user_types(table):
        return attribute, value
    try:
        holder = by_stored_value(lambda: table.cls(**{attribute: value}))
    except (TypeError, ValueError):
        holder = table.cls(**{name: value})
    return attribute, getattr(holder, attribute)


def _message(draw: st.DrawFn, table: Table, given: dict[str, Any]) -> Message:
    if table.cls in _WELL_KNOWN:
        message: Message = draw(_WELL_KNOWN[table.cls])
        return message.__replace__(**given)
    required, optional = _plan(table)
    # One value for each field, and for all the members of a oneof.
    chosen = {
        _owner(field): (field.attribute, value)
        for field, value in (*draw(required), *draw(optional))
        if value is not None
    }
    for name, value in given.items():
        target = table.by_attribute[name]
        if value is not None or isinstance(target, Oneof):
            chosen.pop(_owner(target), None)
    return table.cls(**dict(chosen.values()) | given)  # type: ignore[no-any-return]


@st.composite
def _child(draw: st.DrawFn, field: Field) -> Message | None:
    """None where there is no room."""
    room = draw(_ROOM)
    if min(room.messages, room.levels) <= 0 and not field.required:
        return None
    room.messages -= 1
    room.levels -= 1
    child = _message(draw, table_of(field.cls), {})
    room.levels += 1
    return child


def _owner(target: Field | Oneof) -> Field | Oneof:
    return (target.oneof or target) if isinstance(target, Field) else target


def _plan(table: Table) -> tuple[_Strategy, _Strategy]:
    """The strategies for the required and the optional fields, each with its value."""
    if _plan not in table.derived:
        # Scalars come first, since shrinking tends that way.
        optional = [
            _entry(field)
            for field in sorted(table.fields, key=lambda field: field.kind == "message")
            if not field.required
            and (field.kind != "message" or _can_be_complete(table_of(field.cls)))
        ]
        table.derived[_plan] = (
            st.tuples(*map(_entry, table.required)),
            # As a list, so that shrinking can drop a field together with its value.
            st.lists(st.one_of(optional), max_size=2 * len(optional)),
        )
    return table.derived[_plan]  # type: ignore[no-any-return]


def _entry(field: Field) -> _Strategy:
    element = _child(field) if field.kind == "message" else _scalars(field)
    size = 4 if field.kind == "message" else None
    if field.repeated:
        element = st.lists(element, max_size=size).map(_list_of)
    elif field.entry is not None:
        item = st.tuples(_scalars(field.entry.fields[0]), element)
        element = st.lists(item, max_size=size).map(_dict_of)
    return st.tuples(st.just(field), element)


def _list_of(values: list[Any]) -> list[Any]:
    return [value for value in values if value is not None]


def _dict_of(items: list[tuple[Any, Any]]) -> dict[Any, Any]:
    return {key: value for key, value in items if value is not None}


def _can_be_complete(table: Table, above: tuple[Table, ...] = ()) -> bool:
    """Not if required fields lead back to a message that they started from."""
    below = [table_of(f.cls) for f in table.required if f.kind == "message"]
    return table not in above and all(
        _can_be_complete(t, (*above, table)) for t in below
    )


def _scalars(field: Field) -> _Strategy:
    if field.kind == "enum":
        return st.sampled_from(field.cls)
    return _SCALARS[field.kind]


def _one_nan(number: float) -> float:
    """Only the wire keeps a NaN's sign and payload, and `==` does not see them."""
    return math.nan if math.isnan(number) else number


_SCALARS: dict[str, _Strategy] = {
    **{kind: st.integers(*limits) for kind, limits in INTEGER_RANGES.items()},
    "double": st.floats().map(_one_nan),
    "float": st.floats(width=32).map(_one_nan),
    "bool": st.booleans(),
    "string": st.text(),
    "bytes": st.binary(),
}

_NANOS = st.integers(0, BILLION - 1)
_TIMESTAMPS = st.builds(
    wkt.Timestamp,
    seconds=st.integers(FIRST_SECOND, LAST_SECOND),
    nanos=_NANOS,
)
_DURATIONS = st.builds(
    lambda sign, seconds, nanos: wkt.Duration(
        seconds=sign * seconds, nanos=sign * nanos
    ),
    st.sampled_from([1, -1]),
    st.integers(0, LONGEST_DURATION),
    _NANOS,
)
_JSON: _Strategy = st.recursive(
    st.none()
    | st.booleans()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3)
    | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
_STRUCTS = st.dictionaries(st.text(), _JSON, max_size=4).map(wkt.Struct.from_python)
_PATHS = st.lists(st.sampled_from(["a", "b", "long_name"]), min_size=1, max_size=3)
# These allow less than their fields' types do.
_WELL_KNOWN: dict[type, _Strategy] = {
    wkt.Timestamp: _TIMESTAMPS,
    wkt.Duration: _DURATIONS,
    wkt.Value: _JSON.map(wkt.Value.from_python),
    wkt.ListValue: st.lists(_JSON, max_size=4).map(wkt.ListValue.from_python),
    wkt.Struct: _STRUCTS,
    wkt.FieldMask: st.builds(wkt.FieldMask, paths=st.lists(_PATHS.map(".".join))),
    # Every registry knows these types.
    wkt.Any: st.one_of(
        st.builds(wkt.Empty),
        st.builds(wkt.SourceContext, file_name=st.text()),
        _TIMESTAMPS,
    ).map(wkt.Any.pack),
}
