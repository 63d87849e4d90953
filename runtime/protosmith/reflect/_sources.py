"""Pickles made with 0.1.0 and 0.2.0 name this module."""

from ._lookup import (
    default_instance,
    descriptor,
    file_descriptor_set,
    files,
    view_class,
)

__all__ = [
    "default_instance",
    "descriptor",
    "file_descriptor_set",
    "files",
    "view_class",
]
