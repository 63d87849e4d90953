"""What becomes of each name that a file imports."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from ..flow import Analysis
from ..project import GOOGLES_MODULE
from ..source import Node, Source, constant, dotted
from ..values import Declared, Outside, Pb2, Value, of_kind
from .import_text import Binding, Statement


def is_gone(value: Value) -> bool:
    """Whether our modules lack it under Google's name, so each use must change."""
    roles = ("constant", "Stub", "Servicer", "add")
    return isinstance(value, Declared) and value.role in roles


class OldImports:
    def __init__(
        self, source: Source, analysis: Analysis, mark: Callable[[Node, str], None]
    ):
        self._source, self._analysis, self._mark = source, analysis, mark
        evaluated = analysis.notes.values
        names = [node for node in source.children if isinstance(node, cst.Name)]
        names = [name for name in names if source.is_variable(name)]
        self.taken = {name.value for name in names}
        self.mentioned = {name.value for name in names if name in evaluated}
        self.assigned = {
            name.value
            for name in names
            if name not in evaluated
            and not isinstance(source.statement_of(name), Statement)
        }
        self._exported = {
            constant(node)
            for name in names
            if name.value == "__all__"
            for node in source.walk(source.statement_of(name))
        }
        # The names that change, and those that go, with the statements that had them.
        self.renamed: dict[str, str] = {}
        self.dropped: dict[str, Statement] = {}
        # The imports that go if the new text does not use their name.
        self.spare: dict[Binding, str] = {}
        # For each statement, its old bindings and what each of them becomes.
        self.moves: dict[Statement, list[tuple[Binding, list[Binding]]]] = {}
        for node in source.children:
            if isinstance(node, Statement):
                if isinstance(node, cst.Import) or node in evaluated:
                    self._read(node)

    def _read(self, node: Statement) -> None:
        moves = self.moves[node] = []
        module = ""
        if isinstance(node, cst.ImportFrom):
            module = "." * len(node.relative) + ".".join(dotted(node.module))
        if isinstance(node.names, cst.ImportStar):
            holders = of_kind(self._analysis.values(node), Pb2)
            new = self._new_name(node, holders[0]) if holders else module
            moves.append((Binding(module, "*", ""), [Binding(new, "*", "")]))
            return
        for alias in node.names:
            name = alias.evaluated_name
            local = alias.evaluated_alias or name
            old = Binding(module, name, local) if module else Binding(name, "", local)
            moves.append((old, self._moved(node, alias, old)))

    def _moved(self, node: Statement, alias: Node, old: Binding) -> list[Binding]:
        spelt = (old.name or old.module).rpartition(".")[2]
        holders = of_kind(self._analysis.values(node), Pb2)
        values = self._analysis.values(alias)
        for value in values:
            if isinstance(value, Pb2) and GOOGLES_MODULE.fullmatch(spelt):
                return self._moved_module(node, old, value)
            if is_gone(value) and len(values) == 1:
                return self._drop(node, old)
            if isinstance(value, Declared) and holders:
                top = self._analysis.catalog.symbol(value.name).path[0]
                return [Binding(self._new_name(node, holders[0]), top, old.local)]
            if isinstance(value, Outside):
                self._check_outside(node, old, value)
        if holders:
            self._mark(
                node, f"the new module has no `{spelt}`; see `protosmith.reflect`"
            )
            return [Binding(self._new_name(node, holders[0]), old.name, old.local)]
        return [old]

    def _check_outside(self, node: Statement, old: Binding, value: Outside) -> None:
        if f"{value.name}.".startswith("google.protobuf."):
            self.spare[old] = old.local.partition(".")[0]
            return
        for found in filter(None, map(GOOGLES_MODULE.fullmatch, value.name.split("."))):
            is_schema = self._analysis.project.is_schema(found[1])
            if value.is_near or (is_schema and value.top != "google"):
                self._mark(
                    node,
                    f"`{found[0]}` matches no single schema of [tool.protosmith], so "
                    "its messages stay Google's; if they should not, add the schema "
                    "or name the module by the schema's path, and migrate the "
                    "original again",
                )

    def _drop(self, node: Statement, old: Binding) -> list[Binding]:
        self.dropped[old.local] = node
        is_package = self._source.path.name == "__init__.py"
        is_unused = is_package and old.local not in self.mentioned
        if old.local in self.assigned:
            self._mark(
                node,
                f"`{old.local}` is gone, but is assigned too; assign it the new name "
                "here",
            )
        elif old.local in self._exported or is_unused:
            self._mark(
                node,
                f"`{old.local}` is no longer exported; update other programs that "
                "import it",
            )
        return []

    def _moved_module(
        self, node: Statement, old: Binding, module: Pb2
    ) -> list[Binding]:
        package, _, name = self._new_name(node, module).rpartition(".")
        files = self._analysis.catalog.files
        if module.suffix == "grpc" and not files[module.file].services:
            return []
        new = Binding(package, name, name) if package else Binding(name, "", name)
        is_imported = any(new in to for moves in self.moves.values() for _, to in moves)
        keeps_name = old.local != (old.name or old.module) or old.local in self.assigned
        is_taken = name in self.taken and not is_imported
        if keeps_name or is_taken or old.local in self._exported:
            new = new._replace(local=old.local.rpartition(".")[2])
        self.taken.add(new.local)
        top, dot, _ = old.local.partition(".")
        if not dot:
            self.renamed[old.local] = new.local
            return [new]
        # `import a.b_pb2` has bound `a`, which other code may use.
        self.spare[Binding(top, "", top)] = top
        return [new, Binding(top, "", top)]

    def _new_name(self, node: Statement, module: Pb2) -> str:
        homes = self._analysis.catalog.homes
        if module.suffix == "grpc" and not homes[module.file].has_grpc:
            self._mark(node, "set `grpc = true` under [tool.protosmith], and generate")
        return self._analysis.project.new_module(module.file, module.suffix)
