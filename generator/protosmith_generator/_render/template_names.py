"""The names that a user's template has, over a schema that is loaded in memory."""

from __future__ import annotations

import difflib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error, Message, reflect, wkt
from protosmith._for_generator import run_modules

from .._model import (
    WELL_KNOWN_FILES,
    WELL_KNOWN_PACKAGE,
    Options,
    Schema,
    comments_by_name,
    module_parts,
    module_path,
    python_name,
)
from . import escape, grpc
from .header import template_header
from .modules import all_modules
from .scope import module_from
from .template_engine import TemplateEnvironment, as_schema_text

_DESCRIPTORS = (
    reflect.FileDescriptor,
    reflect.MessageDescriptor,
    reflect.FieldDescriptor,
    reflect.OneofDescriptor,
    reflect.EnumDescriptor,
    reflect.EnumValueDescriptor,
    reflect.ServiceDescriptor,
    reflect.MethodDescriptor,
)
# How alike two names must be for one to be a slip of the other.
_SLIP = 0.9


class LoadedSchema:
    """Plain classes of some files and their imports, with no `types` and no `bases`."""

    def __init__(self, schema: Schema, options: Options, names: Sequence[str]) -> None:
        self._schema = schema
        self._options = options
        self._visible = functools.cache(lambda name: schema.reached_from([name]))
        self._declared = schema.custom_options()
        self._check_spelling = functools.cache(self._refuse_slip)
        files = [schema.files[name] for name in schema.reached_from(names)]
        if schema.has_source_options():
            descriptors = {file.name: _whole(file) for file in files}
        else:
            descriptors = {file.name: schema.descriptor(file.name) for file in files}
        plain = Options(comments=False, formatted=False)
        texts = all_modules(Schema(files, descriptors), plain)
        modules = dict(zip(texts, run_modules(texts)))
        self._files: dict[str, reflect.FileDescriptor] = {}
        self._extensions: dict[str, reflect.ExtensionDescriptor] = {}
        for file in files:
            if file.name not in WELL_KNOWN_FILES:
                loaded = reflect.descriptor(modules[module_path(file.name)])
                loaded._give_comments(comments_by_name(file))
                self._files[file.name] = loaded
                self._extensions |= {e.full_name: e for e in _extensions_in(loaded)}
        # Classes do not keep their modules alive.
        self._modules = modules

    def equip(self, environment: TemplateEnvironment, name: str, template: str) -> None:
        """Give an environment the names for one file. Imported macros see them too."""
        environment.schema_classes = (Message, *_DESCRIPTORS)
        environment.filters.update(literal=_literal, docstring=_docstring)
        environment.globals.update(
            file=self._files[name],
            header=template_header(name, template),
            option=self._option,
            python_name=_python_name,
            module_of=functools.partial(self._module_of, name),
        )

    def _option(self, descriptor: Any, name: str) -> object:
        _check_descriptor("option", descriptor)
        if not isinstance(_defined(name), str):
            raise Error(f"option takes an option's full name, not {name!r}")
        name, options = name.strip("()").removeprefix("."), descriptor.options
        kind = reflect.descriptor(options)
        if name not in self._declared:
            self._check_spelling(name, kind)
            return None
        if (extended := self._declared[name]) != kind.full_name:
            raise Error(f"the option {name} extends {extended}, not {kind.full_name}")
        # An option of a file that is not imported may share another's number.
        home = self._schema.symbol("." + name).file
        if home not in self._visible(_file_of(descriptor).name):
            return None
        extension = self._extensions[name].extension
        return (
            as_schema_text(extension.get(options)) if extension.has(options) else None
        )

    def _refuse_slip(self, name: str, kind: reflect.MessageDescriptor) -> None:
        """Any other unknown name may be an option that no schema of this run imports."""
        near = [known for known in self._declared if known.endswith("." + name)]
        near += difflib.get_close_matches(name, self._declared, 1, _SLIP)
        if near:
            raise Error(f"there is no option {name!r}; did you mean {near[0]!r}?")
        if any(field.name == name for field in kind.fields):
            raise Error(f"{name} is no custom option; read it as .options.{name}")

    def _module_of(self, importer: str, descriptor: Any) -> str:
        _check_descriptor("module_of", descriptor)
        file = _file_of(descriptor)
        if isinstance(
            descriptor, (reflect.ServiceDescriptor, reflect.MethodDescriptor)
        ):
            if not self._options.grpc and not self._options.package_of(file.name):
                raise Error(f"{descriptor.full_name} has no module unless grpc is on")
            return module_from(importer, file.name, "grpc", self._options)
        if file.name in WELL_KNOWN_FILES and descriptor is not file:
            top = descriptor.full_name.removeprefix(file.package).split(".")[1]
            if top in wkt.__all__:
                return WELL_KNOWN_PACKAGE
        return module_from(importer, file.name, "pb", self._options)


def _whole(file: FileDescriptorProto) -> bytes:
    """With the options of source retention, which are there for generators."""
    copy = FileDescriptorProto()
    copy.CopyFrom(file)
    copy.ClearField("source_code_info")
    return copy.SerializeToString()


def _extensions_in(
    scope: reflect.FileDescriptor | reflect.MessageDescriptor,
) -> Iterator[reflect.ExtensionDescriptor]:
    yield from scope.extensions
    for message in scope.messages:
        yield from _extensions_in(message)


def _file_of(descriptor: Any) -> reflect.FileDescriptor:
    is_file = isinstance(descriptor, reflect.FileDescriptor)
    file: reflect.FileDescriptor = descriptor if is_file else descriptor.file
    return file


def _defined(value: object) -> object:
    if isinstance(value, jinja2.Undefined):
        # Printing it raises the error that says what is undefined.
        str(value)
    return value


def _check_descriptor(function: str, value: object) -> None:
    if not isinstance(_defined(value), _DESCRIPTORS):
        raise Error(f"{function} takes a descriptor, not {value!r}")


def _python_name(descriptor: Any) -> str:
    """A type or an extension as its module reaches it, and a member as its class does."""
    _check_descriptor("python_name", descriptor)
    match descriptor:
        case reflect.FileDescriptor():
            return module_parts(descriptor.name)[-1]
        case reflect.ServiceDescriptor():
            names = [service.name for service in descriptor.file.services]
            return grpc.stems_of(names)[names.index(descriptor.name)]
        case reflect.MethodDescriptor():
            return grpc.method_name(descriptor.name)
        case reflect.EnumValueDescriptor():
            return descriptor.enum_type._member_names[descriptor.name]
        case (
            reflect.MessageDescriptor()
            | reflect.EnumDescriptor()
            | reflect.ExtensionDescriptor()
        ) if descriptor.parent:
            return f"{_python_name(descriptor.parent)}.{python_name(descriptor.name)}"
    return python_name(descriptor.name)


def _literal(value: object) -> str:
    """Source that evaluates to the value. An enum's member gives its number."""
    match _defined(value):
        case None | bool():
            return repr(value)
        case int(number):
            return repr(int(number))
        case float(number) if not math.isfinite(number):
            return f'float("{number}")'
        case str(plain) | bytes(plain) | float(plain):
            return escape.literal(plain)
        case list(items):
            return f"[{', '.join(map(_literal, items))}]"
        case tuple(items):
            return f"({', '.join(map(_literal, items))}{',' * (len(items) == 1)})"
        case dict(entries):
            pairs = (f"{_literal(k)}: {_literal(v)}" for k, v in entries.items())
            return f"{{{', '.join(pairs)}}}"
        case Iterator() as lazy:
            return _literal(list(lazy))
        case Message():
            raise Error("a message has no literal; give literal its to_dict()")
    raise Error(f"{value!r} has no literal")


def _docstring(text: object, depth: int = 0) -> str:
    if not isinstance(_defined(text), str):
        raise Error(f"docstring takes text, not {text!r}")
    return escape.docstring(str(text).strip("\n"), depth)
