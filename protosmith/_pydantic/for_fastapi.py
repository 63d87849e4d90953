"""The two places where FastAPI decides by a closed list of types, not by pydantic.

It has no hook for either, but both ask `is_dataclass`, which a class can answer. Only
FastAPI is ever told yes: other code that believed it would write JSON under the wrong
names, and drop unknown fields from copies.
"""

from __future__ import annotations

from types import FrameType
from typing import Any

from .._message import Message

# Their JSON is a string, so they are query and path parameters, like a datetime.
_STRINGS = {f"google.protobuf.{n}" for n in ("Timestamp", "Duration", "FieldMask")}


def dataclass_fields(cls: Any, reader: FrameType) -> dict[str, Any]:
    """`cls.__dataclass_fields__`, as read by the code that runs in `reader`."""
    asker = reader.f_back.f_globals if reader.f_back else {}
    module = str(asker.get("__name__"))
    if module.startswith("fastapi._compat") and hasattr(cls, "_declaration"):
        # A parameter of an unlisted type would be read from the query string.
        if cls._declaration.full_name not in _STRINGS:
            return {}
    elif module == "fastapi.encoders":
        # A route with no declared response type returned one. This table is read next.
        asker.get("encoders_by_class_tuples", {}).setdefault(_as_json, (Message,))
    raise AttributeError(f"{cls.__qualname__} is not a dataclass")


def _as_json(message: Message) -> Any:
    return message.to_dict(json=True)
