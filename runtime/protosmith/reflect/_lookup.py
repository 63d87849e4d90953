"""From generated modules, classes and objects to their descriptors and relatives."""

from __future__ import annotations

from types import ModuleType
from typing import Any, TypeVar, overload

from .. import wkt
from .._core import Enum, Error, brief
from .._engine import engine
from .._messages import Extension, File, Message, Registry
from .._views import View, view_class_of, wrap
from ._base import Descriptor, with_imports
from ._descriptors import (
    EnumDescriptor,
    EnumValueDescriptor,
    ExtensionDescriptor,
    FileDescriptor,
    MessageDescriptor,
    enum_descriptor,
    extension_descriptor,
    file_descriptor,
    message_descriptor,
)

_Readable = TypeVar("_Readable", bound=Message | View[Message])
_MessageLike = Message | View[Message] | type[Message] | type[View[Message]]


@overload
def descriptor(source: _MessageLike, /) -> MessageDescriptor: ...
@overload
def descriptor(source: type[Enum], /) -> EnumDescriptor: ...
@overload
def descriptor(source: Enum, /) -> EnumValueDescriptor: ...
@overload
def descriptor(source: Extension[Any, Any], /) -> ExtensionDescriptor: ...
@overload
def descriptor(source: ModuleType, /) -> FileDescriptor: ...
def descriptor(source: Any, /) -> Any:
    """Return the descriptor of something generated.

    Args:
        source: A message, view, enum or extension, or a `_pb` module. A message or
            view may be an instance or a class. An enum's member gives its value.

    Raises:
        TypeError: It is none of these.

    Example:
        >>> from protosmith import reflect
        >>> from protosmith.wkt import Duration
        >>> reflect.descriptor(Duration).field("nanos").number
        2
    """
    cls = _class_of(source)
    if issubclass(cls, Message):
        return message_descriptor(cls)
    if issubclass(cls, Enum):
        enum = enum_descriptor(cls)
        return enum if source is cls else enum.value(int(source))
    if isinstance(source, Extension):
        return extension_descriptor(source)
    if isinstance(source, ModuleType) and hasattr(source, "_FILE"):
        return file_descriptor(source._FILE)
    raise TypeError(
        "expected a generated message, view, enum, extension or _pb module, "
        f"got {brief(source, 120)}"
    )


def files(registry: Registry, /) -> list[FileDescriptor]:
    """Every file of a registry, the well-known types' included, imports first."""
    if not isinstance(registry, Registry):
        raise TypeError(f"expected a protosmith.Registry, got {brief(registry, 120)}")
    return [file_descriptor(file) for file in with_imports(registry._files)]


def file_descriptor_set(
    *sources: _MessageLike
    | type[Enum]
    | Extension[Any, Any]
    | ModuleType
    | Descriptor[Any, Any],
) -> wkt.FileDescriptorSet:
    """The files that declare `sources` and all that they import, imports first.

    Args:
        sources: Descriptors, or anything that `descriptor` takes.

    Raises:
        Error: The sources need two versions of one file.
    """
    described = [s if isinstance(s, Descriptor) else descriptor(s) for s in sources]
    by_name: dict[str, File] = {}
    for file in with_imports([each._file for each in described]):
        if by_name.setdefault(file.name, file).descriptor != file.descriptor:
            raise Error(f"one set cannot hold two versions of {file.name}")
    protos = [file_descriptor(file).proto for file in by_name.values()]
    for proto in protos:
        # Generated code does not follow `import option`, and protoc wants what is named.
        proto.option_dependency = [n for n in proto.option_dependency if n in by_name]
    return wkt.FileDescriptorSet(file=protos)


@overload
def default_instance(source: type[_Readable], /) -> _Readable: ...
@overload
def default_instance(source: _Readable, /) -> _Readable: ...
def default_instance(source: Any, /) -> Any:
    """A new empty message of the same type. For a view, a frozen view of one."""
    cls = source if isinstance(source, type) else type(source)
    empty = engine.blank(_message_class(source))
    return wrap(cls, True, empty) if issubclass(cls, View) else empty


def view_class(source: _MessageLike, /) -> type[Any]:
    """The view class of a message or its class.

    Raises:
        LookupError: No view was generated for it.
    """
    return view_class_of(message_descriptor(_message_class(source)).cls)


def _class_of(source: object) -> type[Any]:
    """The class of an instance, with a view's message class standing for the view."""
    cls = source if isinstance(source, type) else type(source)
    return getattr(cls, "_message_class", cls) if issubclass(cls, View) else cls


def _message_class(source: object) -> type[Message]:
    cls = _class_of(source)
    if not issubclass(cls, Message):
        raise TypeError(f"expected a message or a view, got {brief(source, 120)}")
    return cls
