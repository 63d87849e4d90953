"""Extensions: typed access to records that a message keeps beside its unknown fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    DecodeError,
    EncodeError,
    Field,
    FieldSpec,
    cached,
    checked,
    depth_limit,
    locks,
    within,
    wrong_type,
)
from .._core import field as declare_field
from .._engine import (
    ExtensionRecords,
    LiveValue,
    Reach,
    engine,
    from_holder,
    live_records,
    note_extension,
    reach_of,
)
from .extension_storage import (
    RecordsByPath,
    make_live,
    store_records,
    stored_records,
    take_records,
)
from .message import Message
from .wrappers import unwrapped

if TYPE_CHECKING:
    from .._upward import File, View

_M = TypeVar("_M", bound=Message, contravariant=True)
_V = TypeVar("_V")


class Extension(Generic[_M, _V]):
    """A field of type `_V` that another declaration adds to message `_M`."""

    __module__ = "protosmith"

    _file: File
    # It is of another output folder than its message, as a custom option is.
    _is_foreign = False

    def __init__(
        self, full_name: str, extendee: Callable[[], Any], spec: FieldSpec
    ) -> None:
        self.full_name = full_name
        self.number = spec.number
        self._extendee = extendee
        self._spec = spec

    @cached
    def extendee(self) -> type[Message]:
        """The message class that this extends."""
        cls: type[Message] = self._extendee()
        return cls

    def get(self, message: _M | View[_M], *, max_depth: int = DEFAULT_DEPTH) -> _V:
        """Return the value, or the default when it is not set.

        A message or list is the message's own, so an edit of it is kept. That holds for
        the default too, which counts as set once it is not empty.

        Args:
            message: The extended message. From a view, the value is read-only.
            max_depth: The deepest nesting to accept in the value.

        Raises:
            DecodeError: The value's bytes do not parse.
        """
        plain, depth = self._extended(unwrapped(message)), depth_limit(max_depth)
        if self._is_editable:
            value = self._live(plain, depth).holder.value
            if plain is not message:
                value = message._read_only(self._field, value)  # type: ignore[union-attr]
        elif (value := self._parse(self._split(plain)[0], depth)) is None:
            value = self._field.default
        return value  # type: ignore[no-any-return]

    def has(self, message: _M | View[_M]) -> bool:
        """Whether the value is set. A repeated one is set when it is not empty."""
        plain = self._extended(unwrapped(message))
        live = self._found(plain)
        if live and self._field.repeated:
            return bool(live.holder.value)
        own = self._split(plain)[0]
        if own and (self._field.closed or self._field.packable):
            return self._parse(own, 0) not in (None, [])
        return bool(own) or (live is not None and live.is_edited(own))

    def set(self, message: _M, value: _V, *, max_depth: int = DEFAULT_DEPTH) -> None:
        """Store a value in place of any earlier one, as assigning a field does.

        Args:
            message: The extended message.
            value: A message or list that needs no converting is kept, not copied.
            max_depth: The deepest nesting to allow in the value.

        Raises:
            TypeError: The value is of the wrong type.
            ValueError: The value is out of range.
            EncodeError: The value is nested too deeply.
        """
        self._extended(message)
        holder = self._holder(value=checked(self._field, value))
        data = self._encoded(holder, depth_limit(max_depth))
        if self._is_editable and value is not None:
            given = LiveValue(self, holder, is_given=True)
            self._replace(message, self._records.placeholder, given)
        else:
            self._replace(message, data)

    def clear(self, message: _M) -> None:
        """Unset the value, leaving its old message or list as it is."""
        self._replace(self._extended(message), b"")

    def __repr__(self) -> str:
        return f"<Extension {self.full_name} = {self.number}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Extension._find, (self._file, self.full_name)

    @staticmethod
    def _find(file: File, full_name: str) -> Extension[Any, Any]:
        return file.extensions[full_name]

    # Pickles name this function, so they must use the class's public module.
    _find.__func__.__module__ = "protosmith"  # type: ignore[attr-defined]

    def _adopt(self, file: File) -> None:
        self._file = file
        self._spec.link()
        self.extendee = self._extendee()
        home = self.extendee._declaration.file or file
        self._is_foreign = home.folder is not file.folder
        note_extension(self, is_known=not self._is_foreign)

    @cached
    def _field(self) -> Field:
        owner = self.extendee._declaration.full_name.rpartition(".")[2]
        field = Field(owner, "value", self._spec)
        field.name = field.json_name = f"[{self.full_name}]"
        return field

    @cached
    def _is_editable(self) -> bool:
        return self._field.repeated or self._field.kind == "message"

    @cached
    def _reach(self) -> Reach:
        return reach_of(self._spec.link())

    @property
    def _is_set_item(self) -> bool:
        return self.extendee._declaration.message_set

    @cached
    def _records(self) -> ExtensionRecords:
        return ExtensionRecords(self._field, self._is_set_item)

    @cached
    def _holder(self) -> Any:
        """A message class with this one field, so that the engines do the work."""
        return _class_of({"value": self._held_spec()})

    def _held_spec(self) -> Any:
        options = self._spec.options | {"name": self._field.name}
        return declare_field(self._records.held_number, self._spec.type, **options)

    @staticmethod
    def _class_with(extensions: list[Extension[Any, Any]]) -> Any:
        return _class_of({f"value_{e.number}": e._held_spec() for e in extensions})

    def _extended(self, message: Any) -> Message:
        if not isinstance(message, self.extendee):
            error = wrong_type(self.extendee.__qualname__, message)
            raise TypeError(f"{self.full_name}: {error._bare_reason()}")
        return message

    def _decoded(self, own: bytes, depth: int) -> Any:
        try:
            return engine.decode(self._holder, own, depth)
        except DecodeError as error:
            raise within(from_holder(error), self._field.owner) from None

    def _parse(self, own: bytes, depth: int) -> Any:
        """The value in this extension's records, or None."""
        return self._decoded(own, depth).value

    def _opened(self, own: bytes, depth: int) -> Any:
        """A holder of the message or list in these records, or of an empty one."""
        holder = self._decoded(own, depth)
        if holder.value is None:
            holder.value = engine.blank(self._field.cls)
        return holder

    def _taken_apart(self, own: bytes) -> tuple[Message, RecordsByPath]:
        """A holder with no extensions inside its value, and the records taken from it."""
        holder = self._decoded(own, DEPTH_CEILING)
        return holder, take_records(holder) if self._reach.extendable else {}

    def _encoded(self, holder: Message, depth: int) -> bytes:
        """The records that the extended message has for a holder's value."""
        try:
            return self._records.from_holder(engine.encode(holder, True, False, depth))
        except EncodeError as error:
            raise within(from_holder(error), self._field.owner) from None

    def _split(self, message: Message) -> tuple[bytes, bytes]:
        """The stored records of this extension, and all the others."""
        self._settle_rivals(message)
        return self._records.split(stored_records(message))

    def _found(self, message: Message) -> LiveValue | None:
        self._settle_rivals(message)
        records = live_records(message)
        return None if records is None else records.values.get(self)

    def _live(self, message: Message, depth: int) -> LiveValue:
        if found := self._found(message):
            return found
        own = self._split(message)[0]
        as_read = own or self._records.held_default
        return make_live(message, LiveValue(self, self._opened(own, depth), as_read))

    def _settle_rivals(self, message: Message) -> None:
        """Store an edit that was made through another declaration of this number."""
        records = live_records(message)
        if records is None:
            return
        same = [v for e, v in records.values.copy().items() if e.number == self.number]
        if any(
            v.extension is not self and v.is_edited(records.stored(v)) for v in same
        ):
            encodings = [value.encoding() for value in same]
            data = records.spliced(same, encodings, False)
            foreign = [e for e in records.introduced() if e.number == self.number]
            store_records(message, data, self.number, foreign=foreign[:1])

    def _replace(self, message: Message, own: bytes, *given: LiveValue) -> None:
        """Store this extension's new records, and let go of its old live value."""
        foreign = [self] if own and self._is_foreign else []
        # Another thread may be reading or setting another extension of the message.
        with locks.set_up:
            rest = self._split(message)[1]
            store_records(message, rest + own, self.number, given, foreign)


def _class_of(fields: dict[str, Any]) -> Any:
    return type(Message)("Holder", (Message,), fields, name="Holder")  # type: ignore[misc]


def extension(
    full_name: str, extendee: Callable[[], object], field: Any, /, **_later: object
) -> Any:
    """Declare an extension. Generated code calls this."""
    return Extension(full_name, extendee, field)
