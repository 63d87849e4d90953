"""Input as text, and places in it."""

from __future__ import annotations

from .._core import Buffer, DecodeError


def as_text(given: str | Buffer) -> str:
    """The characters of a string or of UTF-8 bytes, without a BOM."""
    if isinstance(given, str):
        return given.removeprefix("\ufeff")
    try:
        return str(given, "utf-8-sig")
    except TypeError:
        found = type(given).__qualname__
        raise TypeError(f"expected str or UTF-8 bytes, got {found}") from None
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode()
        failure = DecodeError("the input is not valid UTF-8")
        raise placed(failure, before, len(before)) from None


def placed(error: DecodeError, text: str, index: int) -> DecodeError:
    """Give the error the line and column of `text[index]`, and return it."""
    before = text[:index].replace("\r\n", "\n").replace("\r", "\n")
    error.offset = None
    error.line = before.count("\n") + 1
    error.column = len(before) - before.rfind("\n")
    return error
