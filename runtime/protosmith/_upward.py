"""The one way to reach a higher layer, as `Message.to_json` must.

Each module is imported on its first use, so a program pays only for what it calls.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import _comments as comments
    from . import _pydantic as pydantic
    from . import _user_types as user_types
    from . import wkt
    from ._core import Field, Oneof, Table
    from ._formats import dicts, json, text
    from ._messages import Extension, File, Message, Registry
    from ._paths import mask_syntax, masks
    from ._user_types import UserType
    from ._views import View

# The classes are for annotations alone.
__all__ = [
    "Extension",
    "Field",
    "File",
    "Message",
    "Oneof",
    "Registry",
    "Table",
    "UserType",
    "View",
    "comments",
    "dicts",
    "json",
    "mask_syntax",
    "masks",
    "pydantic",
    "text",
    "user_types",
    "wkt",
]

_MODULES = {
    "comments": "._comments",
    "dicts": "._formats.dicts",
    "json": "._formats.json",
    "mask_syntax": "._paths.mask_syntax",
    "masks": "._paths.masks",
    "pydantic": "._pydantic",
    "text": "._formats.text",
    "user_types": "._user_types",
    "wkt": ".wkt",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(_MODULES[name], __package__)
        if name == "wkt":
            # It imports its types one by one, and a Registry must have them all.
            for exported in module.__all__:
                getattr(module, exported)
        globals()[name] = module
        return module
