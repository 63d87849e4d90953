"""Parts of a JSON body, found in its text.

Parsing and printing them again would round numbers and merge repeated keys.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ._wire import malformed

_gap: Any = re.compile(r"[\s,:]*").match
_DECODER = json.JSONDecoder()


def to_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def checked_json(body: bytes, subject: str) -> str:
    """The text of a body that is not one message."""
    try:
        json.loads(text := body.decode())
        return text
    except json.JSONDecodeError as error:
        place = f", at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        place = ""
    raise malformed(f"{subject}: is not valid JSON{place}")


class Cursor:
    """Moves through JSON, leaving its punctuation for another reader to judge.

    Bad text raises ValueError, IndexError or RecursionError.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        # Where the last value ended, and where the next value or closing bracket is.
        self.end, self.at = 0, _gap(text, 0).end()

    def take(self) -> Any:
        value, self.end = _DECODER.raw_decode(self.text, self.at)
        self.at = _gap(self.text, self.end).end()
        return value

    def members(self) -> Iterator[int]:
        """Stops at each member of an array or object, which the caller must take."""
        self.at, index = _gap(self.text, self.at + 1).end(), 0
        while self.text[self.at] not in "]}":
            yield index
            index += 1
        self.at = _gap(self.text, self.at + 1).end()


def elements_of(array: bytes) -> Iterator[bytes]:
    cursor = Cursor(checked_json(array, "the body"))
    for _ in cursor.members():
        start = cursor.at
        cursor.take()
        yield cursor.text[start : cursor.end].encode()
