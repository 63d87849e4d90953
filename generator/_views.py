"""The `_view` module of a file: a read-only view of each message, in format 1.

A view only declares its attributes' types. The runtime takes all else from the message.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Container, Iterator
from typing import NamedTuple

from protosmith import _wkt_views

from ._escape import literal
from ._layout import INDENT, WIDTH, Layout
from ._messages import _WIDEST_CHAIN
from ._model import Field, File, Message, Oneof, Symbol
from ._options import Options
from ._scope import Scope
from ._templates import render_template

_GETTER = "_pb.GETTER"


class _ViewClass(NamedTuple):
    """`header` and `attributes` are indented lines."""

    header: str
    views: list[_ViewClass]
    attributes: list[str]


def render(file: File, options: Options) -> str:
    declared = [_view_path(message.symbol)[0] for message in file.messages]
    scope = Scope(file.name, "view", options, declared)
    writer = _Writer(file, scope, options)
    return render_template(
        "view.py.jinja",
        options,
        file=dataclasses.replace(file, doc=""),
        views=[writer.view(message, ()) for message in file.messages],
        aliases=scope.own_aliases(),
        imports=scope.imports(),
    )


def _view_path(symbol: Symbol) -> tuple[str, ...]:
    """`A.B` as `AView.B`."""
    outer, *inner = symbol.path
    return f"{outer}View", *inner


class _Writer:
    """`shadowed` is the names that the class body being written binds."""

    def __init__(self, file: File, scope: Scope, options: Options) -> None:
        self._file = file
        self._scope = scope
        self._options = options
        self._layout = Layout(options.formatted)

    def view(self, message: Message, shadowed: Container[str]) -> _ViewClass:
        members: list[Field | Oneof] = [*message.fields, *message.oneofs]
        inside = {member.python_name for member in members}
        inside.update(nested.symbol.python_name for nested in message.messages)
        depth = len(message.symbol.path)
        return _ViewClass(
            header=self._header(message.symbol, shadowed, depth - 1),
            views=[self.view(nested, inside) for nested in message.messages],
            attributes=[
                self._attribute(name, union, inside, depth)
                for name, union in self._types(message, inside)
            ],
        )

    def _header(self, symbol: Symbol, shadowed: Container[str], depth: int) -> str:
        scope = self._scope
        runtime = scope.module("protosmith", "_pb")
        bases = [f"{runtime}.View[{scope.symbol(symbol, shadowed)}]"]
        methods = f"{'.'.join(symbol.path)}Methods"
        if self._options.well_known and hasattr(_wkt_views, methods):
            module = scope.module("protosmith._wkt_views", "_methods")
            bases.insert(0, f"{module}.{methods}")
        name = _view_path(symbol)[-1]
        header = self._layout.class_header(name, bases, depth)
        if _fits(header):
            return header
        return self._layout.statement(f"class {name}({', '.join(bases)}):", depth)

    def _types(
        self, message: Message, shadowed: Container[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """Each attribute's name and the members of its union, in the schema's order."""
        oneofs = {oneof.members[0].number: oneof for oneof in message.oneofs}
        for field in message.fields:
            if oneof := oneofs.get(field.number):
                yield oneof.python_name, self._choices(oneof, shadowed)
            yield field.python_name, [self._value_type(field, shadowed)]

    def _choices(self, oneof: Oneof, shadowed: Container[str]) -> list[str]:
        scope = self._scope
        pair = scope.builtin("tuple", shadowed)
        tag = scope.name("typing", "Literal", shadowed)
        union = [
            f"{pair}[{tag}[{literal(m.name)}], {self._element_type(m, shadowed)}]"
            for m in oneof.members
        ]
        union.append("None")
        if len(oneof.members) > _WIDEST_CHAIN:
            return [f"{scope.name('typing', 'Union', shadowed)}[{', '.join(union)}]"]
        return union

    def _value_type(self, field: Field, shadowed: Container[str]) -> str:
        scope, element = self._scope, self._element_type(field, shadowed)
        if field.key is not None:
            mapping = scope.name("collections.abc", "Mapping", shadowed)
            return f"{mapping}[{scope.scalar_type(field.key, shadowed)}, {element}]"
        if field.repeated:
            return f"{scope.name('collections.abc', 'Sequence', shadowed)}[{element}]"
        return element

    def _element_type(self, field: Field, shadowed: Container[str]) -> str:
        scope = self._scope
        if field.type is None or field.kind == "enum":
            return scope.element_type(field, shadowed)
        is_here = field.type.file == self._file.name
        module = "" if is_here else scope.module_of(field.type.file, "view")
        outer, *inner = _view_path(field.type)
        return ".".join([scope.name(module, outer, shadowed), *inner])

    def _attribute(
        self, name: str, union: list[str], shadowed: Container[str], depth: int
    ) -> str:
        """`name: Final[A | B] = _pb.GETTER`, in the first of black's shapes to fit."""
        opening = f"{name}: {self._scope.name('typing', 'Final', shadowed)}["
        inside, closing = " | ".join(union), f"] = {_GETTER}"
        members = [union[0], *(f"| {member}" for member in union[1:])]
        shapes = (
            [opening + inside + closing],
            [f"{opening}{inside}] = (", INDENT + _GETTER, ")"],
            [opening, INDENT + inside, closing],
            [opening, *(INDENT + member for member in members), closing],
        )
        for lines in shapes:
            if _fits(text := "\n".join(INDENT * depth + line for line in lines)):
                return text
        return self._layout.statement(shapes[0][0], depth)


def _fits(text: str) -> bool:
    return all(len(line) <= WIDTH for line in text.split("\n"))
