"""One Python file as a tree, with the links and places that libcst's nodes lack."""

from __future__ import annotations

import ast
import bisect
import contextlib
import dataclasses
import functools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from protosmith import Error
from protosmith._for_generator import cached

from .._paths import display_path

Node = cst.CSTNode
Function = cst.FunctionDef | cst.Lambda

LINE_END = re.compile(r"\r\n?|\n")
# The attributes of nodes that hold only blanks, comments and punctuation.
_LAYOUT = re.compile(
    r"whitespace.*|.*_(lines|whitespace)|lines_after_decorators|[lr](par|bracket|brace)"
    r"|header|footer|comma|semicolon|dot|equal|.*colon|operator|separator"
)


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path.read_bytes()
        try:
            checked(self.data)
            self.module = cst.parse_module(self.data)
            self.text = self.data.decode(self.module.encoding)
        except SyntaxError as error:
            line = f":{error.lineno}" if error.lineno else ""
            raise Error(f"{display_path(path)}{line}: {error.msg}") from None
        except (ValueError, RecursionError, cst.ParserSyntaxError) as error:
            raise Error(f"{display_path(path)}: {error}") from None
        self.parents: dict[Node, Node] = {}
        self.children: dict[Node, list[Node]] = {}
        self._link(self.module)
        # The expressions of annotations that are written as strings.
        self.quoted: dict[Node, Node] = {}
        for node in list(self.children):
            if isinstance(node, cst.Annotation):
                self._unquote(node)
            elif isinstance(node, cst.Call) and last_name(node) == "cast" and node.args:
                self._unquote(node.args[0])

    def _link(self, root: Node) -> None:
        pending = [root]
        for node in pending:
            self.children[node] = children = _children(node)
            self.parents.update(dict.fromkeys(children, node))
            pending += children

    def _unquote(self, annotation: Node) -> None:
        for node in self.walk(annotation):
            if not isinstance(node, cst.SimpleString) or node in self.quoted:
                continue
            outer = (n for n in self.above(node) if isinstance(n, cst.Subscript))
            if any(last_name(each.value) in ("Annotated", "Literal") for each in outer):
                continue
            with contextlib.suppress(cst.ParserSyntaxError):
                inner = self.quoted[node] = cst.parse_expression(node.raw_value)
                self._link(inner)
                self.parents[inner], self.children[node] = node, [inner]

    def walk(self, node: Node) -> list[Node]:
        """A node and all that is inside it."""
        found = [node]
        for each in found:
            found += self.children[each]
        return found

    def above(self, node: Node) -> Iterator[Node]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def is_variable(self, name: cst.Name) -> bool:
        """Whether a name is no attribute and no keyword."""
        parent = self.parents[name]
        labels = getattr(parent, "attr", None), getattr(parent, "keyword", None)
        return name not in labels

    def scope_of(self, node: Node) -> Node:
        """The function or module whose code holds a node."""
        functions = (each for each in self.above(node) if isinstance(each, Function))
        return next(functions, self.module)

    def statement_of(self, node: Node) -> Node:
        kinds = (cst.BaseSmallStatement, cst.BaseCompoundStatement)
        return next(n for n in (node, *self.above(node)) if isinstance(n, kinds))

    def beside(self, statement: Node, step: int) -> Node | None:
        """The lone simple statement on the next line (1) or the one before (-1)."""
        line = self.parents[statement]
        if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1:
            return None
        block = self.children[self.parents[line]]
        index = self._positions_in_blocks[line] + step
        other = block[index] if 0 <= index < len(block) else None
        is_alone = isinstance(other, cst.SimpleStatementLine) and len(other.body) == 1
        return self.children[other][0] if other and is_alone else None

    def span(self, node: Node) -> tuple[int, int]:
        """Where a node starts and ends in the text, without its own brackets."""
        return self._spans[node]

    def line(self, node: Node) -> int:
        return bisect.bisect_right(self.line_starts, self.span(node)[0])

    def code(self, node: Node) -> str:
        return self.text[slice(*self.span(node))]

    @cached
    def line_starts(self) -> list[int]:
        return line_starts(self.text)

    @cached
    def _positions_in_blocks(self) -> dict[Node, int]:
        kinds = (cst.Module, cst.BaseSuite)
        blocks = (node for node in self.children if isinstance(node, kinds))
        return {line: i for b in blocks for i, line in enumerate(self.children[b])}

    @cached
    def _spans(self) -> dict[Node, tuple[int, int]]:
        spans = _spans(self.module, self.text)
        for string, inner in self.quoted.items():
            assert isinstance(string, cst.SimpleString)
            assert isinstance(inner, cst.BaseExpression)
            start = spans[string][0] + len(string.prefix + string.quote)
            line = cst.Module([cst.SimpleStatementLine([cst.Expr(inner)])])
            found = _spans(line, string.raw_value).items()
            spans |= {node: (start + a, start + b) for node, (a, b) in found}
        return spans


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in LINE_END.finditer(text))]


def _spans(module: cst.Module, text: str) -> dict[Node, tuple[int, int]]:
    starts = line_starts(text)
    printed, lines = LINE_END.split(module.code), LINE_END.split(text)

    def offset(position: CodePosition, is_start: bool) -> int:
        index, column = position.line - 1, position.column
        if index >= len(lines):
            return len(text)
        if index < len(printed) and printed[index] != lines[index]:
            # Positions are in the text that libcst prints, which can lack a blank.
            count = len("".join(printed[index][:column].split()))
            places = [found.start() for found in re.finditer(r"\S|$", lines[index])]
            if is_start:
                column = places[count]
            else:
                column = places[count - 1] + 1 if count else 0
        return starts[index] + column

    ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    return {n: (offset(r.start, True), offset(r.end, False)) for n, r in ranges.items()}


def checked(code: str | bytes, mode: str = "exec") -> ast.AST:
    """Parse as Python does, without its warnings about the user's code."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code, mode=mode)


def dotted(node: Node | None) -> tuple[str, ...]:
    """`a.b.c` as its names, and anything else as none."""
    if isinstance(node, cst.Attribute) and (base := dotted(node.value)):
        return (*base, node.attr.value)
    return (node.value,) if isinstance(node, cst.Name) else ()


def last_name(node: Node | None) -> str:
    """The `c` of `a().b.c`, `c` and `c(...)`."""
    if isinstance(node, cst.Call):
        return last_name(node.func)
    if isinstance(node, cst.Attribute):
        return node.attr.value
    return node.value if isinstance(node, cst.Name) else ""


@functools.lru_cache(maxsize=4096)
def constant(node: Node | None) -> str | int | None:
    if isinstance(node, (cst.SimpleString, cst.ConcatenatedString, cst.Integer)):
        with warnings.catch_warnings(action="ignore"):
            value = node.evaluated_value
        return None if isinstance(value, bytes) else value
    return None


def index_of(node: cst.Subscript) -> cst.BaseExpression | None:
    """The one expression in the brackets, or None for a slice or several."""
    match node.slice:
        case [cst.SubscriptElement(cst.Index(value))]:
            return value
    return None


def argument(
    call: cst.Call, index: int | None, keyword: str = ""
) -> cst.BaseExpression | None:
    """The argument with this position or keyword, unless a starred one precedes it."""
    for position, given in enumerate(call.args):
        if given.star:
            break
        is_named = given.keyword and given.keyword.value == keyword
        if is_named or (not given.keyword and position == index):
            return given.value
    return None


def keyword_argument(call: cst.Call, keyword: str) -> cst.BaseExpression | None:
    return argument(call, None, keyword)


def _children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in _attributes(type(node)):
        value = getattr(node, name)
        if isinstance(value, (list, tuple)):
            found += value
        elif isinstance(value, Node):
            found.append(value)
    return found


@functools.cache
def _attributes(kind: type[Node]) -> list[str]:
    return [f.name for f in dataclasses.fields(kind) if not _LAYOUT.fullmatch(f.name)]
