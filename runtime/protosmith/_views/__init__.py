"""Read-only views of messages, and frozen snapshots.

`well_known` is offered as a module, since only the views in `wkt` load it.
"""

from .classes import view_class_of, wrap
from .fields import ReadOnlyDict, ReadOnlyList
from .view import GETTER, View, freeze, refuse_write

__all__ = [
    "GETTER",
    "ReadOnlyDict",
    "ReadOnlyList",
    "View",
    "freeze",
    "refuse_write",
    "view_class_of",
    "wrap",
]
