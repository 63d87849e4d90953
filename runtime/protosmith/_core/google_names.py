"""The names that Google's classes have and ours lack, and what to write for each."""

from __future__ import annotations

from collections.abc import Mapping

# In each piece of code, `m` is the message.
OF_EVERY_MESSAGE = {
    "ByteSize": "m.encoded_len()",
    "Clear": "m.clear()",
    "ClearExtension": "extension.clear(m)",
    "ClearField": "del m.field",
    "CopyFrom": "m.clone_from(other)",
    "DESCRIPTOR": "protosmith.reflect.descriptor(m)",
    "DiscardUnknownFields": "protosmith.reflect.discard_unknown_fields(m)",
    "Extensions": "extension.get(m), extension.set(m, value)",
    "FindInitializationErrors": "protosmith.reflect.initialization_errors(m)",
    "FromString": "type(m).decode(data)",
    "HasExtension": "extension.has(m)",
    "HasField": "m.field is not None",
    "IsInitialized": "protosmith.reflect.is_initialized(m)",
    "ListFields": "protosmith.reflect.all_fields(m).items()",
    "MergeFrom": "m.merge(other)",
    "MergeFromString": "m.merge(data)",
    "ParseFromString": "m.clone_from(m.decode(data))",
    "SerializePartialToString": "m.encode(partial=True)",
    "SerializeToString": "m.encode()",
    "SetInParent": "parent.field = parent.field or type(m)()",
    "UnknownFields": "protosmith.reflect.unknown_fields(m)",
    "WhichOneof": "protosmith.reflect.which_oneof(m, name)",
}

_JSON_STRING = {
    "FromJsonString": "m.clone_from(m.from_dict(text, json=True))",
    "ToJsonString": "m.to_dict(json=True)",
}
_TIME = _JSON_STRING | {
    "FromMicroseconds": "m.clone_from(m.from_nanoseconds(n * 10**3))",
    "FromMilliseconds": "m.clone_from(m.from_nanoseconds(n * 10**6))",
    "FromNanoseconds": "m.clone_from(m.from_nanoseconds(n))",
    "FromSeconds": "m.clone_from(m.from_nanoseconds(n * 10**9))",
    "ToMicroseconds": "m.seconds * 10**6 + int(m.nanos / 10**3)",
    "ToMilliseconds": "m.seconds * 10**3 + int(m.nanos / 10**6)",
    "ToNanoseconds": "m.to_nanoseconds()",
    "ToSeconds": "m.seconds",
}
OF_WELL_KNOWN = {
    "Any": {
        "Is": "m.holds(cls)",
        "Pack": "m.clone_from(Any.pack(other))",
        "TypeName": 'm.type_url.rpartition("/")[2]',
        "Unpack": "other = m.unpack(type(other))",
    },
    "Duration": _TIME
    | {
        "FromTimedelta": "m.clone_from(Duration.from_timedelta(delta))",
        "ToTimedelta": "m.to_timedelta()",
    },
    "FieldMask": _JSON_STRING
    | {
        "AllFieldsFromDescriptor": (
            "m.paths = [f.name for f in protosmith.reflect.descriptor(cls).fields]"
        ),
        "CanonicalFormFromMask": "m.clone_from(mask.normalized())",
        "Intersect": "m.clone_from(left.intersection(right))",
        "IsValidForDescriptor": "m.validate(cls)",
        "MergeMessage": "m.apply(source, target)",
        "Union": "m.clone_from(left.union(right))",
    },
    "ListValue": {"add_list": "m.append([])", "add_struct": "m.append({})"},
    "Struct": {
        "get_or_create_list": "m.setdefault(key, [])",
        "get_or_create_struct": "m.setdefault(key, {})",
    },
    "Timestamp": _TIME
    | {
        "FromDatetime": "m.clone_from(Timestamp.from_datetime(moment))",
        "GetCurrentTime": "m.clone_from(Timestamp.now())",
        "ToDatetime": "m.to_datetime().replace(tzinfo=None)",
    },
}

# It leaves out the names of a list's and a dict's methods, such as `append` and `items`.
GOOGLE_NAMES: Mapping[str, str] = OF_EVERY_MESSAGE | {
    name: code for names in OF_WELL_KNOWN.values() for name, code in names.items()
}

# Here `{0}` is the enum class.
OF_EVERY_ENUM = {
    "DESCRIPTOR": "protosmith.reflect.descriptor({0})",
    "Name": "{0}(number).proto_name",
    "Value": "{0}[name]",
    "ValueType": "{0}",
    "items": "[(member.proto_name, member) for member in {0}]",
    "keys": "[member.proto_name for member in {0}]",
    "values": "list({0})",
}


def google_name_error(subject: object, name: str, code: str) -> AttributeError:
    """Python's own error for a missing attribute, followed by what to write."""
    if isinstance(subject, type):
        title = f"type object {subject.__name__!r}"
    else:
        title = f"{type(subject).__name__!r} object"
    return AttributeError(
        f"{title} has no attribute {name!r}; in place of Google's name, write `{code}`"
    )
