"""One `google.api.http` rule: a request from a URL and a body, and back."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from connectrpc.errors import ConnectError

from .._core import (
    DecodeError,
    EncodeError,
    Error,
    Field,
    Table,
    field,
    table_of,
    within,
)
from .._messages import Message
from .._openapi import custom_option
from ._connect import Json
from ._method import Method, unreadable, unwritable
from ._parameters import as_json, from_query, key_of
from ._templates import Template
from ._wire import malformed

_HTTP = 72295728
JSON = "application/json"
_BETWEEN_ELEMENTS = re.compile(r"\s*,?\s*")


class _CustomPattern(Message, name="google.api.CustomHttpPattern"):
    kind: str = field(1, "string")
    path: str = field(2, "string")


class _HttpRule(Message, name="google.api.HttpRule"):
    get: str = field(2, "string")
    put: str = field(3, "string")
    post: str = field(4, "string")
    delete: str = field(5, "string")
    patch: str = field(6, "string")
    body: str = field(7, "string")
    custom: _CustomPattern | None = field(8, lambda: _CustomPattern)
    additional_bindings: list[_HttpRule] = field(11, lambda: _HttpRule, repeated=True)
    response_body: str = field(12, "string")


def bindings_of(method: Method) -> Iterator[Binding]:
    rules = [_HttpRule.decode(b"".join(custom_option(method.declared, _HTTP)))]
    for rule in rules:
        rules += rule.additional_bindings
        names = "get", "put", "post", "delete", "patch"
        patterns = {name.upper(): getattr(rule, name) for name in names}
        if rule.custom is not None:
            patterns[rule.custom.kind.upper()] = rule.custom.path
        for verb, template in patterns.items():
            try:
                if template:
                    yield Binding(method, verb, Template(template), rule)
            except Error as error:
                name = method.declared.full_name
                raise Error(f"the google.api.http rule of {name}: {error}") from None


def is_raw(cls: Any) -> bool:
    """Whether a message stands for a body of any type, and not for its JSON."""
    return issubclass(cls, Message) and table_of(cls).full_name == "google.api.HttpBody"


def _fields_along(table: Table, path: str) -> list[Field]:
    fields: list[Field] = []
    for name in path.split("."):
        if fields:
            if not holds_message(fields[-1]):
                raise Error(f"{fields[-1].name} in {path!r} is not a single message")
            table = table_of(fields[-1].cls)
        if name not in table.by_name:
            raise Error(f"{table.name} has no field {name!r}")
        fields.append(table.by_name[name])
    return fields


def holds_message(field: Field) -> bool:
    return field.kind == "message" and field.singular


def _holder(message: Any, fields: list[Field]) -> Any:
    """The message that has the last of the fields, made if it is absent."""
    for step in fields[:-1]:
        if getattr(message, step.attribute) is None:
            setattr(message, step.attribute, step.cls())
        message = getattr(message, step.attribute)
    return message


class Binding:
    def __init__(
        self, method: Method, http_method: str, template: Template, rule: _HttpRule
    ) -> None:
        self.method = method
        self.http_method = http_method
        self.template = template
        self.table = table = table_of(method.request)
        self.variables = [
            (variable, _fields_along(table, variable.field_path))
            for variable in template.variables
        ]
        for variable, fields in self.variables:
            if not fields[-1].singular:
                raise Error(
                    f"{variable.field_path} is repeated, so cannot be in a path"
                )
        # The fields that lead to each body: none for the whole message.
        self.body: list[Field] | None = None
        if rule.body:
            self.body = [] if rule.body == "*" else _fields_along(table, rule.body)
        self.in_body = [] if self.body is None else self.body[:1] or table.fields
        self.answer: list[Field] = []
        if rule.response_body not in ("", "*"):
            self.answer = _fields_along(table_of(method.response), rule.response_body)
        self.takes_raw = self.body is not None and is_raw(
            _class_at(method.request, self.body)
        )
        self.gives_raw = is_raw(_class_at(method.response, self.answer))
        self._json = Json(method.settings)
        self._reading = method.settings.reading

    def request(
        self, segments: list[str], query: bytes, body: bytes, content_type: str
    ) -> Any:
        """What is in the path wins over the body and the query."""
        cls = self.method.request
        try:
            given = None
            if query:
                lenient = self._reading.get("ignore_unknown", False)
                given = from_query(self.table, query, self.in_body, lenient)
            if self.body == [] and body:
                request = self._message(cls, body, content_type)
            elif given:
                request = cls.from_dict(given, json=True, **self._reading)
            else:
                request = cls()
            if self.body and body:
                self._set_body(_holder(request, self.body), body, content_type)
            for variable, fields in self.variables:
                try:
                    text = self.template.value(variable, segments)
                except UnicodeDecodeError:
                    reason = f"{variable.field_path} in the path is not valid UTF-8"
                    raise malformed(reason) from None
                holder, last = _holder(request, fields), fields[-1]
                if last.kind == "string":
                    setattr(holder, last.attribute, text)
                else:
                    self._set(holder, last, to_json(as_json(last, text)))
        except DecodeError as error:
            raise unreadable(error, cls) from None
        return request

    async def requests(
        self, segments: list[str], query: bytes, body: bytes, content_type: str
    ) -> AsyncIterator[Any]:
        """The stream that a body holds: a JSON array, or else one request."""
        if self.takes_raw or not body.lstrip().startswith(b"["):
            yield self.request(segments, query, body, content_type)
            return
        for index, each in enumerate(elements_of(body)):
            try:
                request = self.request(segments, query, each, content_type)
            except ConnectError as error:
                raise malformed(f"element {index}: {error.message}") from None
            yield request

    def _message(self, cls: Any, body: bytes, content_type: str) -> Any:
        if self.takes_raw:
            return cls(content_type=content_type, data=body)
        return cls.from_json(body, **self._reading)

    def _set_body(self, holder: Any, body: bytes, content_type: str) -> None:
        assert self.body
        last = self.body[-1]
        if not holds_message(last):
            # Being one JSON value, it cannot reach outside the object around it.
            _checked_json(body, last.name)
            self._set(holder, last, body)
            return
        try:
            setattr(holder, last.attribute, self._message(last.cls, body, content_type))
        except DecodeError as error:
            del error._steps[:1]
            raise within(error, self.table.name, *(f.name for f in self.body)) from None

    def _set(self, holder: Any, field: Field, value: bytes) -> None:
        key = to_json(key_of(table_of(type(holder)), field))
        carrier = type(holder).from_json(b"{%s:%s}" % (key, value), **self._reading)
        setattr(holder, field.attribute, getattr(carrier, field.attribute))

    def response(self, message: Any) -> tuple[str, bytes]:
        """The content type and the body."""
        for step in self.answer:
            if not holds_message(step):
                return JSON, self._field_json(message, step)
            child = getattr(message, step.attribute)
            message = step.cls() if child is None else child
        if self.gives_raw:
            return message.content_type or "application/octet-stream", message.data
        return JSON, self._json.encode(message)

    def _field_json(self, message: Any, field: Field) -> bytes:
        table, value = table_of(type(message)), getattr(message, field.attribute)
        options = self.method.settings.writing
        try:
            value = field.default if value is None else value
            carrier = table.cls(**{field.attribute: value})
            printed = carrier.to_dict(json=True, **options)
            # The JSON of a field that is empty or zero is there only on request.
            printed = printed or carrier.to_dict(json=True, print_defaults=True)
        except EncodeError as error:
            raise unwritable(error) from None
        return to_json(printed[key_of(table, field)])


def _class_at(cls: type, fields: list[Field]) -> type:
    if not fields:
        return cls
    return fields[-1].cls if holds_message(fields[-1]) else object


def to_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def elements_of(array: bytes) -> Iterator[bytes]:
    """Each as it was written: printing it again would round numbers and merge keys."""
    text, decoder = _checked_json(array, "the body"), json.JSONDecoder()
    end = text.index("[") + 1
    while (gap := _BETWEEN_ELEMENTS.match(text, end)) and text[gap.end()] != "]":
        _, end = decoder.raw_decode(text, gap.end())
        yield text[gap.end() : end].encode()


def _checked_json(body: bytes, subject: str) -> str:
    """The text of a body that is not one message."""
    try:
        json.loads(text := body.decode())
        return text
    except json.JSONDecodeError as error:
        place = f", at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        place = ""
    raise malformed(f"{subject}: is not valid JSON{place}")
