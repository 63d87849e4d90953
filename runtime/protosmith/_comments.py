"""A schema's comments, read back from the docstrings in its generated source.

The embedded descriptor has none, and Python drops an attribute's docstring.
"""

from __future__ import annotations

import ast
import importlib.util
import itertools
import sys
from collections.abc import Iterator

from ._in_memory import text_in_memory
from ._messages import File

_INDENT = "    "


def docstrings(file: File, suffix: str) -> dict[tuple[str, str], str]:
    """Those of the file's module with this suffix.

    A class's key is its full name and "". A member's is that and its Python name, or
    for an extension its own full name and "". The module's is two empty strings.
    """
    key = docstrings, suffix
    if key not in file.derived:
        module = ast.parse(_source(file, suffix) or "")
        file.derived[key] = dict(_inside(module.body, "", ""))
    found: dict[tuple[str, str], str] = file.derived[key]
    return found


def comment_in(docstring: str, deprecated: bool, declaration: bool) -> str:
    """Without the paragraphs that the generator added."""
    paragraphs = docstring.split("\n\n")
    if declaration:
        paragraphs.pop()
    if deprecated and paragraphs[-1:] == ["Deprecated."]:
        paragraphs.pop()
    return "\n\n".join(paragraphs)


def _source(file: File, suffix: str) -> str | None:
    name = f"{file.module.removesuffix('_pb')}_{suffix}"
    if (text := text_in_memory(file.module, name)) is not None:
        return text
    if getattr(sys.modules.get(file.module), "_FILE", file) is not file:
        # Another version of the schema has taken the module's name.
        return None
    try:
        spec = importlib.util.find_spec(name)
        read = getattr(spec and spec.loader, "get_source", None)
        return read(name) if read else None
    except (ImportError, OSError, ValueError):
        return None


def _inside(
    body: list[ast.stmt], owner: str, indent: str
) -> Iterator[tuple[tuple[str, str], str]]:
    if body:
        yield (owner, ""), _text(body[0], indent)
    for statement, after in itertools.zip_longest(body, body[1:]):
        match statement:
            case ast.ClassDef(keywords=keywords):
                for name in (k.value for k in keywords if k.arg == "name"):
                    inner = indent + _INDENT
                    yield from _inside(statement.body, ast.literal_eval(name), inner)
            case ast.AnnAssign(
                value=ast.Call(ast.Attribute(attr="extension"), [full_name, *_])
            ):
                yield (ast.literal_eval(full_name), ""), _text(after, indent)
            case ast.AnnAssign(ast.Name(member)):
                yield (owner, member), _text(after, indent)
            case ast.Assign(value=ast.Call(args=[ast.Constant(str(rpc)), *_])) if owner:
                # A client's rpc, which goes by the schema's name.
                yield (owner, rpc), _text(after, indent)
            case ast.Assign([ast.Name(member)]):
                yield (owner, member), _text(after, indent)
            case ast.If(orelse=[_, *_]) if owner:
                # A deprecated rpc.
                members = _inside(statement.orelse, owner, indent + _INDENT)
                yield from itertools.islice(members, 1, None)


def _text(statement: ast.stmt | None, indent: str) -> str:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            first, *rest = text.split("\n")
            lines = [first, *(line.removeprefix(indent) for line in rest)]
            return "\n".join(lines).strip("\n")
    return ""
