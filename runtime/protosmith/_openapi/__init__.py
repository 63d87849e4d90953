"""What HTTP clients are told of a schema: its options, comments and JSON Schema."""

from .comments import comment_of
from .options import (
    IDENTIFIER,
    OUTPUT_ONLY,
    RULES,
    behaviors,
    custom_option,
    has_rules,
    is_required,
    reachable,
    secret_names,
)
from .recased import restore_keys
from .requests import RequestSchemas
from .schemas import Schema, Schemas, has_definition
from .updates import Update, update_of
from .visibility import is_public, is_restricted
from .wording import for_clients

__all__ = [
    "IDENTIFIER",
    "restore_keys",
    "secret_names",
    "OUTPUT_ONLY",
    "RULES",
    "RequestSchemas",
    "Schema",
    "Schemas",
    "Update",
    "behaviors",
    "comment_of",
    "custom_option",
    "for_clients",
    "has_definition",
    "has_rules",
    "is_public",
    "is_required",
    "is_restricted",
    "reachable",
    "update_of",
]
