"""The OpenAPI 3.1 document of an application."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from .._core import Enum, Field, Table, table_of
from .._formats.json import is_null_value
from .._openapi import (
    OUTPUT_ONLY,
    RequestSchemas,
    Schema,
    Schemas,
    behaviors,
    comment_of,
    has_definition,
    is_public,
    is_restricted,
    update_of,
)
from ..reflect import descriptor
from ._bindings import JSON, Binding, holds_message
from ._method import Method
from ._parameters import key_of, parameter_name
from ._rest_errors import HTTP_CODES
from ._templates import Router

DOCUMENT_PATH = "/openapi.json"
_HTTP_METHODS = {"get", "put", "post", "delete", "patch", "head", "options", "trace"}
_NOT_TEXT = {f"google.protobuf.{n}" for n in ("Any", "Struct", "ListValue", "Value")}
# Deeper fields can be given too, but listing them grows exponentially.
_QUERY_DEPTH = 3
# The endings of the names of a message as requests, and as partial updates, give it.
_INPUT, _UPDATE = "-Input", "-Update"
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


def document(methods: Sequence[Method], bindings: Sequence[Binding]) -> Schema:
    """`methods` are those served over Connect, and `bindings` the REST routes."""
    taken = {method.rpc._path for method in methods}
    routes = [b for b in _reachable(bindings, taken) if _is_offered(b.method)]
    bound = {binding.method for binding in routes}
    unary = [m for m in methods if not (m.takes_stream or m.gives_stream)]
    calls = [m for m in unary if m not in bound and _is_offered(m)]
    builder = _Builder(rules=all(m.settings.validate for m in [*bound, *calls]))
    # Responses come first, so that they get the messages' own names.
    answers = [builder.response(b.method, b) for b in routes]
    replies = [builder.response(method, None) for method in calls]
    builder.define()
    for binding, content in zip(routes, answers):
        builder.add_rest(binding, content)
    for method, content in zip(calls, replies):
        builder.add_connect(method, content)
    return builder.finished()


def _is_offered(method: Method) -> bool:
    return not any(map(is_restricted, (method.declared, method.declared.service)))


def _verb(binding: Binding) -> str:
    if binding.http_method == "*":
        return "get" if binding.body is None else "post"
    return binding.http_method.lower()


def _reachable(bindings: Sequence[Binding], taken: set[str]) -> Iterator[Binding]:
    """A client puts one segment in each wildcard, and `*` takes that before `**`."""
    router: Router[Binding] = Router()
    for binding in bindings:
        router.add(binding.http_method, binding.template, binding)
    for binding in bindings:
        path = _spelled(binding, binding.template.segments)
        found = router.find(_verb(binding).upper(), path)
        if _verb(binding) in _HTTP_METHODS and found and found[0] is binding:
            # Connect answers at its own paths, and the document at its own.
            if path not in taken and (_verb(binding), path) != ("get", DOCUMENT_PATH):
                yield binding


def _spelled(binding: Binding, segments: Iterable[str]) -> str:
    verb = binding.template.verb
    return "/" + "/".join(segments) + (f":{quote(verb, ':')}" if verb else "")


def _unique(name: str, taken: Container[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(n for n in itertools.chain([name], numbered) if n not in taken)


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> Schema:
    return {JSON: {"schema": schema}}


class _Builder:
    def __init__(self, rules: bool) -> None:
        self._printed = Schemas(functools.partial(self._refer, ""), rules=rules)
        whole, partial = (functools.partial(self._refer, s) for s in (_INPUT, _UPDATE))
        self._read = RequestSchemas.create(whole, partial, rules)
        self._names: dict[tuple[str, Any], str] = {}
        self._undefined: list[tuple[str, Any]] = []
        self._definitions: dict[str, Schema] = {}
        self._paths: dict[str, Schema] = {}
        self._tags: dict[str, Schema] = {}
        self._operations: set[str] = set()
        # OpenAPI wants one spelling of paths that differ only in their parameters' names.
        self._parameter_names: dict[tuple[str, ...], dict[int, str]] = {}

    def define(self) -> None:
        """Write the definitions that have been referred to."""
        views = {"": self._printed, _INPUT: self._read, _UPDATE: self._read.partial}
        while self._undefined:
            suffix, cls = self._undefined.pop()
            name, schema = self._names[suffix, cls], views[suffix].definition(cls)
            # Generators of clients name a class by its title.
            schema["title"] += suffix if suffix and suffix in name else ""
            self._definitions[name] = schema

    def finished(self) -> Schema:
        self.define()
        return {
            "openapi": "3.1.0",
            "info": {"title": ", ".join(self._tags) or "API", "version": "unversioned"},
            "tags": list(self._tags.values()),
            "paths": self._paths,
            "components": {"schemas": dict(sorted(self._definitions.items()))},
        }

    def response(self, method: Method, binding: Binding | None) -> Schema:
        if binding is not None and binding.gives_raw:
            return _RAW
        fields = [] if binding is None else binding.answer
        schema = _part(self._printed, method.response, fields, [])
        if method.gives_stream:
            # A stream that fails after it has begun ends with the error.
            items = {"anyOf": [schema, _reference("protosmith.RestError")]}
            schema = {"type": "array", "items": items}
        return _json(schema)

    def add_connect(self, method: Method, content: Schema) -> None:
        request = _part(self._read, method.request, [], [])
        operation = self._operation(method, content, "protosmith.ConnectError")
        operation["requestBody"] = {"required": True, "content": _json(request)}
        self._paths.setdefault(method.rpc._path, {})["post"] = operation

    def add_rest(self, binding: Binding, content: Schema) -> None:
        operation = self._operation(binding.method, content, "protosmith.RestError")
        path, parameters = self._path(binding)
        if not is_restricted(descriptor(binding.method.request)):
            parameters += self._query(binding, self._read, [], True)
        if parameters:
            operation["parameters"] = parameters
        if binding.body is not None:
            operation["requestBody"] = self._body(binding, binding.body)
        self._paths.setdefault(path, {})[_verb(binding)] = operation

    def _refer(self, suffix: str, cls: Any) -> Schema:
        key = "" if issubclass(cls, Enum) else suffix, cls
        if key not in self._names:
            name = descriptor(cls).full_name
            if key[0] == _UPDATE or ("", cls) in self._names:
                name += suffix
            name = _unique(name, self._definitions)
            self._names[key], self._definitions[name] = name, {}
            self._undefined.append(key)
        return _reference(self._names[key])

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

    def _body(self, binding: Binding, fields: list[Field]) -> Schema:
        if binding.takes_raw:
            return {"required": False, "content": _RAW}
        cls, in_path = binding.method.request, [f for _, f in binding.variables]
        schema = _part(self._read, cls, fields, in_path)
        if binding.method.takes_stream:
            several = {"type": "array", "items": schema}
            return {"required": False, "content": _json({"anyOf": [several, schema]})}
        # An empty body is read as no fields, so only a required field makes it needed.
        table = table_of(cls)
        if "required" in schema:
            required = True
        elif fields:
            required = self._read.requires(table, fields[0])
        else:
            given = [path[0] for path in in_path]
            others = (field for field in table.declared if field not in given)
            required = any(self._read.requires(table, field) for field in others)
        return {"required": required, "content": _json(schema)}

    def _path(self, binding: Binding) -> tuple[str, list[Schema]]:
        """Each wildcard is a parameter, since clients escape the slashes in one."""
        segments, verb = binding.template.segments, binding.template.verb
        shape = (*("*" if s == "**" else s for s in segments), verb)
        names = self._parameter_names.setdefault(shape, {})
        parameters = []
        for index in (i for i, segment in enumerate(shape[:-1]) if segment == "*"):
            name, schema = self._wildcard(binding, index)
            name = names.setdefault(index, _unique(name, names.values()))
            parameters.append(_parameter(name, "path", schema, required=True))
        parts = [f"{{{names[i]}}}" if i in names else s for i, s in enumerate(segments)]
        return _spelled(binding, parts), parameters

    def _wildcard(self, binding: Binding, index: int) -> tuple[str, Schema]:
        segments, cls = binding.template.segments, binding.method.request
        schema: Schema = {"type": "string", "minLength": 1}
        for (name, start, end), fields in binding.variables:
            if not start <= index < end:
                continue
            if end - start > 1 and segments[index] == "*":
                # A slash here would make the name of another resource.
                schema["pattern"] = "^[^/]+$"
            if not _is_shown(cls, fields):
                break
            if end - start == 1:
                return name, _not_empty(_part(self._printed, cls, fields, []))
            pattern = "/".join(segments[start:end])
            schema["description"] = f"Part of `{name}`, which is `{pattern}`."
        before = segments[index - 1] if index else ""
        return f"{before}Id" if before.isidentifier() else "segment", schema

    def _query(
        self, binding: Binding, view: Schemas, above: list[Field], is_needed: bool
    ) -> Iterator[Schema]:
        """The parameters for the fields of the message that lies along `above`."""
        table = table_of(above[-1].cls) if above else binding.table
        in_path = _below(above, [fields for _, fields in binding.variables])
        taken = [path[0] for path in in_path if len(path) == 1]
        taken += [*_rivals(table, in_path), *([] if above else binding.in_body)]
        for field in table.declared:
            fields, declared = [*above, field], descriptor(table.cls).field(field.name)
            if (
                field in taken
                or not is_public(declared)
                or OUTPUT_ONLY in behaviors(declared)
            ):
                continue
            required = is_needed and view.requires(table, field)
            if _is_text(field):
                if name := parameter_name(binding.table, fields):
                    required = required and not _is_inferred(binding, field)
                    schema = self._printed.field(table, field)
                    yield _parameter(name, "query", schema, required)
            elif holds_message(field) and has_definition(field.cls):
                if len(fields) < _QUERY_DEPTH and field not in above:
                    inner = view.inside(table, field)
                    yield from self._query(binding, inner, fields, required)


def _part(
    view: Schemas, cls: Any, fields: list[Field], in_path: list[list[Field]]
) -> Schema:
    """The schema of what lies along `fields`, less what the path gives."""
    if not _is_shown(cls, fields):
        return {}
    inside = _below(fields, in_path)
    for count, field in enumerate(fields, 1):
        table, cls = table_of(cls), field.cls
        if count == len(fields) and not (inside and has_definition(cls)):
            # A body that is a message is an object, and never `null`.
            if holds_message(field) and isinstance(view, RequestSchemas):
                return view.inside(table, field).named(cls)
            return view.field(table, field)
        view = view.inside(table, field)
    if not (inside and has_definition(cls)):
        return view.named(cls)
    table, given = table_of(cls), [path[0] for path in inside]
    schema = view.definition(cls, without=[*given, *_rivals(table, inside)])
    for field in given:
        if _below([field], inside) and _is_shown(cls, [field]):
            rest = _part(view, cls, [field], inside)
            schema["properties"][key_of(table, field)] = rest
    del schema["title"]
    return schema


def _below(fields: list[Field], paths: list[list[Field]]) -> list[list[Field]]:
    """How each of the paths goes on after `fields`, if it does."""
    depth = len(fields)
    return [path[depth:] for path in paths if path[:depth] == fields and path[depth:]]


def _rivals(table: Table, in_path: list[list[Field]]) -> list[Field]:
    """The other members of each oneof that the path chooses for."""
    chosen = [path[0] for path in in_path]
    oneofs = [field.oneof for field in chosen if field.oneof is not None]
    return [f for f in table.declared if f.oneof in oneofs and f not in chosen]


def _is_shown(cls: Any, fields: list[Field]) -> bool:
    owners = [cls, *(field.cls for field in fields[:-1])]
    declared = (descriptor(o).field(f.name) for o, f in zip(owners, fields))
    return not is_restricted(descriptor(cls)) and all(map(is_public, declared))


def _is_inferred(binding: Binding, field: Field) -> bool:
    """A PATCH with no mask gets one from its body."""
    update = update_of(binding.method.request)
    if update is None or field is not update.mask:
        return False
    return binding.http_method == "PATCH" and binding.body == [update.resource]


def _is_text(field: Field) -> bool:
    if field.kind != "message":
        return not is_null_value(field)
    return (
        not has_definition(field.cls) and table_of(field.cls).full_name not in _NOT_TEXT
    )


def _not_empty(schema: Schema) -> Schema:
    if schema.get("type") == "array":
        return {"minItems": 1} | schema
    return {"minLength": 1} | schema if schema.get("type") == "string" else schema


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
