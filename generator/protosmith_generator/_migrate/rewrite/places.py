"""Writes: making the parents that Google's library makes, and copying what it copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..source import Node, dotted, last_name
from ..values import Declared, Msg, Simple, declared, message_types, of_kind
from .editor import Editor
from .syntax import Level, Unsure, fit, runs_once_in_statement

_HARMLESS_CALLS = ("bool", "len", "str")


def field_of(editor: Editor, node: Node) -> Field | None:
    """The field that `a.b` reads. If `a` may have several types, they must agree on it."""
    fields = editor.analysis.fields(node)
    shapes = {
        (f.python_name, f.has_presence, f.singular, f.conversion)
        + ((f.kind, f.type, f.default) if f.has_presence else ())
        for f in fields
    }
    if len(shapes) > 1 and isinstance(node, cst.Attribute):
        types = " or ".join(message_types(editor.values(node.value)))
        raise Unsure(
            f"`{editor.quote(node.value)}` may be a {types}, whose `{node.attr.value}` "
            f'differ; read it as `reflect.get_field(m, "{node.attr.value}")`'
        )
    return fields[0] if fields else None


def class_of(editor: Editor, node: Node) -> str:
    """The class of a message."""
    types = message_types(editor.values(node))
    if len(types) == 1 and types[0]:
        return editor.imports.symbol(types[0], node)
    return f"type({repeatable(editor, node)})"


def new(editor: Editor, field: Field, at: Node) -> str:
    return f"{editor.imports.symbol(type_of(field), at)}()"


def reflect(editor: Editor, function: str, at: Node, *arguments: str) -> str:
    module = editor.imports.name("protosmith", "reflect", at)
    return f"{module}.{function}({', '.join(arguments)})"


def read(editor: Editor, base: str, field: Field, at: Node) -> str:
    """A field of a message, as the schema's own value."""
    if field.conversion:
        return reflect(editor, "get_field", at, base, f'"{field.name}"')
    return f"{base}.{field.python_name}"


def store(editor: Editor, base: str, field: Field, value: str, at: Node) -> str:
    if field.conversion:
        return reflect(editor, "set_field", at, base, f'"{field.name}"', value)
    return f"{base}.{field.python_name} = {value}"


def place(editor: Editor, node: Node, operands: Sequence[Node] | None = None) -> str:
    """The text of what is about to be changed, once it and its parents exist."""
    operands = editor.notes.written.get(node, ()) if operands is None else operands
    chain: list[tuple[cst.Attribute, Field]] = []
    root = node
    while isinstance(root, cst.Attribute) and (field := field_of(editor, root)):
        chain.insert(0, (root, field))
        root = root.value
    missing = [r for r, f in chain if f.singular and r in editor.notes.unset]
    if missing:
        _prepare(editor, missing, root, operands)
    text = editor.atom(root)
    for link, field in chain:
        child = read(editor, text, field, link)
        if link in missing:
            made = (
                child if field.conversion else f"{child} or {new(editor, field, link)}"
            )
            editor.before(link, store(editor, text, field, made, link))
        text = child
    return text


def _prepare(
    editor: Editor, missing: list[cst.Attribute], root: Node, operands: Sequence[Node]
) -> None:
    """Evaluate first whatever must not find the new parents there."""
    advice = f"`{editor.quote(missing[-1])}` may be unset, and Google's library would make it here"
    if not runs_once_in_statement(editor.source, missing[0]) or any(
        _can_tell(editor, earlier, missing)
        for earlier in _earlier(editor, missing[0], operands)
    ):
        raise Unsure(f"{advice}; assign it in a statement of its own first")
    for operand in operands:
        editor.visit(operand)
        path = dotted(operand)
        if path and path == dotted(missing[0])[: len(path)] != dotted(missing[0]):
            raise Unsure(f"{advice}, inside what is being copied; `clone()` that first")
    is_guarded = any(
        isinstance(n, (cst.Try, cst.With)) for n in editor.source.above(root)
    )
    can_outlive = is_guarded or not editor.ownership.is_private(editor.source, root)
    needs_variable = not editor.is_repeatable(root) or _is_entry(editor, root)
    risky = [
        each
        for each in operands
        if not dotted(each)
        and (can_outlive or needs_variable)
        and _may_raise(editor, each)
        or _can_tell(editor, each, missing)
    ]
    is_value_first = not isinstance(editor.source.statement_of(root), cst.Expr)
    steps = [*risky, root] if is_value_first else [root, *risky]
    for each in steps:
        if each is not root or needs_variable:
            pin(editor, each)


def _is_entry(editor: Editor, node: Node) -> bool:
    return isinstance(node, cst.Subscript) and node in editor.notes.unset


def _may_raise(editor: Editor, node: Node) -> bool:
    return any(
        isinstance(inner, (cst.Subscript, cst.Await, cst.Yield))
        or isinstance(inner, cst.BinaryOperation)
        and isinstance(inner.operator, (cst.Divide, cst.FloorDivide))
        or isinstance(inner, cst.Call)
        and last_name(inner) not in _HARMLESS_CALLS
        and not of_kind(editor.values(inner.func), Declared)
        for inner in editor.source.walk(node)
    )


def _can_tell(editor: Editor, node: Node, missing: list[cst.Attribute]) -> bool:
    """Whether an expression may give another result once these fields are set."""
    owners = {
        name for each in missing for name in message_types(editor.values(each.value))
    }
    made = [field for each in missing for field in editor.analysis.fields(each)]
    for inner in editor.source.walk(node):
        fields = editor.analysis.fields(inner)
        if any(
            f.oneof and f.oneof == m.oneof and f is not m for f in fields for m in made
        ):
            return True
        is_base = bool(editor.analysis.fields(editor.source.parents[inner]))
        if not is_base and not isinstance(inner, cst.Call):
            types = message_types(editor.values(inner))
            if any(owners & editor.catalog.reached(name) for name in types):
                return inner is not node or not dotted(node)
    return False


def _earlier(
    editor: Editor, node: Node, skipped: Sequence[Node] = ()
) -> Iterable[Node]:
    """The expressions of a node's statement that run before it."""
    source, child = editor.source, node
    statement = source.statement_of(node)
    for parent in source.above(node):
        for other in source.children[parent]:
            is_before = source.span(other)[1] <= source.span(child)[0]
            if isinstance(parent, (cst.Assign, cst.AnnAssign, cst.For)):
                is_before = other is not child and other is getattr(
                    parent, "value", None
                )
            if is_before and other not in skipped:
                yield other
        if parent is statement:
            return
        child = parent


def can_hoist(editor: Editor, node: Node) -> bool:
    """Whether a node may be evaluated before its statement, with no change in behaviour."""
    if not runs_once_in_statement(editor.source, node):
        return False
    earlier = (n for each in _earlier(editor, node) for n in editor.source.walk(each))
    return not any(
        isinstance(inner, cst.Call) and not editor.text(inner).isidentifier()
        for inner in earlier
    )


def pin(editor: Editor, node: Node) -> str:
    """Evaluate a node into a variable before its statement."""
    if not (text := editor.text(node)).isidentifier():
        text = editor.temporary(node, _hint(editor, node), fit(text, Level.CONDITIONAL))
        editor.set_text(node, text)
    return text


def _hint(editor: Editor, node: Node) -> str:
    if types := message_types(editor.values(node)):
        return types[0] or "message"
    match editor.source.parents[node]:
        case cst.Assign([cst.AssignTarget(target)]) if last_name(target):
            return last_name(target)
        case cst.Arg(keyword=cst.Name(name)):
            return name
    return "value"


def repeatable(editor: Editor, node: Node) -> str:
    """Text for a node that may be written more than once."""
    if editor.is_repeatable(node):
        return editor.atom(node)
    if not can_hoist(editor, node):
        raise Unsure(
            f"`{editor.quote(node)}` is needed twice here; put it in a variable first"
        )
    return pin(editor, node)


def copied(editor: Editor, node: Node) -> str:
    """A message that a field can keep."""
    if editor.ownership.is_fresh(editor.source, node):
        return editor.operand(node)
    return f"{editor.atom(node)}.clone()"


def require_statement(editor: Editor, call: cst.Call) -> None:
    if not isinstance(editor.source.parents[call], cst.Expr):
        raise Unsure(
            f"`{last_name(call)}` becomes a statement; put it on a line of its own"
        )


def replace(
    editor: Editor,
    call: cst.Call,
    target: Node,
    value: Callable[[], str],
    other: Node | None = None,
) -> str:
    """Give a message the content of the fresh `value`, which may be a copy of `other`."""
    field = field_of(editor, target)
    is_statement = isinstance(editor.source.parents[call], cst.Expr)
    if (
        field
        and isinstance(target, cst.Attribute)
        and is_statement
        and not is_held(editor, target)
    ):
        base = place(editor, target.value, editor.notes.written.get(target, ()))
        return store(editor, base, field, value(), call)
    if creation := empty_creation(editor, call, target):
        editor.removed.add(creation)
        return f"{editor.text(target)} = {value()}"
    receiver = editor.atom(target)
    return f"{receiver}.clone_from({editor.operand(other) if other else value()})"


def is_held(editor: Editor, read: cst.Attribute) -> bool:
    """Whether other code may hold this child, so that it must be changed in place."""
    types = message_types(editor.values(read.value))
    return any((name, read.attr.value) in editor.analysis.held for name in types)


def empty_creation(editor: Editor, call: cst.Call, target: Node) -> Node | None:
    """The `m = M()` just before a call that fills `m`, if the two can be one statement."""
    source = editor.source
    statement, scope = source.parents[call], source.scope_of(call)
    is_new_object = (
        isinstance(scope, cst.FunctionDef) and scope.name.value == "__init__"
    )
    if not isinstance(statement, cst.Expr) or not editor.notes.empty.get(target):
        return None
    # If the new value cannot be made, the empty one must not be missed.
    if any(isinstance(each, (cst.Try, cst.With)) for each in source.above(call)):
        return None
    mentions = [n for n in source.walk(call) if dotted(n) == dotted(target)]
    match source.beside(statement, -1):
        case cst.Assign([cst.AssignTarget(name)], cst.Call(func, [])) as creation if (
            dotted(name) == dotted(target) and len(mentions) == 1
        ):
            is_local = isinstance(name, cst.Name) or is_new_object
            return (
                creation
                if is_local and declared(editor.values(func), "message")
                else None
            )
    return None


def guarded(
    editor: Editor, call: cst.Call, condition: str, body: Callable[[], str]
) -> str:
    """A statement that runs, with the lines that it needs first, only on a condition."""
    statement = editor.source.parents[call]
    line = editor.source.parents[statement]
    if (
        not isinstance(statement, cst.Expr)
        or not editor.starts_line(statement)
        or len(editor.source.children[line]) > 1
    ):
        raise Unsure(
            f"`{last_name(call)}` must run only `if {condition}`; write that out"
        )
    before = editor.lines_before[statement]
    count, last = len(before), body()
    lines, before[count:] = [*before[count:], last], []
    inside = editor.line_break(statement) + editor.source.module.default_indent
    return inside.join((f"if {condition}:", *lines))


def is_only_messages(editor: Editor, node: Node, *others: Simple) -> bool:
    values = editor.values(node)
    return bool(of_kind(values, Msg)) and not values.difference(
        of_kind(values, Msg), others
    )
