"""The text of import statements."""

from __future__ import annotations

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ..source import Node, Source
from .patch import Edit, line_start, next_line_start, spliced

Statement = cst.Import | cst.ImportFrom
_WIDTH = 88


class Binding(NamedTuple):
    """`from module import name as local`, or with no name `import module as local`."""

    module: str
    name: str
    local: str

    @property
    def alias(self) -> str:
        what = self.name or self.module
        return what if self.local in ("", what) else f"{what} as {self.local}"

    @property
    def is_standard(self) -> bool:
        return self.module in sys.stdlib_module_names


def statements(source: Source, bindings: list[Binding], indent: str = "") -> list[str]:
    texts, by_module = [], defaultdict(list)
    for each in dict.fromkeys(bindings):
        if each.name == "*":
            texts.append(f"from {each.module} import *")
        elif each.name:
            by_module[each.module].append(each.alias)
        else:
            texts.append(f"import {each.alias}")
    newline = source.module.default_newline + indent
    for module, aliases in by_module.items():
        text = f"from {module} import {', '.join(aliases)}"
        if len(indent + text) > _WIDTH:
            unit = source.module.default_indent
            lines = "".join(f"{unit}{alias},{newline}" for alias in aliases)
            text = f"from {module} import ({newline}{lines})"
        texts.append(text)
    return texts


def in_old_layout(source: Source, node: Statement, new: list[Binding]) -> str:
    """A `from` statement with a new name for each old one, or empty if it cannot be."""
    if not isinstance(node, cst.ImportFrom) or not node.module:
        return ""
    if not all(each.name and each.module == new[0].module for each in new):
        return ""
    start = source.span(node.relative[0] if node.relative else node.module)[0]
    edits = [Edit(start, source.span(node.module)[1], new[0].module)]
    for alias, binding in zip(_aliases(node), new):
        last = alias.asname.name if alias.asname else alias.name
        start, end = source.span(alias.name)[0], source.span(last)[1]
        edits.append(Edit(start, end, binding.alias))
    return spliced(source.text, edits, *source.span(node))


def _aliases(node: cst.ImportFrom) -> list[cst.ImportAlias]:
    return [] if isinstance(node.names, cst.ImportStar) else list(node.names)


def leading_imports(source: Source) -> list[Node]:
    """The lines of imports with which a file starts."""
    return list(itertools.takewhile(_is_import_line, _body(source)))


def at_the_top(source: Source, bindings: list[Binding]) -> Iterator[Edit]:
    """Python's own modules go before the file's imports, and the others after them."""
    first, leading = _body(source)[0], leading_imports(source)
    decorators = getattr(first, "decorators", ())
    start = line_start(source, source.span(decorators[0] if decorators else first)[0])
    end = next_line_start(source, source.span(leading[-1])[1]) if leading else start
    newline = source.module.default_newline
    for at, is_standard in ((start, True), (end, False)):
        group = sorted(each for each in bindings if each.is_standard == is_standard)
        if lines := statements(source, group):
            yield Edit(at, at, newline.join(lines) + newline)


def _body(source: Source) -> list[Node]:
    return [line for line in source.module.body if not _is_heading(line)]


def _is_import_line(line: Node) -> bool:
    body = line.body if isinstance(line, cst.SimpleStatementLine) else [line]
    return all(isinstance(each, Statement) for each in body)


def _is_heading(line: Node) -> bool:
    """A docstring or an import from `__future__`, which must come first."""
    match line:
        case cst.SimpleStatementLine([cst.Expr(cst.BaseString())]):
            return True
        case cst.SimpleStatementLine([cst.ImportFrom(cst.Name("__future__")), *_]):
            return True
    return False
