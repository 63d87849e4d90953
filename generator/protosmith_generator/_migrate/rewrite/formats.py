"""The functions of `json_format` and `text_format`."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node, dotted
from ..values import Outside, Simple, Value, declared
from .editor import Editor
from .errors import check_decoding
from .places import can_hoist, class_of, empty_creation, replace
from .syntax import Unsure

# These parameters have the same order in every version of Google's library.
_PARAMETERS = {
    f"{api.JSON_FORMAT}.MessageToJson": "message",
    f"{api.JSON_FORMAT}.MessageToDict": "message",
    f"{api.JSON_FORMAT}.Parse": "text message ignore_unknown_fields",
    f"{api.JSON_FORMAT}.ParseDict": "js_dict message ignore_unknown_fields",
    f"{api.TEXT_FORMAT}.MessageToString": "message as_utf8 as_one_line",
    f"{api.TEXT_FORMAT}.MessageToBytes": "message",
    f"{api.TEXT_FORMAT}.PrintMessage": "message out",
    f"{api.TEXT_FORMAT}.Parse": "text message",
    f"{api.TEXT_FORMAT}.Merge": "text message",
    f"{api.TEXT_FORMAT}.ParseLines": "lines message",
    f"{api.TEXT_FORMAT}.MergeLines": "lines message",
}
_OPTIONS = {
    "allow_unknown_field": "ignore_unknown",
    "always_print_fields_with_no_presence": "print_defaults",
    "as_one_line": "one_line",
    "ignore_unknown_fields": "ignore_unknown",
    "max_recursion_depth": "max_depth",
    "preserving_proto_field_name": "schema_names",
    "print_unknown_fields": "print_unknown",
    "use_integers_for_enums": "enums_as_numbers",
}
_FOR_DUMPS = ("indent", "sort_keys", "ensure_ascii")
Arguments = dict[str, cst.BaseExpression]


def function(editor: Editor, call: cst.Call, full_name: str) -> str | None:
    name = full_name.rpartition(".")[2]
    if full_name not in _PARAMETERS:
        raise Unsure(
            f"`{name}` has no twin; the manual's page on migrating says what to write"
        )
    given = _arguments(call, name, _PARAMETERS[full_name].split())
    message = given.pop("message")
    values = editor.values(message)
    if values and all(map(_is_from_library, values)):
        # A library's message is still Google's.
        editor.set_text(call.func, editor.source.code(call.func))
        editor.imports.used.update(dotted(call.func)[:1])
        return None
    _check_message(editor, call, message, full_name in api.PARSERS)
    if full_name in api.PARSERS:
        check_decoding(editor, call)
        return _parse(editor, call, full_name, message, given)
    if full_name.startswith(api.JSON_FORMAT):
        return _json(editor, call, name, message, given)
    return _text(editor, name, message, given)


def _is_from_library(value: Value) -> bool:
    return isinstance(value, Outside) and not value.is_standard and not value.is_near


def _check_message(
    editor: Editor, call: cst.Call, message: Node, is_parsed: bool
) -> None:
    values, types = editor.values(message), editor.types(message)
    if not types or any(map(_is_from_library, values)):
        advice = f"if `{editor.quote(message)}` is one of the new classes, use"
        if is_parsed:
            raise Unsure(f"{advice} `M.from_json`, `from_dict` or `from_text`")
        raise Unsure(f"{advice} `m.to_json`, `to_dict(json=True)` or `to_text`")
    if Simple.MOCK in values:
        editor.mark(
            call, "a test gives this a mock, which now answers with another mock"
        )
    if api.ANY in types:
        editor.mark(
            call, "an `Any` on its own needs `registry=` to find its content's class"
        )


def _text(editor: Editor, name: str, message: Node, given: Arguments) -> str:
    out = given.pop("out", None)
    if dotted(given.get("as_utf8")) == ("True",):
        del given["as_utf8"]
    text = f"{editor.atom(message)}.to_text({', '.join(_options(editor, given))})"
    if out:
        return f"{editor.atom(out)}.write({text})"
    return f"{text}.encode()" if name == "MessageToBytes" else text


def _arguments(call: cst.Call, name: str, parameters: list[str]) -> Arguments:
    given = {}
    for index, each in enumerate(call.args):
        if each.star or (not each.keyword and index >= len(parameters)):
            raise Unsure(
                f"give the options of `{name}` by keyword, as the message's own method "
                "takes them"
            )
        given[each.keyword.value if each.keyword else parameters[index]] = each.value
    if "message" not in given:
        raise Unsure(f"`{name}` is given no message")
    return given


def _options(editor: Editor, given: Arguments) -> list[str]:
    for name in given.keys() - _OPTIONS.keys():
        raise Unsure(
            f"`{name}=` has no exact twin; Google's function takes "
            "`protosmith.pb2.to_pb2(m)`"
        )
    return [
        f"{_OPTIONS[name]}={editor.operand(value)}" for name, value in given.items()
    ]


def _json(
    editor: Editor, call: cst.Call, name: str, message: Node, given: Arguments
) -> str:
    layout = {"indent": "2"}
    layout |= {k: editor.operand(given.pop(k)) for k in _FOR_DUMPS if k in given}
    options, types = _options(editor, given), editor.types(message)
    text = f"{editor.atom(message)}.to_dict({', '.join(('json=True', *options))})"
    if set(types) <= {api.STRUCT, api.LIST_VALUE, api.VALUE}:
        text = f"{editor.atom(message)}.to_python()"
    elif any(each and api.VALUE in editor.catalog.reached(each) for each in types):
        editor.mark(
            call, "a whole number in a `Struct` is now given as 1, and not as 1.0"
        )
    if name == "MessageToDict":
        return text
    # `to_json` would not escape what is outside ASCII.
    keywords = ", ".join(f"{key}={value}" for key, value in layout.items())
    return f"{editor.imports.name('json', '', call)}.dumps({text}, {keywords})"


def _parse(
    editor: Editor, call: cst.Call, function: str, message: Node, given: Arguments
) -> str:
    name = function.rpartition(".")[2]
    inputs = (given.pop(key) for key in ("text", "js_dict", "lines") if key in given)
    source = next(inputs, call)
    options = _options(editor, given)

    def parsed(kind: str) -> str:
        data = editor.operand(source)
        if name == "ParseDict":
            return f"{kind}.from_dict({', '.join((data, 'json=True', *options))})"
        if function.startswith(api.JSON_FORMAT):
            return f"{kind}.from_json({', '.join((data, *options))})"
        data = f'"\\n".join({data})' if name.endswith("Lines") else data
        merging = ["merge=True"] * name.startswith("Merge")
        return f"{kind}.from_text({', '.join((data, *merging, *options))})"

    match message:
        case cst.Call(kind, []) if declared(editor.values(kind), "message"):
            return parsed(editor.atom(kind))
    if not editor.notes.empty.get(message):
        raise Unsure(
            f"`{editor.quote(message)}` may have content; `m.merge({parsed('M')})` is "
            "close, but it appends to lists, and a zero does not replace a value"
        )
    if empty_creation(editor, call, message):
        return replace(editor, call, message, lambda: parsed(class_of(editor, message)))
    filled = f"{editor.atom(message)}.merge({parsed(class_of(editor, message))})"
    if editor.is_statement(call):
        return filled
    if not can_hoist(editor, call):
        raise Unsure(f"write `{filled}` as a statement of its own")
    editor.before(call, filled)
    return editor.text(message)
