"""Parts of a JSON body, found in its text.

Parsing and printing them again would round numbers and merge repeated keys.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ._wire import malformed

_PUNCTUATION = re.compile(r"[\s,:]*")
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
        self.at = 0

    def peek(self) -> str:
        """Go to the next value or closing bracket, and give its first character."""
        gap = _PUNCTUATION.match(self.text, self.at)
        assert gap is not None
        self.at = gap.end()
        return self.text[self.at]

    def take(self) -> Any:
        self.peek()
        value, self.at = _DECODER.raw_decode(self.text, self.at)
        return value

    def members(self) -> Iterator[int]:
        """Stops at each member of an array or object, which the caller must take."""
        self.at, index = self.at + 1, 0
        while self.peek() not in "]}":
            yield index
            index += 1
        self.at += 1


def elements_of(array: bytes) -> Iterator[bytes]:
    cursor = Cursor(checked_json(array, "the body"))
    cursor.peek()
    for _ in cursor.members():
        start = cursor.at
        cursor.take()
        yield cursor.text[start : cursor.at].encode()
