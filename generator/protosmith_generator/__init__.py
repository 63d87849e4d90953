"""protosmith's code generator. `generate` writes modules, and `load` runs them in memory."""

from ._generate import Result, generate
from ._load import load
from ._output import BreakingChange

__all__ = ["BreakingChange", "Result", "generate", "load"]
