"""What HTTP clients are told of a schema: its options, comments and JSON Schema."""

from .comments import comment_of, field_comment
from .options import RULES, custom_option, is_required
from .schemas import Schema, Schemas, has_definition
from .wording import for_clients

__all__ = [
    "RULES",
    "Schema",
    "Schemas",
    "comment_of",
    "custom_option",
    "field_comment",
    "for_clients",
    "has_definition",
    "is_required",
]
