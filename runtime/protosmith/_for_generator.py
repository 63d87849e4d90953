"""All that the generator may take from the runtime, beside its public names."""

from ._core import cached, json_name, suggestion, wire
from ._in_memory import run_modules
from ._views import well_known as view_methods

__all__ = ["cached", "json_name", "run_modules", "suggestion", "view_methods", "wire"]
