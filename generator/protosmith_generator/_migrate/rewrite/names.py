"""Names that come from imports, and text that has such names."""

from __future__ import annotations

import re

import libcst as cst

from .. import google_api as api
from ..project import GOOGLES_MODULE
from ..source import Node, constant, last_name
from ..values import Declared, Pb2, has, outside_name
from . import declarations, errors
from .editor import Editor
from .old_imports import is_gone
from .syntax import Unsure, call_of

FORMATS = (f"{api.JSON_FORMAT}.", f"{api.TEXT_FORMAT}.")
_DOTTED_NAME = re.compile(r"\.*\w+([.:]\w+)*")


def variable(editor: Editor, node: cst.Name) -> str | None:
    old = editor.imports.old
    if node.value in old.renamed and has(editor.values(node), Pb2):
        return old.renamed[node.value]
    text = None
    try:
        text = None if node.value in old.assigned else moved(editor, node)
        text = text or of_library(editor, node)
        return text
    finally:
        # A name that stays still needs its import, even if it gets a mark.
        if text is None:
            editor.imports.used.add(node.value)


def moved(editor: Editor, node: Node) -> str | None:
    """New text for a `_pb2` module, or for one of its names that ours lack."""
    match list(editor.values(node)):
        case [Declared() as value] if is_gone(value):
            return declarations.reference(editor, node, value)
        case [Pb2() as value] if GOOGLES_MODULE.fullmatch(last_name(node)):
            return editor.imports.module(value, node)
    return None


def of_library(editor: Editor, node: Node) -> str | None:
    """A name from `google.protobuf`."""
    name, parent = outside_name(editor.values(node)), editor.parent(node)
    if name in errors.CLASSES:
        return errors.error_class(editor, node, errors.CLASSES[name])
    if name == api.MESSAGE:
        if editor.analysis.has_other_messages:
            editor.mark(
                node,
                "this is now protosmith's class; if Google's messages come here too, "
                "name both",
            )
        return editor.imports.name("protosmith", "Message", node)
    has_own_rule = name.startswith(FORMATS) and call_of(editor.source, node)
    is_whole = not isinstance(parent, cst.Attribute) and not name.endswith("__")
    if name.startswith("google.protobuf.") and is_whole and not has_own_rule:
        raise Unsure(
            f"`{name.removeprefix('google.protobuf.')}` knows only Google's classes; "
            "see `protosmith.reflect`, `Registry` and `protosmith.pb2`"
        )
    return None


def check_text(editor: Editor, node: cst.SimpleString) -> None:
    if ">>>" in node.value:
        _check_doctest(editor, node)
    elif "_pb2" in node.value and node not in editor.source.quoted:
        _check_dotted_name(editor, str(constant(node)))


def _check_dotted_name(editor: Editor, text: str) -> None:
    if not _DOTTED_NAME.fullmatch(text) or text.endswith((".py", ".pyi")):
        return
    for found in filter(None, map(GOOGLES_MODULE.fullmatch, re.split(r"[.:]", text))):
        if editor.analysis.project.is_schema(found[1]):
            new = found[1].removesuffix("_pb2") + (found[2] or "_pb")
            raise Unsure(
                f"this text names `{found[0]}`; if it means the module, name `{new}` "
                "where that is imported"
            )


def _check_doctest(editor: Editor, node: cst.SimpleString) -> None:
    old = editor.imports.old
    lines = re.findall(r"(?m)^\s*(?:>>>|\.\.\.) .*", node.value)
    moved = {b.local for moves in old.moves.values() for b, to in moves if to != [b]}
    for word in re.findall(r"\w+", " ".join(lines)):
        if word in moved or word in api.READERS[""] or GOOGLES_MODULE.fullmatch(word):
            raise Unsure("this doctest uses Google's classes; rewrite it by hand")
