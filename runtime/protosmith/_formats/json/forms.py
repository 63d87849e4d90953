"""Which well-known types have a JSON form of their own."""

from __future__ import annotations

from ..._core import Field
from ..lookup import ANY

_WRAPPED = "Double Float Int64 UInt64 Int32 UInt32 Bool String Bytes".split()

# The JSON reader and writer each have a method of every name on the right.
FORMS = {
    ANY: "any",
    "google.protobuf.Timestamp": "timestamp",
    "google.protobuf.Duration": "duration",
    "google.protobuf.FieldMask": "field_mask",
    "google.protobuf.Value": "dynamic",
    "google.protobuf.Struct": "only_field",
    "google.protobuf.ListValue": "only_field",
    **{f"google.protobuf.{name}Value": "only_field" for name in _WRAPPED},
}


def is_null_value(field: Field) -> bool:
    return field.kind == "enum" and field.cls._full_name == "google.protobuf.NullValue"


def is_dynamic(field: Field) -> bool:
    if field.kind != "message":
        return False
    return FORMS.get(field.cls._declaration.full_name) == "dynamic"
