"""Answers questions about syntax, and brackets an expression only where it must."""

from __future__ import annotations

import ast
import enum

import libcst as cst

from ..source import Node, Source, checked, last_name


class Unsure(Exception):
    """A place that needs a person. The text says why, and what to write."""


class Level(enum.IntEnum):
    ANY = enum.auto()
    CONDITIONAL = enum.auto()
    BOOLEAN = enum.auto()
    NOT = enum.auto()
    COMPARISON = enum.auto()
    ARITHMETIC = enum.auto()
    PRIMARY = enum.auto()


_LEVELS: dict[type, Level] = {
    **dict.fromkeys((ast.IfExp, ast.Lambda), Level.CONDITIONAL),
    **dict.fromkeys((ast.Await, ast.BinOp, ast.UnaryOp), Level.ARITHMETIC),
    ast.BoolOp: Level.BOOLEAN,
    ast.Compare: Level.COMPARISON,
}


def fit(text: str, level: Level = Level.PRIMARY) -> str:
    try:
        tree = checked(text, "eval")
    except SyntaxError:
        # Such as lines that were held together by brackets around them.
        return f"({text})"
    assert isinstance(tree, ast.Expression)
    top = tree.body
    is_not = isinstance(top, ast.UnaryOp) and isinstance(top.op, ast.Not)
    own = Level.NOT if is_not else _LEVELS.get(type(top), Level.PRIMARY)
    is_bracketed = (top.lineno, top.col_offset) != (1, 0)
    return text if own >= level or is_bracketed else f"({text})"


def fit_in_place(source: Source, node: Node, text: str) -> str:
    """Text that replaces a node."""
    parent = source.parents[node]
    if not isinstance(node, cst.BaseExpression) or isinstance(parent, cst.Expr):
        return text
    if node.lpar:
        return text
    is_field = isinstance(parent, cst.FormattedStringExpression)
    if is_field and text.startswith("{"):
        return f"({text})"
    if isinstance(parent, cst.Arg) and not parent.star:
        return text
    return fit(text, _level_in(parent))


def _level_in(parent: Node) -> Level:
    match parent:
        case cst.UnaryOperation(operator=cst.Not()) | cst.BooleanOperation():
            return Level.NOT
        case cst.Comparison() | cst.ComparisonTarget():
            return Level.ARITHMETIC
        case cst.IfExp() | cst.CompFor() | cst.CompIf():
            return Level.BOOLEAN
        case cst.Attribute() | cst.Call() | cst.Subscript() | cst.Await() | cst.Arg():
            return Level.PRIMARY
        case cst.BinaryOperation() | cst.UnaryOperation():
            return Level.PRIMARY
        case cst.StarredElement() | cst.StarredDictElement():
            return Level.PRIMARY
    return Level.CONDITIONAL


def requoted(source: Source, node: Node, text: str) -> str:
    """Before Python 3.12, no field of an f-string may hold its quote or a backslash."""
    strings = [s for s in source.above(node) if isinstance(s, cst.FormattedString)]
    quotes = {string.end for string in strings}
    if not strings or not isinstance(node, cst.BaseExpression):
        return text
    swapped = text.replace('"', "'") if '"' in quotes else text
    try:
        is_same = ast.dump(checked(f"({swapped})")) == ast.dump(checked(f"({text})"))
    except SyntaxError:
        is_same = False
    if not is_same or "\\" in text or any(quote in swapped for quote in quotes):
        raise Unsure(f"move this out of the f-string, as `{text}`")
    return swapped


def is_tested(source: Source, node: Node) -> bool:
    """Whether only the truth of a value is used."""
    match source.parents[node]:
        case (
            cst.If() | cst.While() | cst.IfExp() | cst.Assert() | cst.CompIf() as parent
        ):
            return parent.test is node
        case cst.UnaryOperation(operator=cst.Not()):
            return True
        case cst.BooleanOperation() as parent:
            return is_tested(source, parent)
        case cst.Arg() as given:
            call = source.parents[given]
            return isinstance(call, cst.Call) and source.code(call.func) == "bool"
    return False


def is_target(source: Source, node: Node) -> bool:
    """Whether an expression is assigned or deleted."""
    match source.parents[node]:
        case cst.AssignTarget() | cst.Del() | cst.AsName():
            return True
        case cst.AugAssign() | cst.AnnAssign() | cst.For() | cst.CompFor() as parent:
            return parent.target is node
        case cst.Element() | cst.StarredElement() as parent:
            return is_target(source, source.parents[parent])
    return False


def call_of(source: Source, node: Node) -> cst.Call | None:
    """The call whose function this is."""
    parent = source.parents[node]
    return parent if isinstance(parent, cst.Call) and parent.func is node else None


def refuse_starred(call: cst.Call, name: str) -> None:
    if any(each.star for each in call.args):
        raise Unsure(f"spell out the arguments of `{name}`")


def is_inside(source: Source, node: Node, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in source.above(node))


def receiving_call(source: Source, node: Node) -> str:
    """The name of the function that has this node as an argument, if one does."""
    parent = source.parents[node]
    return last_name(source.parents[parent]) if isinstance(parent, cst.Arg) else ""


def is_repeatable(node: Node) -> bool:
    """Whether evaluating it twice is the same as once."""
    match node:
        case cst.Name() | cst.SimpleString() | cst.BaseNumber():
            return True
        case cst.Attribute(value=inner) | cst.UnaryOperation(expression=inner):
            return is_repeatable(inner)
        case cst.BinaryOperation(left=left, right=right):
            return is_repeatable(left) and is_repeatable(right)
        case cst.Subscript(value=base, slice=[cst.SubscriptElement(cst.Index(index))]):
            return is_repeatable(base) and is_repeatable(index)
    return False


def runs_once_in_statement(source: Source, node: Node) -> bool:
    """Whether code put before a node's statement runs exactly when the node does."""
    child = node
    for parent in source.above(node):
        match parent:
            case cst.BaseSmallStatement():
                return not isinstance(parent, cst.Assert) or parent.test is child
            case cst.If():
                return not isinstance(source.parents[parent], cst.If)
            case cst.For() | cst.Match():
                is_case = isinstance(child, cst.MatchCase)
                return not is_case and not is_target(source, child)
            case cst.BaseCompoundStatement():
                return isinstance(parent, cst.With) and parent.items[0] is child
            case cst.BooleanOperation() if parent.right is child:
                return False
            case cst.IfExp() if parent.test is not child:
                return False
            case cst.CompFor() if parent.iter is not child:
                return False
            case cst.BaseComp() if not isinstance(child, cst.CompFor):
                return False
            case cst.Comparison() if len(parent.comparisons) > 1:
                return False
            case cst.Lambda():
                return False
        child = parent
    return False
