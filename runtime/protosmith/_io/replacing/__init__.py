"""The one way that files are replaced: all together, or not at all."""

from .disk import half_replaced, is_leftover, replace_tree, sweep
from .locks import LockFile
from .places import replacing

__all__ = [
    "LockFile",
    "half_replaced",
    "is_leftover",
    "replace_tree",
    "replacing",
    "sweep",
]
