"""The Python engine: the reference for the native one, and the fallback without it.

Both engines offer exactly these names. Everything else is written once, above them.
"""

from .clone_and_equal import clone, equal
from .decoder import decode, load_field, merge
from .encoder import encode, encode_in_parts, encoded_size, field_records
from .methods import class_method, method
from .storage import (
    Base,
    Meta,
    assign,
    blank,
    create_class,
    get_unknown,
    set_fields,
    set_unknown,
)

__all__ = [
    "Base",
    "Meta",
    "assign",
    "blank",
    "class_method",
    "clone",
    "create_class",
    "decode",
    "encode",
    "encode_in_parts",
    "encoded_size",
    "equal",
    "field_records",
    "get_unknown",
    "load_field",
    "merge",
    "method",
    "set_fields",
    "set_unknown",
]
