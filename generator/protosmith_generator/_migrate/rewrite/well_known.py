"""The methods of Timestamp, Duration, Any, Struct, ListValue and FieldMask."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..flow import adds_entries
from ..source import Node, argument, dotted
from ..values import Outside, declared, message_types, of_kind
from . import scalars
from .constructors import check_ours
from .containers import may_lack_parent
from .editor import Editor
from .errors import refuse_if_caught
from .places import can_hoist, class_of, guarded, repeatable, replace
from .syntax import Unsure

# In these, `m` is the message, `T` its class, and `a` and `b` the arguments.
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
    types = [
        t for t in message_types(editor.values(receiver)) if api.has_method(t, name)
    ]
    if name in _ADVICE:
        raise Unsure(_ADVICE[name])
    if any(each.star for each in call.args) and name != "update":
        raise Unsure(f"spell out the arguments of `{name}`")
    if name in _FROM or name in ("FromDatetime", "Pack"):
        return replace(
            editor, call, receiver, lambda: _made(editor, call, receiver, name)
        )
    if name in _SAME_FOR_ALL:
        return _filled(editor, call, _SAME_FOR_ALL[name], m=editor.atom(receiver))
    if len(types) > 1 and name in (*_DIGITS, "items"):
        raise Unsure(
            f"`{editor.quote(receiver)}` may be a {' or a '.join(types)}, whose `{name}` differ"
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
            return f"{editor.atom(receiver)}.holds({_described(editor, call.args[0].value)})"
        case "Unpack":
            return _unpack(editor, call, receiver, call.args[0].value)
        case "add_list" | "add_struct":
            return _add_value(
                editor, call, receiver, "[]" if name == "add_list" else "{}"
            )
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
        names |= {
            letter: editor.operand(each.value),
            f"{letter}_": editor.atom(each.value),
        }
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
    for index, old, new in (
        (1, "type_url_prefix", "prefix"),
        (2, "deterministic", "deterministic"),
    ):
        if value := argument(call, index, old):
            given.append(f"{new}={editor.operand(value)}")
    check_ours(editor, call.args[0].value)
    return f"{kind}.pack({', '.join(given)})"


def to_datetime(editor: Editor, call: cst.Call, base: str, verb: str) -> str:
    """`verb` is the method of `base` that takes a time zone."""
    zone = argument(call, 0, "tzinfo")
    if zone is None or dotted(zone) == ("None",):
        in_utc = base if verb == "astimezone" else f"{base}.{verb}()"
        return f"{in_utc}.replace(tzinfo=None)"
    values = editor.values(zone)
    if values and len(of_kind(values, Outside)) == len(values):
        return f"{base}.{verb}({editor.operand(zone)})"
    # With None it must be naive.
    text, utc = repeatable(editor, zone), editor.imports.name("datetime", "UTC", call)
    return f"{base}.{verb}({text} or {utc}).replace(tzinfo={text})"


def _described(editor: Editor, descriptor: Node) -> str:
    """The class, for the `M.DESCRIPTOR` or `m.DESCRIPTOR` that names it."""
    match descriptor:
        case cst.Attribute(owner, cst.Name("DESCRIPTOR")):
            if declared(editor.values(owner), "message"):
                return editor.operand(owner)
            if message_types(editor.values(owner)):
                return class_of(editor, owner)
    raise Unsure("write `packed.holds(M)`, with the message's class")


def _unpack(editor: Editor, call: cst.Call, receiver: Node, target: Node) -> str:
    parent = editor.source.parents[call]
    is_test = isinstance(parent, cst.If) and isinstance(parent.body, cst.IndentedBlock)
    if not message_types(editor.values(target)) or not (
        isinstance(parent, cst.Expr) or is_test and isinstance(target, cst.Name)
    ):
        raise Unsure("write `if packed.holds(M):`, and in it `m = packed.unpack(M)`")
    packed, kind = repeatable(editor, receiver), class_of(editor, target)

    def filling() -> str:
        return f"{editor.atom(target)}.clone_from({packed}.unpack({kind}))"

    if not isinstance(parent, cst.If):
        return guarded(editor, call, f"{packed}.holds({kind})", filling)
    first = editor.source.children[parent.body][0]
    if getattr(first, "decorators", ()):
        raise Unsure(f"test `{packed}.holds({kind})`, and then write `{filling()}`")
    editor.before(
        first.body[0] if isinstance(first, cst.SimpleStatementLine) else first,
        filling(),
    )
    return f"{packed}.holds({kind})"


def _add_value(editor: Editor, call: cst.Call, receiver: Node, empty: str) -> str:
    if isinstance(editor.source.parents[call], cst.Expr):
        return f"{editor.atom(receiver)}.append({empty})"
    if not can_hoist(editor, call):
        raise Unsure(f"write `values.append({empty})`, and then take `values[-1]`")
    values = repeatable(editor, receiver)
    editor.before(call, f"{values}.append({empty})")
    return editor.temporary(call, "added", f"{values}[-1]")


def subscript(editor: Editor, node: cst.Subscript) -> None:
    if api.STRUCT in message_types(editor.values(node.value)):
        refuse_if_caught(editor, node, "a missing key now raises KeyError")
