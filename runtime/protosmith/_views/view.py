"""The base of generated views, and frozen snapshots."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from types import GenericAlias, MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Concatenate,
    Generic,
    NoReturn,
    ParamSpec,
    Self,
    TypeVar,
    overload,
)

from .._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    Buffer,
    Field,
    Writer,
    type_error,
    wrong_type,
)
from .._engine import engine
from .._messages import Message, Shown, Wrapper, offer_to_pprint, shown_call, unwrapped
from .classes import view_class_of, views_beside, wrap
from .fields import read_only, reader
from .hashing import message_hash

_M = TypeVar("_M", bound=Message, covariant=True)
_V = TypeVar("_V", bound="View[Any]")
_P = ParamSpec("_P")
_R = TypeVar("_R")
_F = TypeVar("_F", bound=Callable[..., Any])


def forwarded(
    method: Callable[Concatenate[Any, _P], _R],
) -> Callable[Concatenate[Any, _P], _R]:
    """A view's method that calls its message's, and has the same signature."""
    name = method.__name__

    def call(view: Any, /, *args: _P.args, **options: _P.kwargs) -> Any:
        return getattr(view._message, name)(*args, **options)

    return _named_after(method, call)


def _named_after(method: Callable[..., Any], function: _F) -> _F:
    """Give `help` and `inspect.signature` what the message's own method has."""
    vars(function)["__wrapped__"] = method
    function.__name__ = method.__name__
    function.__qualname__ = f"View.{method.__name__}"
    function.__doc__ = method.__doc__
    return function


class _Parser(Generic[_P]):
    """A class method that parses as the message's does, and returns a view."""

    def __init__(self, method: Callable[_P, Message]) -> None:
        # Not a closure, which could not be pickled for another process.
        parse = partial(_parsed, method.__name__)
        self._function = _named_after(method.__func__, parse)  # type: ignore[attr-defined]

    def __get__(self, view: object, cls: type[_V]) -> Callable[_P, _V]:
        return MethodType(self._function, cls)


def _parsed(name: str, cls: type[_V], /, *args: Any, **options: Any) -> _V:
    return cls(getattr(cls._message_class, name)(*args, **options))


class _Getter:
    """Stands for a field until its first read, so that import builds no tables."""

    __slots__ = ("attribute", "owner")

    def __set_name__(self, owner: type[View[Any]], attribute: str) -> None:
        self.owner = owner
        self.attribute = attribute

    def __get__(self, view: object, cls: type | None = None) -> Any:
        if view is None:
            return self
        read = reader(self.owner._message_class, self.attribute)
        setattr(self.owner, self.attribute, property(read))
        return read(view)


# Marks a view's field or oneof in generated code. It is not a call, since pyright counts
# calls towards the size at which it gives up on a module. It is a descriptor, since
# pylint takes any other object for the field's value.
GETTER: Any = _Getter()


class _ViewType(type):
    def __new__(mcs, title: str, bases: tuple[type, ...], namespace: Any, /) -> Any:
        namespace.setdefault("__slots__", ())
        namespace |= {name: _Getter() for name, v in namespace.items() if v is GETTER}
        cls: Any = super().__new__(mcs, title, bases, namespace)
        for base in namespace.get("__orig_bases__", ()):
            if type(base) is GenericAlias and hasattr(base.__args__[0], "_declaration"):
                cls._message_class = base.__args__[0]
                views_beside(cls._message_class).setdefault(cls._message_class, cls)
                declaration = cls._message_class._declaration
                if declaration.file and declaration.file.has_user_types:
                    declaration.add_hints(cls, view_class_of)
        return cls


class View(Wrapper, Generic[_M], metaclass=_ViewType):
    """A live, deeply read-only view of a message, or of another view's message."""

    __module__ = "protosmith"
    __slots__ = ("__weakref__", "_hash")

    if TYPE_CHECKING:
        _message_class: ClassVar[type[Message]]
        _hash: int

    def __new__(cls, source: _M | View[_M], /) -> Self:
        if not hasattr(cls, "_message_class"):
            raise TypeError(f"{cls.__qualname__} is not a generated view class")
        message = unwrapped(source)
        if not isinstance(message, cls._message_class):
            error = wrong_type(cls._message_class.__qualname__, message)
            raise TypeError(f"{cls.__qualname__}: {error._bare_reason()}")
        return wrap(cls, isinstance(source, View) and source._frozen, message)

    encode = forwarded(Message.encode)
    encode_into = forwarded(Message.encode_into)
    encoded_len = forwarded(Message.encoded_len)
    to_json = forwarded(Message.to_json)
    to_text = forwarded(Message.to_text)
    to_dict = forwarded(Message.to_dict)
    decode = _Parser(Message.decode)
    decode_length_delimited = _Parser(Message.decode_length_delimited)
    from_json = _Parser(Message.from_json)
    from_text = _Parser(Message.from_text)
    from_dict = _Parser(Message.from_dict)

    @overload
    def encode_length_delimited(
        self,
        buffer: None = None,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> bytes: ...

    @overload
    def encode_length_delimited(
        self,
        buffer: Buffer | Writer,
        *,
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> int: ...

    def encode_length_delimited(self, buffer: Any = None, **options: Any) -> Any:
        """Like `encode`, or `encode_into` given a buffer, after a varint length."""
        return self._message.encode_length_delimited(buffer, **options)

    def clone(self) -> _M:
        """Return a deep copy, as a message that can be changed."""
        copy: _M = self._message.clone()
        return copy

    def _read_only(self, field: Field, value: Any) -> Any:
        """An extension's message or list, as this view hands it out."""
        return read_only(field, value, self._frozen)

    def __bytes__(self) -> bytes:
        return bytes(self._message)

    def __eq__(self, other: object) -> bool:
        return self._message.__eq__(unwrapped(other))  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        if not self._frozen:
            raise TypeError(
                f"a live {type(self).__qualname__} is unhashable, since its message "
                "can change; protosmith.freeze(view) gives a snapshot that is not"
            )
        if not hasattr(self, "_hash"):
            object.__setattr__(self, "_hash", message_hash(self._message))
        return self._hash

    def __repr__(self) -> str:
        offer_to_pprint(View.__repr__)
        call = f"{type(self).__qualname__}({self._message!r})"
        return f"freeze({call})" if self._frozen else call

    def _outline(self) -> Shown:
        shown = shown_call(type(self).__qualname__, self._message._outline())
        return shown_call("freeze", shown) if self._frozen else shown

    _repr_pretty_ = Message._repr_pretty_

    def __rich_repr__(self) -> Iterator[Any]:
        yield self._message

    def __reduce__(self) -> tuple[Any, ...]:
        if self._frozen:
            return freeze, (wrap(type(self), False, self._message),)
        return type(self), (self._message,)

    # Hidden from type checkers, which would otherwise allow any attribute.
    if not TYPE_CHECKING:
        # Generic's own keeps its arguments in a cache, and so their classes alive.
        __class_getitem__ = classmethod(GenericAlias)

        def __setattr__(self, name: str, value: object) -> NoReturn:
            refuse_write(self, f"set {name!r}")

        def __delattr__(self, name: str) -> NoReturn:
            refuse_write(self, f"delete {name!r}")


def refuse_write(
    view: View[Any], action: str, kind: type[Exception] = AttributeError
) -> NoReturn:
    raise kind(
        f"cannot {action}: {type(view).__qualname__} is read-only; "
        "its clone() is a message that can be changed"
    )


def freeze(view: _V, /) -> _V:
    """Return an immutable, hashable snapshot of a view, of the same view type.

    Raises:
        TypeError: The argument is not a view. Wrap a message in its view class first.
        EncodeError: A list or dict of the message holds a wrong value.
    """
    if not isinstance(view, View):
        hint = "; wrap it in its view class first" if isinstance(view, Message) else ""
        raise type_error("a view", view, hint)
    if view._frozen:
        return view
    # The wire checks what was put in containers, and gives every value its plain form.
    data = engine.encode(view._message, True, False, DEPTH_CEILING)
    copy = engine.decode(type(view._message), data, DEPTH_CEILING)
    return wrap(type(view), True, copy)


# Pickles name this function, so they must use its public name.
freeze.__module__ = "protosmith"
