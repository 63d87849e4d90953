"""What HTTP clients are told of a schema: its options, comments and JSON Schema."""

from .comments import comment_of, field_comment
from .options import RULES, custom_option, has_rules, is_required, reachable
from .schemas import Schema, Schemas, has_definition
from .updates import Update, update_of
from .wording import for_clients

__all__ = [
    "RULES",
    "Schema",
    "Schemas",
    "Update",
    "comment_of",
    "custom_option",
    "field_comment",
    "for_clients",
    "has_definition",
    "has_rules",
    "is_required",
    "reachable",
    "update_of",
]
