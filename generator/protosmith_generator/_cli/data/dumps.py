"""Bytes written out as hex or base64, as logs and tools print them."""

import base64
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from protosmith import DecodeError, Error
from protosmith._core import brief, wire

from .captures import GRPC, is_confluent, is_framed
from .schemaless import is_well_formed

# What a log, a list or a table puts around a value.
_AROUND = " \t\n\"',\xa0"
_HEX_TOKEN = re.compile(r"(?:0[xX]|\\x)([0-9a-fA-F]+)|([0-9a-fA-F]+)|[\s,:-]+|(.)")
# A message never starts with a zero byte, and a frame's zeros stand by its length.
_OFFSET_COLUMN = re.compile(r"\s*(?:0x)?(?:0{4,}:|0{4,}  |0{7} )\s*[0-9a-fA-F]{2}")
_NOT_BASE64 = re.compile(r"[^\w+/=\s-]|[^\0-\x7f]")
_BASE64_RUN = re.compile(r"[^=]+")
# How many lines decide whether they are one message or one each.
_SAMPLE = 64
# Nobody wraps lines at fewer digits.
_NARROWEST = 16
_EMPTY_VALUE = re.compile(r"""\s*(""|'')[\s,]*""")
_BASE64_PIECE = re.compile(r"[^=\s]+")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")

# What --lines or --wrapped said, if either was given.
Layout: TypeAlias = Literal["lines", "wrapped"] | None
# Whether bytes that parse may be what an encoder wrote for one message.
IsOne: TypeAlias = Callable[[bytes], bool]


class Ambiguous(Error):
    """Not damage, so --skip-damaged does not pass over it."""


class Dumped(NamedTuple):
    line: int
    data: bytes


def _fault(reason: str, line: int, index: int) -> DecodeError:
    return DecodeError(reason, line=line, column=index + 1)


def _stray(character: str, expected: str, line: int, index: int) -> DecodeError:
    if _NOT_UTF8.match(character):
        return _fault("the input is not valid UTF-8", line, index)
    return _fault(f"{brief(character)} is not {expected}", line, index)


def _bounds(text: str) -> tuple[int, int]:
    return len(text) - len(text.lstrip(_AROUND)), len(text.rstrip(_AROUND))


def _hex_digits(text: str, line: int) -> str:
    if _OFFSET_COLUMN.match(text):
        reason = "this dump has a column of offsets; give plain hex, as `xxd -p` prints"
        raise _fault(reason, line, 0)
    tokens = list(_HEX_TOKEN.finditer(text, *_bounds(text)))
    if stray := next((token for token in tokens if token[3]), None):
        raise _stray(stray[3], "a hex digit", line, stray.start())
    runs = [token for token in tokens if token[1] or token[2]]
    digits = [run[1].zfill(2) if run[1] else run[2] for run in runs]
    for run, found in zip(runs, digits):
        if len(found) % 2 and len(runs) > 1:
            raise _fault(f"{brief(run[0])} is not whole bytes", line, run.start())
        # As Python prints bytes, with the letters among them as they are.
        if len(found) > 2 and len(runs) > 1 and run[0].startswith("\\x"):
            raise _fault(f"{brief(run[0])} is more than one byte", line, run.start())
    return "".join(digits)


def _from_hex(digits: str) -> bytes | None:
    return None if len(digits) % 2 else bytes.fromhex(digits)


def _base64_digits(text: str, line: int) -> str:
    start, stop = _bounds(text)
    if stray := _NOT_BASE64.search(text, start, stop):
        raise _stray(stray[0], "base64", line, stray.start())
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
    text: str = ""


def read(
    text: Iterable[str], format: str, layout: Layout, is_one: IsOne | None
) -> Iterator[Dumped | DecodeError]:
    """One message a line, or one that is wrapped over all the lines.

    `is_one` needs the schema. Raises Ambiguous where only `layout` could decide.
    """
    spelling = SPELLINGS[format]
    lines = _lines(text, spelling)
    is_wrapped = layout == "wrapped"
    if layout is None:
        sample = list(itertools.islice(lines, _SAMPLE))
        lines = itertools.chain(sample, lines)
        is_wrapped = _is_wrapped(sample, spelling, is_one)
    if is_wrapped and (every := list(lines)):
        lines = iter([_joined(every)])
    for number, digits, line in lines:
        if isinstance(digits, DecodeError):
            yield digits
        elif (data := spelling.decode(digits)) is None:
            yield _fault(f"the {format} ends in the middle of a byte", number, 0)
        else:
            if format == "base64" and layout is None:
                _check_pieces(line, number)
            yield Dumped(number, data)


def _lines(text: Iterable[str], spelling: _Spelling) -> Iterator[_Line]:
    for number, line in enumerate(text, 1):
        try:
            digits = spelling.digits(line, number)
        except DecodeError as error:
            yield _Line(number, error)
        else:
            if digits or _EMPTY_VALUE.fullmatch(line):
                yield _Line(number, digits, line)


def _check_pieces(text: str, line: int) -> None:
    """Messages that stand side by side would read as one, merged."""
    pieces = _BASE64_PIECE.findall(text, *_bounds(text))
    if len(pieces) > 1 and all(
        data is not None and is_well_formed(data) for data in map(_from_base64, pieces)
    ):
        raise Ambiguous(
            f"line {line} reads both as one message and as {len(pieces)}; "
            "give each its own line, or pass --lines if each line is one"
        )


def _joined(lines: list[_Line]) -> _Line:
    faults = (line for line in lines if isinstance(line.digits, DecodeError))
    whole = _Line(lines[0].number, "".join(str(line.digits) for line in lines))
    return next(faults, whole)


def _is_wrapped(sample: list[_Line], spelling: _Spelling, is_one: IsOne | None) -> bool:
    texts = [line.digits for line in sample if isinstance(line.digits, str)]
    if len(texts) < 2 or not all(texts) or any(t.endswith("=") for t in texts[:-1]):
        return False
    width = len(texts[0])
    is_block = {*map(len, texts[:-1])} == {width} and len(texts[-1]) <= width
    alone = [_holds_messages(spelling.decode(text)) for text in texts]
    whole = spelling.decode("".join(texts)) or b""
    if not all(alone):
        if len(sample) == _SAMPLE or not (whole and _holds_messages(whole)):
            # One bad line among messages is damage, and no sign of wrapping.
            return is_block and not (alone[0] and 2 * sum(alone) > len(alone))
        # Uneven lines may be several messages, each of them wrapped.
        if is_block or not is_well_formed(whole) or (is_one or _ascends)(whole):
            return True
        raise Ambiguous(
            "the lines may be one message or several; pass --wrapped if they are one, "
            "or give each message one line"
        )
    # Frames give the same messages either way.
    has_gaps = sample[-1].number - sample[0].number >= len(sample)
    if not is_block or has_gaps or width < _NARROWEST or not is_well_formed(whole):
        return False
    if width in spelling.widths or (is_one is not None and is_one(whole)):
        raise Ambiguous(
            "the lines read both as one message each and as one message that is "
            "wrapped; pass --lines or --wrapped"
        )
    return False


def _holds_messages(data: bytes | None) -> bool:
    return data is not None and (
        is_well_formed(data) or is_framed(data, GRPC) or is_confluent(data)
    )


def _ascends(data: bytes) -> bool:
    """Encoders write fields in the order of their numbers."""
    numbers = (record.number for record in wire.records(data))
    return all(a <= b for a, b in itertools.pairwise(numbers))


def is_dump(text: str, format: str, is_message: Callable[[bytes], bool]) -> bool:
    """Whether the text starts as a dump does."""
    try:
        found = next(read(text.splitlines(), format, None, None), None)
    except Ambiguous:
        return True
    return isinstance(found, Dumped) and bool(found.data) and is_message(found.data)
