"""The last stage: the output folder, the cache, and what a change breaks."""

from .bases import removed_bases
from .breaking import BreakingChange, Comparison
from .cache import Cache
from .folder import Change, Folder
from .git import modules_at, untracked
from .lock import locked
from .previous import judge

__all__ = [
    "BreakingChange",
    "Cache",
    "Change",
    "Comparison",
    "Folder",
    "judge",
    "locked",
    "modules_at",
    "removed_bases",
    "untracked",
]
