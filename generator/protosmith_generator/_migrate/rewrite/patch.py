"""Applies edits to a file's text, and writes marks at the ends of lines."""

from __future__ import annotations

import bisect
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..source import LINE_END, Source, line_starts

MARK = "# protosmith: check:"
_BLANKS = re.compile(r"[ \t\f]*")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def spliced(
    text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None
) -> str:
    pieces: list[str] = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[start : edit.start], edit.text
        start = edit.end
    return "".join((*pieces, text[start:end]))


def line_start(source: Source, offset: int) -> int:
    return source.line_starts[bisect.bisect_right(source.line_starts, offset) - 1]


def next_line_start(source: Source, offset: int) -> int:
    """The last line has no next one, so it gives the end of the text."""
    starts = source.line_starts
    index = bisect.bisect_right(starts, offset)
    return starts[index] if index < len(starts) else len(source.text)


def indent_at(source: Source, offset: int) -> str:
    blanks = _BLANKS.match(source.text, line_start(source, offset))
    return blanks[0] if blanks else ""


def comments(text: str) -> dict[int, str]:
    """Each comment, by where it starts."""
    starts = line_starts(text)
    tokens = (token for token in _tokens(text) if token.type == tokenize.COMMENT)
    return {starts[t.start[0] - 1] + t.start[1]: t.string for t in tokens}


def marks_in(text: str) -> list[tuple[int, str]]:
    """The line and the reason of each mark."""
    if MARK not in text:
        return []
    return [
        (token.start[0], token.string.partition(MARK)[2].strip())
        for token in _tokens(text)
        if token.type == tokenize.COMMENT and MARK in token.string
    ]


def patched(source: Source, edits: list[Edit], marks: Iterable[tuple[int, str]]) -> str:
    """The new text. A mark is an offset in the old one, and a reason."""
    edits = sorted(edits, key=lambda edit: edit[:2])
    text = spliced(source.text, edits)
    starts, shifts = line_starts(text), [0]
    for edit in edits:
        shifts.append(shifts[-1] + len(edit.text) - (edit.end - edit.start))
    # A line inside a string or before a backslash cannot end in a comment.
    ends = [t for t in _tokens(text) if t.type in (tokenize.NL, tokenize.NEWLINE)]
    numbers = [token.start[0] for token in ends]
    reasons: dict[int, dict[str, None]] = defaultdict(dict)
    for offset, reason in marks:
        index = bisect.bisect_right(edits, offset, key=lambda edit: edit.end)
        moved, below = offset + shifts[index], 0
        if index < len(edits) and (edit := edits[index]).start <= offset:
            moved = edit.start + shifts[index]
            counts = (source.text[edit.start : offset], edit.text)
            below = min(len(LINE_END.findall(each)) for each in counts)
        line = bisect.bisect_right(starts, moved) + below
        end = ends[min(bisect.bisect_left(numbers, line), len(ends) - 1)]
        if MARK not in end.line:
            reasons[starts[end.start[0] - 1] + end.start[1]][_one_line(reason)] = None
    added = (Edit(at, at, f"  {MARK} {'; '.join(why)}") for at, why in reasons.items())
    return spliced(text, added)


def _one_line(reason: str) -> str:
    """Quoted code may span lines, or have characters that the file cannot encode."""
    return " ".join(reason.split()).encode("ascii", "backslashreplace").decode()


def _tokens(text: str) -> Iterable[tokenize.TokenInfo]:
    return tokenize.generate_tokens(io.StringIO(text, newline=None).readline)
