"""Every public name is kept for ever, so none may appear by accident."""

import importlib
import inspect
import re

import pytest

import protosmith
from protosmith import grpc, reflect, tfrecord

from ..support import ROOT

pytestmark = pytest.mark.once

MANUAL = "\n".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
DOCUMENTED = set(re.findall(r"\w+", " ".join(re.findall("`([^`\n]+)`", MANUAL))))
EXPORTS = {
    "arrays": "get set",
    "pb2": "from_pb2 to_pb2",
    "stream": "read read_async write",
    "tfrecord": "Records read write",
}
ATTRIBUTES = {
    protosmith.Difference: "left path right",
    protosmith.Registry: "enum extension from_package message",
    tfrecord.Records: "count index",
    grpc.Client: "",
    grpc.AsyncClient: "",
    grpc.Servicer: "add_to_server",
    grpc.AsyncServicer: "add_to_server",
    grpc.UnaryUnary: "future with_call",
    grpc.StreamUnary: "future with_call",
    grpc.UnaryStream: "",
    grpc.AsyncStreamStream: "",
}


def public(holder):
    return {name for name in dir(holder) if not name.startswith("_")}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_module_defines_only_what_it_exports(name):
    module = importlib.import_module(f"protosmith.{name}")
    own = {n for n in public(module) if inspect.getmodule(vars(module)[n]) is module}
    assert sorted(own) == module.__all__ == EXPORTS[name].split()


@pytest.mark.parametrize("package", [grpc, reflect])
def test_a_package_holds_only_what_it_exports(package):
    assert public(package) == set(package.__all__)


@pytest.mark.parametrize("cls", ATTRIBUTES, ids=lambda cls: cls.__name__)
def test_attributes(cls):
    assert public(cls) == set(ATTRIBUTES[cls].split())


def test_all_of_reflection_is_in_the_manual():
    names = set(reflect.__all__)
    for name in reflect.__all__:
        if name.endswith("Descriptor"):
            names |= public(getattr(reflect, name))
    assert names - DOCUMENTED == set()


def test_a_view_takes_no_name_that_a_message_leaves_to_fields():
    assert public(protosmith.View) < public(protosmith.Message)


def test_help_on_a_views_parser_is_that_of_the_message():
    ours, theirs = protosmith.View.from_json, protosmith.Message.from_json
    assert ours.__doc__ == theirs.__doc__
    assert inspect.signature(ours) == inspect.signature(theirs)
