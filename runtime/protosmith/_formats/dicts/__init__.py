"""Dicts of native values. JSON's reader and writer refine these walks."""

from .plain_data import is_plain_data, takes_none
from .reader import DictReader
from .writer import DictWriter

__all__ = ["DictReader", "DictWriter", "is_plain_data", "takes_none"]
