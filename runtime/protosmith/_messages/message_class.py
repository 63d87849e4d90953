"""The metaclass of messages."""

from __future__ import annotations

from typing import Any

from .._core import STORED, Declaration, FieldSpec, OneofSpec
from .._engine import engine, note_state
from . import instances
from .bases import accept_bases
from .for_fastapi import DataclassFields
from .signatures import Signature


class MessageType(engine.Meta):
    def __new__(
        mcs, title: str, bases: tuple[type, ...], namespace: Any, /, **options: Any
    ) -> Any:
        # Most classes are generated ones, for which a failing `hasattr` is costly.
        is_direct = len(bases) == 1 and bases[0].__base__ is engine.Base
        if not is_direct and "name" in options and bases[-1].__base__ is engine.Base:
            accept_bases(options["name"], bases, namespace)
        parents = None if is_direct else _declarations_of(bases)
        declaration = None
        if parents:
            _check_subclass(title, parents, namespace, options)
            _adapt_subclass(namespace)
        elif options:
            declaration = namespace["_declaration"] = Declaration(namespace, **options)
        namespace.setdefault("__slots__", ())
        cls = engine.create_class(mcs, title, bases, namespace, declaration)
        if declaration is not None:
            declaration.cls = cls
        elif parents and _has_state(cls):
            note_state(cls._declaration)
        return cls

    # IPython's autoreload copies a reloaded class's attributes onto the old class, whose
    # messages lie differently in memory. So the old class stays as it was.

    def __setattr__(cls, name: str, value: object) -> None:
        newer = _reloaded(cls)
        if newer and name in vars(newer) and vars(newer)[name] is value:
            return
        if isinstance(value, (FieldSpec, OneofSpec)):
            # A patch is being undone, and the class may have been set up meanwhile.
            value = getattr(value, "descriptor", value)
        super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        newer = _reloaded(cls)
        if not newer or name in vars(newer) or not _is_declared(cls, name):
            super().__delattr__(name)

    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if not name.startswith(STORED)]

    __signature__ = Signature()
    __dataclass_fields__ = DataclassFields()


def _declarations_of(bases: tuple[type, ...]) -> set[Declaration]:
    return {base._declaration for base in bases if hasattr(base, "_declaration")}


def _check_subclass(
    title: str, parents: set[Declaration], namespace: Any, options: dict[str, Any]
) -> None:
    parent, *others = parents
    if others:
        raise TypeError(f"{title} cannot inherit from two message types")
    taken = (parent.fields.keys() | parent.oneofs.keys()) & namespace.keys()
    declares = any(isinstance(v, (FieldSpec, OneofSpec)) for v in namespace.values())
    if options or taken or declares:
        raise TypeError(f"{title} may add methods to {parent.full_name}, not fields")


def _adapt_subclass(namespace: dict[str, Any]) -> None:
    if isinstance(sent := namespace.get("__dict__"), instances.SubclassDict):
        namespace.setdefault("__slots__", sent.slots)
    slots = namespace.get("__slots__", ())
    slots = [slots] if isinstance(slots, str) else slots
    # Every message has this one, and Python refuses a second.
    slots = namespace["__slots__"] = tuple(s for s in slots if s != "__weakref__")
    # A dict of the subclass's own would hide the fields from `vars`.
    namespace.setdefault("__dict__", instances.SubclassDict(slots))


def _has_state(cls: Any) -> bool:
    generated = cls._declaration.cls
    return bool(cls.__dictoffset__ or cls.__basicsize__ > generated.__basicsize__)


def _reloaded(cls: type) -> type | None:
    """The class that a later run of its module made in place of a generated one."""
    declaration = vars(cls).get("_declaration")
    if declaration is None or (file := declaration.file) is None:
        return None
    latest: type | None = file.folder[file.name].messages.get(declaration.full_name)
    return None if latest is cls else latest


def _is_declared(cls: Any, name: str) -> bool:
    """Whether the schema gave a generated class this attribute."""
    declaration = cls._declaration
    name = name.removeprefix(STORED)
    is_nested = any(vars(cls).get(name) is nested for nested in declaration.nested)
    return name in declaration.fields or name in declaration.oneofs or is_nested
