"""The `types` setting: what is generated, what is refused, and what checkers see."""

import sys
from pathlib import Path

import pytest
from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protosmith import Error, generator
from protosmith_generator._cli.plugin import _respond

from . import helpers
from .helpers import generate, proto, tree, write

pytestmark = pytest.mark.once

ORDER = proto(
    """
    message Order {
      optional string id = 1;
      repeated string parts = 2;
      map<string, google.protobuf.Timestamp> seen = 3;
      optional google.protobuf.Timestamp placed = 4;
      optional google.protobuf.Timestamp raw = 5;
      oneof payer { string user = 6; int64 till = 7; }
      optional State state = 8;
      required string code = 9;
      optional string price = 10 [default = "1.5"];
      optional bytes blob = 11;
      extensions 100 to 199;
    }
    enum State { NEW = 0; }
    message Ask {}
    extend Order { optional google.protobuf.Timestamp paid = 100; }
    service Shop { rpc Get(Ask) returns (Order); rpc At(google.protobuf.Timestamp) returns (Ask); }
    """,
    "google/protobuf/timestamp.proto",
    syntax="proto2",
)
PLAIN = proto("message Plain { string a = 1; string b = 2; int64 c = 3; }", package="q")
SCHEMAS = {"proto/order.proto": ORDER, "proto/plain.proto": PLAIN}
TYPES = """
[tool.protosmith.types]
"google.protobuf.Timestamp" = "datetime.datetime"
"p.Order.raw" = "protosmith.wkt.Timestamp"
"p.Order.id" = "uuid.UUID"
"p.Order.parts" = "uuid.UUID"
"p.Order.user" = "uuid.UUID"
"p.Order.code" = "mine:Outer.Code"
"p.Order.price" = "decimal.Decimal"
"p.State" = { type = "str", read = "mine.read", write = "mine.write" }
"q.Plain.a" = "uuid.UUID"
"q.Plain.b" = { type = "mine.Name", optional = false }
"q.Plain.c" = "mine.Count"
"""
MINE = """
from typing import NewType
Name = NewType("Name", str)
Count = NewType("Count", int)
class Outer:
    class Code(str): ...
class list(str): ...
class _pb(str): ...
class __Hidden(str): ...
class UUID(str): ...
class TYPE_CHECKING(str): ...
"""
# Schema names, and names of the user's, that meet each other and the module's own.
CLASH = proto(
    """
    message UUID { string uuid = 1; }
    message Clash {
      option deprecated = true;
      google.protobuf.Timestamp datetime = 1;
      string id = 2;
      UUID message = 3;
      repeated string MutableSequence = 4;
      repeated int32 plain = 5;
      string a = 6; string b = 7; string c = 8; string d = 9; string int = 10;
    }
    """,
    "google/protobuf/timestamp.proto",
    package="c",
)
CLASH_TYPES = """
"c.Clash.id" = "uuid.UUID"
"c.Clash.MutableSequence" = "mine.list"
"c.Clash.a" = "mine._pb"
"c.Clash.b" = "mine.__Hidden"
"c.Clash.c" = "mine.UUID"
"c.Clash.d" = "mine.TYPE_CHECKING"
"c.Clash.int" = "int"
"""
USE = """
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from datetime import datetime
from decimal import Decimal
from typing import assert_type
from uuid import UUID, uuid4

import mine
from generated import clash_pb, clash_view
from generated.order_pb import Order, paid
from generated.order_view import OrderView
from generated.plain_pb import Plain
from generated.plain_view import PlainView
from protosmith.wkt import Timestamp

def read(order: Order, plain: Plain, view: OrderView, clash: clash_pb.Clash) -> None:
    assert_type(order.id, UUID | None)
    assert_type(order.parts, MutableSequence[UUID])
    assert_type(order.seen, MutableMapping[str, datetime])
    assert_type(order.placed, datetime | None)
    assert_type(order.raw, Timestamp | None)
    assert_type(order.state, str | None)
    assert_type(order.code, mine.Outer.Code | None)
    assert_type(order.price, Decimal | None)
    assert_type(paid.get(order), Timestamp)
    assert_type(plain.a, UUID | None)
    assert_type(plain.b, mine.Name)
    assert_type(plain.c, mine.Count)
    assert_type(view.parts, Sequence[UUID])
    assert_type(view.seen, Mapping[str, datetime])
    assert_type(view.placed, datetime | None)
    assert_type(PlainView(plain).b, mine.Name)
    assert_type(clash.datetime, datetime | None)
    assert_type(clash.id, UUID | None)
    assert_type(clash.message, clash_pb.UUID | None)
    assert_type(clash.MutableSequence, MutableSequence[mine.list])
    assert_type(clash.plain, list[int])
    assert_type(clash.a, mine._pb | None)
    assert_type(clash.b, mine.__Hidden | None)
    assert_type(clash.c, mine.UUID | None)
    assert_type(clash.d, mine.TYPE_CHECKING | None)
    assert_type(clash.int, int | None)
    assert_type(clash_view.ClashView(clash).datetime, datetime | None)
    match order.payer:
        case ("user", user):
            assert_type(user, UUID)
    match order:
        case Order(placed=placed):
            assert_type(placed, datetime | None)

def change(order: Order, now: datetime) -> None:
    Order(id=uuid4(), parts=[uuid4()], seen={"a": now}, payer=("user", uuid4()))
    order.parts = [uuid4()]
    Order(id="a")  # refused
    order.placed = Timestamp()  # refused
    order.parts.append("a")  # refused
    order.seen["a"] = 1  # refused
    order.payer = ("user", "a")  # refused
    Plain(b=None)  # refused
"""


def settings(text):
    write(".", {"pyproject.toml": text})


def everything():
    write(".", SCHEMAS | {"proto/clash.proto": CLASH})
    settings(TYPES + CLASH_TYPES)
    generate("--views", "--grpc")


def test_modules_are_as_black_writes_them_and_import_nothing_of_the_users():
    write(".", {"mine.py": "raise SystemExit"})
    everything()
    helpers.assert_black_leaves("generated")
    with helpers.imported("generated") as module:
        for name in ("order_view", "plain_view", "clash_view", "order_grpc"):
            module(name)
    assert "mine" not in sys.modules


@pytest.mark.slow
@pytest.mark.parametrize("checker", [helpers.mypy, helpers.pyright])
def test_checkers_see_exactly_the_users_types(checker):
    everything()
    write(".", {"mine.py": MINE, "use.py": USE})
    errors = checker("use.py", "generated")
    lines = enumerate(USE.splitlines(), 1)
    refused = {f"use.py:{n}" for n, line in lines if line.endswith("# refused")}
    places = {":".join(Path(e.split()[0]).name.split(":")[:2]) for e in errors}
    assert places == refused, errors


def test_only_a_module_that_converts_changes():
    write(".", SCHEMAS)
    generate("--grpc")
    before = tree("generated")
    settings(
        '[tool.protosmith.types]\n"google.protobuf.Timestamp" = "datetime.datetime"'
    )
    generate("--grpc")
    after = tree("generated")
    # So a method's request is still the message.
    assert [path for path in after if after[path] != before[path]] == ["order_pb.py"]
    assert "format=2" in after["order_pb.py"] and "format=1" in after["plain_pb.py"]
    assert after["order_pb.py"].count('setting="google.protobuf.Timestamp"') == 3


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    """As a descriptor set, which spares each case the start of protoc."""
    folder = tmp_path_factory.mktemp("types")
    write(folder, SCHEMAS)
    names = ["order.proto", "plain.proto"]
    helpers.run(
        *helpers.PROTOC, "-Iproto", "--include_imports", "-oset.pb", *names, cwd=folder
    )
    return folder / "set.pb"


@pytest.mark.parametrize(
    ("key", "entry", "message"),
    [
        ("p.Order.idd", "uuid.UUID", "did you mean 'p.Order.id'"),
        ("Order.id", "uuid.UUID", "did you mean 'p.Order.id'"),
        ("google.protobuf.Timestmp", "a.B", "did you mean 'google.protobuf.Timestamp'"),
        ("string", "a.B", "matches no field or type"),
        ("p.paid", "datetime.datetime", "is an extension"),
        ("p.Order.SeenEntry.key", "uuid.UUID", "is part of a map"),
        ("p.Order.payer", "uuid.UUID", "is a oneof"),
        ("p.Ask", "a.B", "is the type of no field"),
        ("google.protobuf.Timestamp.nanos", "a.B", "a class in protosmith.wkt"),
        ("p.Order.placed", "uuid.UUID", "read and write, or use datetime.datetime"),
        ("p.State", "a.B", "no conversion between p.State and a.B"),
        ("p.Order.till", "uuid.UUID", "no conversion between int64 and uuid.UUID"),
        ("p.Order.id", "datetime.datetime", "no conversion between string and"),
        ("p.Order.blob", "str", "no conversion between bytes and str"),
        ("p.Order.blob", "bytearray", "the edit would be lost"),
        ("p.Order.id", {"type": "a.B", "optional": False}, "can be unset"),
        ("p.Order.id", {"type": "a.B", "read": "a.b"}, "both read and write"),
        ("p.Order.id", {"type": "a.B", "optional": "no"}, "true or false"),
        ("p.Order.id", {"tpye": "a.B"}, "did you mean 'type'"),
        ("p.Order.id", {}, "needs a type"),
        ("p", {"Order": {"id": "uuid.UUID"}}, "needs quotes"),
        ("p.Order.id", "UUID", "needs its module"),
        ("p.Order.id", "a.B\nimport os", "is not a name"),
        ("p.Order.id", "a.class", "is not a name"),
        ("p.Order.id", 1, "must be a name"),
    ],
)
def test_a_wrong_entry_is_refused_by_its_key(schemas, key, entry, message):
    for call in (generator.load, lambda s, **k: generator.generate(s, out="out", **k)):
        with pytest.raises(Error, match=f"types '{key}'.*{message}"):
            call(schemas, types={key: entry})
    assert not Path("out").exists()


def test_a_run_on_part_of_the_schemas_knows_the_keys_of_the_rest():
    write(".", SCHEMAS)
    settings(TYPES)
    parts = [["--only", "plain.proto"], ["proto/plain.proto"]]
    for part in parts:
        generate(*part)
    settings(TYPES + '"p.Ordr.id" = "uuid.UUID"')
    for part in parts:
        assert "'p.Ordr.id' matches no field" in generate(*part, status=2)


TARGETS = """
[tool.protosmith.types]
"q.Plain.a" = "uuid.UUID"
"r.User.name" = "uuid.UUID"
{top}
[[tool.protosmith.targets]]
sources = ["proto"]
out = "shared"
[[tool.protosmith.targets]]
sources = ["users"]
out = "app"
extern = ["plain.proto=shared"]
[tool.protosmith.targets.types]
"q.Plain" = {{ type = "a.B", read = "a.read", write = "a.write" }}
{own}
"""


def test_targets_add_to_the_top_table_and_share_packages():
    user = "message User { string name = 1; q.Plain plain = 2; }"
    write("users", {"user.proto": proto(user, "plain.proto", package="r")})
    write("proto", {"plain.proto": PLAIN})
    settings(TARGETS.format(top="", own=""))
    generate()
    generate("--out", "shared", "--check")
    assert "a: UUID | None" in tree("shared")["plain_pb.py"]
    assert "name: UUID | None" in tree("app")["user_pb.py"]
    assert "plain: B | None" in tree("app")["user_pb.py"]

    settings(TARGETS.format(top='"r.Usr.name" = "a.B"', own=""))
    assert "did you mean 'r.User.name'" in generate(status=2)
    settings(TARGETS.format(top="", own='"q.Plain.b" = "a.B"'))
    said = generate(status=2)
    assert "for app: types 'q.Plain.b' is a field of a class in shared" in said


def test_a_changed_entry_breaks_callers_and_no_data(schemas):
    def broken(**types):
        types = {f"q.Plain.{name}": entry for name, entry in types.items()}
        result = generator.generate(
            schemas, out="out", types=types, fail_on_breaking=True
        )
        assert result.ok
        return [
            str(c).replace("its entry of types changed ", "") for c in result.broken
        ]

    assert broken(a="uuid.UUID") == broken(a="uuid:UUID") == []
    assert broken(a={"type": "uuid.UUID", "optional": False}, c="a.B") == [
        "plain.proto: q.Plain.a: from uuid.UUID to uuid.UUID (optional = false)",
        "plain.proto: q.Plain.c: from the schema's type to a.B",
    ]
    assert broken()[1] == "plain.proto: q.Plain.c: from a.B to the schema's type"


def plugin(options, *names):
    Path("plugged").mkdir(exist_ok=True)
    program = helpers.SCRIPTS / "protoc-gen-protosmith"
    command = [*helpers.PROTOC, "-Iproto", f"--plugin=protoc-gen-protosmith={program}"]
    helpers.run(
        *command, "--protosmith_out=plugged", f"--protosmith_opt={options}", *names
    )
    return tree("plugged")


@pytest.mark.slow
def test_the_plugin_follows_its_config():
    write(".", SCHEMAS)
    listing = "# {{ header }}\n{{ file.name }}\n"
    write(".", {"codegen/name.txt.jinja": listing})
    top = '[tool.protosmith]\ntemplates = ["codegen"]'
    settings(top + TYPES + '[tool.protosmith.bases]\n"q.*" = ["mine.Base"]')
    generate("--views")
    # A file at a time, so each run has keys that are for the other.
    plugin("views,config=pyproject.toml", "order.proto")
    assert plugin("views,config=pyproject.toml", "plain.proto") == tree("generated")
    assert tree("plugged")["order_name.txt"].endswith("\norder.proto\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("config=none.toml", "config=none.toml is not a file"),
        ("config=empty.toml", "empty.toml has no [tool.protosmith]"),
        ("target=app", "needs config="),
        (
            "config=pyproject.toml",
            "which target of pyproject.toml to follow: shared, app",
        ),
        ("config=pyproject.toml,target=ap", "has the out ap; they have shared, app"),
        ("config=pyproject.toml,target=app", "'q.Plain.bb' matches no field or type"),
        ("config=pyproject.toml,target=shared", ""),
    ],
)
def test_the_plugins_config_is_checked(schemas, options, message):
    write(".", {"empty.toml": ""})
    settings(
        TARGETS.format(top="", own='"q.Plain.bb" = "a.B"').replace('"q.Plain" =', "#")
    )
    files = FileDescriptorSet.FromString(schemas.read_bytes()).file
    response = _respond(CodeGeneratorRequest(parameter=options, proto_file=files))
    assert message in response.error and bool(response.file) == (not message)


def test_data_commands_go_by_stored_values():
    write(".", SCHEMAS | {"mine.py": "raise SystemExit", "in.json": '{"a": "no uuid"}'})
    settings(TYPES)
    command = [helpers.SCRIPTS / "protosmith", "convert", "--type", "q.Plain"]
    helpers.run(*command, "in.json", "--to", "binary", "--out", "out.binpb")
    assert Path("out.binpb").read_bytes() == b"\n\x07no uuid"
