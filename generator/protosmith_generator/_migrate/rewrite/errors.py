"""The exceptions that change their class."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node
from ..values import Outside, of_kind
from .editor import Editor
from .syntax import Unsure

CLASSES = {
    **{
        f"google.protobuf.message.{name}": name
        for name in ("DecodeError", "EncodeError", "Error")
    },
    **{
        f"{module}.ParseError": "DecodeError"
        for module in (api.JSON_FORMAT, api.TEXT_FORMAT)
    },
    **{f"{module}.Error": "Error" for module in (api.JSON_FORMAT, api.TEXT_FORMAT)},
    f"{api.JSON_FORMAT}.EnumStringValueParseError": "DecodeError",
    f"{api.JSON_FORMAT}.SerializeToJsonError": "EncodeError",
}


def error_class(editor: Editor, node: Node, name: str) -> str:
    source = editor.source
    handler = next(
        (n for n in source.above(node) if isinstance(n, cst.ExceptHandler)), None
    )
    attempt = (
        source.parents[handler]
        if handler and handler.type in (node, *source.above(node))
        else None
    )
    if isinstance(attempt, cst.Try):
        calls = [n for n in source.walk(attempt.body) if isinstance(n, cst.Call)]
        for callee in (
            v for call in calls for v in of_kind(editor.values(call.func), Outside)
        ):
            if not callee.is_standard and not callee.name.startswith(
                ("google.protobuf", "grpc")
            ):
                editor.mark(
                    node,
                    f"if `{callee.top}` may raise Google's error here, catch both",
                )
    if name == "Error":
        return f"{editor.imports.name('protosmith', '', node)}.{name}"
    return editor.imports.name("protosmith", name, node)


def check_decoding(editor: Editor, call: cst.Call) -> None:
    caught = editor.notes.caught.get(call, frozenset())
    if "ValueError" in caught and caught.isdisjoint(
        ("DecodeError", "ParseError", "Exception")
    ):
        editor.mark(
            call,
            "bad input now raises a ValueError, which a handler around this call catches; "
            "to keep it out, catch `protosmith.DecodeError` first and raise it again",
        )


def refuse_if_caught(editor: Editor, node: Node, advice: str, *also: str) -> None:
    """For a call that raised ValueError, and no longer does."""
    if editor.notes.caught.get(node, frozenset()) & {"ValueError", *also}:
        raise Unsure(f"a handler expects ValueError from here, but {advice}")
