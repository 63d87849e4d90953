"""Jinja, as it is set up for the user's templates."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.loaders import split_template_path

from protosmith import Error, Message

from .._model import ascii_escaped
from .._paths import display_path

LINE_MARK = re.compile("\0([^\0\n]+:[0-9]+)\0")
# What these make of a schema's text is still the schema's.
_TEXT_FILTERS = (
    "capitalize center indent lower replace striptags title trim truncate upper wordwrap"
).split()


class SchemaText(str):
    """A string that came out of a schema, and so must never become code."""

    def __getitem__(self, key: Any) -> str:
        return SchemaText(super().__getitem__(key))


class TemplateEnvironment(jinja2.Environment):
    # The objects whose strings are the schema's.
    schema_classes: tuple[type, ...] = (Message,)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self._marked(obj, super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return self._marked(obj, super().getitem(obj, argument))

    def _marked(self, owner: object, value: object) -> object:
        if isinstance(owner, SchemaText) and callable(value):
            return lambda *args, **named: as_schema_text(value(*args, **named))
        return (
            as_schema_text(value) if isinstance(owner, self.schema_classes) else value
        )

    def keep_text_as_text(self) -> None:
        """Escape what is printed with no filter, so it stays in its string or comment."""
        self.finalize = _escaped
        for name in _TEXT_FILTERS:
            self.filters[name] = _keeping_mark(self.filters[name])


def _keeping_mark(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def marking(*args: Any, **named: Any) -> object:
        # Jinja gives some filters its own state before their text.
        text = next((arg for arg in args if isinstance(arg, str)), None)
        result = function(*args, **named)
        return as_schema_text(result) if isinstance(text, SchemaText) else result

    return marking


def as_schema_text(value: object) -> object:
    if type(value) is list:
        return [as_schema_text(item) for item in value]
    if type(value) is tuple:
        return tuple(map(as_schema_text, value))
    if type(value) is dict:
        return {as_schema_text(k): as_schema_text(v) for k, v in value.items()}
    return SchemaText(value) if type(value) is str else value


def _escaped(value: object) -> object:
    if not isinstance(value, SchemaText):
        return value
    return "".join(
        "\\" + c if c in "\\\"'" else c if c.isprintable() else ascii_escaped(c)
        for c in value
    )


class TemplateFolders:
    """Reads and compiles each file once, so that a run sees one version of it."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._sources: dict[str, tuple[str, str] | None] = {}
        self._compiled = _Compiled()

    def source(self, name: str) -> tuple[str, str]:
        """The text and the path."""
        if name not in self._sources:
            paths = (f.joinpath(*split_template_path(name)) for f in self._folders)
            path = next(filter(Path.is_file, paths), None)
            self._sources[name] = (_text_of(path), str(path)) if path else None
        if (found := self._sources[name]) is None:
            raise jinja2.TemplateNotFound(name)
        return found

    def has_read(self, path: str) -> bool:
        return any(found and found[1] == path for found in self._sources.values())

    def environment(self, marked: bool = False) -> TemplateEnvironment:
        """A new one, so that no rendering leaves anything behind for the next.

        If `marked`, each line of output ends with the place that it came from.
        """
        return TemplateEnvironment(
            loader=jinja2.FunctionLoader(lambda name: (*self.source(name), None)),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            extensions=[*_EXTENSIONS, _LineMarks] if marked else _EXTENSIONS,
            bytecode_cache=None if marked else self._compiled,
        )


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{display_path(path)} is not UTF-8; save it as UTF-8") from None


class _Compiled(jinja2.BytecodeCache):
    def __init__(self) -> None:
        self._code: dict[tuple[str, bool], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(self._key(bucket))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[self._key(bucket)] = bucket.code

    def _key(self, bucket: Bucket) -> tuple[str, bool]:
        # Whether output is escaped is part of the compiled code.
        return bucket.key, bucket.environment.finalize is None


class _LineMarks(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        path = display_path(Path(stream.filename or ""))
        for token in stream:
            if token.type == "data":
                *ended, last = token.value.split("\n")
                numbered = enumerate(ended, token.lineno)
                text = "".join(f"{line}\0{path}:{n}\0\n" for n, line in numbered)
                token = token._replace(value=text + last)
            yield token


_EXTENSIONS = ("jinja2.ext.do", "jinja2.ext.loopcontrols")
