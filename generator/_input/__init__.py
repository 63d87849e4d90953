"""The first stage: from sources, include roots and dependencies to a `Schema`."""

from .protoc import run_protoc
from .selection import Selection
from .sets import parse_set, with_imports
from .shared import SharedPackages
from .sources import Inputs, Sources

__all__ = [
    "Inputs",
    "Selection",
    "SharedPackages",
    "Sources",
    "parse_set",
    "run_protoc",
    "with_imports",
]
