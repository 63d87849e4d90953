"""One `google.api.http` rule: a request from a URL and a body, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .._core import EncodeError, Error, Field, Table, field, stored_field, table_of
from .._messages import Message
from .._openapi import custom_option
from .._paths.path import resolve
from .._paths.syntax import parse
from ._connect import Json
from ._json_text import to_json
from ._method import Method, unwritable
from ._parameters import key_of
from ._requests import RequestReader, holds_message
from ._templates import Template

__all__ = ["JSON", "Binding", "bindings_of", "holds_message", "is_raw", "to_json"]

_HTTP = 72295728
JSON = "application/json"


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
    return [step.field for step in resolve(parse(path), table, None).steps]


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
            if fields[-1].entry is not None:
                raise Error(f"{variable.field_path} is a map, so cannot be in a path")
        # The fields that lead to each body: none for the whole message.
        self.body: list[Field] | None = None
        if rule.body:
            self.body = [] if rule.body == "*" else _fields_along(table, rule.body)
        self.in_body: Sequence[Field] = []
        if self.body is not None:
            self.in_body = self.body[:1] or table.fields
        self.answer: list[Field] = []
        if rule.response_body not in ("", "*"):
            self.answer = _fields_along(table_of(method.response), rule.response_body)
        self.takes_raw = self.body is not None and is_raw(
            _class_at(method.request, self.body)
        )
        self.gives_raw = is_raw(_class_at(method.response, self.answer))
        self._json = Json(method.settings)
        reader = RequestReader(self)
        # Each takes the path's segments, the query, the body and its content type.
        self.request, self.requests = reader.one, reader.stream

    def response(self, message: Any) -> tuple[str, bytes]:
        """The content type and the body."""
        for step in self.answer:
            if not holds_message(step):
                return JSON, self._field_json(message, step)
            child = getattr(message, step.attribute)
            message = step.cls() if child is None else child
        if self.gives_raw:
            kind = stored_field(message, "content_type") or "application/octet-stream"
            return kind, stored_field(message, "data")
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
