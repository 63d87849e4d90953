"""Dicts of native values. JSON's reader and writer refine these walks."""

from .reader import DictReader
from .writer import DictWriter

__all__ = ["DictReader", "DictWriter"]
