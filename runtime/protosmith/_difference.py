"""Pickles made with 0.1.0 name this module."""

from ._diff import Differences as _Differences
from ._diff import diff
