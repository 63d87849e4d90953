"""ProtoJSON, as text and as the objects that `json.loads` gives."""

from .forms import FORMS, is_null_value
from .reader import JsonReader
from .transcoding import (
    describe,
    from_dict,
    from_json,
    rare_from_json,
    rare_to_json,
    to_dict,
    to_json,
)

__all__ = [
    "FORMS",
    "JsonReader",
    "describe",
    "from_dict",
    "from_json",
    "is_null_value",
    "rare_from_json",
    "rare_to_json",
    "to_dict",
    "to_json",
]
