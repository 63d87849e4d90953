"""`--to csv`: a column for each selected value."""

import base64
import json
import re
from collections.abc import Sequence
from typing import Any

from protosmith import Error, Message
from protosmith._core import Enum, Field, Table, brief, shortest_float, table_of

from .selection import Path, Step, value_at

# What a spreadsheet would run, also after the blanks that it trims.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_ONE_VALUE = re.compile(
    r"google\.protobuf\.(Timestamp|Duration|FieldMask|(?!List)\w+Value)"
)


class Csv:
    def __init__(self, table: Table, selected: Sequence[Path]) -> None:
        everything = [Path(field.name, [Step(field)]) for field in table.declared]
        self._paths = selected or everything
        if not self._paths:
            raise Error(f"{table.full_name} has no fields to make columns of")
        for path in self._paths:
            _check_flat(path)

    def header(self) -> bytes:
        return _line([_name(path.text) for path in self._paths])

    def row(self, message: Message) -> bytes:
        return _line(
            [_cell(value_at(message, p), p.steps[-1].field) for p in self._paths]
        )


def _check_flat(path: Path) -> None:
    last = path.steps[-1].field
    for field, subscript in path.steps:
        if not field.singular and subscript is None:
            kind, example = ("list", "[0]") if field.repeated else ("map", "[KEY]")
            fault = (
                f"{field.name} is a {kind}; --select one item, as {field.name}{example}"
            )
            break
    else:
        if last.kind != "message" or _ONE_VALUE.fullmatch(table_of(last.cls).full_name):
            return
        fault = f"{brief(path.text)} is a message; --select fields inside it"
    raise Error(f"csv has one value in a cell, but {fault}, or use --to jsonl")


def _line(cells: list[str]) -> bytes:
    # An empty line would not be read back as a row.
    line = ",".join(cells) or '""'
    return f"{line}\r\n".encode(errors="backslashreplace")


def _name(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+", text) else _text(text)


def _text(text: str) -> str:
    """Always in quotes: where `;` divides cells, a formula could start after one."""
    guard = "'" if _FORMULA.match(text) else ""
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
