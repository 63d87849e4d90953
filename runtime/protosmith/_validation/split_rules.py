"""A message's rules, split so that each can be checked without the others.

protovalidate can neither skip a field nor go on from a violation. So each part becomes a
small message type of its own, and a violation of that is always one that counts.
"""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from .._core import LENGTH, Field, Table, cached, table_of, varint
from .._openapi import RULES, custom_option, has_rules
from ..reflect import descriptor

# Of `buf.validate.Ignore`.
_IF_ZERO, _ALWAYS = 1, 3
_LITERAL = re.compile(r"""("{3}|'{3}|"|')(?:\\.|.)*?\1|//[^\n]*""", re.DOTALL)
_READ = re.compile(r"\bthis\b((?:\s*\.\s*\w+)*)")
_OF_EACH = re.compile(r"\s*this\.all\(\s*(\w+)")
_MEMBERS = re.compile(r"(?:\.\s*\w+\s*)+")
_serial = itertools.count()


class Part:
    """Some fields of a message, with the rules that are to be checked on them."""

    def __init__(
        self,
        pool: Any,
        table: Table,
        fields: Mapping[str, Any],
        message_rules: Any = None,
        oneof: Any = None,
        reads: Iterable[list[str]] = (),
    ) -> None:
        self._table, self._message_rules, self._oneof = table, message_rules, oneof
        self._pool, self.fields = pool, fields
        # The paths that an update must set, for it to settle the message's rule.
        self.reads = list(reads)

    def of(self, theirs: Any, names: Iterable[str] | None = None) -> Any:
        """The part of a message of Google's, or just the named fields of that."""
        by_name = self._table.by_name
        values = {
            name: getattr(theirs, name)
            for name in (self.fields if names is None else names)
            if not by_name[name].has_presence or theirs.HasField(name)
        }
        return self.holding(values)

    def holding(self, values: Mapping[str, Any]) -> Any:
        part = self._cls()
        # The constructor would read a Struct or a ListValue as a plain container.
        for name, value in values.items():
            field = self._table.by_name[name]
            if field.singular and field.kind != "message":
                setattr(part, name, value)
            elif field.singular:
                getattr(part, name).CopyFrom(value)
                getattr(part, name).SetInParent()
            elif field.repeated:
                getattr(part, name).extend(value)
            elif field.kind == "message":
                for key in value:
                    getattr(part, name)[key].CopyFrom(value[key])
            else:
                getattr(part, name).update(value)
        return part

    @cached
    def _cls(self) -> Any:
        source = self._pool.FindMessageTypeByName(self._table.full_name)
        package = f"protosmith.part{next(_serial)}"
        file: Any = descriptor_pb2.FileDescriptorProto(
            name=package,
            package=package,
            syntax="editions",
            edition=descriptor_pb2.EDITION_2023,
            # Predefined rules are found through the imports.
            dependency=[f.name for f in (source.file, *source.file.dependencies)],
        )
        message = file.message_type.add(name=source.name)
        _set_rules(message, self._message_rules)
        if self._oneof is not None:
            oneof = message.oneof_decl.add(name=self._oneof.name)
            oneof.options.MergeFromString(self._oneof.options.encode(partial=True))
        for name, rules in self.fields.items():
            field = _add_field(message, source.fields_by_name[name])
            _set_rules(field, rules)
            if self._oneof is not None:
                field.oneof_index = 0
        self._pool.AddSerializedFile(file.SerializeToString())
        return class_in(self._pool, f"{package}.{source.name}")


def _add_field(message: Any, source: Any) -> Any:
    declared: Any = descriptor_pb2.DescriptorProto()
    source.containing_type.CopyToProto(declared)
    field = message.field.add()
    field.CopyFrom(next(f for f in declared.field if f.name == source.name))
    for name in ("options", "oneof_index", "proto3_optional", "json_name"):
        field.ClearField(name)
    if field.type == field.TYPE_GROUP:
        field.type = field.TYPE_MESSAGE
    if field.label != field.LABEL_REPEATED:
        field.label = field.LABEL_OPTIONAL
        if not source.has_presence:
            field.options.features.field_presence = descriptor_pb2.FeatureSet.IMPLICIT
    elif source.message_type and source.message_type.GetOptions().map_entry:
        source.message_type.CopyToProto(message.nested_type.add())
        field.type_name = source.message_type.name
    return field


def _set_rules(declared: Any, rules: Any) -> None:
    if rules is not None:
        data = rules.SerializeToString()
        head = varint(RULES << 3 | LENGTH) + varint(len(data))
        declared.options.MergeFromString(head + data)


def class_in(pool: Any, full_name: str) -> Any:
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(full_name))


def _rules(pool: Any, name: str, declared: Any) -> Any:
    return class_in(pool, f"buf.validate.{name}").FromString(
        b"".join(custom_option(declared, RULES))
    )


def _unchecked(pool: Any, names: Iterable[str]) -> dict[str, Any]:
    return dict.fromkeys(
        names, class_in(pool, "buf.validate.FieldRules")(ignore=_ALWAYS)
    )


def _cel(rules: Any) -> Iterator[tuple[str, Any, str]]:
    """Each CEL rule, between its field's name and its code less strings and comments."""
    for kind in ("cel", "cel_expression"):
        for rule in getattr(rules, kind, ()):
            yield kind, rule, _LITERAL.sub("", getattr(rule, "expression", rule))


def _expressions(pool: Any, table: Table, rules: Any) -> list[Part]:
    """One part for each CEL rule whose `this` is a message of the class."""
    parts = []
    for kind, rule, text in _cel(rules):
        reads = [re.findall(r"\w+", path) for path in _READ.findall(text)]
        if not all(path and path[0] in table.by_name for path in reads):
            reads = [[name] for name in table.by_name]
        own = class_in(pool, "buf.validate.MessageRules")(**{kind: [rule]})
        fields = _unchecked(pool, (path[0] for path in reads))
        parts.append(Part(pool, table, fields, own, reads=reads))
    return parts


class FieldParts:
    """The ways to check one field, by how much of it an update sets."""

    def __init__(
        self, pool: Any, table: Table, field: Field, is_in_oneof_rule: bool
    ) -> None:
        self._pool, self._table, self._field = pool, table, field
        declared = descriptor(table.cls).field(field.name)
        self._rules = rules = _rules(pool, "FieldRules", declared)
        holds_rules = field.kind == "message" and has_rules(table_of(field.cls))
        self.is_checked = rules.ignore != _ALWAYS and (holds_rules or rules.ByteSize())
        # The rules of each value.
        self._each = rules
        if not field.singular:
            self._each = rules.repeated.items if field.repeated else rules.map.values
        self.checks_values = self._each.ignore != _ALWAYS
        if is_in_oneof_rule and not rules.HasField("ignore"):
            rules.ignore = _IF_ZERO

    def _part(self, *, as_whole: bool, values: bool) -> Part:
        rules = copy.deepcopy(self._rules)
        if not values:
            each = rules.repeated.items if self._field.repeated else rules.map.values
            each.ignore = _ALWAYS
        if not as_whole:
            # With what is stored it may be longer, but what is true of all holds.
            rules.ClearField("required")
            if self._field.repeated:
                rules.repeated.ClearField("min_items")
            else:
                rules.map.ClearField("min_pairs")
            for kind, rule, text in list(_cel(rules)):
                if not (values and _OF_EACH.match(text)):
                    getattr(rules, kind).remove(rule)
        return Part(self._pool, self._table, {self._field.name: rules})

    @cached
    def whole(self) -> Part:
        return self._part(as_whole=True, values=True)

    @cached
    def container(self) -> Part:
        """A whole list or map, but not the messages in it."""
        return self._part(as_whole=True, values=False)

    @cached
    def entries(self) -> Part:
        """Some entries of a map."""
        return self._part(as_whole=False, values=True)

    @cached
    def keys(self) -> Part:
        """Some keys of a map, or the least length of a list."""
        return self._part(as_whole=False, values=False)

    @cached
    def of_each(self) -> list[Part]:
        """Each `this.all(...)` of a list or map that can judge one message alone."""
        inner, parts = table_of(self._field.cls), []
        if self._field.singular or inner.full_name.startswith("google.protobuf."):
            return []
        for kind, rule, text in _cel(self._rules):
            if start := _OF_EACH.match(text):
                rest = text[start.end() :].replace(f"this[{start[1]}]", "")
                if not _READ.search(rest):
                    paths = (re.findall(r"\w+", p) for p in _MEMBERS.findall(rest))
                    reads = [path for path in paths if path[0] in inner.by_name]
                    own = type(self._rules)(**{kind: [rule]})
                    each = own.map.values if self._field.entry else own.repeated.items
                    each.ignore = _ALWAYS
                    fields = {self._field.name: own}
                    parts.append(Part(self._pool, self._table, fields, reads=reads))
        return parts

    @cached
    def expressions(self) -> list[Part]:
        """The CEL that the field puts on each message that it holds."""
        return _expressions(self._pool, table_of(self._field.cls), self._each)


class MessageParts:
    """Every rule of a class."""

    def __init__(self, pool: Any, table: Table) -> None:
        declared = descriptor(table.cls)
        rules = _rules(pool, "MessageRules", declared)
        self.expressions = _expressions(pool, table, rules)
        # For each oneof: what holds once all its members are known, and what always does.
        self.oneofs: list[tuple[Part, Part | None]] = []
        for oneof in declared.oneofs:
            if custom_option(oneof, RULES):
                members = _unchecked(pool, (f.name for f in oneof.fields))
                self.oneofs.append((Part(pool, table, members, oneof=oneof), None))
        choices = getattr(rules, "oneof", ())
        for choice in choices:
            members = _unchecked(pool, choice.fields)
            exactly = type(rules)(oneof=[choice])
            at_most = type(rules)(oneof=[{"fields": choice.fields}])
            self.oneofs.append(
                (
                    Part(pool, table, members, exactly),
                    Part(pool, table, members, at_most),
                )
            )
        chosen = {name for choice in choices for name in choice.fields}
        parts = {
            f: FieldParts(pool, table, f, f.name in chosen) for f in table.declared
        }
        self.fields = {f: each for f, each in parts.items() if each.is_checked}


def parts_of(pool: Any, table: Table) -> MessageParts:
    """`pool` is the request's, since a class of a shared package is in several."""
    if (key := (parts_of, pool)) not in table.derived:
        table.derived[key] = MessageParts(pool, table)
    return table.derived[key]  # type: ignore[no-any-return]
