"""The awkward schemas of tests/cases, generated into a sub-package."""

import copy
import json
import math
import pickle

import pytest

from protosmith import Registry

from ..support import CASES, SCHEMAS, descriptor_set, google_class, ours
from . import helpers
from .helpers import generate, imported, tree, write

NAMES = sorted(path.name for path in CASES.iterdir())


def case(name):
    return ours(CASES / name / "proto")


def members(enum):
    return {name: int(member) for name, member in enum.__members__.items()}


@pytest.mark.parametrize("name", NAMES)
def test_samples_agree_with_google(name):
    root = CASES / name / "proto"
    generate(descriptor_set(root), "--out", "app/gen")
    samples = json.loads((CASES / name / "case.json").read_text("utf-8"))["samples"]
    with imported("app/gen") as module:
        registry = Registry.from_package(module())
        for sample in samples:
            data, oracle = bytes.fromhex(sample["hex"]), google_class(
                root, sample["type"]
            )
            message = registry.message(sample["type"]).decode(data)
            for twin in (pickle.loads(pickle.dumps(message)), copy.deepcopy(message)):
                assert twin == message
            expected = oracle.FromString(data).SerializeToString(deterministic=True)
            again = oracle.FromString(message.encode())
            assert again.SerializeToString(deterministic=True) == expected


@pytest.mark.slow
@pytest.mark.once
def test_every_case_imports_and_passes_the_checkers():
    for root in [*(CASES / name / "proto" for name in NAMES), SCHEMAS / "core"]:
        generate(root, "--out", f"app/{root.parent.name.replace('-', '_')}")
    write("app", {"__init__.py": ""})
    helpers.assert_black_leaves("app")
    helpers.import_each_first("app")
    assert helpers.mypy("app") == []
    assert helpers.pyright("app") == []


@pytest.mark.once
def test_bom_and_crlf_give_the_plain_twins_code():
    saved = (CASES / "bom-and-crlf/proto/memo.proto").read_bytes()
    write("plain", {"memo.proto": saved.decode("utf-8-sig").replace("\r", "") + "\n"})
    generate(CASES / "bom-and-crlf/proto", "--out", "a")
    generate("plain", "--out", "b")
    assert tree("a") == tree("b")


def test_enum_prefixes():
    registry = case("enum-prefix-stripping")
    assert list(members(registry.enum("prefixes.Size"))) == [
        *("UNSPECIFIED", "SIZE_720P", "SIZE_4K", "SIZE_None", "SIZE_if", "SIZE"),
        *("SIZEABLE", "OVERSIZE_LOAD", "SIZE_XL", "XXL", "OVERSIZE_XXL"),
    ]
    size = registry.enum("prefixes.Size")
    assert (size.SIZE_XL.proto_name, size.XXL.proto_name) == ("SIZE_SIZE_XL", "XXL")
    gear = registry.enum("prefixes.Gear")
    assert members(gear) == {"GEAR_PARK": 0, "PARK": 0, "DRIVE": 1}


def test_reserved_enum_members():
    column = case("enum-reserved-member-names").enum("enummembers.Column")
    assert [int(member) for member in column] == list(range(15))
    assert (column.name_.name, column.value_.value) == ("name_", 2)
    assert column.pb__members__.proto_name == "__members__"


def test_fields_keep_the_names_of_builtins_and_types():
    registry = case("field-shadows-type")
    point = registry.message("shadow.Point")(x=1)
    cell = registry.message("shadow.Cell")(int=1, list=[2], Point=point)
    cell.later_points.append(point)
    assert cell.decode(cell.encode()).later_points == [cell.Point]


def test_underscores_and_keywords():
    document = case("underscore-names").message("unders.Document")
    message = document(pb_id=1, pb__class__=3, meta=document.pb__Meta(pb__size=4))
    assert message.encode() == bytes.fromhex("0801 1803 a201020804")
    nested = case("keyword-type-names").message("kwtypes.lambda.yield")
    assert nested.__qualname__ == "lambda_.yield_"


def test_declared_defaults_agree_with_google():
    from protosmith._core.tables import table_of

    root = CASES / "proto2-defaults/proto"
    classes = {n: c for n, c in ours(root)._messages.items() if "google." not in n}
    assert classes
    for name, cls in classes.items():
        oracle = google_class(root, name)()
        for field in table_of(cls).fields:
            if field.singular and field.kind != "message":
                actual, expected = field.default, getattr(oracle, field.name)
                if isinstance(expected, float):
                    assert math.copysign(1, actual) == math.copysign(1, expected)
                    actual, expected = repr(actual), repr(expected)
                assert actual == expected
