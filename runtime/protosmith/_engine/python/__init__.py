"""The Python engine: the reference for the native one, and the fallback without it.

Both engines offer exactly these names. Everything else is written once, above them.
"""

from .decoder import decode, load_field, merge
from .encoder import encode, field_records
from .storage import (
    Base,
    Meta,
    assign,
    blank,
    create_class,
    get_unknown,
    set_fields,
    set_unknown,
    shortcut,
)
from .transcoder import try_from_json, try_to_json
from .walks import clone, equal

__all__ = [
    "Base",
    "Meta",
    "assign",
    "blank",
    "clone",
    "create_class",
    "decode",
    "encode",
    "equal",
    "field_records",
    "get_unknown",
    "load_field",
    "merge",
    "set_fields",
    "set_unknown",
    "shortcut",
    "try_from_json",
    "try_to_json",
]
