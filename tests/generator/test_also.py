"""`also`: files of `include` and `deps` that nothing imports."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.rpc import error_details_pb2

from protosmith.generator import load
from protosmith_generator._cli.main import main

from .helpers import descriptors, generate, imported, proto, write
from .test_dependencies import install, modules

pytestmark = pytest.mark.once

VENDOR = {
    "units/money.proto": proto("message Money { int32 cents = 1; }"),
    "units/price.proto": proto("message Price { Money m = 1; }", "units/money.proto"),
    "units2/mass.proto": proto("message Mass {}"),
}
UNITS = ["units/money_pb.py", "units/price_pb.py"]
ORDER = {"order.proto": proto("message Order {}")}


def module_of(name, **file):
    data = FileDescriptorProto(name=name, **file).SerializeToString()
    return f"DESCRIPTOR = pool.AddSerializedFile({data!r})"


def test_an_include_folder_needs_no_sources_and_its_modules_go_again():
    write("vendor", VENDOR)
    generate("-I", "vendor", "--also", "./units/")
    assert modules("generated") == UNITS
    generate("-I", "vendor", "--also", "units", "--check")
    generate("-I", "vendor", "--also", "units2", "--check", status=1)
    write("proto", ORDER)
    assert "break" not in generate("-I", "vendor")
    assert modules("generated") == ["order_pb.py"]


def test_runs_that_include_each_others_sources_keep_each_others_modules():
    write("vendor", VENDOR)
    write("shop", ORDER)
    generate("vendor", "-I", "shop")
    generate("shop", "-I", "vendor")
    assert modules("generated") == ["order_pb.py", *UNITS, "units2/mass_pb.py"]


def test_an_include_set():
    write(".", {"set.pb": descriptors({"a/b.proto": {}, "ab.proto": {}})})
    generate("-I", "set.pb", "--also", "a")
    assert modules("generated") == ["a/b_pb.py"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--only", "order.proto"], ["order_pb.py", *UNITS]),
        (["--only", "units/money.proto"], UNITS[:1]),
        (["--exclude", "**/price.proto"], ["order_pb.py", UNITS[0]]),
        (["--exclude", "order.proto"], UNITS),
        (["--extern", "units/money.proto=common"], ["order_pb.py", UNITS[1]]),
    ],
)
def test_selections(flags, expected):
    write("vendor", VENDOR)
    write("proto", ORDER)
    generate("-I", "vendor", "--also", "units", *flags)
    assert modules("generated") == expected


def test_mistakes():
    write("vendor", VENDOR)
    said = generate("-I", "vendor", "--also", "unit", status=2)
    assert "--also unit matches no file; did you mean 'units'?" in said
    said = generate("-I", "vendor", "--also", "mass.proto", status=2)
    assert "did you mean 'units2/mass.proto'?" in said
    assert "--dep googleapis-common-protos" in generate("--also=google/rpc", status=2)
    said = generate("-I", "vendor", "--also", "units", "--exclude", "*", status=2)
    assert "leaves no file" in said
    assert "does not exist" in generate("proto", "-Ivendor", "--also=units", status=2)


@pytest.mark.parametrize("root", ["", "acme/protos/"])
def test_a_distributions_files_are_named_as_they_import_each_other(root):
    install({root + name: text for name, text in VENDOR.items()})
    for prefix in {"units", f"{root}units"}:
        generate("--dep", "acme", "--also", prefix)
        assert modules("generated") == UNITS


def test_a_distribution_of_modules_alone():
    service = {"name": "Health", "method": []}
    install({"acme/h_pb2.py": module_of("health/v1/h.proto", service=[service])})
    generate("--dep", "acme", "--also", "health/v1", "--grpc")
    assert "HealthClient" in Path("generated/health/v1/h_grpc.py").read_text()


def test_a_distributions_file_is_found_by_its_package():
    said = generate("--also", "grpc/health/v1", status=2)
    assert "--dep grpcio-health-checking" in said
    text = module_of("grpc_health/v1/health.proto", package="grpc.health.v1")
    install({"grpc_health/v1/health_pb2.py": text})
    for prefix in ("grpc/health/v1", "grpc/health/v1/health.proto", "grpc_health"):
        generate("--dep", "acme", "--also", prefix)
        assert modules("generated") == ["grpc_health/v1/health_pb.py"]


def test_googles_common_protos():
    flags = ["--also", "google/rpc/error_details.proto", "--also", "google/longrunning"]
    generate("--dep", "googleapis-common-protos", *flags)
    # The distribution has this file under another name than its own.
    assert [m for m in modules("generated") if "longrunning" in m] == [
        "google/longrunning/operations_pb.py"
    ]
    data = error_details_pb2.ErrorInfo(reason="FULL").SerializeToString()
    with imported("generated") as module:
        details = module("google.rpc.error_details_pb")
        assert details.ErrorInfo.decode(data).reason == "FULL"


def test_targets_and_data_commands():
    write("vendor", VENDOR)
    write("proto", ORDER)
    settings = """
        [tool.protosmith]
        include = ["vendor"]
        targets = [{ out = "app" }, { out = "common", sources = [], also = ["units"] }]
    """
    write(".", {"pyproject.toml": settings, "money.binpb": b"\x08\x07"})
    generate()
    assert (modules("app"), modules("common")) == (["order_pb.py"], UNITS)
    words = ["convert", "money.binpb", "--to", "json", "--type", "Money"]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output
    assert "cents" in result.output


def test_load():
    write("vendor", VENDOR)
    assert (
        load([], include="vendor", also="units").message("p.Money")(cents=1).cents == 1
    )
