"""Message classes, their extensions, their files and registries of them."""

from .buffers import as_bytes
from .extension_storage import store_records, stored_records
from .extensions import Extension, extension
from .message import Message, Record, as_instance
from .pretty_printing import Shown, offer_to_pprint, shown_call
from .proto_file import FORMAT, File, PickledCall, file
from .registry import LOADED_PREFIX, NotFound, Registry, registry_around, set_item_name
from .reprs import unseen, value_repr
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
from .well_known.containers import ListValueReading, StructReading
from .well_known.ordering import Ordered
from .well_known.time_ranges import BILLION, FIRST_SECOND, LAST_SECOND, LONGEST_DURATION
from .wrappers import Wrapper, message_of, unwrapped

__all__ = [
    "BILLION",
    "FIRST_SECOND",
    "FORMAT",
    "LAST_SECOND",
    "LOADED_PREFIX",
    "LONGEST_DURATION",
    "AnyMethods",
    "DurationMethods",
    "Extension",
    "FieldMaskMethods",
    "File",
    "ListValueMethods",
    "ListValueReading",
    "Message",
    "PickledCall",
    "NotFound",
    "Ordered",
    "Registry",
    "Record",
    "Shown",
    "StructMethods",
    "StructReading",
    "TimestampMethods",
    "ValueMethods",
    "Wrapper",
    "as_bytes",
    "as_instance",
    "check_duration",
    "check_timestamp",
    "extension",
    "file",
    "message_of",
    "offer_to_pprint",
    "registry_around",
    "set_item_name",
    "shown_call",
    "store_records",
    "stored_records",
    "unseen",
    "unwrapped",
    "value_repr",
]
