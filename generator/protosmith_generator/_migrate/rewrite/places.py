"""Before a write, makes the parents and the copies that Google's library would make."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..source import Node, dotted, last_name
from ..values import (
    Declared,
    Msg,
    Simple,
    Values,
    declared,
    has,
)
from .editor import Editor
from .syntax import Level, Unsure, fit, is_inside, runs_once_in_statement

_HARMLESS_CALLS = ("bool", "len", "str")


def field_of(editor: Editor, node: Node) -> Field | None:
    """The field that `a.b` reads. All the types that `a` may have must agree on it."""
    fields = editor.analysis.fields(node)
    shapes = {
        (f.python_name, f.has_presence, f.singular, f.conversion)
        + ((f.kind, f.type, f.default) if f.has_presence else ())
        for f in fields
    }
    if len(shapes) > 1 and isinstance(node, cst.Attribute):
        types = " or ".join(editor.types(node.value))
        raise Unsure(
            f"`{editor.quote(node.value)}` may be a {types}, whose `{node.attr.value}` "
            f'differ; read it as `reflect.get_field(m, "{node.attr.value}")`'
        )
    return fields[0] if fields else None


def class_of(editor: Editor, node: Node) -> str:
    """The class of a message."""
    types = editor.types(node)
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
            made = child
            if not field.conversion:
                made += f" or {new(editor, field, link)}"
            editor.before(link, store(editor, text, field, made, link))
        text = child
    return text


def _prepare(
    editor: Editor, missing: list[cst.Attribute], root: Node, operands: Sequence[Node]
) -> None:
    """Evaluate first whatever must not find the new parents there."""
    _check_can_make(editor, missing, operands)
    source = editor.source
    is_guarded = is_inside(source, root, cst.Try, cst.With)
    can_outlive = is_guarded or not editor.ownership.is_private(source, root)
    is_entry = isinstance(root, cst.Subscript) and root in editor.notes.unset
    needs_variable = not editor.is_repeatable(root) or is_entry
    # If an operand raises, nothing may see the parents that were made for it.
    must_not_raise = can_outlive or needs_variable
    risky = [
        each
        for each in operands
        if (must_not_raise and _may_raise(editor, each))
        or _can_tell(editor, each, missing)
    ]
    roots = [root] if needs_variable else []
    is_call = isinstance(source.statement_of(root), cst.Expr)
    # A call evaluates its receiver first, and an assignment its value.
    for each in roots + risky if is_call else risky + roots:
        pin(editor, each)


def _check_can_make(
    editor: Editor, missing: list[cst.Attribute], operands: Sequence[Node]
) -> None:
    """Refuse if the missing fields cannot be set just before their statement."""
    first, code = missing[0], editor.quote(missing[-1])
    advice = f"`{code}` may be unset, and Google's library would make it here"
    if not runs_once_in_statement(editor.source, first) or any(
        _can_tell(editor, each, missing) for each in _earlier(editor, first, operands)
    ):
        raise Unsure(f"{advice}; assign it in a statement of its own first")
    path = dotted(first)
    parents = [path[:length] for length in range(1, len(path))]
    for operand in operands:
        editor.visit(operand)
        if dotted(operand) in parents:
            raise Unsure(f"{advice}, inside what is being copied; `clone()` that first")


def _may_raise(editor: Editor, expression: Node) -> bool:
    def is_risky(node: Node) -> bool:
        match node:
            case cst.BinaryOperation(operator=cst.Divide() | cst.FloorDivide()):
                return True
            case cst.Call() if last_name(node) not in _HARMLESS_CALLS:
                return not has(editor.values(node.func), Declared)
        return isinstance(node, (cst.Subscript, cst.Await, cst.Yield))

    return any(map(is_risky, editor.source.walk(expression)))


def _can_tell(editor: Editor, node: Node, missing: list[cst.Attribute]) -> bool:
    """Whether an expression may give another result once these fields are set."""
    owners = {name for each in missing for name in editor.types(each.value)}
    made = [field for each in missing for field in editor.analysis.fields(each)]
    for inner in editor.source.walk(node):
        fields = editor.analysis.fields(inner)
        if any(
            f.oneof and f.oneof == m.oneof and f is not m for f in fields for m in made
        ):
            return True
        is_base = bool(editor.analysis.fields(editor.parent(inner)))
        if not is_base and not isinstance(inner, cst.Call):
            types = editor.types(inner)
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
                value = getattr(parent, "value", None)
                is_before = other is value and other is not child
            if is_before and other not in skipped:
                yield other
        if parent is statement:
            return
        child = parent


def can_hoist(editor: Editor, node: Node) -> bool:
    """Whether evaluating a node before its statement would change nothing."""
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
    if types := editor.types(node):
        return types[0] or "message"
    match editor.parent(node):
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


def require_statement(editor: Editor, call: cst.Call, kind: str) -> None:
    if not editor.is_statement(call):
        name = last_name(call)
        raise Unsure(f"`{name}` becomes {kind}; put it on a line of its own")


def replace(
    editor: Editor,
    call: cst.Call,
    target: Node,
    value: Callable[[], str],
    other: Node | None = None,
) -> str:
    """Give a message the content of `value`, which is fresh and may copy `other`."""
    field = field_of(editor, target)
    if (
        field
        and isinstance(target, cst.Attribute)
        and editor.is_statement(call)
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
    types = editor.types(read.value)
    return any((name, read.attr.value) in editor.analysis.held for name in types)


def empty_creation(editor: Editor, call: cst.Call, target: Node) -> Node | None:
    """The `m = M()` just before a call that fills `m`, if the two can be joined."""
    source, path = editor.source, dotted(target)
    if not editor.is_statement(call) or not editor.notes.empty.get(target):
        return None
    # If the new value cannot be made, a handler may still need the empty one.
    if is_inside(source, call, cst.Try, cst.With):
        return None
    if sum(dotted(each) == path for each in source.walk(call)) != 1:
        return None
    scope = source.scope_of(call)
    is_in_init = isinstance(scope, cst.FunctionDef) and scope.name.value == "__init__"
    match source.beside(editor.parent(call), -1):
        case cst.Assign([cst.AssignTarget(name)], cst.Call(func, [])) as creation:
            is_local = isinstance(name, cst.Name) or is_in_init
            is_message = declared(editor.values(func), "message")
            if dotted(name) == path and is_local and is_message:
                return creation
    return None


def guarded(
    editor: Editor, call: cst.Call, condition: str, body: Callable[[], str]
) -> str:
    """An `if` statement around `body` and the lines that `body` needs first."""
    statement = editor.parent(call)
    line = editor.parent(statement)
    if (
        not isinstance(statement, cst.Expr)
        or not editor.starts_line(statement)
        or len(editor.source.children[line]) > 1
    ):
        raise Unsure(
            f"`{last_name(call)}` must run only `if {condition}`; write that out"
        )
    before = editor.lines_before[statement]
    count = len(before)
    last = body()
    lines = [*before[count:], last]
    del before[count:]
    inside = editor.line_break(statement) + editor.source.module.default_indent
    return inside.join((f"if {condition}:", *lines))


def is_all(values: Values, *kinds: type) -> bool:
    """Whether there are values, and each is of one of these kinds."""
    return bool(values) and all(isinstance(value, kinds) for value in values)


def is_only_messages(editor: Editor, node: Node, *others: Simple) -> bool:
    values = editor.values(node)
    return has(values, Msg) and all(isinstance(v, Msg) or v in others for v in values)
