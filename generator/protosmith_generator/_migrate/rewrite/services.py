"""gRPC's stubs and servicers."""

from __future__ import annotations

import libcst as cst

from ..._render import method_name
from ..source import Node, argument, last_name
from ..values import Declared, Instance, Outside, declared, of_kind
from .editor import Editor
from .syntax import Unsure, call_of

_CALL_OPTIONS = ("timeout", "metadata", "credentials", "wait_for_ready", "compression")


def class_name(editor: Editor, node: Node, value: Declared) -> str:
    """Google has one class for blocking and async use, and we have one for each."""
    if value.role == "add":
        if call_of(editor.source, node):
            return last_name(node)
        raise Unsure("write `servicer.add_to_server(server)`")
    role = "Client" if value.role == "Stub" else "Servicer"
    stem = editor.catalog.stem(value.name)
    is_async = _is_async(editor, node, value)
    if is_async is None:
        editor.mark(node, f"with `grpc.aio`, this must be `{stem}Async{role}`")
    return f"{stem}{'Async' * bool(is_async)}{role}"


def _is_async(editor: Editor, node: Node, value: Declared) -> bool | None:
    source, parent = editor.source, editor.parent(node)
    heir = source.parents[parent] if isinstance(parent, cst.Arg) else None
    if isinstance(heir, cst.ClassDef) and value.role == "Servicer":
        service, _ = editor.catalog.services[value.name]
        names = {method.name for method in service.methods}
        functions = [n for n in heir.body.body if isinstance(n, cst.FunctionDef)]
        if defined := [each for each in functions if each.name.value in names]:
            return any(each.asynchronous for each in defined)
    if call := call_of(source, node):
        channels = editor.values(argument(call, 0, "channel"))
        known = [c for c in of_kind(channels, Outside) if c.name.startswith("grpc.")]
        modes = {".aio." in channel.name for channel in known}
        if len(modes) == 1 and len(known) == len(channels):
            return modes.pop()
    modes = editor.analysis.grpc_modes
    return next(iter(modes), False) if len(modes) < 2 else None


def registration(editor: Editor, call: cst.Call, service: str) -> str:
    servicer, server = argument(call, 0, "servicer"), argument(call, 1, "server")
    classes = [each.node for each in of_kind(editor.values(servicer), Instance)]
    bases = [declared(editor.analysis.bases(each), "Servicer") for each in classes]
    serves_only_this = bases and all(own == [service] for own in bases)
    if not servicer or not server or not serves_only_this:
        name = editor.catalog.stem(service)
        raise Unsure(
            "write `servicer.add_to_server(server)` once, for an object whose class "
            f"inherits from `{name}Servicer`; it serves all of that object's services"
        )
    # Google's servers do not enforce rules.
    has_rules = any(file.startswith("buf/validate/") for file in editor.catalog.files)
    option = ", validate=False" * has_rules
    return f"{editor.atom(servicer)}.add_to_server({editor.operand(server)}{option})"


def rpc(editor: Editor, call: cst.Call) -> None:
    """Our clients take their options by keyword only."""
    for option, each in zip(_CALL_OPTIONS, call.args[1:]):
        if each.star == "*":
            raise Unsure("a call's options, such as `timeout`, now go only by keyword")
        if not each.keyword and not each.star:
            editor.set_text(each, f"{option}={editor.operand(each.value)}")


def check_method_name(node: cst.Attribute) -> str | None:
    name = node.attr.value
    if method_name(name) != name:
        raise Unsure(f"this method is now `{method_name(name)}`, in servicers too")
    return None
