"""Pickles made with 0.1.0 name this module."""

from ._messages import NotFound, Registry
