"""A message as the constructor call that would build it, cut to a readable size.

One walk decides what is shown and what is hidden. `layouts` only arranges the result.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _upward
from .._core import (
    DEFAULT_DEPTH,
    DecodeError,
    EncodeError,
    Enum,
    Field,
    shortest_float,
    table_of,
    with_stack,
)
from .._engine import engine
from .pretty_printing import Group, Shown, one_line, shown_call

if TYPE_CHECKING:
    from .._upward import Message

_LONGEST_TEXT = 200
_LONGEST_OBJECT = 1000
_MOST_ITEMS = 20
_MOST_VALUES = 2000
# Laid out, each value takes a line, and each level an indent or two.
_MOST_VALUES_LAID_OUT = 200
_DEEPEST_LAID_OUT = 16
# Each open `Any` holds all the bytes below it.
_MOST_OPEN_ANYS = 4

# The class that a type URL names, if it is known.
_Finder = Callable[[str], "type[Message] | None"]


def message_repr(message: Message) -> str:
    return with_stack(lambda: one_line(_shown(message)))


def outline(message: Message) -> Shown:
    """What the pretty-printers show."""
    return _shown(message, _MOST_VALUES_LAID_OUT, _DEEPEST_LAID_OUT)


def value_repr(field: Field, value: Any, find: _Finder) -> str:
    """One element or singular value of `field`, as it is stored."""
    printer = functools.partial(_Printer, find, converts=False)
    return with_stack(lambda: one_line(printer().value(field, value)))


def unseen(data: bytes) -> str:
    """Stands for bytes that may hold a secret."""
    return f"<{len(data)} bytes>"


def _shown(root: Message, *limits: int) -> Shown:
    return _Printer(lambda url: _class_near(root, url), *limits).message(root)


def _class_near(root: Message, type_url: str) -> type[Message] | None:
    """Among what is imported of the root's folder and of those its file imports from."""
    file, name = root._declaration.file, type_url.rpartition("/")[2]
    homes = [file, *file.imports] if file else []
    for folder in {id(home.folder): home.folder for home in homes}.values():
        for neighbour in list(folder.values()):
            if name in neighbour.messages:
                return neighbour.messages[name]
    return None


class _Printer:
    def __init__(
        self,
        find: _Finder,
        budget: int = _MOST_VALUES,
        deepest: int = DEFAULT_DEPTH,
        *,
        converts: bool = True,
    ) -> None:
        self.converts = converts
        self.find = find
        self.budget = budget
        self.deepest = deepest
        self.open: list[int] = []
        self.open_anys = 0

    def message(self, message: Any) -> Shown:
        title = type(message).__qualname__
        if id(message) in self.open or len(self.open) > self.deepest:
            return shown_call(title, "...")
        self.open.append(id(message))
        is_any = message._declaration.full_name == "google.protobuf.Any"
        parts: list[tuple[str, Shown]] = []
        for field, value in engine.set_fields(message):
            if self.budget <= 0:
                parts.append(("", "..."))
                break
            if is_any and field.name == "value":
                parts.append((field.public, self.packed(message)))
            else:
                parts.append((field.public, self.field(field, value)))
        if unknown := _unknown_summary(message):
            parts.append(("", unknown))
        self.open.pop()
        return Group(title, "()", parts)

    def packed(self, holder: Any) -> Shown:
        """Never the bytes of an `Any`, in which a secret would be plain to see."""
        self.budget -= 1
        cls = self.find(holder.type_url)
        if cls is None or self.open_anys == _MOST_OPEN_ANYS:
            return unseen(holder.value)
        try:
            content = engine.decode(cls, holder.value, DEFAULT_DEPTH)
        except DecodeError:
            return unseen(holder.value)
        self.open_anys += 1
        shown = self.message(content)
        self.open_anys -= 1
        return shown_call("bytes", shown)

    def field(self, field: Field, value: Any) -> Shown:
        if field.redacted:
            return "<redacted>"
        if field.singular:
            return self.value(field, value)
        parts: list[tuple[str, Shown]] = []
        for item in list(itertools.islice(value, _MOST_ITEMS)):
            if self.budget <= 0:
                break
            if field.repeated:
                parts.append(("", self.value(field, item)))
            else:
                parts.append((_scalar(item), self.value(field, value.get(item))))
        if len(parts) < len(value):
            parts.append(("", f"...{len(value) - len(parts)} more"))
        return Group("", "[]" if field.repeated else "{}", parts)

    def value(self, field: Field, value: Any) -> Shown:
        if not (self.converts and field.user_type) or _holds_secrets(field):
            return self.stored(field, value)
        try:
            text = _scalar(field.user_type.read(value))
        except Exception:
            return shown_call("invalid", self.stored(field, value))
        self.budget -= 1
        return text if len(text) <= _LONGEST_OBJECT else f"{text[:_LONGEST_OBJECT]}..."

    def stored(self, field: Field, value: Any) -> Shown:
        self.budget -= 1
        if isinstance(value, engine.Base):
            return self.message(value)
        if field.kind == "message":
            # Put in a list by mistake. A dict may have the fields' secrets in it.
            return f"<{type(value).__qualname__}>"
        if field.kind == "float" and type(value) is float:
            return repr(shortest_float(value))
        return _scalar(value)


def _is_secret(field: Field) -> bool:
    return field.redacted


def _holds_secrets(field: Field) -> bool:
    """The repr of the user's own object would show them."""
    reaches = _upward.user_types.reaches
    return field.kind == "message" and reaches(table_of(field.cls), _is_secret)


def _unknown_summary(message: Message) -> str:
    try:
        size = len(engine.get_unknown(message))
    except EncodeError:
        return "<an extension that cannot be encoded>"
    return f"<{size} bytes of unknown fields or extensions>" if size else ""


def _scalar(value: Any) -> str:
    if isinstance(value, Enum):
        title = type(value).__qualname__
        return f"{title}.{value.name}" if value.is_known else f"{title}({value.value})"
    if isinstance(value, (str, bytes)) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]!r}...{len(value) - _LONGEST_TEXT} more"
    return repr(value)
