"""The bases that messages have lost, read from their modules without running them."""

import ast
from collections.abc import Iterator, Mapping

from .._render import source_of
from .breaking import BreakingChange

# Every module with bases has this, and few others do.
_MARK = "\"bases '"


def removed_bases(
    before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[BreakingChange]:
    """Given an output folder's texts before and after, by path."""
    for path, text in sorted(before.items()):
        if _MARK not in text or after.get(path, text) == text:
            continue
        new = _bases_in(after[path])
        for message, bases in _bases_in(text).items():
            for base in bases:
                if base not in new.get(message, bases):
                    file, problem = source_of(text) or path, f"lost its base {base}"
                    yield BreakingChange(file, message, problem, False)


def _bases_in(module: str) -> dict[str, list[str]]:
    """The bases of each class, by its full name in the schema."""
    try:
        nodes = list(ast.walk(ast.parse(module)))
    except (SyntaxError, ValueError):
        return {}
    origins = {
        name.asname: f"{node.module}.{name.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    found = {}
    for node in nodes:
        match node:
            case ast.ClassDef(keywords=[ast.keyword("name", ast.Constant(name)), *_]):
                spelt = (ast.unparse(base).partition(".") for base in node.bases[:-1])
                found[str(name)] = [origins.get(a, a) + b + c for a, b, c in spelt]
    return found
