"""A message's `__dict__` and `__class__`, as tools that treat it like any object need them."""

from __future__ import annotations

from collections.abc import MutableMapping
from typing import Any

from .._core import is_reloaded, table_of
from .._engine import native


def _own_dict_and_slots(message: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a subclass keeps beside the fields."""
    generated = message._declaration.cls
    if type(message) is generated:
        return {}, {}
    state: Any = object.__getstate__(message)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return attributes or {}, {
        n: v for n, v in slots.items() if not hasattr(generated, n)
    }


def own_state(message: Any) -> dict[str, Any]:
    attributes, slots = _own_dict_and_slots(message)
    return attributes | slots


def names(message: Any) -> set[str]:
    """For `dir`, which would otherwise read every field."""
    return {*dir(type(message)), *_own_dict_and_slots(message)[0]}


def set_own_state(message: Any, state: dict[str, Any]) -> None:
    for name, value in state.items():
        object.__setattr__(message, name, value)


class _Attributes(dict[str, Any]):
    """The fields by name as they are now. Changing this changes the message too."""

    __slots__ = ("_message",)

    def __init__(self, message: Any) -> None:
        fields = table_of(type(message)).declared
        super().__init__({f.public: getattr(message, f.public) for f in fields})
        super().update(_own_dict_and_slots(message)[0])
        self._message = message

    def __missing__(self, name: str) -> Any:
        # A oneof is not listed, so that `M(**vars(m))` works, but `mock` must find it.
        if name in table_of(type(self._message)).by_public:
            return getattr(self._message, name)
        raise KeyError(name)

    def __setitem__(self, name: str, value: Any) -> None:
        is_field = name in table_of(type(self._message)).by_public
        (setattr if is_field else object.__setattr__)(self._message, name, value)
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        delattr(self._message, name)

    def pop(self, name: str, /, *default: Any) -> Any:
        if name in self:
            delattr(self._message, name)
        return super().pop(name, *default)

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    # dict's own would go round the methods above.
    clear: Any = MutableMapping.clear
    popitem: Any = MutableMapping.popitem
    setdefault: Any = MutableMapping.setdefault
    update: Any = MutableMapping.update


def _set_attributes(message: Any, values: dict[str, Any]) -> None:
    values, attributes = dict(values), _Attributes(message)
    attributes.clear()
    attributes.update(values)


def _set_class(message: Any, cls: type) -> None:
    if getattr(cls, "_declaration", None) is message._declaration:
        if native:
            native.track(message)
        vars(object)["__class__"].__set__(message, cls)
    # IPython's autoreload moves objects to the new class. Its fields lie differently.
    elif not is_reloaded(type(message), cls):
        raise TypeError(f"a {type(message).__qualname__} cannot become {cls!r}")


class SubclassDict(property):
    """A subclass's `__dict__`, which also remembers its slots.

    cloudpickle rebuilds a class from nothing but this property, and so would lose them.
    """

    def __init__(self, slots: tuple[str, ...]) -> None:
        super().__init__(_Attributes, _set_attributes)
        self.slots = slots

    def __reduce__(self) -> tuple[Any, ...]:
        return SubclassDict, (self.slots,)


DICT = property(_Attributes, _set_attributes, doc="The fields, by name.")
CLASS = property(type, _set_class, doc="The message's class.")
