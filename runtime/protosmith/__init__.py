"""The runtime of protosmith's generated protobuf classes.

`ENGINE` is `"native"` or `"python"`. `field`, `oneof`, `extension`, `file` and `GETTER` are
for generated code to use.

PYTEST_DONT_REWRITE: pytest would otherwise recompile a package that ships a plugin.
"""

from ._core import DecodeError, EncodeError, Enum, Error, field, oneof
from ._diff import Difference, diff, redact
from ._engine import ENGINE
from ._messages import Extension, Message, Registry, extension, file
from ._views import GETTER, View, freeze

__version__ = "0.3.0"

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
    "redact",
]
