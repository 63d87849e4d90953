"""The names that Google's classes have and ours lack, and what to write for each.

A `__getattr__` on messages would slow the read of every field, so each name is a
descriptor. They stand in a last base class, where any field or method of that name wins.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

# In each piece of code, `m` is the message.
_OF_EVERY_MESSAGE = {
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
_OF_WELL_KNOWN = {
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
GOOGLE_NAMES: Mapping[str, str] = _OF_EVERY_MESSAGE | {
    name: code for names in _OF_WELL_KNOWN.values() for name, code in names.items()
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


def missing_attribute(subject: object, name: str, code: str | None) -> AttributeError:
    """Python's own error, followed by the code to write if there is any."""
    if isinstance(subject, type):
        title = f"type object {subject.__name__!r}"
    else:
        title = f"{type(subject).__name__!r} object"
    advice = f"; in place of Google's name, write `{code}`" if code else ""
    return AttributeError(f"{title} has no attribute {name!r}{advice}")


class _Unlisted(type):
    """Its classes seem empty to whatever searches classes without reading from them.

    Otherwise `dir` would list the names, and a message would pass for a runtime
    `Protocol` that asks for `SerializeToString`.
    """

    @property  # type: ignore[misc]
    def __dict__(cls) -> Mapping[str, Any]:  # type: ignore[override]
        return MappingProxyType({"__module__": cls.__module__, "__slots__": ()})


class _Hint:
    __slots__ = ("code", "name", "owner")

    def __init__(self, owner: Any, name: str, code: str) -> None:
        self.owner, self.name, self.code = owner, name, code

    def __get__(self, message: object, cls: type) -> Any:
        subject = cls if message is None else message
        # A user's subclass may list a mixin after the message.
        later = cls.__mro__[cls.__mro__.index(self.owner) + 1 :]
        if any(self.name in vars(base) for base in later):
            return getattr(super(self.owner, subject), self.name)
        code = self.code.replace("type(m)", cls.__qualname__)
        raise missing_attribute(subject, self.name, code if self._fits(cls) else None)

    def _fits(self, cls: Any) -> bool:
        """Whether Google's class for this type has the name."""
        full_name = cls._declaration.full_name if hasattr(cls, "_declaration") else ""
        owners = [
            title for title, names in _OF_WELL_KNOWN.items() if self.name in names
        ]
        return not owners or any(full_name == f"google.protobuf.{t}" for t in owners)


def add_google_hints(cls: type, codes: Mapping[str, str]) -> None:
    """Make each name raise an `AttributeError` that gives its code."""
    hints = _Unlisted("_GoogleHints", (), {"__slots__": ()})
    for name, code in codes.items():
        setattr(hints, name, _Hint(hints, name, code))
    # Not in the `class` statement, which would pass the metaclass on.
    cls.__bases__ += (hints,)
