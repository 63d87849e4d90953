"""The first stage: from sources, include roots and dependencies to a `Schema`."""

from .protoc import run_protoc
from .sources import Sources, parse_set

__all__ = ["Sources", "parse_set", "run_protoc"]
