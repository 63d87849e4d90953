"""How the native engine turns columns into wire bytes, decided from their types.

It takes what is plainly valid. Any other value declines its batch to to_messages.py,
which has the rules and words the errors.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .._core import Error, Field, Table, table_of
from .._engine import native
from . import casts
from .batches import encoded
from .columns import TICKS, TYPES, is_binary, well_known_form, wrapped
from .members import Members
from .nesting import Array
from .times import time_kind
from .values import TEXTS, plain

_MOST_REMEMBERED = 16
_MOST_LEVELS = 32
_MOST_ONEOFS = 64
# The bytes of each offset.
_BINARIES: dict[object, int] = {pa.binary(): 4, pa.large_binary(): 8}
_STRINGS: dict[object, int] = {pa.string(): 4, pa.large_string(): 8, **_BINARIES}
_LISTS: dict[type, int] = {pa.ListType: 4, pa.MapType: 4, pa.LargeListType: 8}


class Reading(enum.IntEnum):
    """As in native/arrow/import.h."""

    NULLS = 0
    NOTHING = 1
    NUMBER = 2
    BYTES = 3
    TIMESTAMP = 4
    DURATION = 5
    WRAPPER = 6
    STRUCT = 7
    LIST = 8
    FIXED_LIST = 9


class Plan(NamedTuple):
    """An array, as native/arrow/import.c reads it once `cast` has been applied."""

    reading: Reading
    number: int
    size: int = 0
    children: tuple[Any, ...] = ()
    cast: casts.Cast | None = None
    # Among the children of its parent's array.
    position: int = 0
    oneof: int = -1
    # Of an extension: a message class that has it as a field.
    holder: type | None = None


class RowPlan:
    """For the rows of one struct type."""

    def __init__(
        self, table: Table, held: pa.DataType, members: Members, ignore_unknown: bool
    ) -> None:
        self.held, self.ignore_unknown, self._cls = held, ignore_unknown, table.cls
        planner = _Planner(members, ignore_unknown)
        self._root = planner.struct(table, 0, held, 0)
        self._is_canonical = planner.is_canonical
        self.uses_registry = planner.uses_registry

    def rows(self, array: Array, decodes: bool) -> Iterable[Any] | None:
        """Messages or their encodings, or None to decline."""
        root = self._root
        if not native or root.reading != Reading.STRUCT:
            return None
        try:
            if root.cast:
                array = root.cast(array)
            _, capsule = array.__arrow_c_array__()
        except (pa.ArrowException, Error):
            return None
        if (records := native.import_rows(capsule, self._cls, root)) is None:
            return None
        messages = map(self._cls.decode, records)
        if self._is_canonical:
            # A message that is dropped before the next is made costs far less.
            return messages if decodes else records
        try:
            return [*messages] if decodes else [*map(encoded, messages)]
        except Error:
            return None


def native_rows(
    table: Table,
    columns: dict[str, Array],
    members: Members,
    ignore_unknown: bool,
    *,
    decodes: bool,
) -> Iterable[Any] | None:
    """The columns' rows as messages or as wire bytes, or None to decline."""
    if not (native and columns):
        return None
    try:
        array = pa.StructArray.from_arrays([*columns.values()], [*columns])
        # This checks each array's ends, and the engine checks the offsets between.
        array.validate()
    except pa.ArrowException:
        return None
    held = array.type
    plans: list[RowPlan] = table.derived.setdefault(RowPlan, [])
    for plan in plans:
        if plan.ignore_unknown == ignore_unknown and plan.held.equals(
            held, check_metadata=True
        ):
            return plan.rows(array, decodes)
    plan = RowPlan(table, held, members, ignore_unknown)
    if not plan.uses_registry:
        table.derived[RowPlan] = [plan, *plans][:_MOST_REMEMBERED]
    return plan.rows(array, decodes)


class _Planner:
    def __init__(self, members: Members, ignore_unknown: bool) -> None:
        self._members, self._ignore_unknown = members, ignore_unknown
        # Whether the bytes are sure to be valid, and as the encoder would write them.
        self.is_canonical = True
        self.uses_registry = False

    def struct(self, table: Table, number: int, held: Any, level: int) -> Plan:
        known, names = self._members.of(table), [member.name for member in held]
        self.uses_registry |= any(name.startswith("[") for name in names)
        used = [(n, known[name]) for n, name in enumerate(names) if name in known]
        fields = {field for _, field in used}
        oneofs = [*{field.oneof for field in fields if field.oneof}]
        if (
            len(fields) < len(used)
            or (len(used) < len(names) and not self._ignore_unknown)
            or len(oneofs) > _MOST_ONEOFS
            or level > _MOST_LEVELS
        ):
            return Plan(Reading.NOTHING, number)
        own, extensions = [], []
        for position, field in used:
            plan = self._column(field, held[position].type, level + 1)
            oneof = oneofs.index(field.oneof) if field.oneof else -1
            if extension := self._members.extensions.get(field):
                # Setting one encodes its messages, which has rules of its own.
                if field.kind == "message":
                    plan = Plan(Reading.NOTHING, field.number)
                plan = plan._replace(position=position, holder=extension._holder)
                extensions.append(plan)
                self.is_canonical = False
            else:
                own.append(plan._replace(position=position, oneof=oneof))
        own.sort(key=lambda plan: plan.number)
        return _parent(Reading.STRUCT, number, 0, [*own, *extensions])

    def _column(self, field: Field, held: Any, level: int) -> Plan:
        if field.singular or pa.types.is_null(held):
            return self._value(field, held, level)
        if isinstance(held, pa.FixedSizeListType):
            reading, size = Reading.FIXED_LIST, held.list_size
        elif type(held) in _LISTS:
            reading, size = Reading.LIST, _LISTS[type(held)]
        else:
            return Plan(Reading.NOTHING, field.number)
        plan_items = self._entries if field.entry else self._value
        items = plan_items(field, held.field(0).type, level)
        return _parent(reading, field.number, size, [items])

    def _entries(self, field: Field, held: Any, level: int) -> Plan:
        if not (field.entry and pa.types.is_struct(held) and held.num_fields == 2):
            return Plan(Reading.NOTHING, field.number)
        positions = (1, 0) if held[1].name == "key" else (0, 1)
        halves = [
            self._value(half, held[position].type, level)._replace(position=position)
            for half, position in zip(field.entry.fields, positions)
        ]
        return _parent(Reading.STRUCT, field.number, 0, halves)

    def _value(self, field: Field, held: Any, level: int) -> Plan:
        if pa.types.is_null(held):
            return Plan(Reading.NULLS, field.number)
        if isinstance(held, (pa.DictionaryType, pa.RunEndEncodedType)):
            return self._encoded(field, held.value_type, level)
        if field.kind != "message":
            return _scalar(field, held)
        if isinstance(held, pa.StructType):
            return self.struct(table_of(field.cls), field.number, held, level)
        form, kind = well_known_form(field), time_kind(field)
        if form == "wrapper":
            inner = _scalar(wrapped(field), held)
            return Plan(Reading.WRAPPER, field.number, 0, (inner,), inner.cast)
        if form and getattr(pa.types, f"is_{form}")(held):
            return Plan(Reading[form.upper()], field.number, TICKS[held.unit])
        if kind == "date" and held == pa.date32():
            plan = self._value(field, casts.DATE_PARTS, level)
            return plan._replace(cast=casts.in_turn(casts.date_parts, plan.cast))
        if form or not is_binary(held):
            return Plan(Reading.NOTHING, field.number)
        self.is_canonical = False
        cast = None if held in _BINARIES else casts.as_binary
        return Plan(Reading.BYTES, field.number, _BINARIES.get(held, 8), cast=cast)

    def _encoded(self, field: Field, held: Any, level: int) -> Plan:
        """`held` is the type of the values in a dictionary or in runs."""
        is_wrapper = field.kind == "message" and well_known_form(field) == "wrapper"
        kind = (wrapped(field) if is_wrapper else field).kind
        is_category = held in TEXTS and kind not in ("string", "enum")
        is_special = isinstance(held, (pa.BaseExtensionType, pa.DictionaryType))
        if is_category or is_special or pa.types.is_nested(held):
            return Plan(Reading.NOTHING, field.number)
        # `plain` gives the large kinds.
        if held in TEXTS:
            held = pa.large_string()
        elif held in (pa.binary(), pa.binary_view()):
            held = pa.large_binary()
        plan = self._value(field, held, level)
        return plan._replace(cast=casts.in_turn(plain, plan.cast))


def _parent(reading: Reading, number: int, size: int, children: Sequence[Plan]) -> Plan:
    cast = casts.of_children([(child.position, child.cast) for child in children])
    return Plan(reading, number, size, tuple(children), cast)


def _scalar(field: Field, held: pa.DataType) -> Plan:
    kind = field.kind
    if isinstance(held, pa.BaseExtensionType):
        return Plan(Reading.NOTHING, field.number)
    if kind in ("string", "bytes"):
        if size := (_STRINGS if kind == "string" else _BINARIES).get(held):
            return Plan(Reading.BYTES, field.number, size)
    elif held == TYPES[kind] or (kind == "float" and held == pa.float64()):
        return Plan(Reading.NUMBER, field.number, held.bit_width // 8)
    if found := casts.scalar_cast(field, held):
        return _scalar(field, found[0])._replace(cast=found[1])
    return Plan(Reading.NOTHING, field.number)
