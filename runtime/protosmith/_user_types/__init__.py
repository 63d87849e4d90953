"""Fields that read as the user's own types. Only a schema that has one imports this.

The engines keep such a field's value under a hidden name, its `attribute`. So whatever
goes by `attribute` sees the schema's value, and only the `public` name converts.
"""

from .attributes import checked_stored, descriptor, stored_value
from .hints import Hints
from .user_type import UserType, by_stored_value, takes_stored
from .walks import first_refused, has_user_types, reaches

__all__ = [
    "Hints",
    "UserType",
    "by_stored_value",
    "checked_stored",
    "descriptor",
    "first_refused",
    "has_user_types",
    "reaches",
    "stored_value",
    "takes_stored",
]
