"""Chooses the engine. `protosmith._python` lists what one offers."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING, Literal


def _load() -> tuple[Literal["native", "python"], ModuleType]:
    wanted = os.environ.get("PROTOSMITH_ENGINE", "")
    if wanted not in ("", "native", "python"):
        raise ImportError(f"PROTOSMITH_ENGINE must be native or python, not {wanted!r}")
    if wanted != "python":
        try:
            return "native", importlib.import_module("._native", __package__)
        except ImportError as error:
            if wanted:
                raise ImportError(
                    "PROTOSMITH_ENGINE=native, but the native engine is missing "
                    f"({error}); install a C compiler, then protosmith again"
                ) from error
    return "python", importlib.import_module("._python", __package__)


ENGINE, _module = _load()

if TYPE_CHECKING:
    from . import _python as engine
else:
    engine = _module

__all__ = ["ENGINE", "engine"]
