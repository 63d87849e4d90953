"""Works out which values are Google's messages, and what happens to them.

A type checker would not serve. It sees nothing in a function without annotations, and
does not say whether a field is set or where a child goes.
"""

from .analysis import Analysis
from .boxes import KEEPERS
from .google_calls import AWARE, NAIVE, adds_entries
from .objects import decorators
from .world import Slot

__all__ = [
    "AWARE",
    "KEEPERS",
    "NAIVE",
    "Analysis",
    "Slot",
    "adds_entries",
    "decorators",
]
