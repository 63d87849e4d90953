"""Messages in pydantic and FastAPI. What needs pydantic is imported on first use."""

from .core import SERIALIZER
from .core import enum_schema_of as enum_core_schema
from .core import schema_of as core_schema
from .rules import checked_schema
from .schemas import schema_of as json_schema

__all__ = [
    "SERIALIZER",
    "checked_schema",
    "core_schema",
    "enum_core_schema",
    "json_schema",
]
