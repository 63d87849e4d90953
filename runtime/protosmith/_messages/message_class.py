"""The metaclass of messages."""

from __future__ import annotations

from typing import Any

from .._core import Declaration, FieldSpec, OneofSpec
from .._engine import engine
from .for_fastapi import DataclassFields


class MessageType(engine.Meta):
    def __new__(
        mcs, title: str, bases: tuple[type, ...], namespace: Any, /, **options: Any
    ) -> Any:
        parents = {b._declaration for b in bases if hasattr(b, "_declaration")}
        declaration = None
        if parents:
            _check_subclass(title, parents, namespace, options)
        elif options:
            declaration = namespace["_declaration"] = Declaration(namespace, **options)
        namespace.setdefault("__slots__", ())
        cls = engine.create_class(mcs, title, bases, namespace, declaration)
        if declaration is not None:
            declaration.cls = cls
        return cls

    __dataclass_fields__ = DataclassFields()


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
