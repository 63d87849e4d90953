"""Message classes, their extensions, their files and registries of them."""

from .extensions import Extension, extension
from .message import Message, as_instance
from .proto_file import FORMAT, File, file
from .registry import LOADED_PREFIX, NotFound, Registry, registry_around, set_item_name
from .reprs import value_repr
from .well_known import (
    AnyMethods,
    DurationMethods,
    FieldMaskMethods,
    ListValueMethods,
    StructMethods,
    TimestampMethods,
    ValueMethods,
    check_duration,
    check_timestamp,
)
from .wrappers import Wrapper, message_of, unwrapped

__all__ = [
    "LOADED_PREFIX",
    "AnyMethods",
    "DurationMethods",
    "FieldMaskMethods",
    "ListValueMethods",
    "StructMethods",
    "TimestampMethods",
    "ValueMethods",
    "check_duration",
    "check_timestamp",
    "FORMAT",
    "Extension",
    "File",
    "Message",
    "NotFound",
    "Registry",
    "Wrapper",
    "as_instance",
    "extension",
    "file",
    "message_of",
    "registry_around",
    "set_item_name",
    "unwrapped",
    "value_repr",
]
