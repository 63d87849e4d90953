"""Showing messages safely: where two differ, and one without its secrets."""

from .compare import diff
from .redaction import redact
from .result import Difference, Differences

__all__ = ["Difference", "Differences", "diff", "redact"]
