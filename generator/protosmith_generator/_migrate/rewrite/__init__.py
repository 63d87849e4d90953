"""Rewrites a file by what the analysis found."""

from .editor import Editor
from .guesses import Guesses
from .ownership import Ownership
from .patch import marks_in
from .rules import rewrite
from .uses import in_place

__all__ = ["Editor", "Guesses", "Ownership", "in_place", "marks_in", "rewrite"]
