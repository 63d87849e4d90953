"""The methods of Timestamp, Duration, Any, Struct, ListValue and FieldMask."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..flow import adds_entries
from ..source import Node, argument, dotted
from ..values import Outside, declared
from . import scalars
from .constructors import check_ours
from .containers import may_lack_parent
from .editor import Editor
from .errors import refuse_if_caught
from .places import can_hoist, class_of, guarded, is_all, repeatable, replace
from .syntax import Unsure, refuse_starred

# In these templates, `m` is the message, `T` its class, and `a` and `b` the arguments.
# `a_` is `a` in brackets, if it needs them before a dot or an operator.
_FROM = {
    "FromSeconds": "{T}(seconds={a})",
    "FromMilliseconds": "{T}.from_nanoseconds({a_} * 10**6)",
    "FromMicroseconds": "{T}.from_nanoseconds({a_} * 10**3)",
    "FromNanoseconds": "{T}.from_nanoseconds({a})",
    "FromTimedelta": "{T}.from_timedelta({a})",
    "FromJsonString": "{T}.from_dict({a}, json=True)",
    "GetCurrentTime": "{T}.now()",
    "CanonicalFormFromMask": "{a_}.normalized()",
    "Union": "{a_}.union({b})",
    "Intersect": "{a_}.intersection({b})",
}
_SAME_FOR_ALL = {
    "ToSeconds": "{m}.seconds",
    "ToNanoseconds": "{m}.to_nanoseconds()",
    "ToTimedelta": "{m}.to_timedelta()",
    "ToJsonString": "{m}.to_dict(json=True)",
    "TypeName": '{m}.type_url.rpartition("/")[2]',
    "get_or_create_list": "{m}.setdefault({a}, [])",
    "get_or_create_struct": "{m}.setdefault({a}, {{}})",
}
_DIGITS = {"ToMilliseconds": (3, 6), "ToMicroseconds": (6, 3)}
_ADVICE = {
    "AllFieldsFromDescriptor": "list the names in `reflect.descriptor(M).fields`",
    "IsValidForDescriptor": "`mask.validate(M)` raises where this returned False",
    "MergeMessage": "`mask.apply(source, target)` replaces where this may merge",
}


def method(editor: Editor, call: cst.Call, receiver: Node, name: str) -> str | None:
    types = [each for each in editor.types(receiver) if api.has_method(each, name)]
    if name in _ADVICE:
        raise Unsure(_ADVICE[name])
    if name != "update":
        refuse_starred(call, name)
    if name in _FROM or name in ("FromDatetime", "Pack"):
        return replace(
            editor, call, receiver, lambda: _made(editor, call, receiver, name)
        )
    if name in _SAME_FOR_ALL:
        return _filled(editor, call, _SAME_FOR_ALL[name], m=editor.atom(receiver))
    if len(types) > 1 and name in (*_DIGITS, "items"):
        raise Unsure(
            f"`{editor.quote(receiver)}` may be a {' or a '.join(types)}, whose "
            f"`{name}` differ"
        )
    if name in _DIGITS:
        whole, fraction = _DIGITS[name]
        if types == [api.TIMESTAMP]:
            return f"{editor.atom(receiver)}.to_nanoseconds() // 10**{fraction}"
        # A duration is rounded towards zero.
        span = repeatable(editor, receiver)
        return f"{span}.seconds * 10**{whole} + int({span}.nanos / 10**{fraction})"
    match name:
        case "ToDatetime":
            return to_datetime(editor, call, editor.atom(receiver), "to_datetime")
        case "Is":
            base = editor.atom(receiver)
            return f"{base}.holds({_described(editor, call.args[0].value)})"
        case "Unpack":
            return _unpack(editor, call, receiver, call.args[0].value)
        case "add_list" | "add_struct":
            empty = "[]" if name == "add_list" else "{}"
            return _add_value(editor, call, receiver, empty)
        case "items" if types == [api.LIST_VALUE]:
            return f"iter({editor.operand(receiver)})"
        case "update" if not adds_entries(call) and may_lack_parent(editor, call.func):
            data = repeatable(editor, call.args[0].value)
            return guarded(
                editor,
                call,
                f"len({data})",
                lambda: f"{editor.atom(receiver)}.update({data})",
            )
    return None


def _filled(editor: Editor, call: cst.Call, template: str, **names: str) -> str:
    for letter, each in zip("ab", call.args):
        names[letter] = editor.operand(each.value)
        names[f"{letter}_"] = editor.atom(each.value)
    try:
        return template.format(**names)
    except KeyError:
        raise Unsure("an argument is missing") from None


def _made(editor: Editor, call: cst.Call, receiver: Node, name: str) -> str:
    if name in ("CanonicalFormFromMask", "Union", "Intersect"):
        return _filled(editor, call, _FROM[name])
    kind = class_of(editor, receiver)
    if name in _FROM:
        return _filled(editor, call, _FROM[name], T=kind)
    if name == "FromDatetime":
        return f"{kind}.from_datetime({scalars.aware(editor, call.args[0].value)})"
    given = [editor.operand(argument(call, 0, "msg") or call.args[0].value)]
    if prefix := argument(call, 1, "type_url_prefix"):
        given.append(f"prefix={editor.operand(prefix)}")
    if deterministic := argument(call, 2, "deterministic"):
        given.append(f"deterministic={editor.operand(deterministic)}")
    check_ours(editor, call.args[0].value)
    return f"{kind}.pack({', '.join(given)})"


def to_datetime(editor: Editor, call: cst.Call, base: str, verb: str) -> str:
    """`verb` is the method of `base` that takes a time zone."""
    zone = argument(call, 0, "tzinfo")
    if zone is None or dotted(zone) == ("None",):
        in_utc = base if verb == "astimezone" else f"{base}.{verb}()"
        return f"{in_utc}.replace(tzinfo=None)"
    if is_all(editor.values(zone), Outside):
        return f"{base}.{verb}({editor.operand(zone)})"
    # If the zone turns out to be None, the result must be naive.
    text, utc = repeatable(editor, zone), editor.imports.name("datetime", "UTC", call)
    return f"{base}.{verb}({text} or {utc}).replace(tzinfo={text})"


def _described(editor: Editor, descriptor: Node) -> str:
    """The class, for the `M.DESCRIPTOR` or `m.DESCRIPTOR` that names it."""
    match descriptor:
        case cst.Attribute(owner, cst.Name("DESCRIPTOR")):
            if declared(editor.values(owner), "message"):
                return editor.operand(owner)
            if editor.types(owner):
                return class_of(editor, owner)
    raise Unsure("write `packed.holds(M)`, with the message's class")


def _unpack(editor: Editor, call: cst.Call, receiver: Node, target: Node) -> str:
    parent = editor.parent(call)
    is_test = isinstance(parent, cst.If) and isinstance(parent.body, cst.IndentedBlock)
    is_simple = editor.is_statement(call) or (is_test and isinstance(target, cst.Name))
    if not editor.types(target) or not is_simple:
        raise Unsure("write `if packed.holds(M):`, and in it `m = packed.unpack(M)`")
    packed, kind = repeatable(editor, receiver), class_of(editor, target)

    def filling() -> str:
        return f"{editor.atom(target)}.clone_from({packed}.unpack({kind}))"

    if not isinstance(parent, cst.If):
        return guarded(editor, call, f"{packed}.holds({kind})", filling)
    first = editor.source.children[parent.body][0]
    if getattr(first, "decorators", ()):
        raise Unsure(f"test `{packed}.holds({kind})`, and then write `{filling()}`")
    statement = first.body[0] if isinstance(first, cst.SimpleStatementLine) else first
    editor.before(statement, filling())
    return f"{packed}.holds({kind})"


def _add_value(editor: Editor, call: cst.Call, receiver: Node, empty: str) -> str:
    if editor.is_statement(call):
        return f"{editor.atom(receiver)}.append({empty})"
    if not can_hoist(editor, call):
        raise Unsure(f"write `values.append({empty})`, and then take `values[-1]`")
    values = repeatable(editor, receiver)
    editor.before(call, f"{values}.append({empty})")
    return editor.temporary(call, "added", f"{values}[-1]")


def subscript(editor: Editor, node: cst.Subscript) -> None:
    if api.STRUCT in editor.types(node.value):
        refuse_if_caught(editor, node, "a missing key now raises KeyError")
