"""Whether a module is too large for pyright to follow its assignments.

It gives up on a scope of more than 30,720 flow nodes, and class bodies count towards
their module's. Every name that the module assigns or imports is then unknown to it
outside annotations, base classes included. A name that only a function binds keeps its
type, so an oversized module imports in a function. That is sound at any size, so the count
here may err upwards.
"""

from .._model import File, Message, all_messages, symbols_in

_MOST_NODES = 30_000
# A class statement, and in a view the import of its message.
_CLASS_NODES = 2
_EXTENSION_NODES = 6


def is_oversized(file: File, attribute_nodes: int) -> bool:
    """`attribute_nodes` is the most that a field's or a oneof's statement counts for.

    An annotation, an assignment, a call and a lambda are one node each.
    """
    messages = list(all_messages(file))
    scopes: list[File | Message] = [file, *messages]
    nodes = len(file.reexports)
    nodes += sum(_CLASS_NODES + attribute_nodes * len(m.members()) for m in messages)
    for scope in scopes:
        nodes += sum(_CLASS_NODES + len(enum.values) for enum in scope.enums)
        nodes += sum(symbol.deprecated for symbol in symbols_in(scope))
        nodes += _EXTENSION_NODES * len(scope.extensions)
    return nodes > _MOST_NODES
