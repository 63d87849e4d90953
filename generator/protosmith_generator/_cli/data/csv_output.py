"""`--to csv`: a column for each selected value."""

import base64
import json
import re
from collections.abc import Sequence
from typing import Any

from protosmith import EncodeError, Error, Message
from protosmith._core import Enum, Field, brief, shortest_float, table_of
from protosmith._paths.path import Path, Step

from .schema import Typed
from .selection import value_at

# What a spreadsheet would run, also after the blanks that it trims. Text that starts as
# a guarded one does is guarded too, so that a reader can always take one `'` off.
_GUARDED = re.compile(r"['\t\r\n]|\s*[=+\-@＝＋－＠]")
_ONE_VALUE = re.compile(
    r"google\.protobuf\.(Timestamp|Duration|FieldMask"
    r"|(Double|Float|U?Int32|U?Int64|Bool|String|Bytes)Value)"
)


class Csv:
    def __init__(self, typed: Typed, selected: Sequence[Path]) -> None:
        table = table_of(typed.cls)
        fields = [Path([Step(field)], field.name) for field in table.declared]
        self._paths = list(selected or fields)
        for path in self._paths:
            if fault := _fault(path):
                raise Error(fault)
        # These are in the way only where they are set.
        self._without_column: list[Path] = []
        for path in () if selected else _extensions(typed):
            (self._without_column if _fault(path) else self._paths).append(path)
        if not self._paths:
            raise Error(f"{table.full_name} has no fields to make columns of")
        steps = self._paths[0].steps
        self._may_be_blank = len(self._paths) == 1 and any(
            step.field.has_presence or step.subscript is not None for step in steps
        )

    def header(self) -> bytes:
        return _line([_name(path.text) for path in self._paths])

    def row(self, message: Message) -> bytes:
        for path in self._without_column:
            if value_at(message, path) is not None:
                raise EncodeError(_fault(path))
        cells = [_cell(value_at(message, p), p.steps[-1].field) for p in self._paths]
        # Readers pass over an empty line. So `""` is the absent value of a lone column,
        # and empty text differs from it by the guard.
        if self._may_be_blank and cells[0] in ("", '""'):
            cells = ['"\'"' if cells[0] else '""']
        try:
            return _line(cells)
        except UnicodeEncodeError as error:
            stray = error.object[error.start]
            path = next(p for p, cell in zip(self._paths, cells) if stray in cell)
            raise EncodeError(f"{path.text} is not UTF-8, which csv needs") from None


def _extensions(typed: Typed) -> list[Path]:
    known = typed.registry._extensions.values()
    own = sorted((e for e in known if e.extendee is typed.cls), key=lambda e: e.number)
    return [Path([Step(e._field, None, e)], e._field.name) for e in own]


def _fault(path: Path) -> str:
    """Why a path does not lead to one value, if it does not."""
    last = path.steps[-1].field
    for field, subscript, _, _ in path.steps:
        if not field.singular and subscript is None:
            kind, example = ("list", "[0]") if field.repeated else ("map", "[KEY]")
            fault = (
                f"{field.name} is a {kind}; --select one item, as {field.name}{example}"
            )
            break
    else:
        if last.kind != "message" or _ONE_VALUE.fullmatch(table_of(last.cls).full_name):
            return ""
        fault = f"{brief(path.text)} is a message; --select fields inside it"
    return f"csv has one value in a cell, but {fault}, or use --to jsonl"


def _line(cells: list[str]) -> bytes:
    return f"{','.join(cells)}\r\n".encode()


def _name(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+", text) else _text(text)


def _text(text: str) -> str:
    """Always in quotes: where `;` divides cells, a formula could start after one."""
    guard = "'" if _GUARDED.match(text) else ""
    return '"' + guard + text.replace('"', '""') + '"'


def _cell(value: Any, field: Field) -> str:
    if value is None:
        return ""
    if isinstance(value, Message):
        inner = table_of(type(value)).by_name.get("value")
        if inner is not None:
            return _cell(getattr(value, inner.attribute), inner)
        return _text(json.loads(value.to_json()))
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, bytes):
        return _text(base64.b64encode(value).decode())
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Enum):
        return value.proto_name or str(int(value))
    return str(shortest_float(value) if field.kind == "float" else value)
