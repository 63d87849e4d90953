"""The runtime of protosmith's generated protobuf classes.

PYTEST_DONT_REWRITE: pytest would otherwise recompile a package that ships a plugin.
"""

from ._declare import field, oneof
from ._difference import Difference, diff
from ._engine import ENGINE
from ._enum import Enum
from ._errors import DecodeError, EncodeError, Error
from ._extension import Extension, extension
from ._file import file
from ._message import Message
from ._registry import Registry
from ._view import GETTER, View, freeze

__version__ = "0.1.0"

__all__ = [
    "ENGINE",
    "GETTER",
    "DecodeError",
    "Difference",
    "EncodeError",
    "Enum",
    "Error",
    "Extension",
    "Message",
    "Registry",
    "View",
    "diff",
    "extension",
    "field",
    "file",
    "freeze",
    "oneof",
]
