"""The exception family, and the field paths that its messages carry."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, Self, TypeVar

if TYPE_CHECKING:
    from .._upward import Field

# What a sentence shows of a path, in steps and characters. `Error.path` has all of it.
_LONGEST_PATH, _LONGEST_TEXT = 24, 1000

# What callers may need to tell apart: input that ends early, text that is not JSON at
# all, a file that is compressed in another way than was said, and a fault in a secret.
ErrorKind = Literal["other", "truncated", "syntax", "compression", "redacted"]
_E = TypeVar("_E", bound="Error")


class Key:
    """A path step into a map, kept apart from field names and list indexes."""

    def __init__(self, value: object) -> None:
        self.value = value


class Packed(str):
    """The `[full.name]` step into an `Any`."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


Step = str | int | Key


class _Redacted:
    def __repr__(self) -> str:
        return "<redacted>"


REDACTED = _Redacted()
HIDDEN = "is not valid, and debug_redact hides the details"


def brief(value: object, limit: int = 60) -> str:
    """A repr short enough for an error message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value[: limit + 1] if isinstance(value, (str, bytes)) else value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def format_path(steps: Iterable[Step]) -> str:
    """Keys are printed in full, so that `_paths` can read them back."""
    parts = []
    for step in steps:
        if isinstance(step, str):
            parts.append(f".{step}")
        else:
            key = step.value if isinstance(step, Key) else step
            parts.append(
                f"[{str.__repr__(key) if isinstance(key, str) else brief(key)}]"
            )
    return "".join(parts).removeprefix(".")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about a wrong name: the nearest right one, if any."""
    import difflib

    nearest = difflib.get_close_matches(name[:200], list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class Error(ValueError):
    """The base of protosmith's errors."""

    __module__ = "protosmith"

    # Stored pickles hold these attributes by name. Other modules use the methods below.
    _kind: ErrorKind = "other"
    # A suggestion, which ends the sentence after the place.
    _hint = ""
    # Assumed, unless whoever words the reason knows better.
    _quotes_input = True

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self._reason = reason
        # The root message's name comes first. Walks fill this in as they unwind.
        self._steps: list[Step] = []

    @property
    def path(self) -> str:
        """Where it went wrong, such as `KernelList.kernel[12].op`."""
        return format_path(self._steps)

    def _bare_reason(self) -> str:
        """What went wrong, without the path, the place and the suggestion."""
        return self._reason

    def _suggestion(self) -> str:
        return self._hint

    def _add_to_reason(self, words: str) -> None:
        self._reason += words

    def _is_kind(self, kind: ErrorKind) -> bool:
        return self._kind == kind

    def _quoting_nothing(self) -> Self:
        """Mark the reason as safe to show for a `debug_redact` field."""
        self._quotes_input = False
        return self

    def _recast(self, cls: type[_E]) -> _E:
        """A new error with the same reason, and no path or place."""
        error = cls(self._reason)
        error._kind, error._quotes_input = self._kind, self._quotes_input
        return error

    def _starts_at(self, step: Step) -> bool:
        return self._steps[:1] == [step]

    def _steps_from(self, start: int) -> list[Step]:
        return self._steps[start:]

    def _replace_steps(self, count: int, *steps: Step) -> None:
        """Put `steps`, or nothing, in place of the path's first `count`."""
        self._steps[:count] = steps

    def _hide_keys(self) -> None:
        self._steps[:] = without_keys(self._steps)

    def _place(self) -> str:
        return ""

    def __str__(self) -> str:
        path = short_path(self._steps)
        return (f"{path}: " if path else "") + self._reason + self._place() + self._hint


def short_path(steps: Sequence[Step]) -> str:
    """For a sentence, which loses the middle of a path that is too long to read."""
    if len(steps) <= _LONGEST_PATH:
        text = format_path(steps)
    else:
        half = _LONGEST_PATH // 2
        text = f"{format_path(steps[:half])}...{format_path(steps[-half:])}"
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}...{text[-half:]}"


def within(error: Error, *steps: Step) -> Error:
    """Put `steps` in front of the error's path, and return the error."""
    error._steps[:0] = steps
    return error


def within_any(error: Error, full_name: str) -> Error:
    return within(error, Packed(f"[{full_name}]"))


def within_field(error: Error, field: Field) -> Error:
    """`within` for a field's name. Of a `debug_redact` field, the error quotes nothing."""
    if field.redacted:
        error._hide_keys()
        conceal(error, HIDDEN)
    return within(error, field.name)


def without_keys(steps: Iterable[Step]) -> list[Step]:
    """The path below a secret, whose map keys and packed types are part of it."""
    shown = (step for step in steps if not isinstance(step, Packed))
    return [Key(REDACTED) if isinstance(step, Key) else step for step in shown]


def conceal(error: Error, reason: str) -> Error:
    """Replace a reason that may quote a secret."""
    if error._quotes_input:
        error._reason, error._hint, error.args = reason, "", (reason,)
    # Crash reporters show an exception's context, even one that was suppressed.
    error.__context__ = None
    return of_kind("redacted", error)


def of_kind(kind: ErrorKind, error: _E) -> _E:
    error._kind = kind
    return error


def with_hint(error: _E, hint: str) -> _E:
    error._hint = hint
    return error


class DecodeError(Error):
    """Input that is not a valid message.

    Attributes:
        offset: The position of the fault in binary input, or None.
        line, column: Its position in JSON or text, counted from 1, or None.
    """

    __module__ = "protosmith"

    def __init__(
        self,
        reason: str,
        *,
        offset: int | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.offset = offset
        self.line = line
        self.column = column

    def _place(self) -> str:
        if self.line is not None:
            return f", at line {self.line}, column {self.column}"
        return "" if self.offset is None else f", at byte {self.offset}"


class EncodeError(Error):
    """A message that cannot be written.

    Attributes:
        required, remaining: If a buffer is too small, the bytes that the message
            needs and those that the buffer has. Otherwise None.
    """

    __module__ = "protosmith"

    # It lies in an edited extension, so those around that are edited too.
    _is_in_edit = False

    def __init__(
        self, reason: str, *, required: int | None = None, remaining: int | None = None
    ) -> None:
        super().__init__(reason)
        self.required = required
        self.remaining = remaining


class EncodeTypeError(EncodeError, TypeError):
    """A wrong type put in a container: the TypeError that assignment would raise."""
