"""The `_view` module of a file: a read-only view of each message, in format 1.

A view only declares its attributes' types. The runtime takes all else from the message.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Container
from typing import NamedTuple

from protosmith._for_generator import view_methods

from .._model import Field, File, Message, Oneof, Options, Symbol
from .layout import Brackets, Layout
from .scope import HERE, Scope
from .size import is_oversized
from .templates import render_template


class _ViewClass(NamedTuple):
    """`header` and `attributes` are indented lines."""

    decorator: Brackets | None
    header: str
    views: list[_ViewClass]
    attributes: list[str]


def render(file: File, options: Options) -> str:
    declared = [_view_path(message.symbol)[0] for message in file.messages]
    scope = Scope(
        file.name, "view", options, declared, is_oversized(file, attribute_nodes=2)
    )
    writer = _Writer(file, scope, options)
    return render_template(
        "view.py.jinja",
        options,
        file=dataclasses.replace(file, doc=""),
        views=[writer.view(message, ()) for message in file.messages],
        aliases=scope.own_aliases(),
        head=scope.head(),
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
        members = message.members()
        inside = {member.python_name for member in members}
        inside.update(nested.symbol.python_name for nested in message.messages)
        depth = len(message.symbol.path)
        return _ViewClass(
            decorator=self._scope.decorator(message.symbol),
            header=self._header(message.symbol, shadowed, depth - 1),
            views=[self.view(nested, inside) for nested in message.messages],
            attributes=[self._attribute(member, inside, depth) for member in members],
        )

    def _header(self, symbol: Symbol, shadowed: Container[str], depth: int) -> str:
        scope = self._scope
        runtime = scope.module("protosmith", "_pb")
        if scope.oversized:
            # pyright would follow the plain name if any class body binds it too.
            shadowed = symbol.path
        bases = [f"{runtime}.View[{scope.symbol(symbol, shadowed)}]"]
        methods = f"{'.'.join(symbol.path)}Methods"
        if self._options.well_known and hasattr(view_methods, methods):
            module = scope.module("protosmith._views.well_known", "_methods")
            bases.insert(0, f"{module}.{methods}")
        name = _view_path(symbol)[-1]
        return self._layout.fitted(Brackets(f"class {name}(", bases, "):"), depth)

    def _attribute(
        self, member: Field | Oneof, shadowed: Container[str], depth: int
    ) -> str:
        if isinstance(member, Oneof):
            union = self._scope.choices(member, self._element_type, shadowed)
        else:
            union = [self._value_type(member, shadowed)]
            if member.conversion and member.may_be_none:
                union.append("None")
        final = self._scope.name("typing", "Final", shadowed)
        opening = f"{member.python_name}: {final}["
        return self._layout.final(opening, union, "_pb.GETTER", depth)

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
        if field.kind != "message" or field.type is None or field.conversion:
            return scope.element_type(field, shadowed)
        scope.mention(field.type)
        is_here = field.type.file == self._file.name
        module = HERE if is_here else scope.module_of(field.type.file, "view")
        outer, *inner = _view_path(field.type)
        return ".".join([scope.name(module, outer, shadowed), *inner])
