"""Calls that hand Google's objects to code which is not being migrated."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from .. import google_api as api
from ..flow import KEEPERS
from ..source import Node, argument, constant, dotted, last_name
from ..values import (
    Declared,
    Def,
    Instance,
    Items,
    Msg,
    Outside,
    Pb2,
    Simple,
    Values,
    declared,
    has,
    message_types,
    of_kind,
    origins,
    outside_name,
    union,
)
from .editor import Editor
from .places import is_only_messages
from .printing import LOG_METHODS, PRINTERS, check_contents, text_call
from .syntax import Unsure

_BY_NAME = {f"builtins.{name}attr" for name in ("get", "set", "has", "del")}
_BY_NAME_ADVICE = {
    "getattr": "`reflect.get_field(m, name)` reads as before, but to write to an unset "
    "child, first give it to `reflect.set_field`",
    "setattr": "`reflect.set_field(m, name, value)` takes the schema's name",
}
# Besides `str` and the like, these turn an argument into text.
_WRITERS = "dump dumps pformat pp pprint substitute writerow writerows".split()
# Libraries that go by a number's exact class.
_SERIALIZERS = ("msgpack", "ruamel", "toml", "tomli_w", "tomlkit", "yaml")
# These keep nothing that they are given, or know our classes.
_HARMLESS = ("grpc", "logging", "mock", "pickle", "pytest", "unittest")


def call(editor: Editor, node: cst.Call) -> str | None:
    name, first = outside_name(editor.values(node.func)), argument(node, 0)
    values = editor.values(first)
    if name in ("builtins.str", "builtins.repr"):
        return text_call(editor, node)
    if first and name == "copy.copy" and has(values, Msg, Items):
        if is_only_messages(editor, first):
            return f"{editor.atom(first)}.clone()"
        raise Unsure(
            "`copy.copy` of a message or its list is now shallow; use `copy.deepcopy`"
        )
    if first and name in _BY_NAME:
        _check_by_name(editor, node, first)
    elif name in ("operator.attrgetter", "operator.methodcaller"):
        _check_getter(editor, node)
    elif name == "builtins.isinstance":
        _check_class_test(editor, node, values)
    elif has(values, Pb2) and isinstance(text := constant(argument(node, 1)), str):
        raise Unsure(f"`{text}` may have another name in the new module")
    elif name.endswith(".enable_server_reflection"):
        raise Unsure(
            "Google's pool no longer has these services; use "
            "`protosmith.grpc.enable_reflection`"
        )
    elif node.args and not has(editor.values(node.func), Def):
        _check_arguments(editor, node, name)
    return None


def _check_by_name(editor: Editor, node: cst.Call, subject: Node) -> None:
    verb, name, values = last_name(node), argument(node, 1), editor.values(subject)
    types, parts = message_types(values), editor.source.walk(name) if name else ()
    is_described = any(Simple.DESCRIPTOR in editor.values(part) for part in parts)
    if not types and not (is_described and values <= {Simple.UNKNOWN}):
        is_declared = any(each.role != "client" for each in of_kind(values, Declared))
        if is_declared or has(values, Pb2) or Simple.DESCRIPTOR in values:
            raise Unsure(f"`{verb}` may ask for a name that has changed")
        return
    fields = [editor.catalog.field(each, str(constant(name))) for each in types]
    if not fields or not all(field and _is_same(field, verb) for field in fields):
        advice = _BY_NAME_ADVICE.get(verb, "see `protosmith.reflect`")
        raise Unsure(f"`{verb}` by name cannot be followed; {advice}")


def _is_same(field: Field, verb: str) -> bool:
    """Whether `getattr` or the like does to a field what it did before."""
    if field.python_name != field.name or field.conversion:
        return False
    return verb != "getattr" or (field.singular and not field.has_presence)


def _check_getter(editor: Editor, node: cst.Call) -> None:
    texts = (constant(each.value) for each in node.args)
    names = [n for text in texts if isinstance(text, str) for n in text.split(".")]
    for name in names:
        fields = (editor.catalog.field(t, name) for t in editor.analysis.types_in_use)
        if api.has_method("", name) or any(f and f.has_presence for f in fields):
            raise Unsure(
                f"on a message, `{name}` is now None when unset, or has a new name; "
                "use a lambda"
            )


def _check_class_test(editor: Editor, node: cst.Call, values: Values) -> None:
    kinds = argument(node, 1)
    names = {last_name(each) for each in editor.source.walk(kinds)} if kinds else set()
    if has(values, Items):
        raise Unsure("a repeated field is now a real `list`, and a map a real `dict`")
    if names & {"Enum", "IntEnum"} and editor.has_enum(values):
        raise Unsure("an enum's value is now an `IntEnum`; for the number, use `int`")


def _check_arguments(editor: Editor, node: cst.Call, full_name: str) -> None:
    callees, name = editor.values(node.func), last_name(node)
    is_printing = name in (*LOG_METHODS, "format") or full_name in PRINTERS
    if is_printing or name.startswith("assert"):
        return
    direct = union(editor.values(each.value) for each in node.args)
    given = editor.analysis.contents(direct)
    outside = [each for each in of_kind(callees, Outside) if each.top not in _HARMLESS]
    if libraries := sorted(each.name for each in outside if not each.is_standard):
        return _check_library(editor, node, libraries[0], given)
    is_unseen = callees <= {Simple.UNKNOWN} and not _is_known_method(editor, node)
    if is_unseen and name not in (*KEEPERS, "extend", "update"):
        return _check_library(editor, node, "", given)
    if outside:
        _check_standard(editor, node, direct, given)
    if is_unseen or (outside and node in editor.notes.unfollowed):
        _check_unfollowed(editor, node, given)


def _check_library(editor: Editor, node: cst.Call, library: str, given: Values) -> None:
    kinds = {field.kind for field in editor.item_fields(given)}
    has_classes = declared(given, "message") or declared(given, "enum")
    has_messages = "message" in kinds or has(given, Msg)
    if has_messages or has_classes or Simple.DESCRIPTOR in given:
        code = editor.quote(node.func)
        who = f"`{library}`" if library else f"`{code}`, which cannot be followed,"
        raise Unsure(
            f"{who} now gets protosmith's classes; if it needs Google's, pass "
            "`protosmith.pb2.to_pb2(m, GoogleClass)`"
        )
    has_members = "enum" in kinds or editor.has_enum(given)
    if has_members and library.partition(".")[0] in _SERIALIZERS:
        raise Unsure(f"`{library}` now gets an enum's members; for numbers, use `int`")


def _check_standard(
    editor: Editor, node: cst.Call, direct: Values, given: Values
) -> None:
    name = last_name(node)
    is_applied = any(
        each.name in PRINTERS and not each.made for each in of_kind(direct, Outside)
    )
    is_exception = name.endswith(("Error", "Exception", "Warning"))
    if is_applied or is_exception or name in _WRITERS:
        if has(direct, Msg):
            raise Unsure(
                "a message now prints as Python; `to_text()` gives the old text"
            )
        # JSON has a member as its number.
        if dotted(node.func)[:1] != ("json",) or has(given, Msg):
            for each in node.args:
                check_contents(editor, each.value)
    sized = {api.STRUCT, api.LIST_VALUE}.intersection(message_types(given))
    if sized and name in ("all", "any", "filter"):
        raise Unsure("an empty `Struct` or `ListValue` is now true; ask its `len`")


def _check_unfollowed(editor: Editor, node: cst.Call, given: Values) -> None:
    """What comes back from such a call has lost its history."""
    code = editor.quote(node.func)
    if origins(given) & editor.notes.unset:
        raise Unsure(
            f"`{code}` gets a child that may be unset, and later writes to it would be "
            "lost; where it should exist, assign it first"
        )
    differs = any(f.key or f.kind == "message" for f in editor.item_fields(given))
    if differs or (declared(given, "message") and has(given, Msg)):
        raise Unsure(
            f"what `{code}` does with this cannot be followed; fields, lists and maps "
            "now copy nothing and make no entries"
        )


def _is_known_method(editor: Editor, node: cst.Call) -> bool:
    if not isinstance(node.func, cst.Attribute):
        return False
    receivers = editor.values(node.func.value)
    is_open = Simple.UNKNOWN in receivers or has(receivers, Instance)
    return bool(receivers) and not is_open
