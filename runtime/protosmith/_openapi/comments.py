"""A schema's comments. Generated code keeps them only as docstrings."""

from __future__ import annotations

import ast
import inspect
import itertools
import re
import sys
from collections.abc import Iterator

from .._core import Field, Table
from .._messages import File

# AIP-192's mark for text that is left out of public documentation.
_INTERNAL = re.compile(r"\s*\(--.*?--\)", re.DOTALL)


def comment_of(docstring: str | None) -> str:
    """A docstring's public comment, without the mark of deprecation that follows it."""
    paragraphs = (
        _INTERNAL.sub("", inspect.cleandoc(docstring or "")).strip().split("\n\n")
    )
    return "\n\n".join(part for part in paragraphs if part != "Deprecated.")


def field_comment(table: Table, field: Field) -> str:
    """Python drops an attribute's docstring, so this reads the module's source."""
    file = table.cls._declaration.file
    if field_comment not in file.derived:
        file.derived[field_comment] = dict(_docstrings(_statements(file), ""))
    name = f"{table.cls.__qualname__}.{field.public}"
    docstring = file.derived[field_comment].get(name, "")
    # The last paragraph is the field's declaration.
    return comment_of(docstring.rpartition("\n\n")[0])


def _statements(file: File) -> list[ast.stmt]:
    module = sys.modules.get(file.module)
    if module is None or getattr(module, "_FILE", None) is not file:
        return []
    try:
        return ast.parse(inspect.getsource(module)).body
    except (OSError, TypeError):
        # The program was shipped without its source.
        return []


def _docstrings(body: list[ast.stmt], scope: str) -> Iterator[tuple[str, str]]:
    for pair in itertools.zip_longest(body, body[1:]):
        match pair:
            case ast.ClassDef(name=name, body=inner), _:
                yield from _docstrings(inner, f"{scope}{name}.")
            case (
                ast.AnnAssign(target=ast.Name(id=name)),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield scope + name, inspect.cleandoc(text)
