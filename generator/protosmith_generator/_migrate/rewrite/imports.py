"""Gives new code the names that it needs, and imports those that the file lacks."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator

import libcst as cst

from ..flow import Analysis
from ..source import Function, Node, Source, dotted, last_name
from ..values import Pb2
from . import import_text
from .import_text import Binding, Statement
from .old_imports import OldImports
from .patch import Edit, indent_at
from .syntax import is_inside


class Imports:
    def __init__(
        self, source: Source, analysis: Analysis, mark: Callable[[Node, str], None]
    ):
        self._source, self._analysis = source, analysis
        self.old = OldImports(source, analysis, mark)
        # The names that the new text still has.
        self.used: set[str] = set()
        self._leading = import_text.leading_imports(source)
        # What each statement now imports. None stands for the top of the file.
        self._bindings: dict[Statement | None, list[Binding]] = {None: []}
        for node, moves in self.old.moves.items():
            own = self._bindings[node] = []
            for old, new in moves:
                # Several of Google's modules become `wkt`.
                own += [
                    b for b in new if b == old or self._find(*b[:2], node) != b.local
                ]

    def is_taken(self, name: str) -> bool:
        return name in self.old.taken

    def name(self, module: str, name: str, at: Node) -> str:
        """The local name of something from a module, which is imported if need be."""
        return self._find(module, name, at) or self._add(module, name, at)

    def module(self, module: Pb2, at: Node) -> str:
        return self.name(*self._parts(module), at)

    def member(self, module: Pb2, name: str, at: Node) -> str:
        """A name from a generated module, spelt to suit the file's imports."""
        full = self._analysis.project.new_module(module.file, module.suffix)
        if local := self._find(full, name, at):
            return local
        is_bare = isinstance(at, cst.Name) and at.value in self.old.dropped
        if not is_bare and (holder := self._find(*self._parts(module), at)):
            return f"{holder}.{name}"
        if not self._is_free(Binding(full, name, name)):
            return f"{self.module(module, at)}.{name}"
        return self._add(full, name, at)

    def symbol(self, full_name: str, at: Node) -> str:
        symbol = self._analysis.catalog.symbol(full_name)
        top = self.member(Pb2(symbol.file, "pb"), symbol.path[0], at)
        return ".".join((top, *symbol.path[1:]))

    def statements(self) -> Iterator[tuple[Statement, list[str]]]:
        """Each import statement that changes, with the statements that replace it."""
        source = self._source
        for node, moves in self.old.moves.items():
            old = [binding for binding, _ in moves]
            new = [b for b in self._bindings[node] if not self._is_unused(b, old)]
            if new == old:
                continue
            own, kept = new[: len(old)], ""
            if [to for _, to in moves] == [[binding] for binding in own]:
                is_plain = "\n" not in source.code(node)
                if own == new or not is_plain:
                    kept = import_text.in_old_layout(source, node, own)
            indent = indent_at(source, source.span(node)[0])
            others = new[len(old) :] if kept else new
            rest = import_text.statements(source, others, indent)
            yield node, [*rest, kept] if kept else rest

    def additions(self) -> list[Edit]:
        new = self._bindings[None]
        return list(import_text.at_the_top(self._source, new)) if new else []

    def _parts(self, module: Pb2) -> tuple[str, str]:
        full = self._analysis.project.new_module(module.file, module.suffix)
        package, _, name = full.rpartition(".")
        return (package, name) if package else (name, "")

    def _is_unused(self, binding: Binding, old: list[Binding]) -> bool:
        """An import that was never used may be there for other files."""
        name = self.old.spare.get(binding)
        was_used = binding not in old or name in self.old.mentioned
        return name is not None and name not in self.used and was_used

    def _find(self, module: str, name: str, at: Node) -> str | None:
        for node, bindings in self._bindings.items():
            for each in bindings:
                is_it = each.name == name or (each.name == "*" and name)
                local = each.local or name
                if each.module == module and is_it and local not in self.old.assigned:
                    if node is None or node is at or self._is_visible(node, at):
                        return local
        return None

    def _add(self, module: str, name: str, at: Node) -> str:
        new = Binding(module, name, name or module)
        while not self._is_free(new):
            new = new._replace(local=f"{new.local}_")
        self.old.taken.add(new.local)
        self._bindings[self._place_for(new, at)].append(new)
        return new.local

    def _is_free(self, new: Binding) -> bool:
        if new.local in self.old.assigned or hasattr(builtins, new.local):
            return False
        bound = (each for bindings in self._bindings.values() for each in bindings)
        if others := [each for each in bound if each.local == new.local]:
            # Google's class of the same name is replaced everywhere.
            return all(
                b == new or (b in self.old.spare and b.name == new.name) for b in others
            )
        return not self.is_taken(new.local) or new.local in self.old.dropped

    def _place_for(self, new: Binding, at: Node) -> Statement | None:
        """An import goes beside the one it replaces, which may be optional or late."""
        visible = [node for node in self.old.moves if self._is_visible(node, at)]
        if (replaced := self._dropped_from(at)) in visible:
            return replaced
        if new.name:
            for node in visible:
                if any(b.module == new.module and b.name for b in self._bindings[node]):
                    return node
        if not new.is_standard:
            for node in reversed(visible):
                moves = self.old.moves[node]
                if any([old] != to or old in self.old.spare for old, to in moves):
                    return node
        return None

    def _dropped_from(self, at: Node) -> Statement | None:
        """The statement that imported the `a` of `a.b`, if `a` is now gone."""
        path = dotted(at)
        return self.old.dropped.get(path[0]) if path else None

    def _is_visible(self, node: Statement, at: Node) -> bool:
        """Whether an import has surely run by the time that `at` does."""
        source = self._source
        line, around = source.parents[node], list(source.above(at))
        block = source.parents[line]
        outer = source.parents.get(block)
        if isinstance(outer, cst.Try) and outer.body is block:
            block = source.parents[outer]
        elif isinstance(outer, cst.If) and last_name(outer.test) == "TYPE_CHECKING":
            if is_inside(source, at, cst.Annotation):
                return self._dropped_from(at) is node
        if block not in around or isinstance(outer, cst.ClassDef):
            return False
        is_later = any(isinstance(each, Function) for each in around)
        is_above = source.span(node)[1] <= source.span(at)[0]
        return is_above or (is_later and line in self._leading)
