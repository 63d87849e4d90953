"""JSON, text format and dicts, written once above both engines.

Every walk takes `depth`, the levels still allowed below the message in hand. It counts
as on the wire, where a map's entry is a level, so what one format reads the others write.
"""

from .input_text import as_text
from .lookup import ANY, Lookup
from .names import QUOTED, json_keys
from .reading import add_extensions, packed
from .unknown_fields import UnknownField, parse_unknown
from .writing import split_unknown

__all__ = [
    "QUOTED",
    "ANY",
    "Lookup",
    "UnknownField",
    "add_extensions",
    "as_text",
    "json_keys",
    "packed",
    "parse_unknown",
    "split_unknown",
]
