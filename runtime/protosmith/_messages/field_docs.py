"""Fields' docstrings for `help()`. Python drops them, so they are read from source."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._core import Declaration

if TYPE_CHECKING:
    import ast

# By a class's qualified name, and then by attribute.
_Docs = dict[str, dict[str, str]]


def field_docs(declaration: Declaration) -> dict[str, str | None]:
    """The docstring of each field and oneof, or None where there is no source."""
    file, found = declaration.file, {}
    if file is not None:
        if field_docs not in file.derived:
            file.derived[field_docs] = _module_docs(file.module)
        found = file.derived[field_docs].get(declaration.cls.__qualname__, {})
    return {a: found.get(a) for a in (*declaration.fields, *declaration.oneofs)}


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
