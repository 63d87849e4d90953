"""The code that a user would write to read or build a payload, written for each library.

Generic walks would time reflection. These are straight-line programs, as real ones are.
"""

from __future__ import annotations

import keyword
import math
from collections.abc import Callable
from typing import Any

from protobuf import Oneof

from .contenders import Buf, Contender, Google


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _real_oneof(field: Any) -> Any:
    oneof = field.containing_oneof
    return oneof if oneof and oneof.name != f"_{field.name}" else None


class _Program:
    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self.scope: dict[str, Any] = {"Oneof": Oneof, "inf": math.inf, "nan": math.nan}
        self.names: dict[Any, str] = {}


class _Reader(_Program):
    """One function a message type, which reads every field and every element."""

    def function(self, message: Any) -> str:
        if message not in self.names:
            name = self.names[message] = f"read_{len(self.names)}"
            lines = ["pass"]
            for field in message.fields:
                oneof = _real_oneof(field)
                if oneof is None:
                    lines += self.field(message, field)
                elif field == oneof.fields[0]:
                    lines += self.oneof(message, oneof)
            exec(f"def {name}(m):\n  " + "\n  ".join(lines), self.scope)
        return self.names[message]

    def field(self, message: Any, field: Any) -> list[str]:
        attribute = self.contender.attribute(message, field)
        value = (
            f"getattr(m, {attribute!r})"
            if keyword.iskeyword(attribute)
            else f"m.{attribute}"
        )
        if _is_map(field):
            return [
                f"for k, x in {value}.items(): {self.visit(field.message_type.fields[1])}"
            ]
        if field.is_repeated:
            return [f"for x in {value}: {self.visit(field)}"]
        if field.message_type is None:
            return [value]
        if isinstance(self.contender, Google):
            return [f"if m.HasField({field.name!r}): {self.visit(field, value)}"]
        return [f"if (x := {value}) is not None: {self.visit(field)}"]

    def visit(self, field: Any, value: str = "x") -> str:
        return (
            f"{self.function(field.message_type)}({value})"
            if field.message_type
            else "pass"
        )

    def oneof(self, message: Any, oneof: Any) -> list[str]:
        attribute = self.contender.attribute(message, oneof)
        if isinstance(self.contender, Google):
            read, unpack = f"m.WhichOneof({oneof.name!r})", "k = c; x = getattr(m, c)"
        elif isinstance(self.contender, Buf):
            read, unpack = f"m.{attribute}", "k = c.field; x = c.value"
        else:
            read, unpack = f"m.{attribute}", "k, x = c"
        children = [field for field in oneof.fields if field.message_type]
        branches = [
            f"if k == {field.name!r}: {self.visit(field)}" for field in children
        ]
        chain = [("el" if index else "") + line for index, line in enumerate(branches)]
        return [
            f"if (c := {read}) is not None:",
            *(f"  {line}" for line in (unpack, *chain)),
        ]


def reader(contender: Contender) -> Callable[[Any], None]:
    program = _Reader(contender)
    read: Callable[[Any], None] = program.scope[program.function(contender.descriptor)]
    return read


class _Builder(_Program):
    """One expression of literals: nested dicts for upb, constructors for the others."""

    def name(self, thing: Any) -> str:
        name = self.names.setdefault((type(thing), thing), f"c{len(self.names)}")
        self.scope[name] = thing
        return name

    def message(self, message: Any, is_root: bool = False) -> str:
        descriptor = message.DESCRIPTOR
        fields = [
            (f, self.field(f, v)) for f, v in message.ListFields() if not f.is_extension
        ]
        cls = self.name(self.contender.class_for(descriptor))
        if isinstance(self.contender, Google):
            items = ", ".join(f"{field.name!r}: {value}" for field, value in fields)
            return f"{cls}(**{{{items}}})" if is_root else f"{{{items}}}"
        return (
            f"{cls}({', '.join(self.argument(descriptor, *field) for field in fields)})"
        )

    def argument(self, message: Any, field: Any, value: str) -> str:
        oneof = _real_oneof(field)
        if oneof and isinstance(self.contender, Buf):
            return f"{self.contender.attribute(message, oneof)}=Oneof({field.name!r}, {value})"
        return f"{self.contender.attribute(message, field)}={value}"

    def field(self, field: Any, value: Any) -> str:
        if _is_map(field):
            part = field.message_type.fields[1]
            items = (
                f"{key!r}: {self.value(part, value[key])}" for key in sorted(value)
            )
            return f"{{{', '.join(items)}}}"
        if field.is_repeated:
            return f"[{', '.join(self.value(field, item) for item in value)}]"
        return self.value(field, value)

    def value(self, field: Any, value: Any) -> str:
        if field.message_type:
            return self.message(value)
        if field.enum_type and not isinstance(self.contender, Google):
            return self.name(self.contender.class_for(field.enum_type)(value))
        return repr(value)


def builder(contender: Contender, messages: list[Any]) -> Callable[[], list[Any]]:
    """A function that builds Google's `messages` anew, in the contender's classes."""
    program = _Builder(contender)
    calls = ", ".join(program.message(message, is_root=True) for message in messages)
    build: Callable[[], list[Any]] = eval(f"lambda: [{calls}]", program.scope)
    return build
