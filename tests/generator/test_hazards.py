"""Random schemas made of the names most likely to break a generator."""

import random

import pytest

from protosmith import Registry
from protosmith._core.tables import table_of
from protosmith_generator._model import module_parts
from protosmith_generator._render import size

from ..support import google_class
from . import helpers
from .helpers import generate, imported, proto, write

HAZARDS = """
    int str bytes list dict tuple float bool Literal ClassVar Union annotations globals
    self cls type object super None True from from_ class lambda encode clear decode
    _pb pb _FILE _int _list _Literal pb_x _x __x __init__ __slots__ _declaration name
    Final Sequence Mapping Iterator AView CallsClient _rpc request context imports
    value mro real protosmith typing builtins Timestamp Any Message Enum field A a
    TYPE_CHECKING property _deprecated _typing __all__
    a_name_so_long_that_no_line_with_it_and_a_type_can_stay_within_the_usual_width
""".split()
PATHS = "in/class a-b/3d typing enum/abc/list __init__ _FILES/a a/b a/b/c a_b/c 用户/é".split()
SCALARS = ["int32", "string", "bytes", "double", "bool", "sint64"]
COMMENTS = ['""" + boom() + """', "ends with \\", '"', "{{ x }} {% y %}", "\\N{x}"]


def plain(name):
    return name.replace("_", "").lower()


class Schemas:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.messages = [".google.protobuf.Timestamp"]
        self.enums = []
        self.numbers = iter(range(100, 10_000))
        self.files = {}
        for index, path in enumerate(self.random.sample(PATHS, 3)):
            imports = [
                f'import {self.random.choice(["", "public "])}"{name}";'
                for name in ("google/protobuf/timestamp.proto", *self.files)
            ]
            types = list(self.scope(f".p{index}", self.names(), 2))
            body = "\n".join([*imports, *types, *self.service(self.names())])
            text = proto(body, syntax="proto2", package=f"p{index}")
            self.files[f"{path}.proto"] = text

    def names(self):
        return iter(self.random.sample(HAZARDS, 30))

    def scope(self, prefix, names, depth):
        enum = next(names)
        self.enums.append(f"{prefix}.{enum}")
        # protoc refuses values that differ only in case, underscores or the prefix.
        drawn = (next(names) for _ in range(3))
        distinct = {plain(n).removeprefix(plain(enum)) or plain(n): n for n in drawn}
        values = " ".join(f"{v} = {n};" for n, v in enumerate(distinct.values()))
        yield f"enum {enum} {{ {self.option()} {values} }}"
        for _ in range(depth):
            yield from self.message(prefix, next(names), depth - 1)
        if len(self.messages) > 1:
            field = f"{self.type()} {next(names)} = {next(self.numbers)};"
            yield f"extend {self.random.choice(self.messages[1:])} {{ repeated {field} }}"

    def message(self, prefix, name, depth):
        self.messages.append(f"{prefix}.{name}")
        names = self.names()
        yield f"// {self.random.choice(COMMENTS)}\nmessage {name} {{"
        yield self.option()
        yield from self.scope(f"{prefix}.{name}", names, depth)
        for number in range(1, 7):
            label = self.random.choice(["optional", "repeated"])
            yield f"// {self.random.choice(COMMENTS)}"
            yield f"{label} {self.field(next(names), number)}"
        yield f"map<string, {self.type()}> table = 7;"
        members = " ".join(self.field(next(names), number) for number in (8, 9))
        yield f"oneof {next(names)} {{ {members} }} extensions 100 to max; }}"

    def field(self, name, number):
        # Google's runtime refuses `_a` beside `A`, whose JSON names are the same.
        return f'{self.type()} {name} = {number} [json_name = "j{number}"];'

    def service(self, names):
        def argument():
            stream = self.random.choice(["", "stream "])
            return f"({stream}{self.random.choice(self.messages)})"

        yield "service Calls {" + self.option()
        for _ in range(4):
            yield f"// {self.random.choice(COMMENTS)}"
            yield f"rpc {next(names)} {argument()} returns {argument()}"
            yield f"{{ {self.option()} }}"
        yield "}"

    def option(self):
        return self.random.choice(["", "", "option deprecated = true;"])

    def type(self):
        return self.random.choice(
            self.random.choice([SCALARS, self.messages, self.enums])
        )


def check(seed, project):
    schemas, root = Schemas(seed), project / f"proto{seed}"
    write(root, schemas.files)
    generate(root, "--out", f"app/gen{seed}", "--views", "--grpc")
    helpers.assert_black_leaves(f"app/gen{seed}")
    with imported(f"app/gen{seed}") as module:
        for file in schemas.files:
            for suffix in ("view", "grpc"):
                module(".".join(module_parts(file, suffix)))
        registry = Registry.from_package(module())
        for name in schemas.messages[1:]:
            check_fields(registry, name, google_class(root, name[1:]).DESCRIPTOR)


def check_fields(registry, name, oracle):
    """Each field is reachable, and has the class that Google's descriptor names."""
    cls = registry.message(name)
    fields = table_of(cls).by_name
    assert list(fields) == [field.name for field in oracle.fields]
    for expected in oracle.fields:
        field = fields[expected.name]
        if expected.name != "table" and field.cls is not None:
            named = expected.message_type or expected.enum_type
            find = registry.message if expected.message_type else registry.enum
            assert field.cls is find(named.full_name)
        value = getattr(cls(), field.attribute)
        assert cls(**{field.attribute: value}) == cls()


@pytest.mark.parametrize("seed", range(2))
def test_hazardous_names(seed, project):
    check(seed, project)


@pytest.mark.slow
@pytest.mark.once
def test_hazardous_names_pass_the_checkers(project, monkeypatch):
    for seed in range(2, 22):
        if seed == 17:
            # The rest take the form of oversized modules.
            monkeypatch.setattr(size, "_MOST_NODES", 0)
        check(seed, project)
    write("app", {"__init__.py": ""})
    assert helpers.mypy("app") == []
    assert helpers.pyright("app") == []
