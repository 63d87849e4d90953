"""The first stage: from sources, include roots and dependencies to a `Schema`."""

from .protoc import run_protoc
from .selection import Selection
from .sets import by_name, parse_set, with_imports
from .shared import SharedPackages
from .sources import Inputs, Sources

__all__ = [
    "Inputs",
    "Selection",
    "SharedPackages",
    "Sources",
    "parse_set",
    "run_protoc",
    "by_name",
    "with_imports",
]
