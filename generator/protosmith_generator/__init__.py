"""protosmith's code generator. `generate` writes modules, and `load` runs them in memory.

The names load at first use, because the entry points must first find and check the runtime.
"""

import importlib
from typing import TYPE_CHECKING

from ._locations import require_own_version

__all__ = ["BreakingChange", "Result", "generate", "load"]

if TYPE_CHECKING:
    from ._generate import Result, generate
    from ._load import load
    from ._output import BreakingChange
else:
    _MODULES = {
        "BreakingChange": "._output",
        "Result": "._generate",
        "generate": "._generate",
        "load": "._load",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require_own_version()
        return getattr(importlib.import_module(_MODULES[name], __name__), name)
