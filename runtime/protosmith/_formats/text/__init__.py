"""Text format."""

from .reader import from_text
from .writer import to_text

__all__ = ["from_text", "to_text"]
