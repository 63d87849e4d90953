"""Where two messages differ."""

from .compare import diff
from .result import Difference, Differences

__all__ = ["Difference", "Differences", "diff"]
