"""Schemas at run time, and access to any message or view without knowing its type."""

from .._formats import UnknownField
from ._access import (
    all_fields,
    clear_field,
    field_bytes,
    get_field,
    has_field,
    set_field,
    which_oneof,
)
from ._descriptors import (
    EnumDescriptor,
    EnumValueDescriptor,
    ExtensionDescriptor,
    FieldDescriptor,
    FileDescriptor,
    MessageDescriptor,
    MethodDescriptor,
    OneofDescriptor,
    ServiceDescriptor,
)
from ._lookup import (
    default_instance,
    descriptor,
    file_descriptor_set,
    files,
    view_class,
)
from ._paths import get_path, set_path
from ._whole import (
    discard_unknown_fields,
    initialization_errors,
    is_initialized,
    unknown_fields,
)

__all__ = [
    "EnumDescriptor",
    "EnumValueDescriptor",
    "ExtensionDescriptor",
    "FieldDescriptor",
    "FileDescriptor",
    "MessageDescriptor",
    "MethodDescriptor",
    "OneofDescriptor",
    "ServiceDescriptor",
    "UnknownField",
    "all_fields",
    "clear_field",
    "default_instance",
    "descriptor",
    "discard_unknown_fields",
    "field_bytes",
    "file_descriptor_set",
    "files",
    "get_field",
    "get_path",
    "has_field",
    "initialization_errors",
    "is_initialized",
    "set_field",
    "set_path",
    "unknown_fields",
    "view_class",
    "which_oneof",
]
