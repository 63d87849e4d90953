"""All that the generator may take from the runtime, beside its public names."""

from ._core import GOOGLE_NAMES, cached, json_name, suggestion, wire
from ._in_memory import compile_modules, run_modules
from ._io import is_leftover, replace_tree, sweep
from ._views import well_known as view_methods

__all__ = [
    "GOOGLE_NAMES",
    "cached",
    "compile_modules",
    "is_leftover",
    "json_name",
    "replace_tree",
    "run_modules",
    "suggestion",
    "sweep",
    "view_methods",
    "wire",
]
