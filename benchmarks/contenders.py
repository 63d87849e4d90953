"""protosmith and its peers, each behind the same few operations."""

from __future__ import annotations

import copy
import functools
import importlib
import json
import subprocess
import sys
import sysconfig
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import protobuf as buf
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
)
from protobuf import txtpb

from protosmith import Registry
from protosmith._core import table_of
from protosmith.generator import load

from .payloads import Payload
from .timing import OURS

_scratch = tempfile.TemporaryDirectory(prefix="protosmith-bench-")


def run_protoc(schema: Path, *arguments: str) -> None:
    files = sorted(p.relative_to(schema).as_posix() for p in schema.rglob("*.proto"))
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", f"-I{schema}"]
    subprocess.run([*command, *arguments, *files], check=True, capture_output=True)


@functools.cache
def _descriptor_set(schema: Path) -> Path:
    path = Path(tempfile.mkdtemp(dir=_scratch.name)) / "set.pb"
    run_protoc(schema, "--include_imports", f"-o{path}")
    return path


@functools.cache
def _registry(schema: Path) -> Registry:
    registry: Registry = load(_descriptor_set(schema))
    return registry


@functools.cache
def _pool(schema: Path) -> Any:
    pool: Any = descriptor_pool.DescriptorPool()
    data = _descriptor_set(schema).read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        pool.Add(file)
    return pool


@functools.cache
def buf_package(schema: Path) -> str:
    folder = Path(tempfile.mkdtemp(prefix="buf_", dir=_scratch.name))
    plugin = Path(sysconfig.get_path("scripts")) / "protoc-gen-py"
    run_protoc(schema, f"--plugin=protoc-gen-py={plugin}", f"--py_out={folder}")
    if _scratch.name not in sys.path:
        sys.path.append(_scratch.name)
    importlib.invalidate_caches()
    return folder.name


def _needs_registry(payload: Payload) -> bool:
    """Whether it holds an Any or custom options. No other payload pays for passing one."""
    has_any = any(b"type.googleapis.com/" in record for record in payload.records)
    return has_any or payload.type_name.startswith("google.protobuf.")


class Contender(ABC):
    """One library's class for a payload, and its fastest ordinary way to do each job."""

    name: str
    cls: Any
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]
    clone: Callable[[Any], Any]
    to_json: Callable[..., str]
    from_json: Callable[..., Any]
    to_json_dict: Callable[..., Any]
    to_text: Callable[..., str]

    def __init__(self, payload: Payload) -> None:
        self.payload = payload
        # Google's descriptors describe the schema to all three.
        self.descriptor = _pool(payload.schema).FindMessageTypeByName(payload.type_name)

    def use_registry(self, registry: Any) -> None:
        self.to_json = functools.partial(self.to_json, registry=registry)
        self.from_json = functools.partial(self.from_json, registry=registry)
        self.to_text = functools.partial(self.to_text, registry=registry)

    @abstractmethod
    def class_for(self, message: Any) -> Any:
        """The class for one of Google's message or enum descriptors."""

    @abstractmethod
    def attribute(self, message: Any, member: Any) -> str:
        """The attribute of a field or oneof."""


class Protosmith(Contender):
    name = OURS

    def __init__(self, payload: Payload) -> None:
        super().__init__(payload)
        self.cls = cls = self.class_for(self.descriptor)
        self.decode, self.encode, self.clone = cls.decode, cls.encode, cls.clone
        self.to_json, self.from_json = cls.to_json, cls.from_json
        self.to_text = cls.to_text
        self.to_json_dict = functools.partial(cls.to_dict, json=True)
        if _needs_registry(payload):
            registry = _registry(payload.schema)
            self.use_registry(registry)
            self.to_json_dict = functools.partial(self.to_json_dict, registry=registry)

    def class_for(self, message: Any) -> Any:
        registry = _registry(self.payload.schema)
        find = registry.message if hasattr(message, "fields") else registry.enum
        return find(message.full_name)

    def attribute(self, message: Any, member: Any) -> str:
        table = table_of(self.class_for(message))
        return next(a for a, m in table.by_attribute.items() if m.name == member.name)


class Google(Contender):
    name = "upb"

    def __init__(self, payload: Payload) -> None:
        super().__init__(payload)
        self.cls = cls = self.class_for(self.descriptor)
        self.decode, self.encode = cls.FromString, cls.SerializeToString
        pool = _pool(payload.schema)
        self.to_json = functools.partial(
            json_format.MessageToJson, indent=None, descriptor_pool=pool
        )
        self.from_json = lambda text: json_format.Parse(text, cls(), False, pool)
        self.to_json_dict = functools.partial(
            json_format.MessageToDict, descriptor_pool=pool
        )
        self.to_text = str

        def clone(message: Any) -> Any:
            result = cls()
            result.CopyFrom(message)
            return result

        self.clone = clone

    def class_for(self, message: Any) -> Any:
        return message_factory.GetMessageClass(message)

    def attribute(self, message: Any, member: Any) -> str:
        return str(member.name)


class Buf(Contender):
    name = "protobuf-py"

    def __init__(self, payload: Payload) -> None:
        super().__init__(payload)
        self.cls = cls = self.class_for(self.descriptor)
        self.decode, self.encode = cls.from_binary, cls.to_binary
        self.to_json, self.from_json = cls.to_json, cls.from_json
        self.to_json_dict = lambda message: json.loads(self.to_json(message))
        self.to_text = txtpb.message_to_text
        self.clone = copy.deepcopy
        if _needs_registry(payload):
            package = buf_package(payload.schema)
            paths = Path(_scratch.name, package).rglob("*_pb.py")
            names = (p.relative_to(_scratch.name).with_suffix("").parts for p in paths)
            files = (importlib.import_module(".".join(name)).desc() for name in names)
            self.use_registry(buf.Registry(*files))

    def _described(self, type_descriptor: Any) -> Any:
        file = type_descriptor.file.name
        package = buf_package(self.payload.schema)
        if file.startswith("google/protobuf/"):
            package = "protobuf.wkt"
        parts = (
            file.removesuffix(".proto").replace(".", "_").replace("-", "_").split("/")
        )
        module = importlib.import_module(".".join([package, *parts]) + "_pb")
        registry: Any = buf.Registry(module.desc())
        name = type_descriptor.full_name
        return registry.message(name) or registry.enum(name)

    @functools.cache  # noqa: B019
    def class_for(self, message: Any) -> Any:
        return self._described(message).type

    def attribute(self, message: Any, member: Any) -> str:
        described = self.class_for(message).desc()
        members = (*described.fields, *described.oneofs)
        return str(next(m.local_name for m in members if m.name == member.name))


def contenders(payload: Payload) -> list[Contender]:
    return [Protosmith(payload), Google(payload), Buf(payload)]
