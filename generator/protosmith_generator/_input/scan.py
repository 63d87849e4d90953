"""What must be known of a `.proto` file before protoc reads it."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from protosmith import Error

from .._paths import display_path

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_IMPORT = re.compile(r"""import\s*(?:(?:public|weak|option)\s*)?["']([^"'\n]+)["']""")
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)\s*;")


class Outline(NamedTuple):
    package: str
    imports: list[str]


def outline(file: Path) -> Outline:
    data = file.read_bytes()
    if not json.detect_encoding(data).startswith("utf-8"):
        raise Error(
            f"{display_path(file)} is saved as UTF-16 or UTF-32, which protoc cannot "
            "read; save it as UTF-8"
        )
    # protoc allows any bytes in a comment.
    text = data.decode(errors="replace")
    if text.count("\r") > 2 * text.count("\n") and "//" in text:
        raise Error(
            f"{display_path(file)} has CR line ends, so protoc would take all after "
            "the first // for a comment; save it with LF or CRLF line ends"
        )
    code = _COMMENT.sub(r"\1", text)
    package = _PACKAGE.search(code)
    return Outline(package[1] if package else "", _IMPORT.findall(code))
