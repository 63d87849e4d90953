"""Chooses the engine."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from .._core import Declaration
from . import called_from_c, cycles


def _load() -> tuple[Literal["native", "python"], ModuleType]:
    wanted = os.environ.get("PROTOSMITH_ENGINE", "")
    if wanted not in ("", "native", "python"):
        raise ImportError(f"PROTOSMITH_ENGINE must be native or python, not {wanted!r}")
    if wanted != "python":
        try:
            module = importlib.import_module("protosmith._native")
        except ImportError as error:
            if wanted:
                raise ImportError(
                    "PROTOSMITH_ENGINE=native, but the native engine is missing "
                    f"({error}); install a C compiler, then protosmith again"
                ) from error
        else:
            module.set_up(called_from_c)
            return "native", module
    return "python", importlib.import_module(".python", __package__)


ENGINE, _module = _load()

if TYPE_CHECKING:
    # Checkers lose a module's names once it may be None, so they are not told that it may.
    from .. import _native as native
    from . import python as engine
else:
    engine = _module
    native = _module if ENGINE == "native" else None


def note_state(declaration: Declaration) -> None:
    """Tell the engine that a subclass of this class has slots or a dict."""
    if native:
        cycles.spread_state(declaration, native.note_state)


__all__ = ["ENGINE", "engine", "native", "note_state"]
