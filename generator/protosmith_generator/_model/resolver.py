"""Turns one file's descriptor into the model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from google.protobuf import descriptor_pb2 as pb
from google.protobuf.descriptor_pb2 import FeatureSet

from protosmith import Error
from protosmith._for_generator import json_name

from . import elements, naming
from .comments import FILE_STATEMENTS, Location, comments_of, paragraphs
from .conversions import converted
from .customs import TypeEntry
from .elements import Symbol
from .features import Features, file_features
from .fields import (
    NAMED,
    declaration_of,
    default_of,
    features_of,
    key_and_value,
    kind_of,
    text,
)
from .schema import Schema, located, qualified

_File = pb.FileDescriptorProto
_Message = pb.DescriptorProto


class _Place(NamedTuple):
    """Where a declaration stands: its parent, its parent's features, its location."""

    scope: Symbol
    features: Features
    location: Location

    def at(self, *steps: int) -> _Place:
        return _Place(self.scope, self.features, self.location + steps)


def resolve(
    schema: Schema, name: str, comments: bool, types: Iterable[TypeEntry] = ()
) -> elements.File:
    with located(name):
        return _Resolver(schema, schema.files[name], comments, types).file()


class _Resolver:
    def __init__(
        self, schema: Schema, file: _File, comments: bool, types: Iterable[TypeEntry]
    ) -> None:
        self._types = {entry.key: entry for entry in types}
        self._schema = schema
        self._file = file
        self._comments = comments_of(file) if comments else {}

    def file(self) -> elements.File:
        file, schema = self._file, self._schema
        place = _Place(Symbol(file.package, file.name, ()), file_features(file), ())
        comments = [self._comments.get((number,), "") for number in FILE_STATEMENTS]
        return elements.File(
            name=file.name,
            dependencies=tuple(file.dependency),
            reexports=tuple(
                symbol
                for imported in schema.public_imports(file.name)
                for symbol in schema.top_level(imported)
            ),
            messages=self._messages(
                file.message_type, place.at(_File.MESSAGE_TYPE_FIELD_NUMBER)
            ),
            enums=self._enums(file.enum_type, place.at(_File.ENUM_TYPE_FIELD_NUMBER)),
            extensions=self._extensions(
                file.extension, place.at(_File.EXTENSION_FIELD_NUMBER)
            ),
            services=tuple(
                self._service(service, place.at(_File.SERVICE_FIELD_NUMBER, index))
                for index, service in enumerate(file.service)
            ),
            descriptor=schema.descriptor(file.name),
            doc=paragraphs(*comments, self._doc(place, file.options.deprecated)),
        )

    def _doc(self, place: _Place, deprecated: bool, declaration: str = "") -> str:
        return paragraphs(
            self._comments.get(place.location, ""),
            "Deprecated." if deprecated else "",
            declaration and f"`{declaration}`",
        )

    def _symbol(self, place: _Place, name: str) -> Symbol:
        return self._schema.symbol("." + qualified(place.scope, name))

    def _messages(
        self, messages: Iterable[_Message], place: _Place
    ) -> tuple[elements.Message, ...]:
        return tuple(
            self._message(message, place.at(index))
            for index, message in enumerate(messages)
            if not message.options.map_entry
        )

    def _message(self, message: _Message, place: _Place) -> elements.Message:
        symbol = self._symbol(place, message.name)
        features = place.features.overridden(message.options.features)
        inside = _Place(symbol, features, place.location)
        fields = tuple(
            self._member(message, field, inside.at(_Message.FIELD_FIELD_NUMBER, index))
            for index, field in enumerate(message.field)
        )
        fields = tuple(converted(f, symbol.full_name, self._types) for f in fields)
        if len({f.number for f in fields}) < len(fields):
            raise Error(f"two fields of {symbol.full_name} have one number")
        return elements.Message(
            symbol=symbol,
            fields=fields,
            oneofs=self._oneofs(message, fields, inside),
            messages=self._messages(
                message.nested_type, inside.at(_Message.NESTED_TYPE_FIELD_NUMBER)
            ),
            enums=self._enums(
                message.enum_type, inside.at(_Message.ENUM_TYPE_FIELD_NUMBER)
            ),
            extensions=self._extensions(
                message.extension, inside.at(_Message.EXTENSION_FIELD_NUMBER)
            ),
            extension_ranges=tuple(
                range(span.start, span.end) for span in message.extension_range
            ),
            reserved_numbers=tuple(
                range(span.start, span.end) for span in message.reserved_range
            ),
            reserved_names=tuple(message.reserved_name),
            message_set=message.options.message_set_wire_format,
            doc=self._doc(place, message.options.deprecated),
        )

    def _oneofs(
        self, message: _Message, fields: Iterable[elements.Field], inside: _Place
    ) -> tuple[elements.Oneof, ...]:
        oneofs = []
        for index, oneof in enumerate(message.oneof_decl):
            # The oneof that protoc makes up for a proto3 `optional` has no members here.
            if members := tuple(f for f in fields if f.oneof == oneof.name):
                name = naming.python_name(oneof.name)
                place = inside.at(_Message.ONEOF_DECL_FIELD_NUMBER, index)
                doc = self._doc(place, False, f"oneof {oneof.name}")
                oneofs.append(elements.Oneof(oneof.name, name, members, doc))
        return tuple(oneofs)

    def _member(
        self, message: _Message, field: pb.FieldDescriptorProto, place: _Place
    ) -> elements.Field:
        if not field.HasField("oneof_index") or field.proto3_optional:
            return self._field(field, place, None)
        if not 0 <= field.oneof_index < len(message.oneof_decl):
            raise Error(f"{field.name!r} is in a oneof that is not declared")
        oneof = message.oneof_decl[field.oneof_index]
        features = place.features.overridden(oneof.options.features)
        return self._field(field, place._replace(features=features), oneof.name)

    def _field(
        self, field: pb.FieldDescriptorProto, place: _Place, oneof: str | None
    ) -> elements.Field:
        schema, name, options = self._schema, field.name, field.options
        python_name = naming.python_name(name)
        features = features_of(field, place.features)
        key, value = key_and_value(field, schema)
        kind = kind_of(value)
        singular = field.label != field.LABEL_REPEATED
        repeated = not singular and key is None
        presence = features.field_presence if singular else FeatureSet.IMPLICIT
        declaration = declaration_of(field, key, value, self._file, place.scope)
        return elements.Field(
            name=name,
            python_name=python_name,
            json_name=text(field.json_name) or json_name(name),
            number=field.number,
            kind=kind,
            type=schema.symbol(value.type_name) if kind in NAMED else None,
            key=key,
            repeated=repeated,
            expanded=repeated
            and kind not in ("string", "bytes", "message")
            and features.repeated_field_encoding == FeatureSet.EXPANDED,
            optional=presence == FeatureSet.EXPLICIT
            and not oneof
            and kind != "message",
            required=presence == FeatureSet.LEGACY_REQUIRED,
            oneof=oneof,
            delimited=kind == "message"
            and key is None
            and features.message_encoding == FeatureSet.DELIMITED,
            verified="string" not in (key, kind)
            or features.utf8_validation == FeatureSet.VERIFY,
            redacted=options.debug_redact,
            default=default_of(field, kind, schema),
            doc=self._doc(place, options.deprecated, declaration),
        )

    def _extensions(
        self, fields: Iterable[pb.FieldDescriptorProto], place: _Place
    ) -> tuple[elements.Extension, ...]:
        return tuple(
            elements.Extension(
                symbol=self._symbol(place, field.name),
                extendee=self._schema.symbol(field.extendee),
                field=self._field(field, place.at(index), None),
            )
            for index, field in enumerate(fields)
        )

    def _enums(
        self, enums: Iterable[pb.EnumDescriptorProto], place: _Place
    ) -> tuple[elements.Enum, ...]:
        return tuple(self._enum(e, place.at(index)) for index, e in enumerate(enums))

    def _enum(self, enum: pb.EnumDescriptorProto, place: _Place) -> elements.Enum:
        prefix = naming.enum_prefix(enum.name)
        declared = {value.name for value in enum.value}
        if not declared:
            raise Error(f"the enum {enum.name} has no values")
        values = tuple(
            elements.EnumValue(
                name=value.name,
                python_name=naming.member_name(value.name, prefix, declared),
                number=value.number,
                doc=self._doc(
                    place.at(enum.VALUE_FIELD_NUMBER, index), value.options.deprecated
                ),
            )
            for index, value in enumerate(enum.value)
        )
        features = place.features.overridden(enum.options.features)
        dropped = any(prefix + value.python_name == value.name for value in values)
        return elements.Enum(
            symbol=self._symbol(place, enum.name),
            closed=features.enum_type == FeatureSet.CLOSED,
            prefix=prefix if dropped else "",
            values=values,
            reserved_numbers=tuple(
                range(span.start, span.end + 1) for span in enum.reserved_range
            ),
            reserved_names=tuple(enum.reserved_name),
            doc=self._doc(place, enum.options.deprecated),
        )

    def _service(
        self, service: pb.ServiceDescriptorProto, place: _Place
    ) -> elements.Service:
        methods = tuple(
            elements.Method(
                name=method.name,
                input=self._schema.symbol(method.input_type),
                output=self._schema.symbol(method.output_type),
                client_streaming=method.client_streaming,
                server_streaming=method.server_streaming,
                deprecated=method.options.deprecated,
                doc=self._doc(
                    place.at(service.METHOD_FIELD_NUMBER, index),
                    method.options.deprecated,
                ),
            )
            for index, method in enumerate(service.method)
        )
        for name in (service.name, *(method.name for method in methods)):
            naming.check_name(name)
        return elements.Service(
            name=service.name,
            full_name=qualified(place.scope, service.name),
            methods=methods,
            deprecated=service.options.deprecated,
            doc=self._doc(place, service.options.deprecated),
        )
