"""Both engines in one process, each with its own copy of the package."""

import contextlib
import functools
import importlib
import os
import sys
from unittest import mock

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import protosmith

from ..support import SCHEMAS, descriptor_set

ROOTS = (SCHEMAS / "core", SCHEMAS / "differential")
TYPES = {
    "three.All": ROOTS[0],
    "two.All": ROOTS[0],
    "two.Strict": ROOTS[0],
    "two.Item": ROOTS[0],
    "modern.All": ROOTS[0],
    "known.All": ROOTS[1],
    "open.All": ROOTS[1],
}


def _swap(modules):
    """Put `modules` in the package's place, and return those that were there."""
    ours = ("protosmith", "protosmith_generator")
    names = [name for name in sys.modules if name.partition(".")[0] in ours]
    before = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(modules)
    return before


def _classes():
    load = importlib.import_module("protosmith.generator").load
    registries = {root: load(descriptor_set(root)) for root in ROOTS}
    return {name: registries[root].message(name) for name, root in TYPES.items()}


class _Reference:
    """A second import of the package, on the Python engine."""

    def __init__(self):
        self.modules = {}
        with self.active(), mock.patch.dict(os.environ, PROTOSMITH_ENGINE="python"):
            self.classes = _classes()
            assert sys.modules["protosmith"].ENGINE == "python"

    @contextlib.contextmanager
    def active(self):
        # The package imports parts of itself late, by name.
        native = _swap(self.modules)
        try:
            yield
        finally:
            self.modules = _swap(native)


@functools.cache
def _engines():
    assert protosmith.ENGINE == "native"
    return _classes(), _Reference()


def native_class(type_name):
    return _engines()[0][type_name]


def on_both(observe, type_name, *arguments):
    """What `observe(cls, *arguments)` gives, which must not depend on the engine."""
    classes, reference = _engines()
    native = observe(classes[type_name], *arguments)
    with reference.active():
        python = observe(reference.classes[type_name], *arguments)
    for key in native.keys() | python.keys():
        assert native.get(key) == python.get(key), (
            key,
            native.get(key),
            python.get(key),
        )
    return native


@functools.cache
def _pool(root):
    """Without addons.proto: upb would validate its extension at once, and we do on `get`."""
    pool = descriptor_pool.DescriptorPool()
    files = descriptor_pb2.FileDescriptorSet.FromString(
        descriptor_set(root).read_bytes()
    )
    for file in files.file:
        if file.name != "addons.proto":
            pool.Add(file)
    return pool


@functools.cache
def google(type_name):
    descriptor = _pool(TYPES[type_name]).FindMessageTypeByName(type_name)
    return message_factory.GetMessageClass(descriptor)
