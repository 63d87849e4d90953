"""Bytes written out as hex or base64, as logs and tools print them."""

import base64
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from protosmith import DecodeError
from protosmith._core import brief

from .guesses import is_well_formed

# What a log, a list or a table puts around a value.
_AROUND = " \t\n\"',\xa0"
_HEX_TOKEN = re.compile(r"(?:0[xX]|\\x)([0-9a-fA-F]+)|([0-9a-fA-F]+)|[\s,:-]+|(.)")
# A message never starts with a zero byte, and a frame's zeros stand by its length.
_OFFSET_COLUMN = re.compile(r"\s*(?:0x)?(?:0{4,}:|0{4,}  |0{7} )\s*[0-9a-fA-F]{2}")
_NOT_BASE64 = re.compile(r"[^\w+/=\s-]|[^\0-\x7f]")
_BASE64_RUN = re.compile(r"[^=]+")
# How many lines decide whether they are one message or one each.
_SAMPLE = 64


class Dumped(NamedTuple):
    line: int
    data: bytes


def _fault(reason: str, line: int, index: int) -> DecodeError:
    return DecodeError(reason, line=line, column=index + 1)


def _bounds(text: str) -> tuple[int, int]:
    return len(text) - len(text.lstrip(_AROUND)), len(text.rstrip(_AROUND))


def _hex_digits(text: str, line: int) -> str:
    if _OFFSET_COLUMN.match(text):
        reason = "this dump has a column of offsets; give plain hex, as `xxd -p` prints"
        raise _fault(reason, line, 0)
    tokens = list(_HEX_TOKEN.finditer(text, *_bounds(text)))
    if stray := next((token for token in tokens if token[3]), None):
        raise _fault(f"{brief(stray[3])} is not a hex digit", line, stray.start())
    runs = [token for token in tokens if token[1] or token[2]]
    digits = [run[1].zfill(2) if run[1] else run[2] for run in runs]
    for run, found in zip(runs, digits):
        if len(found) % 2 and len(runs) > 1:
            raise _fault(f"{brief(run[0])} is not whole bytes", line, run.start())
    return "".join(digits)


def _from_hex(digits: str) -> bytes | None:
    return None if len(digits) % 2 else bytes.fromhex(digits)


def _base64_digits(text: str, line: int) -> str:
    start, stop = _bounds(text)
    if stray := _NOT_BASE64.search(text, start, stop):
        raise _fault(f"{brief(stray[0])} is not base64", line, stray.start())
    return "".join(text[start:stop].split())


def _from_base64(digits: str) -> bytes | None:
    """Padding is optional, and may end each of several pieces, as in gRPC-Web."""
    runs = _BASE64_RUN.findall(digits)
    if any(len(run) % 4 == 1 for run in runs):
        return None
    return b"".join(base64.urlsafe_b64decode(run + "==") for run in runs)


class _Spelling(NamedTuple):
    digits: Callable[[str, int], str]
    decode: Callable[[str], bytes | None]
    # How many digits the common tools put on a line.
    widths: tuple[int, ...]


SPELLINGS = {
    "hex": _Spelling(_hex_digits, _from_hex, (32, 60, 64)),
    "base64": _Spelling(_base64_digits, _from_base64, (60, 64, 76)),
}


class _Line(NamedTuple):
    number: int
    # Or what is wrong with them.
    digits: str | DecodeError


def read(
    text: Iterable[str],
    format: str,
    is_message: Callable[[bytes], bool],
    warn: Callable[[str], None],
) -> Iterator[Dumped | DecodeError]:
    """One message a line, or one that is wrapped over all the lines."""
    spelling = SPELLINGS[format]
    lines = _lines(text, spelling)
    sample = list(itertools.islice(lines, _SAMPLE))
    lines = itertools.chain(sample, lines)
    if _is_wrapped(sample, spelling, is_message, warn):
        lines = iter([_joined(list(lines))])
    for number, digits in lines:
        if isinstance(digits, DecodeError):
            yield digits
        elif (data := spelling.decode(digits)) is None:
            yield _fault(f"the {format} ends in the middle of a byte", number, 0)
        else:
            yield Dumped(number, data)


def _lines(text: Iterable[str], spelling: _Spelling) -> Iterator[_Line]:
    for number, line in enumerate(text, 1):
        try:
            if digits := spelling.digits(line, number):
                yield _Line(number, digits)
        except DecodeError as error:
            yield _Line(number, error)


def _joined(lines: list[_Line]) -> _Line:
    faults = (line for line in lines if isinstance(line.digits, DecodeError))
    whole = _Line(lines[0].number, "".join(str(line.digits) for line in lines))
    return next(faults, whole)


def _is_wrapped(
    sample: list[_Line],
    spelling: _Spelling,
    is_message: Callable[[bytes], bool],
    warn: Callable[[str], None],
) -> bool:
    texts = [line.digits for line in sample if isinstance(line.digits, str)]
    if len(texts) < 2 or any(text.endswith("=") for text in texts[:-1]):
        return False
    width = len(texts[0])
    is_block = {*map(len, texts[:-1])} == {width} and len(texts[-1]) <= width
    alone = [
        data is not None and is_message(data) for data in map(spelling.decode, texts)
    ]
    if not all(alone):
        # One bad line among messages is damage, and no sign of wrapping.
        whole = spelling.decode("".join(texts))
        if len(sample) < _SAMPLE and whole is not None and is_message(whole):
            return True
        return is_block and not (alone[0] and 2 * sum(alone) > len(alone))
    has_gaps = sample[-1].number - sample[0].number >= len(sample)
    if not is_block or width not in spelling.widths or has_gaps:
        return False
    warn(
        "the lines are read as one message, wrapped. If each is a message, "
        "put an empty line between them."
    )
    return True


def is_dump(text: str, format: str, is_message: Callable[[bytes], bool]) -> bool:
    """Whether the text starts as a dump does."""
    found = next(read(text.splitlines(), format, is_well_formed, lambda _: None), None)
    return isinstance(found, Dumped) and is_message(found.data)
