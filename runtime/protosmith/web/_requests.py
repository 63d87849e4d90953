"""A request message, or a stream of them, from a URL and a body."""

from __future__ import annotations

import codecs
import copy
import json
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any, Protocol

from connectrpc.errors import ConnectError

from .._core import DecodeError, Field, Table, stored_builder, table_of, within
from .._openapi import Update, update_of
from ._implied_masks import ImpliedMask
from ._json_text import checked_json, elements_of, to_json
from ._masks import Masks, lone_mask, sign_of_masks, without_masks
from ._method import Method, unreadable
from ._parameters import Parameters, SentMask, is_mask, key_of, spellings
from ._templates import Template, Variable
from ._wire import malformed

_NOTHING = re.compile(rb"\s*+(?:\{\s*+\}\s*+)?")
# Each request of a stream has its own copy of the URL's values. All of them together may
# be this many times `max_body`.
_COPIES = 16

# For the keys of a body that has been read. A number of any length will do.
_KEYS = json.JSONDecoder(parse_int=len)

_Values = list[tuple[list[Field], Any]]


class Route(Protocol):
    """Where a rule puts a request's fields."""

    method: Method
    http_method: str
    template: Template
    table: Table
    variables: list[tuple[Variable, list[Field]]]
    body: list[Field] | None
    in_body: Sequence[Field]
    takes_raw: bool


def holds_message(field: Field) -> bool:
    return field.kind == "message" and field.singular


class RequestReader:
    def __init__(self, route: Route) -> None:
        method = route.method
        self._route = route
        self._cls = method.request
        self._body = route.body
        self._reading = method.settings.reading
        self._is_lenient = self._reading.get("ignore_unknown", False)
        self._max_body = method.settings.max_body
        update = update_of(method.request) or _update_by_rule(route)
        self._masks = Masks(method.request, method.response, update)
        self._patch = None
        if update is not None and route.http_method == "PATCH":
            if not route.takes_raw and self._body in (None, [], [update.resource]):
                self._patch = update
        self._in_path = {
            ".".join(field.name for field in fields[1:])
            for _, fields in route.variables
            if update is not None and fields[0] is update.resource
        }

    def one(
        self, segments: list[str], query: bytes, body: bytes, content_type: str
    ) -> Any:
        try:
            given, request = self._from_query(query) if query else ({}, None)
            values = self._from_path(segments)
            return self._completed(request, given, values, body, content_type)
        except DecodeError as error:
            raise unreadable(error, self._cls) from None

    def stream(
        self, segments: list[str], query: bytes, body: bytes, content_type: str
    ) -> AsyncIterator[Any]:
        """A JSON array, or else one request. An empty body is an empty stream."""
        text = body.removeprefix(codecs.BOM_UTF8).lstrip()
        if self._route.takes_raw:
            # An empty file still has a name or a type.
            is_one = bool(body or content_type or query or self._route.variables)
        else:
            is_one = self._body is None or text[:1] not in (b"", b"[")
        if is_one:
            return _only(self.one(segments, query, body, content_type))
        try:
            given, start = self._from_query(query)
            values = self._from_path(segments)
        except DecodeError as error:
            raise unreadable(error, self._cls) from None
        size = sum(map(len, segments)) if values else 0
        size += 0 if start is None else len(start.encode(partial=True))
        array = body.removeprefix(codecs.BOM_UTF8) if text else b"[]"
        return self._elements(array, start, given, values, size)

    async def _elements(
        self, array: bytes, start: Any, given: Any, values: _Values, size: int
    ) -> AsyncIterator[Any]:
        for index, each in enumerate(elements_of(array)):
            if index * size > _COPIES * self._max_body:
                raise malformed("the URL is too long to repeat in so many requests")
            request = None if start is None else start.clone()
            own = [(fields, copy.deepcopy(value)) for fields, value in values]
            try:
                request = self._completed(request, given, own, each, "")
            except (DecodeError, ConnectError) as error:
                if isinstance(error, DecodeError):
                    error = unreadable(error, self._cls)
                raise malformed(f"element {index}: {error.message}") from None
            yield request

    def _from_query(self, query: bytes) -> tuple[dict[str, Any], Any]:
        """Its JSON and its message, which is None if it sets nothing."""
        parameters = Parameters(self._route.table)
        parameters.add_query(query, self._route.in_body, self._is_lenient)
        return parameters.given, self._message(parameters) if parameters.given else None

    def _message(self, parameters: Parameters) -> Any:
        request = parameters.message(self._cls, self._reading)
        if parameters.masks:
            self._masks.fill(request, parameters.masks)
        return request

    def _from_path(self, segments: list[str]) -> _Values:
        values = []
        for variable, fields in self._route.variables:
            last = fields[-1]
            try:
                texts = self._route.template.values(variable, segments, last.repeated)
            except ValueError as error:
                raise malformed(f"{variable.field_path} in the path {error}") from None
            value: Any = texts if last.repeated else texts[0]
            if last.kind != "string":
                parameters = Parameters(self._route.table)
                for text in texts:
                    parameters.add(fields, text)
                value = self._message(parameters)
                for field in fields:
                    value = getattr(value, field.attribute)
            values.append((fields, value))
        return values

    def _completed(
        self, request: Any, given: Any, values: _Values, body: bytes, content_type: str
    ) -> Any:
        """What the query gave, with the body, the path and the implied mask added."""
        is_raw = self._route.takes_raw
        if self._body is None:
            if body and not _NOTHING.fullmatch(body):
                raise malformed(
                    "this route takes no body, so put its fields in the query"
                )
        elif body or (is_raw and content_type):
            body = body if is_raw else body.removeprefix(codecs.BOM_UTF8)
            request = self._with_body(request, body, content_type)
        if request is None:
            request = self._cls()
        # The path wins, as in other gateways: it may be an alias, such as `users/me`.
        for fields, value in values:
            setattr(_holder(request, fields), fields[-1].attribute, value)
        if self._patch is not None:
            self._imply_mask(request, self._patch, given, body)
        return request

    def _with_body(self, request: Any, body: bytes, content_type: str) -> Any:
        fields = self._body or []
        masks: list[SentMask] = []
        if fields and not holds_message(fields[-1]):
            owner = fields[-2].cls if fields[1:] else self._cls
            # Being one JSON value, it cannot reach outside the object around it.
            checked_json(body, fields[-1].name)
            body = b"{%s:%s}" % (to_json(key_of(table_of(owner), fields[-1])), body)
            value = getattr(
                self._read(owner, body, fields[:-1], masks), fields[-1].attribute
            )
        else:
            cls = fields[-1].cls if fields else self._cls
            if self._route.takes_raw:
                value = stored_builder(cls)(content_type=content_type, data=body)
            else:
                value = self._read(cls, body, fields, masks)
        if not fields:
            request = value
        else:
            request = self._cls() if request is None else request
            setattr(_holder(request, fields), fields[-1].attribute, value)
        if masks:
            self._masks.fill(request, masks)
        return request

    def _read(
        self, cls: Any, body: bytes, fields: Sequence[Field], masks: list[SentMask]
    ) -> Any:
        """The message at the end of `fields`. Its masks are empty, and added to `masks`."""
        sign = sign_of_masks(table := table_of(cls))
        try:
            if sign is not None and (first := sign.search(body)):
                # This spares the usual update a walk through its body.
                if lone := lone_mask(body, table, first):
                    message, (field, text) = cls.from_json(body, **self._reading), lone
                    if (mask := getattr(message, field.attribute)) is not None:
                        mask.paths.clear()
                        route = [(each, None) for each in (*fields, field)]
                        masks.append(SentMask(tuple(route), [text], True))
                        return message
                body, found = without_masks(body, table, fields)
                masks += found
            return cls.from_json(body, **self._reading)
        except DecodeError as error:
            error._replace_steps(1)
            names = (field.name for field in fields)
            raise within(error, self._route.table.name, *names) from None

    def _imply_mask(
        self, request: Any, update: Update, given: Any, body: bytes
    ) -> None:
        mask = getattr(request, update.mask.attribute)
        if mask is not None and mask.paths:
            return
        data = given if self._body is None else {}
        if self._body is not None and body:
            data = _KEYS.decode(body.decode().removeprefix("\ufeff"))
        if not self._body:
            known = spellings(self._route.table)
            held = (
                v for k, v in data.items() if known.get(k, [k])[0] is update.resource
            )
            data = next(filter(None, held), {})
        implied = ImpliedMask(self._in_path, self._max_body, self._is_lenient)
        implied.add_fields(table_of(update.resource.cls), data)
        setattr(request, update.mask.attribute, update.mask.cls(paths=implied.paths))
        if getattr(request, update.resource.attribute) is None and self._body:
            setattr(request, update.resource.attribute, update.resource.cls())


def _update_by_rule(route: Route) -> Update | None:
    """Where the request alone leaves the resource in doubt, a rule's `body` settles it."""
    mask, body = route.table.by_name.get("update_mask"), route.body
    if route.http_method != "PATCH" or mask is None or not body or body[1:]:
        return None
    resource = body[0]
    if not (is_mask(mask) and mask.singular and holds_message(resource)):
        return None
    is_ours = not table_of(resource.cls).full_name.startswith("google.protobuf.")
    return Update(mask, resource) if is_ours and not route.takes_raw else None


async def _only(request: Any) -> AsyncIterator[Any]:
    yield request


def _holder(message: Any, fields: list[Field]) -> Any:
    """The message that has the last of the fields, made if it is absent."""
    for field in fields[:-1]:
        if getattr(message, field.attribute) is None:
            if field.oneof is not None:
                _refuse_rival(message, field)
            setattr(message, field.attribute, field.cls())
        message = getattr(message, field.attribute)
    if fields[-1].oneof is not None:
        _refuse_rival(message, fields[-1])
    return message


def _refuse_rival(message: Any, field: Field) -> None:
    """Setting one member of a oneof would drop another without a word."""
    assert field.oneof is not None
    for other in field.oneof.members.values():
        if other is not field and getattr(message, other.attribute) is not None:
            names = f"{other.name} and {field.name}"
            raise malformed(f"{names} are both given, but their oneof holds one member")
