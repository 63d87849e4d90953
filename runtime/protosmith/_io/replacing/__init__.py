"""The one way that files are replaced: all together, or not at all."""

from .disk import half_replaced, is_leftover, replace_tree, sweep
from .places import replacing

__all__ = [
    "half_replaced",
    "is_leftover",
    "replace_tree",
    "replacing",
    "sweep",
]
