"""ProtoJSON, as text and as the objects that `json.loads` gives."""

from ..._messages import registry_around
from .document import from_json, to_json
from .field_masks import snake_case, split_paths
from .for_c import PartReader, answers, describe, is_registry
from .forms import FORMS, is_null_value
from .reader import JsonReader
from .writer import JsonWriter

__all__ = [
    "FORMS",
    "JsonReader",
    "JsonWriter",
    "PartReader",
    "answers",
    "describe",
    "from_json",
    "is_null_value",
    "is_registry",
    "registry_around",
    "snake_case",
    "split_paths",
    "to_json",
]
