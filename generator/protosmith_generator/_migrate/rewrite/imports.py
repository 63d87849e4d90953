"""A file's imports: moves those of Google's modules, and adds what new code needs."""

from __future__ import annotations

import builtins
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import libcst as cst

from ..flow import Analysis
from ..project import GOOGLES_MODULE
from ..source import Function, Node, Source, dotted, last_name
from ..values import Declared, Outside, Pb2, Values, of_kind
from .patch import Edit, line_start, spliced

Statement = cst.Import | cst.ImportFrom
_WIDTH = 88
# What our modules have under the name that Google's have.
_KEPT_ROLES = ("message", "enum", "extension")


class Binding(NamedTuple):
    """`from module import name as local`, or with no name `import module as local`."""

    module: str
    name: str
    local: str

    @property
    def alias(self) -> str:
        what = self.name or self.module
        return what if self.local in ("", what) else f"{what} as {self.local}"


class Imports:
    def __init__(
        self, source: Source, analysis: Analysis, mark: Callable[[Node, str], None]
    ) -> None:
        self._source, self._analysis, self._mark = source, analysis, mark
        # The imported names that change, and those whose every use is to be replaced.
        self.renamed: dict[str, str] = {}
        self.dropped: dict[str, Statement] = {}
        # The names that the new text still has.
        self.used: set[str] = set()
        variables = [
            n
            for n in source.children
            if isinstance(n, cst.Name) and source.is_variable(n)
        ]
        self._mentioned = {n.value for n in variables if n in analysis.notes.values}
        self._taken = {name.value for name in variables}
        self._assigned = {
            name.value
            for name in variables
            if name not in analysis.notes.values and not self._is_imported(name)
        }
        self._old: dict[Statement, list[Binding]] = {}
        self._new: dict[Statement | None, list[Binding]] = defaultdict(list)
        # Imports of Google's library that go if nothing uses them any more.
        self._spare: dict[Binding, str] = {}
        for node in source.children:
            if isinstance(node, Statement) and (
                node in analysis.notes.values or isinstance(node, cst.Import)
            ):
                self._read(node)

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def name(self, module: str, name: str, at: Node) -> str:
        """The local name of something from a module, which is imported if need be."""
        return self._find(module, name, at) or self._add(module, name, at)

    def module(self, module: Pb2, at: Node) -> str:
        return self.name(*self._parts(module), at)

    def member(self, module: Pb2, name: str, at: Node) -> str:
        """A name from a generated module, in the way that the file has imported that."""
        full = self._analysis.project.new_module(module.file, module.suffix)
        if local := self._find(full, name, at):
            return local
        is_bare = isinstance(at, cst.Name) and at.value in self.dropped
        if not is_bare and (holder := self._find(*self._parts(module), at)):
            return f"{holder}.{name}"
        if self.is_taken(name) and name not in self.dropped:
            return f"{self.module(module, at)}.{name}"
        return self._add(full, name, at)

    def symbol(self, full_name: str, at: Node) -> str:
        symbol = self._analysis.catalog.symbol(full_name)
        top = self.member(Pb2(symbol.file, "pb"), symbol.path[0], at)
        return ".".join((top, *symbol.path[1:]))

    def statements(self) -> Iterator[tuple[Statement, list[str]]]:
        """Each import statement that changes, with the statements that replace it."""
        for node, old in self._old.items():
            new = [b for b in self._new[node] if not self._is_unused(b, node)]
            if new != old:
                kept = self._in_old_layout(node, old, new)
                yield node, [kept] if kept else self._lines(new)

    def additions(self) -> Iterator[Edit]:
        """The new imports that no statement had a place for."""
        source = self._source
        if not self._new[None]:
            return
        lines = [line for line in source.module.body if not _is_heading(line)]
        leading = list(itertools.takewhile(_is_import_line, lines))
        for is_standard, group in itertools.groupby(
            sorted(self._new[None], key=_is_standard), _is_standard
        ):
            at = self._start(lines[0]) if leading else self._start_of_body(lines[0])
            if leading and not is_standard:
                end = source.span(leading[-1])[1]
                at = next((s for s in source.line_starts if s > end), len(source.text))
            newline = source.module.default_newline
            yield Edit(at, at, "".join(t + newline for t in self._lines(sorted(group))))

    def _start(self, node: Node) -> int:
        return line_start(self._source, self._source.span(node)[0])

    def _start_of_body(self, first: cst.BaseStatement) -> int:
        decorators = getattr(first, "decorators", ())
        return self._start(decorators[0] if decorators else first)

    def _is_imported(self, name: Node) -> bool:
        return any(isinstance(n, Statement) for n in self._source.above(name))

    def _read(self, node: Statement) -> None:
        old = self._old[node] = []
        module = ""
        if isinstance(node, cst.ImportFrom):
            module = "." * len(node.relative) + ".".join(dotted(node.module))
        if isinstance(node.names, cst.ImportStar):
            old.append(Binding(module, "*", ""))
            self._new[node] += self._starred(node, old[0])
            return
        for alias in node.names:
            name = alias.evaluated_name
            local = alias.evaluated_alias or name
            binding = (
                Binding(module, name, local) if module else Binding(name, "", local)
            )
            old.append(binding)
            self._new[node] += self._moved(node, binding, self._analysis.values(alias))

    def _starred(self, node: Statement, old: Binding) -> list[Binding]:
        for module in of_kind(self._analysis.values(node), Pb2):
            members = self._analysis.catalog.members(module.file, module.suffix)
            for name, member in members.items():
                if member.role not in _KEPT_ROLES:
                    self.dropped[name] = node
            return [Binding(self._full_name(node, module), "*", "")]
        return [old]

    def _moved(self, node: Statement, old: Binding, values: Values) -> list[Binding]:
        spelt = (old.name or old.module).rpartition(".")[2]
        holders = of_kind(self._analysis.values(node), Pb2)
        for value in values:
            if isinstance(value, Pb2) and GOOGLES_MODULE.fullmatch(spelt):
                return self._moved_module(node, old, value)
            if isinstance(value, Declared) and value.role not in _KEPT_ROLES:
                if holders or self.is_gone(value, spelt):
                    return self._drop(node, old)
            elif isinstance(value, Declared) and holders:
                top = self._analysis.catalog.symbol(value.name).path[0]
                return [Binding(self._full_name(node, holders[0]), top, old.local)]
            elif isinstance(value, Outside):
                self._note_outside(node, old, value)
        if holders:
            self._mark(
                node, f"the new module has no `{spelt}`; see `protosmith.reflect`"
            )
            return [Binding(self._full_name(node, holders[0]), old.name, old.local)]
        return [old]

    def is_gone(self, value: Declared, name: str) -> bool:
        """Whether this is Google's name for something that our modules name otherwise."""
        services = self._analysis.catalog.services
        if value.name not in services:
            return value.member == name
        file = services[value.name][1].name
        return self._analysis.catalog.members(file, "grpc").get(name) == value

    def _note_outside(self, node: Statement, old: Binding, value: Outside) -> None:
        if f"{value.name}.".startswith("google.protobuf."):
            self._spare[old] = old.local.partition(".")[0]
        elif value.is_near and any(
            map(GOOGLES_MODULE.fullmatch, value.name.split("."))
        ):
            self._mark(
                node,
                "no single schema of [tool.protosmith] gives this module, so its messages "
                "are still Google's; add the schema, and migrate the original again",
            )

    def _drop(self, node: Statement, old: Binding) -> list[Binding]:
        self.dropped[old.local] = node
        is_package = self._source.path.name == "__init__.py"
        if (
            f'"{old.local}"' in self._exported
            or is_package
            and old.local not in self._mentioned
        ):
            self._mark(
                node, f"`{old.local}` is no longer exported; update its importers"
            )
        return []

    @property
    def _exported(self) -> str:
        _, _, rest = self._source.text.replace("'", '"').partition("__all__")
        return rest

    def _moved_module(
        self, node: Statement, old: Binding, module: Pb2
    ) -> list[Binding]:
        self._full_name(node, module)
        if (
            module.suffix == "grpc"
            and not self._analysis.catalog.files[module.file].services
        ):
            return []
        package, name = self._parts(module)
        local = name or package
        if old.local != (old.name or old.module):
            return [Binding(package, name, old.local)]
        same = Binding(package, name, local)
        is_imported = any(same in bindings for bindings in self._new.values())
        if self.is_taken(local) and not is_imported:
            local = old.local.rpartition(".")[2]
        self._taken.add(local)
        if "." not in old.local:
            self.renamed[old.local] = local
            if f'"{old.local}"' in self._exported:
                self._mark(
                    node, f"`__all__` names `{old.local}`, which is now `{local}`"
                )
        new = (
            []
            if self._find(package, name, node) == local
            else [Binding(package, name, local)]
        )
        if "." in old.local:
            # `import a.b_pb2` has bound `a`, which other code may use.
            top = old.local.partition(".")[0]
            self._spare[Binding(top, "", top)] = top
            new.append(Binding(top, "", top))
        return [each for each in new if each not in self._new[node]]

    def _full_name(self, node: Statement, module: Pb2) -> str:
        if (
            module.suffix == "grpc"
            and not self._analysis.catalog.homes[module.file].has_grpc
        ):
            self._mark(node, "set `grpc = true` under [tool.protosmith], and generate")
        return self._analysis.project.new_module(module.file, module.suffix)

    def _parts(self, module: Pb2) -> tuple[str, str]:
        full = self._analysis.project.new_module(module.file, module.suffix)
        package, _, name = full.rpartition(".")
        return (package, name) if package else (name, "")

    def _is_unused(self, binding: Binding, node: Statement) -> bool:
        name = self._spare.get(binding)
        is_new = binding not in self._old[node]
        return (
            bool(name) and name not in self.used and (is_new or name in self._mentioned)
        )

    def _find(self, module: str, name: str, at: Node) -> str | None:
        for node, bindings in self._new.items():
            for each in bindings:
                is_star = each.name == "*" and name and name not in self._assigned
                is_it = each.name == name and each.local not in self._assigned
                if each.module == module and (is_it or is_star):
                    if node is None or self._is_visible(node, at):
                        return each.local or name
        return None

    def _add(self, module: str, name: str, at: Node) -> str:
        stem = name or module
        free = (stem + "_" * count for count in itertools.count())
        local = next(n for n in free if self._is_free(n, module, name))
        self._taken.add(local)
        self._new[self._place_for(module, name, at)].append(
            Binding(module, name, local)
        )
        return local

    def _is_free(self, local: str, module: str, name: str) -> bool:
        if local in self._assigned or hasattr(builtins, local):
            return False
        others = {b for each in self._new.values() for b in each if b.local == local}
        if all(each in self._spare for each in others) and others:
            # The class of Google's library that has this name is replaced everywhere.
            return others.issubset(b for b in self._spare if b.name == name)
        is_same = others == {Binding(module, name, local)}
        return (
            is_same or not self.is_taken(local) or local in self.dropped and not others
        )

    def _place_for(self, module: str, name: str, at: Node) -> Statement | None:
        """Beside the import that it replaces, which may be optional or late on purpose."""
        if replaced := self.dropped.get(dotted(at)[0] if dotted(at) else ""):
            if self._is_visible(replaced, at):
                return replaced
        visible = [node for node in self._old if self._is_visible(node, at)]
        for node in visible:
            is_short = self._source.code(node).count("\n") == 0
            if (
                name
                and is_short
                and any(b.module == module and b.name for b in self._new[node])
            ):
                return node
        for node in () if _is_standard(Binding(module, "", "")) else reversed(visible):
            if (
                self._new[node] != self._old[node]
                or self._spare.keys() & self._old[node]
            ):
                return node
        return None

    def _is_visible(self, node: Statement, at: Node) -> bool:
        """Whether an import has surely run by the time that `at` does."""
        source = self._source
        block = source.parents[source.parents[node]]
        around = list(source.above(at))
        outer = source.parents.get(block)
        if isinstance(outer, cst.Try) and outer.body is block:
            block = source.parents[outer]
        elif isinstance(outer, cst.If) and last_name(outer.test) == "TYPE_CHECKING":
            if any(isinstance(each, cst.Annotation) for each in around):
                return dotted(at)[:1] != () and self.dropped.get(dotted(at)[0]) is node
        if block not in around or isinstance(outer, cst.ClassDef):
            return False
        is_later = any(
            isinstance(each, Function) for each in around[: around.index(block)]
        )
        is_before = source.span(node)[1] <= source.span(at)[0]
        return (
            is_before or is_later and block is source.module and not self._is_late(node)
        )

    def _is_late(self, node: Statement) -> bool:
        lines = [line for line in self._source.module.body if not _is_heading(line)]
        leading: list[Node] = list(itertools.takewhile(_is_import_line, lines))
        return self._source.parents[node] not in leading

    def _in_old_layout(
        self, node: Statement, old: list[Binding], new: list[Binding]
    ) -> str:
        """The statement with other names in the same places, if that is all that changes."""
        source = self._source
        is_alike = len(old) == len(new) and all(
            b.name and b.module == new[0].module for b in new
        )
        if not isinstance(node, cst.ImportFrom) or not node.module or not is_alike:
            return ""
        start = source.span(node.relative[0] if node.relative else node.module)[0]
        edits = [Edit(start, source.span(node.module)[1], new[0].module)]
        if not isinstance(node.names, cst.ImportStar):
            for alias, binding in zip(node.names, new):
                last = alias.asname.name if alias.asname else alias.name
                edits.append(
                    Edit(
                        source.span(alias.name)[0], source.span(last)[1], binding.alias
                    )
                )
        return spliced(source.text, edits, *source.span(node))

    def _lines(self, bindings: list[Binding]) -> list[str]:
        lines, groups = [], defaultdict(list)
        for each in dict.fromkeys(bindings):
            groups[each.module, each.name in ("", "*") and each].append(each.alias)
        for (module, single), aliases in groups.items():
            head = "import" if single and not single.name else f"from {module} import"
            line = f"{head} {', '.join(aliases)}"
            if len(line) > _WIDTH and not single:
                newline, unit = (
                    self._source.module.default_newline,
                    self._source.module.default_indent,
                )
                line = f"{head} ({newline}{''.join(f'{unit}{a},{newline}' for a in aliases)})"
            lines.append(line)
        return lines


def _is_standard(binding: Binding) -> bool:
    return binding.module in sys.stdlib_module_names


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
