"""Imports that are not vendored: distributions, descriptor sets and shared packages."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from google.api import http_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith.generator import load
from protosmith_generator._embedded import embedded_file
from protosmith_generator._input.distributions import Distribution

from .helpers import PROTOC, descriptors, generate, proto, run, tree, write

pytestmark = pytest.mark.once
slow = pytest.mark.slow

MONEY = {"package": "units", "message_type": [{"name": "Money"}]}
PRICE = {"package": "shared", "dependency": ["units/money.proto"]}
ORDER = proto("message Order { units.Money total = 1; }", "units/money.proto")
LITERAL = FileDescriptorProto(name="units/money.proto", **MONEY).SerializeToString()


def modules(folder):
    return [path for path in tree(folder) if path.endswith("_pb.py")]


def install(files, site=".venv/lib/python3.11/site-packages"):
    """The distribution `acme`, in the project's own environment."""
    info = {"METADATA": "Name: acme\n", "RECORD": "".join(f"{n},,\n" for n in files)}
    write(site, files | {f"acme-1.dist-info/{n}": text for n, text in info.items()})


@pytest.mark.parametrize(
    "call",
    [
        f"DESCRIPTOR = pool.AddSerializedFile({LITERAL!r})",
        f"DESCRIPTOR = pool.AddSerializedFile(\n {LITERAL[:9]!r}\n {LITERAL[9:]!r}\n)",
        f"DESCRIPTOR = FileDescriptor(name='x', serialized_pb={LITERAL!r}\n, a=b'')",
        f"_DESC = file_desc(\n    {LITERAL!r},\n    [],\n)",
    ],
)
def test_each_kind_of_module_gives_its_descriptor(call):
    assert embedded_file(call).SerializeToString() == LITERAL
    assert embedded_file(call.replace("\\x11", "\\x7f")) is None


def test_a_distributions_module_is_not_run_and_only_imports_are_generated():
    trap = "open('ran', 'w')\nDESCRIPTOR = pool.AddSerializedFile(%r)"
    other = FileDescriptorProto(name="other.proto", **MONEY).SerializeToString()
    install({"acme/a_pb2.py": trap % LITERAL, "acme/b_pb2.py": trap % other})
    write("proto", {"order.proto": ORDER})
    generate("--dep", "acme")
    assert modules("generated") == ["order_pb.py", "units/money_pb.py"]
    assert not Path("ran").exists()
    write(".", {"set.pb": descriptors({"order.proto": {}})})
    assert "Money" not in generate("set.pb", "--dep", "acme", "--out", "generated")
    assert modules("generated") == ["order_pb.py"]


def test_where_a_distribution_keeps_its_schemas(project):
    install({"acme/protos/units/money.proto": ""})
    origin = {"url": (project / "a b").as_uri(), "dir_info": {"editable": True}}
    [info] = Path().glob(".venv/*/*/*/acme-1.dist-info")
    write(".", {info / "direct_url.json": json.dumps(origin), "a b/x/edited.proto": ""})
    find = Distribution("Acme").find
    assert find("units/money.proto").match("acme/protos/units/money.proto")
    assert find("x/edited.proto") == project / "a b/x/edited.proto"
    assert find("ney.proto") is None


def test_the_real_distributions():
    find = Distribution("googleapis-common-protos").find
    assert find("google/api/http.proto") == Path(http_pb2.__file__).with_name(
        "http.proto"
    )
    # It ships this one's source under another name.
    assert find("google/longrunning/operations.proto").package == "google.longrunning"
    assert find("http.proto") is None
    find = Distribution("protovalidate").find
    assert find("buf/validate/validate.proto").package == "buf.validate"


@slow
def test_load_takes_deps():
    body = "message M { google.longrunning.Operation work = 1; }"
    write(".", {"m.proto": proto(body, "google/longrunning/operations.proto")})
    cls = load("m.proto", deps="googleapis-common-protos").message("p.M")
    assert (
        cls.from_dict({"work": {"error": {"code": 5}}}).encode().hex() == "0a0422020805"
    )


@pytest.mark.parametrize(
    "name, complaint", [("nope", "is not installed"), ("click", "has no .proto files")]
)
def test_a_wrong_dependency(name, complaint):
    write("proto", {"order.proto": ORDER})
    assert f"{name!r} {complaint}" in generate("--dep", name, status=2)


@slow
def test_sets_as_include_roots_and_on_standard_input():
    money = proto("// Cash.\nmessage Money {}", package="units")
    write(".", {"lib/units/money.proto": money, "lib/unused.proto": proto("")})
    write("proto", {"order.proto": ORDER})
    generate("-I", "lib")
    protoc = [*PROTOC, "-Ilib", "-Iproto", "--include_source_info"]
    run(*protoc, "-olib.pb", "units/money.proto", "unused.proto")
    run(*protoc, "-oorder.pb", "order.proto")
    generate("-I", "lib.pb", "--check")
    for include in ("lib", "lib.pb"):
        generate("-", "-I", include, "--check", input=Path("order.pb").read_bytes())


def test_wrong_sets():
    write(".", {"proto/order.proto": ORDER})
    assert "standard input is not a binary" in generate("-", input=b"", status=2)
    assert "cannot watch" in generate("-", "--watch", status=2)
    assert "not a folder or a binary" in generate("-I", "proto/order.proto", status=2)


def test_a_missing_import_has_a_way_out():
    imports = ["google/api/http.proto", "buf/validate/validate.proto", "x/y.proto"]
    write("proto", {"a.proto": proto("", *imports), "buf.yaml": "deps:\n  - a/b\n"})
    write("third party", {"x/y.proto": ""})
    said = generate(status=2)
    assert "--dep googleapis-common-protos" in said and "--dep protovalidate" in said
    assert "buf build proto -o - | protosmith generate -" in said
    assert "x/y.proto is under another root: add -I 'third party'" in said


@slow
def test_imports_from_the_projects_root():
    write("proto", {"a.proto": proto("", "proto/b.proto")})
    write("proto", {"b.proto": proto("message B {}")})
    assert "add -I . " in generate(status=2)
    generate("-I", ".")
    assert modules("generated") == ["proto/a_pb.py", "proto/b_pb.py"]


def generate_from(files, out, *flags):
    write(".", {"set.pb": descriptors(files)})
    return generate("set.pb", "--out", out, *flags)


SHARED = {"units/money.proto": MONEY, "shared/price.proto": PRICE}
EXTERN = "--extern", "shared=common.gen"


@pytest.mark.parametrize("exists", [True, False])
def test_the_imports_of_extern_files_are_not_generated_again(exists):
    if exists:
        generate_from(SHARED, "common/gen")
    app = SHARED | {"app.proto": {"dependency": list(SHARED)}}
    assert "warning" not in generate_from(app, "app", *EXTERN)
    assert modules("app") == ["app_pb.py"]
    assert '"common.gen.units.money_pb"' in tree("app")["app_pb.py"]


def test_a_file_of_the_same_name_in_another_package_is_generated():
    generate_from(SHARED, "common/gen")
    generate_from({"units/money.proto": {"package": "mine"}}, "app", *EXTERN)
    assert modules("app") == ["units/money_pb.py"]


def test_what_a_shared_package_takes_from_a_third():
    generate_from({"units/money.proto": MONEY}, "base")
    generate_from(SHARED, "common/gen", "--extern", "units=base")
    app = SHARED | {"app.proto": {"dependency": list(SHARED)}}
    generate_from(app, "app", *EXTERN)
    assert '"base.units.money_pb"' in tree("app")["app_pb.py"]


@slow
def test_an_installed_package_serves_without_its_schemas(monkeypatch):
    generate_from(SHARED, "site/common/gen")
    write("site/common", {"__init__.py": "open('ran', 'w')"})
    monkeypatch.syspath_prepend("site")
    write("proto", {"order.proto": ORDER})
    assert "warning" not in generate(*EXTERN)
    assert modules("generated") == ["order_pb.py"] and not Path("ran").exists()
    shutil.move("site/common", ".")
    script = (
        "from common.gen.units.money_pb import Money\n"
        "from generated.order_pb import Order\n"
        "print(Order(total=Money()).encode().hex())"
    )
    assert run(sys.executable, "-c", script) == "0a00\n"


def test_doubts_about_extern_are_reported():
    app = SHARED | {"app.proto": {"dependency": list(SHARED)}}
    said = generate_from(app, "app", "--extern", "sharde=common.gen")
    assert "sharde=common.gen matches no file; did you mean 'shared'?" in said
    said = generate_from(app, "app", "--only", "app.proto", "--extern", "units=gone")
    assert "the package gone was not found, so shared/price.proto is generated" in said
    generate_from({"units/money.proto": MONEY}, "common/gen")
    said = generate_from(app, "app", *EXTERN)
    assert "common.gen does not hold shared/price.proto" in said
    generate_from(SHARED, "common/gen")
    generate_from(SHARED, "twin")
    said = generate_from(app, "app", *EXTERN, "--extern", "shared/price.proto=twin")
    assert "common.gen and twin both hold units/money.proto" in said
