"""The names of Google's library, by what they do."""

ANY = "google.protobuf.Any"
DURATION = "google.protobuf.Duration"
FIELD_MASK = "google.protobuf.FieldMask"
LIST_VALUE = "google.protobuf.ListValue"
STRUCT = "google.protobuf.Struct"
TIMESTAMP = "google.protobuf.Timestamp"
VALUE = "google.protobuf.Value"

JSON_FORMAT = "google.protobuf.json_format"
TEXT_FORMAT = "google.protobuf.text_format"
MESSAGE = "google.protobuf.message.Message"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNITS = ("Seconds", "Milliseconds", "Microseconds", "Nanoseconds", "JsonString")
_FROM = " ".join(f"From{unit}" for unit in _UNITS)
_TO = " ".join(f"To{unit}" for unit in _UNITS)

# The methods that may set or unset any field of their message.
REWRITERS = _names("Clear CopyFrom MergeFrom MergeFromString ParseFromString")
# By type, the methods that change a message, and so create it in its parent. An empty
# name stands for every message.
WRITERS = {
    "": REWRITERS
    | _names("ClearExtension ClearField DiscardUnknownFields SetInParent"),
    ANY: _names("Pack"),
    DURATION: _names(f"{_FROM} FromTimedelta"),
    FIELD_MASK: _names(
        "AllFieldsFromDescriptor CanonicalFormFromMask FromJsonString Intersect Union"
    ),
    LIST_VALUE: _names("add_list add_struct append extend"),
    STRUCT: _names("get_or_create_list get_or_create_struct update"),
    TIMESTAMP: _names(f"{_FROM} FromDatetime GetCurrentTime"),
}
READERS = {
    "": _names("""
        ByteSize DESCRIPTOR Extensions FindInitializationErrors FromString HasExtension
        HasField IsInitialized ListFields SerializePartialToString SerializeToString
        UnknownFields WhichOneof
    """),
    ANY: _names("Is TypeName Unpack"),
    DURATION: _names(f"{_TO} ToTimedelta"),
    FIELD_MASK: _names("IsValidForDescriptor MergeMessage ToJsonString"),
    LIST_VALUE: _names("items"),
    STRUCT: _names("items keys values"),
    TIMESTAMP: _names(f"{_TO} ToDatetime"),
}
# The methods of lists and maps that create their message in its parent.
ITEM_WRITERS = _names(
    "MergeFrom add append extend get_or_create insert reverse setdefault update"
)
# These fill their second argument, and return it.
PARSERS = {
    *(f"{JSON_FORMAT}.{name}" for name in _names("Parse ParseDict")),
    *(f"{TEXT_FORMAT}.{name}" for name in _names("Parse ParseLines Merge MergeLines")),
}


def writes(message: str, method: str) -> bool:
    return method in WRITERS[""] or method in WRITERS.get(message, ())


def replaces(message: str, method: str) -> bool:
    """Whether a method of a well-known type gives it a whole new value."""
    is_own = method in WRITERS.get(message, ())
    return is_own and message not in ("", STRUCT, LIST_VALUE)


def has_method(message: str, method: str) -> bool:
    reads = method in READERS[""] or method in READERS.get(message, ())
    return reads or writes(message, method)
