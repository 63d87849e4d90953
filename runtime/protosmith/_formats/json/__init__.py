"""ProtoJSON, as text and as the objects that `json.loads` gives."""

from ..._messages import registry_around
from .for_c import PartReader, describe, rare_from_json
from .forms import FORMS, is_null_value
from .reader import JsonReader
from .transcoding import from_dict, from_json, to_dict, to_json

__all__ = [
    "FORMS",
    "JsonReader",
    "PartReader",
    "describe",
    "from_dict",
    "from_json",
    "is_null_value",
    "rare_from_json",
    "registry_around",
    "to_dict",
    "to_json",
]
