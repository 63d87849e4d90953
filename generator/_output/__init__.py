"""The last stage: the output folder, the cache, and what a change breaks."""

from .breaking import Finding, compare
from .cache import Cache
from .folder import Change, Folder
from .previous import PreviousSchema, stored_descriptor

__all__ = [
    "Cache",
    "Change",
    "Finding",
    "Folder",
    "PreviousSchema",
    "compare",
    "stored_descriptor",
]
