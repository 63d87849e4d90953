"""The runtime of protosmith's generated protobuf classes."""

from ._declare import field, oneof
from ._engine import ENGINE
from ._enum import Enum
from ._errors import DecodeError, EncodeError, Error
from ._extension import Extension, extension
from ._file import file
from ._message import Message
from ._registry import Registry

__version__ = "0.1.0"

__all__ = [
    "ENGINE",
    "DecodeError",
    "EncodeError",
    "Enum",
    "Error",
    "Extension",
    "Message",
    "Registry",
    "extension",
    "field",
    "file",
    "oneof",
]
