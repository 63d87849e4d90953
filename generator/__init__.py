"""protosmith's code generator. `load` runs it in memory."""

from ._load import load

__all__ = ["load"]
