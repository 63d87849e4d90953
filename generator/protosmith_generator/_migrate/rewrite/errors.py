"""The exceptions that change their class."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node, Source
from ..values import Outside, of_kind
from .editor import Editor
from .syntax import Unsure

CLASSES = {
    "google.protobuf.message.DecodeError": "DecodeError",
    "google.protobuf.message.EncodeError": "EncodeError",
    "google.protobuf.message.Error": "Error",
    f"{api.TEXT_FORMAT}.Error": "Error",
    f"{api.TEXT_FORMAT}.ParseError": "DecodeError",
    f"{api.JSON_FORMAT}.Error": "Error",
    f"{api.JSON_FORMAT}.ParseError": "DecodeError",
    f"{api.JSON_FORMAT}.EnumStringValueParseError": "DecodeError",
    f"{api.JSON_FORMAT}.SerializeToJsonError": "EncodeError",
}


def error_class(editor: Editor, node: Node, name: str) -> str:
    for call in _guarded_calls(editor.source, node):
        for callee in of_kind(editor.values(call.func), Outside):
            is_replaced = callee.name.startswith(("google.protobuf", "grpc"))
            if not callee.is_standard and not is_replaced:
                advice = f"if `{callee.top}` may raise Google's error here, catch both"
                editor.mark(node, advice)
    if name == "Error":
        return f"{editor.imports.name('protosmith', '', node)}.{name}"
    return editor.imports.name("protosmith", name, node)


def _guarded_calls(source: Source, node: Node) -> list[cst.Call]:
    """The calls in the `try` block whose `except` names this class."""
    above = list(source.above(node))
    handler = next((n for n in above if isinstance(n, cst.ExceptHandler)), None)
    if not handler or handler.type not in (node, *above):
        return []
    attempt = source.parents[handler]
    guarded = source.walk(attempt.body) if isinstance(attempt, cst.Try) else []
    return [each for each in guarded if isinstance(each, cst.Call)]


def check_decoding(editor: Editor, call: cst.Call) -> None:
    caught = editor.caught(call)
    was_caught = caught & {"DecodeError", "ParseError", "Exception"}
    if "ValueError" in caught and not was_caught:
        editor.mark(
            call,
            "bad input now raises a ValueError, which a handler around this call "
            "catches; to keep it out, catch `protosmith.DecodeError` first and raise "
            "it again",
        )


def refuse_if_caught(editor: Editor, node: Node, advice: str, *also: str) -> None:
    """For a call that raised ValueError, and no longer does."""
    if editor.caught(node) & {"ValueError", *also}:
        raise Unsure(f"a handler expects ValueError from here, but {advice}")
