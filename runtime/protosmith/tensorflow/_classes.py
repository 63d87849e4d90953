"""Taking any generated class of one of TensorFlow's names: ours, or a project's own."""

from __future__ import annotations

import importlib
from typing import Any

from .._core import brief, table_of, type_error
from .._messages import Message, message_of
from .._user_types import has_user_types

_MODULES = {
    "Event": "util.event_pb",
    "Example": "example.example_pb",
    "SequenceExample": "example.example_pb",
    "TensorProto": "framework.tensor_pb",
}


def class_named(cls: type[Message] | None, *names: str) -> Any:
    """`cls` if it has one of the names. For None, our own class of the first.

    Ours also stands in for a class whose fields convert. `as_given` leads back.
    """
    if cls is None:
        path = f"protosmith._tensorflow_classes.tensorflow.core.{_MODULES[names[0]]}"
        return getattr(importlib.import_module(path), names[0])
    if not (isinstance(cls, type) and any(_is_named(cls, name) for name in names)):
        raise TypeError(f"expected the class {' or '.join(names)}, got {brief(cls)}")
    table = table_of(cls)
    return class_named(None, table.name) if has_user_types(table) else cls


def as_given(cls: type[Message] | None, message: Message) -> Message:
    """The message as a `cls`, if it is not one."""
    if cls is None or isinstance(message, cls):
        return message
    return cls.decode(message.encode())


def message_named(value: object, name: str) -> Any:
    message = message_of(value)
    if not _is_named(type(message), name):
        raise type_error(name, message)
    if has_user_types(table_of(type(message))):
        return as_given(class_named(None, name), message)
    return message


def member_class(cls: type[Message], name: str) -> Any:
    return table_of(cls).by_name[name].cls


def _is_named(cls: type[Message], name: str) -> bool:
    return table_of(cls).full_name == f"tensorflow.{name}"
