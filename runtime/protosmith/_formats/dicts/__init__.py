"""Dicts of native values. JSON's reader and writer refine these walks."""

from .convert import from_dict, to_dict
from .reader import DictReader
from .writer import DictWriter

__all__ = ["DictReader", "DictWriter", "from_dict", "to_dict"]
