"""The attributes by which FastAPI and pydantic know a message that no schema declares.

FastAPI picks bodies and encodes undeclared responses by a closed list of types, with no
hook. A class can only be a `BaseModel`, a mapping, a sequence or a dataclass, and the
last is the one claim that can be made to FastAPI alone. Other code that believed it
would write JSON under the wrong names, and drop unknown fields.
"""

from __future__ import annotations

import sys
from typing import Any

from .. import _upward

# Their JSON is a string, so they are query and path parameters, like a datetime.
_STRINGS = {f"google.protobuf.{n}" for n in ("Timestamp", "Duration", "FieldMask")}


class DataclassFields:
    """The metaclass's `__dataclass_fields__`, there only for FastAPI's `is_dataclass`.

    A property would show on the metaclass itself, and so make every message class look
    like an instance of a dataclass.
    """

    def __get__(self, cls: Any, metaclass: type | None = None) -> dict[str, Any]:
        reader = sys._getframe(1)
        is_asked = reader.f_code.co_name == "is_dataclass"
        if is_asked and reader.f_back and hasattr(cls, "_declaration"):
            module = reader.f_back.f_globals.get("__name__", "")
            if module == "fastapi.encoders":
                _add_encoder(cls)
            elif module.startswith("fastapi._compat") and _is_body(cls):
                return {}
        raise AttributeError("a message class is not a dataclass")


def _is_body(cls: Any) -> bool:
    """A parameter of an unlisted type would be read from the query string."""
    return cls._declaration.full_name not in _STRINGS


def _add_encoder(cls: type) -> None:
    """A route with no declared response type returned a message. This is read next."""
    sys.modules["fastapi.encoders"].ENCODERS_BY_TYPE.setdefault(cls, _as_json)


def _as_json(message: Any) -> Any:
    return message.to_dict(json=True)


class PydanticSerializer:
    """What pydantic asks of a value whose type nothing declares, as in a plain `dict`."""

    def __get__(self, message: object, cls: type | None = None) -> Any:
        # Tools that read every attribute must not load pydantic, or need it.
        if message is None or "pydantic_core" not in sys.modules:
            raise AttributeError("only pydantic serializes a message this way")
        return _upward.pydantic.SERIALIZER
