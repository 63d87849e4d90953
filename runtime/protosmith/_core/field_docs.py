"""Fields' docstrings for `help()`. Python drops them, so they are read from source."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import MemberDescriptorType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import ast

# By a class's qualified name, and then by attribute.
_Docs = dict[str, dict[str, str]]


def field_doc(cls: Any, attribute: str) -> str | None:
    """The docstring of a field or a oneof, or None where there is no source."""
    declaration = cls._declaration
    if (file := declaration.file) is None:
        return None
    if field_doc not in file.derived:
        file.derived[field_doc] = _module_docs(file.module)
    docs: _Docs = file.derived[field_doc]
    return docs.get(declaration.cls.__qualname__, {}).get(attribute)


class FieldDoc:
    """The `__doc__` of a descriptor that knows its `owner` and its `attribute`."""

    def __get__(self, descriptor: Any, _: type | None = None) -> str | None:
        if not hasattr(descriptor, "owner"):
            return None
        return field_doc(descriptor.owner, descriptor.attribute)


class SlotDocs(tuple[str, ...]):
    """A class's `__slots__`, which reads as the dict where `help` finds slots' docstrings.

    Pickling looks in the class's `__dict__`, and so still finds the plain names.
    """

    __slots__ = ()

    def __get__(self, _: object, cls: Any) -> dict[str, str | None]:
        return {
            spec.descriptor.__name__: field_doc(cls, attribute)
            for attribute, spec in cls._declaration.fields.items()
            if type(spec.descriptor) is MemberDescriptorType
        }


def _module_docs(module: str) -> _Docs:
    import ast
    import inspect

    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError, SyntaxError, TypeError):
        return {}
    return dict(_class_docs(tree.body, ""))


def _class_docs(
    body: list[ast.stmt], prefix: str
) -> Iterator[tuple[str, dict[str, str]]]:
    import ast
    import inspect

    for cls in body:
        if isinstance(cls, ast.ClassDef):
            docs = {}
            for pair in zip(cls.body, cls.body[1:]):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(
                        ast.Constant(str(doc))
                    ):
                        docs[name] = inspect.cleandoc(doc)
            yield prefix + cls.name, docs
            yield from _class_docs(cls.body, f"{prefix}{cls.name}.")
