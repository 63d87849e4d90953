"""A message class's resolved fields, built on its first use and read by every codec."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .. import _upward
from . import wire_format as wire
from .checks import converter, refuse_class
from .declarations import STORED, Declaration, FieldSpec, field
from .enums import Enum
from .threads import locks

if TYPE_CHECKING:
    from .._upward import Message, UserType

_ZEROS = {"double": 0.0, "float": 0.0, "bool": False, "string": "", "bytes": b""}


class Field:
    """One field or extension. For a map, `kind` and `cls` describe its values."""

    def __init__(self, owner: str, attribute: str, spec: FieldSpec) -> None:
        option = spec.options.get
        # The stored value's attribute, and the user's. They differ if the field converts.
        self.attribute = self.public = attribute
        self.user_type: UserType | None = None
        # Where the engine reads the value, which a patched attribute does not hide.
        self.slot = attribute
        self.name: str = option("name", attribute)
        self.json_name: str = option("json_name", json_name(self.name))
        self.owner = owner
        self.number = spec.number
        # The message or enum class, or None for a scalar.
        self.cls: Any = spec.link()
        self.kind = spec.type if isinstance(spec.type, str) else _kind_of(self.cls)
        self.repeated: bool = option("repeated", False)
        self.required: bool = option("required", False)
        self.delimited: bool = option("delimited", False)
        self.verified: bool = option("verified", True)
        self.redacted: bool = option("redacted", False)
        self.closed: bool = self.kind == "enum" and self.cls._closed
        self.oneof: Oneof | None = None
        # A map's entries are read as messages of two fields: the key and the value.
        self.entry = _entry_table(owner, spec) if option("key") else None
        self.singular = not self.repeated and self.entry is None
        # Such a field is a plain slot, which `object.__setattr__` writes unchecked.
        self.in_slot = (
            self.singular
            and self.kind not in ("message", "bytes")
            and not option("oneof")
        )
        self.wire_type = self._wire_type()
        self.packable = self.repeated and self.kind not in (
            "string",
            "bytes",
            "message",
        )
        self.packed: bool = self.packable and option("packed", True)
        self.has_presence = self.singular and (
            self.kind == "message"
            or self.required
            or bool(option("optional") or option("oneof"))
        )
        # What reflection reads when a singular field is unset, and what its attribute does.
        self.default = self._default(option("default"))
        self.initial = None if self.has_presence else self.default
        # Returns one element or singular value in its plain form, or raises.
        self.convert = converter(self)

    def _wire_type(self) -> int:
        if self.entry is not None:
            return wire.LENGTH
        return wire.START_GROUP if self.delimited else wire.WIRE_TYPES[self.kind]

    def _default(self, declared: Any) -> Any:
        if self.kind == "message" or not self.singular:
            return None
        if self.kind == "enum":
            return next(iter(self.cls)) if declared is None else self.cls(declared)
        if declared is None:
            return _ZEROS.get(self.kind, 0)
        if self.kind in ("float", "double"):
            # Infinities and NaN have no literal, so they are declared as text.
            value = float(declared)
            return wire.round_float(value) if self.kind == "float" else value
        return declared


class Oneof:
    def __init__(self, owner: str, attribute: str, name: str) -> None:
        self.owner = owner
        self.attribute = self.public = attribute
        self.slot = attribute
        self.name = name
        self.members: dict[str, Field] = {}


class Table:
    """The fields of a message, or of a map entry, which has no `cls`."""

    def __init__(
        self, full_name: str, fields: Iterable[Field], oneofs: Sequence[Oneof] = ()
    ) -> None:
        self.cls: Any = None
        self.full_name = full_name
        self.name = full_name.rpartition(".")[2]
        self.declared = list(fields)
        self.fields = sorted(self.declared, key=lambda f: f.number)
        self.oneofs = oneofs
        self.by_name = {f.name: f for f in self.fields}
        self.by_number = {f.number: f for f in self.fields}
        self.by_attribute: dict[str, Field | Oneof] = {
            **{f.attribute: f for f in self.fields},
            **{o.attribute: o for o in oneofs},
        }
        self.by_public = {t.public: t for t in self.by_attribute.values()}
        self.required = [f for f in self.fields if f.required]
        self.message_set = False
        self.extension_ranges: Sequence[tuple[int, int]] = ()
        self.reserved_names: Sequence[str] = ()
        # Extensions from the message's own file, which decoding validates.
        self.extensions: dict[int, Field] = {}
        # Each codec keeps what it derives from the table here, so it dies with the class.
        self.derived: dict[object, Any] = {}


def json_name(name: str) -> str:
    """The JSON name of a field that does not declare one."""
    first, *rest = name.split("_")
    return first + "".join(part[:1].upper() + part[1:] for part in rest)


def table_of(cls: type[Message]) -> Table:
    try:
        declaration = cls._declaration
    except AttributeError:
        refuse_class(cls)
    return declaration.table or _resolve(declaration)


def stored_builder(cls: type[Message]) -> Callable[..., Any]:
    """The constructor, for code that names the fields and has the schema's values."""
    table = table_of(cls)
    if table.by_public.keys() == table.by_attribute.keys():
        return cls
    names = table.by_public
    return lambda **given: cls(**{names[n].attribute: v for n, v in given.items()})


def stored_field(message: Message, name: str) -> Any:
    """The schema's value of a field, by its name."""
    return getattr(message, table_of(type(message)).by_name[name].attribute)


def _resolve(declaration: Declaration) -> Table:
    with locks.set_up:
        if declaration.table is None:
            declaration.table = _build(declaration)
        return declaration.table


def _build(declaration: Declaration) -> Table:
    owner = declaration.full_name.rpartition(".")[2]
    oneofs = {
        spec.name or attribute: Oneof(owner, attribute, spec.name or attribute)
        for attribute, spec in declaration.oneofs.items()
    }
    fields = []
    for attribute, spec in declaration.fields.items():
        fields.append(member := Field(owner, attribute, spec))
        if "oneof" in spec.options:
            member.oneof = oneofs[spec.options["oneof"]]
            member.oneof.members[member.name] = member
        if "as_type" in spec.options:
            _give_user_type(member, declaration.full_name, spec)
    table = Table(declaration.full_name, fields, list(oneofs.values()))
    table.cls = declaration.cls
    table.message_set = declaration.message_set
    table.extension_ranges = declaration.extension_ranges
    table.reserved_names = declaration.reserved_names
    if declaration.extension_ranges and declaration.file is not None:
        for extension in declaration.file.extensions.values():
            if extension.extendee is declaration.cls:
                table.extensions[extension.number] = extension._field
    return table


def _give_user_type(member: Field, message: str, spec: FieldSpec) -> None:
    member.user_type = _upward.user_types.UserType(member, message, spec.options)
    for target in (member, member.oneof or member):
        target.attribute = target.slot = STORED + target.public


def _kind_of(cls: type) -> str:
    return "enum" if issubclass(cls, Enum) else "message"


def _entry_table(owner: str, spec: FieldSpec) -> Table:
    verified = spec.options.get("verified", True)
    key = field(1, spec.options["key"], optional=True, verified=verified)
    value = field(2, spec.type, optional=True, verified=verified)
    return Table("entry", [Field(owner, "key", key), Field(owner, "value", value)])
