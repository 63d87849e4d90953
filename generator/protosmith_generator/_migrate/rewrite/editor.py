"""Collects the changes to one file, and gives rules the new text of any node."""

from __future__ import annotations

import bisect
import builtins
import itertools
import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

import libcst as cst

from ..._model import Field
from ..flow import Analysis
from ..source import Node, Source
from ..values import Items, Values, message_types, of_kind
from .imports import Imports
from .ownership import Ownership
from .patch import (
    Edit,
    comments,
    indent_at,
    line_start,
    next_line_start,
    patched,
    spliced,
)
from .syntax import Level, Unsure, fit, fit_in_place, is_repeatable, requoted

# Gives a node's new text, or None to keep it and go on with its parts.
Rule = Callable[["Editor", Node], str | None]

# On a line of its own, such a comment would mean something else.
_PRAGMA = re.compile(r"#\s*(noqa|type: ignore|pylint:|pyright:)")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


class Editor:
    def __init__(
        self,
        source: Source,
        analysis: Analysis,
        ownership: Ownership,
        rule: Rule,
        then: Rule,
    ) -> None:
        """`then` runs after `rule`, and does what a node's place asks of it."""
        self.source = source
        self.analysis = analysis
        self.catalog = analysis.catalog
        self.notes = analysis.notes
        self.values = analysis.values
        self.ownership = ownership
        self.marks: list[tuple[Node, str]] = []
        self.imports = Imports(source, analysis, self.mark)
        self.lines_before: dict[Node, list[str]] = defaultdict(list)
        self.removed: set[Node] = set()
        self._rules = rule, then
        self._new: dict[Node, str | None] = {}
        self._temporaries: dict[Node, set[str]] = defaultdict(set)

    def parent(self, node: Node) -> Node:
        return self.source.parents[node]

    def types(self, node: Node) -> list[str]:
        """The types of message that an expression may be."""
        return message_types(self.values(node))

    def item_fields(self, values: Values) -> list[Field]:
        """The fields whose lists or maps are among these values."""
        return [self.catalog.field_of(items) for items in of_kind(values, Items)]

    def has_enum(self, values: Values) -> bool:
        return any(self.analysis.enum_of(value) is not None for value in values)

    def caught(self, node: Node) -> frozenset[str]:
        """The names of the exceptions that handlers around a node catch."""
        return self.notes.caught.get(node, frozenset())

    def is_statement(self, call: Node) -> bool:
        return isinstance(self.parent(call), cst.Expr)

    def visit(self, node: Node) -> None:
        if node in self._new:
            return
        rule, then = self._rules
        self._new[node] = self._tried(rule, node)
        if self._new[node] is None:
            for child in self._in_running_order(node):
                self.visit(child)
        self._new[node] = self._tried(then, node) or self._new[node]

    def text(self, node: Node, level: Level = Level.ANY) -> str:
        self.visit(node)
        if (text := self._new[node]) is None:
            text = self.inner_text(node)
            if isinstance(node, (cst.Tuple, cst.GeneratorExp)):
                return f"({text})"
        return text if level is Level.ANY else fit(text, level)

    def inner_text(self, node: Node) -> str:
        """The text of a node in which only its parts have changed."""
        for child in self._in_running_order(node):
            self.visit(child)
        return self.current_text(node)

    def replacement(self, node: Node) -> str | None:
        """The text that another node's rule has given this one."""
        return self._new.get(node)

    def current_text(self, node: Node) -> str:
        """A node's old text, with the changes that its parts have had so far."""
        return spliced(self.source.text, self._edits(node), *self.source.span(node))

    def atom(self, node: Node) -> str:
        return self.text(node, Level.PRIMARY)

    def operand(self, node: Node) -> str:
        return self.text(node, Level.CONDITIONAL)

    def set_text(self, node: Node, text: str) -> None:
        self._new[node] = text

    def change(self, node: Node, text: str) -> None:
        """As `set_text`, but a node that stays as it is keeps its own layout."""
        if text != self.operand(node):
            self.set_text(node, text)

    def mark(self, node: Node, reason: str) -> None:
        self.marks.append((node, reason))

    def quote(self, node: Node) -> str:
        """A node's old code, for a mark."""
        code = " ".join(self.source.code(node).split())
        return code if len(code) <= 50 else f"{code[:24]}...{code[-23:]}"

    def before(self, node: Node, line: str) -> None:
        self.lines_before[self.source.statement_of(node)].append(line)

    def temporary(self, node: Node, hint: str, text: str) -> str:
        """Put a value in a new variable before the node's statement."""
        name = self.new_variable(node, hint)
        self.before(node, f"{name} = {text}")
        return name

    def new_variable(self, node: Node, hint: str) -> str:
        taken = self._temporaries[self.source.scope_of(node)]
        name = self.unused(hint, taken)
        taken.add(name)
        return name

    def unused(self, hint: str, taken: set[str] | None = None) -> str:
        stem = _WORD_START.sub("_", hint.rpartition(".")[2]).lower() or "value"
        names = itertools.chain(
            (stem, f"new_{stem}"), (f"{stem}_{n}" for n in itertools.count(2))
        )
        return next(
            name
            for name in names
            if name not in (taken or ()) and not self.imports.is_taken(name)
            if not keyword.iskeyword(name) and not hasattr(builtins, name)
        )

    def is_repeatable(self, node: Node) -> bool:
        is_stored = self.notes.computed.isdisjoint(self.source.walk(node))
        return (is_stored and is_repeatable(node)) or self.text(node).isidentifier()

    def result(self) -> tuple[str, set[int]]:
        """The file's new text, and the old lines that are changed."""
        source = self.source
        self.visit(source.module)
        statement: Node
        for statement, lines in self.imports.statements():
            self._new[statement] = self._separator(statement).join(lines) or None
            if not lines:
                self.removed.add(statement)
        for statement in [each for each in self.removed if self.lines_before[each]]:
            self._new[statement] = self.lines_before[statement].pop()
            self.removed.remove(statement)
        edits = [*self._edits(source.module), *self.imports.additions()]
        edits += self._lost_comments(edits) if edits else ()
        for statement, lines in self.lines_before.items():
            if text := "".join(line + self._separator(statement) for line in lines):
                start = source.span(statement)[0]
                edits.append(Edit(start, start, text))
        if not edits and not self.marks:
            return source.text, set()
        marks = [(source.span(node)[0], reason) for node, reason in self.marks]
        return patched(source, edits, marks), self._changed_lines(edits)

    def starts_line(self, statement: Node) -> bool:
        line = self.source.parents[statement]
        is_first = (
            isinstance(line, cst.SimpleStatementLine) and line.body[0] is statement
        )
        return is_first or isinstance(statement, cst.BaseCompoundStatement)

    def line_break(self, statement: Node) -> str:
        start = self.source.span(statement)[0]
        return self.source.module.default_newline + indent_at(self.source, start)

    def _separator(self, statement: Node) -> str:
        return self.line_break(statement) if self.starts_line(statement) else "; "

    def _tried(self, rule: Rule, node: Node) -> str | None:
        try:
            text = rule(self, node)
            return text and requoted(self.source, node, text)
        except Unsure as doubt:
            self.mark(node, str(doubt))
            return None

    def _in_running_order(self, node: Node) -> list[Node]:
        children = self.source.children[node]
        is_assignment = isinstance(node, (cst.Assign, cst.AnnAssign))
        return children[::-1] if is_assignment else children

    def _edits(self, node: Node) -> Iterator[Edit]:
        for child in self.source.children[node]:
            if child in self.removed:
                yield self._removal(child)
            elif (text := self._new.get(child)) is None:
                yield from self._edits(child)
            elif text != self.source.code(child):
                text = fit_in_place(self.source, child, text)
                yield Edit(*self.source.span(child), text)

    def _removal(self, statement: Node) -> Edit:
        source = self.source
        (start, end), line = source.span(statement), source.parents[statement]
        if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1:
            return Edit(start, end, "pass")
        block = source.children[source.parents[line]]
        if line is block[-1] and all(
            self.removed.issuperset(source.children[b]) for b in block
        ):
            return Edit(start, end, "pass")
        comment = line.trailing_whitespace.comment
        if comment and not _PRAGMA.match(comment.value):
            return Edit(start, source.span(comment)[0], "")
        return Edit(line_start(source, start), next_line_start(source, end), "")

    def _lost_comments(self, edits: list[Edit]) -> list[Edit]:
        """A comment inside a call that is rewritten goes on a line above it."""
        source, restored = self.source, []
        found = comments(source.text)
        offsets = list(found)
        hoisted = "\n".join(
            line for lines in self.lines_before.values() for line in lines
        )
        for edit in edits:
            inside = slice(*(bisect.bisect_left(offsets, at) for at in edit[:2]))
            for comment in (found[offset] for offset in offsets[inside]):
                if comment in edit.text or comment in hoisted or _PRAGMA.match(comment):
                    continue
                at = line_start(source, edit.start)
                line = indent_at(source, at) + comment + source.module.default_newline
                restored.append(Edit(at, at, line))
        return restored

    def _changed_lines(self, edits: list[Edit]) -> set[int]:
        return {
            bisect.bisect_right(self.source.line_starts, edit.start) for edit in edits
        }
