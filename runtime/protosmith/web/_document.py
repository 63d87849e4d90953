"""The OpenAPI 3.1 document of an application."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from .._core import Field, Table, table_of
from .._openapi import Schema, Schemas, comment_of, has_definition, is_required
from ..reflect import descriptor
from ._bindings import JSON, Binding, holds_message
from ._method import Method
from ._parameters import key_of
from ._rest_errors import HTTP_CODES

_HTTP_METHODS = {"get", "put", "post", "delete", "patch", "head", "options", "trace"}
_NOT_TEXT = {f"google.protobuf.{n}" for n in ("Any", "Struct", "ListValue", "Value")}
# Deeper fields can be given too, but listing them grows exponentially.
_QUERY_DEPTH = 3
_STRING = {"type": "string"}
_RAW: Schema = {"*/*": {}}


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


_ERRORS = {
    "protosmith.RestError": _object(
        "error",
        error=_object(
            *("code", "message", "status"),
            code={"type": "integer", "description": "The HTTP status."},
            message=_STRING,
            status={"type": "string", "enum": list(HTTP_CODES)},
            details={"type": "array", "items": _object("@type", **{"@type": _STRING})},
        ),
    ),
    "protosmith.ConnectError": _object(
        "code",
        code=_STRING,
        message=_STRING,
        details={
            "type": "array",
            "items": _object("type", "value", type=_STRING, value=_STRING),
        },
    ),
}


def document(methods: Iterable[Method], bindings: Sequence[Binding]) -> Schema:
    builder, bound = _Builder(), {binding.method for binding in bindings}
    for binding in bindings:
        if binding.http_method.lower() in _HTTP_METHODS:
            builder.add_rest(binding)
    for method in methods:
        if not (method in bound or method.takes_stream or method.gives_stream):
            builder.add_connect(method)
    return builder.finished()


def _unique(name: str, taken: Container[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(n for n in itertools.chain([name], numbered) if n not in taken)


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> Schema:
    return {JSON: {"schema": schema}}


class _Builder:
    def __init__(self) -> None:
        self._schemas = Schemas(self._refer)
        self._names: dict[Any, str] = {}
        self._undefined: list[Any] = []
        self._definitions: dict[str, Schema] = {}
        self._paths: dict[str, Schema] = {}
        self._tags: dict[str, Schema] = {}
        self._operations: set[str] = set()
        # OpenAPI wants one spelling of paths that differ only in their parameters' names.
        self._parameter_names: dict[tuple[str, ...], dict[int, str]] = {}

    def finished(self) -> Schema:
        while self._undefined:
            cls = self._undefined.pop()
            self._definitions[self._names[cls]] = self._schemas.definition(cls)
        return {
            "openapi": "3.1.0",
            "info": {"title": ", ".join(self._tags) or "API", "version": "unversioned"},
            "tags": list(self._tags.values()),
            "paths": self._paths,
            "components": {"schemas": dict(sorted(self._definitions.items()))},
        }

    def add_connect(self, method: Method) -> None:
        request, response = map(self._schemas.named, (method.request, method.response))
        operation = self._operation(method, _json(response), "protosmith.ConnectError")
        operation["requestBody"] = {"required": True, "content": _json(request)}
        self._paths[method.rpc._path] = {"post": operation}

    def add_rest(self, binding: Binding) -> None:
        method = binding.method
        response = self._part(method.response, binding.answer, [])
        if method.gives_stream:
            # A stream that fails after it has begun ends with the error.
            items = {"anyOf": [response, _reference("protosmith.RestError")]}
            response = {"type": "array", "items": items}
        content = _RAW if binding.gives_raw else _json(response)
        operation = self._operation(method, content, "protosmith.RestError")
        path, parameters = self._path(binding)
        in_path = [fields for _, fields in binding.variables]
        elsewhere = [*in_path, *([field] for field in binding.in_body)]
        if parameters := parameters + [*self._query([], binding.table, elsewhere)]:
            operation["parameters"] = parameters
        if binding.body is not None:
            body = self._part(method.request, binding.body, in_path)
            body = {"type": "array", "items": body} if method.takes_stream else body
            content = _RAW if binding.takes_raw else _json(body)
            operation["requestBody"] = {"required": True, "content": content}
        by_method = self._paths.setdefault(path, {})
        by_method.setdefault(binding.http_method.lower(), operation)

    def _refer(self, cls: Any) -> Schema:
        if cls not in self._names:
            name = _unique(descriptor(cls).full_name, self._definitions)
            self._names[cls], self._definitions[name] = name, {}
            self._undefined.append(cls)
        return _reference(self._names[cls])

    def _operation(self, method: Method, content: Schema, error: str) -> Schema:
        service = method.declared.service
        tag = {
            "name": service.full_name,
            "description": comment_of(method.stub.__doc__),
        }
        self._tags[service.full_name] = _without_blanks(tag)
        self._definitions[error] = _ERRORS[error]
        name = _unique(f"{service.name}_{method.declared.name}", self._operations)
        self._operations.add(name)
        failure = {"description": "An error.", "content": _json(_reference(error))}
        operation = {
            "operationId": name,
            "tags": [service.full_name],
            "summary": method.declared.name,
            "description": comment_of(method.rpc.__doc__),
            "deprecated": method.declared.options.deprecated
            or service.options.deprecated,
            "responses": {
                "200": {"description": "Success.", "content": content},
                "default": failure,
            },
        }
        return _without_blanks(operation)

    def _field(self, cls: Any, fields: Sequence[Field]) -> Schema:
        owner = fields[-2].cls if len(fields) > 1 else cls
        return self._schemas.field(table_of(owner), fields[-1])

    def _part(
        self, cls: Any, fields: list[Field], in_path: list[list[Field]]
    ) -> Schema:
        """The schema of what lies along `fields`, less what the path gives."""
        depth = len(fields)
        inside = [p[depth:] for p in in_path if p[:depth] == fields and p[depth:]]
        held = fields[-1].cls if fields else cls
        if not (inside and has_definition(held)):
            return self._field(cls, fields) if fields else self._schemas.named(cls)
        schema = self._schemas.definition(held)
        for first, *rest in inside:
            key = key_of(table_of(held), first)
            if rest:
                schema["properties"][key] = self._part(held, [first], inside)
            else:
                schema["properties"].pop(key, None)
            schema["required"] = [k for k in schema.get("required", []) if k != key]
        del schema["title"]
        return {key: value for key, value in schema.items() if value != []}

    def _path(self, binding: Binding) -> tuple[str, list[Schema]]:
        """Each wildcard is a parameter, since OpenAPI's cannot hold a slash."""
        segments, verb = binding.template.segments, binding.template.verb
        shape = (*("*" if s == "**" else s for s in segments), verb)
        names = self._parameter_names.setdefault(shape, {})
        parameters = []
        for index in (i for i, segment in enumerate(shape[:-1]) if segment == "*"):
            name, schema = self._wildcard(binding, index)
            name = names.setdefault(index, _unique(name, names.values()))
            parameters.append(_parameter(name, "path", schema, required=True))
        parts = [f"{{{names[i]}}}" if i in names else s for i, s in enumerate(segments)]
        return "/" + "/".join(parts) + (f":{quote(verb)}" if verb else ""), parameters

    def _wildcard(self, binding: Binding, index: int) -> tuple[str, Schema]:
        segments = binding.template.segments
        schema: Schema = {"type": "string", "minLength": 1}
        for (name, start, end), fields in binding.variables:
            if (start, end) == (index, index + 1):
                return name, self._field(binding.method.request, fields)
            if start <= index < end:
                pattern = "/".join(segments[start:end])
                schema["description"] = f"Part of `{name}`, which is `{pattern}`."
        before = segments[index - 1] if index else ""
        return f"{before}Id" if before.isidentifier() else "segment", schema

    def _query(
        self, above: list[Field], table: Table, elsewhere: list[list[Field]]
    ) -> Iterator[Schema]:
        for field in table.declared:
            fields = [*above, field]
            if fields in elsewhere:
                continue
            key = key_of(table, field)
            required = is_required(descriptor(table.cls).field(field.name))
            if _is_text(field):
                schema = self._schemas.field(table, field)
                if not schema.get("readOnly"):
                    yield _parameter(key, "query", schema, required)
            elif holds_message(field) and has_definition(field.cls):
                if len(fields) < _QUERY_DEPTH and field not in above:
                    for inner in self._query(fields, table_of(field.cls), elsewhere):
                        inner["name"] = f"{key}.{inner['name']}"
                        inner["required"] &= required
                        yield inner


def _is_text(field: Field) -> bool:
    if field.kind != "message":
        return True
    return (
        not has_definition(field.cls) and table_of(field.cls).full_name not in _NOT_TEXT
    )


def _parameter(name: str, place: str, schema: Schema, required: bool) -> Schema:
    parameter = {"name": name, "in": place, "required": required}
    parameter |= {
        k: schema.pop(k) for k in ("description", "deprecated") if k in schema
    }
    schema.pop("readOnly", None)
    if schema.get("type") == "object":
        parameter |= {"style": "deepObject", "explode": True}
    return parameter | {"schema": schema}


def _without_blanks(entries: Schema) -> Schema:
    return {key: value for key, value in entries.items() if value}
