"""Parts of one tree, several outputs, and the generator as a function."""

import ntpath
import shutil
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

import protosmith
from protosmith import generator
from protosmith_generator import _paths
from protosmith_generator._input import Selection
from protosmith_generator._input.roots import schemas_under

from .helpers import SCRIPTS, commit, descriptors, generate, proto, run, tree, write
from .test_dependencies import modules

pytestmark = pytest.mark.once
slow = pytest.mark.slow

SETTINGS = """
[tool.protosmith]
deps = ["googleapis-common-protos", "protovalidate"]
extern = ["common=shared.gen"]
grpc = true

[[tool.protosmith.targets]]
only = ["orders"]
out = "services/orders/gen"

[[tool.protosmith.targets]]
only = ["billing"]
exclude = ["**/*_test.proto"]
out = "services/billing/gen"

[[tool.protosmith.targets]]
only = ["common"]
extern = []
out = "libs/src/shared/gen"
"""
API, RULES = "google/api/annotations.proto", "buf/validate/validate.proto"
PRICE = """message Price {
  google.type.Money amount = 1;
  string sku = 2 [(buf.validate.field).string.min_len = 1];
}"""
ORDERS = """message Order { common.Price price = 1; int64 count = 2; }
service Orders {
  rpc Get(Order) returns (Order) { option (google.api.http).get = "/orders"; }
}"""
INVOICE = """message Invoice {
  common.Price price = 1 [(buf.validate.field).required = true];
  google.type.Money tax = 3;
}"""
MONEY = "google/type/money.proto"
SCHEMAS = {
    "common/price.proto": proto(PRICE, MONEY, RULES, package="common"),
    "orders/order.proto": proto(ORDERS, "common/price.proto", API, package="orders"),
    "billing/invoice.proto": proto(
        INVOICE, "common/price.proto", MONEY, RULES, package="billing"
    ),
    "billing/invoice_test.proto": "not even a schema",
}
PROGRAM = """
import sys
sys.path += ["services", "libs/src"]
from billing.gen.billing.invoice_pb import Invoice
from orders.gen.orders.order_pb import Order
from protosmith import validation
from shared.gen.common.price_pb import Price
from shared.gen.google.type.money_pb import Money

sent = Order(price=Price(amount=Money(units=3))).encode()
price = Order.decode(sent).price
invoice = Invoice(price=price, tax=price.amount)
assert Invoice.decode(sent).price == price
print(invoice.tax.units, *(v.rule_id for v in validation.violations(invoice)))
"""


@slow
def test_a_monorepo_from_one_pyproject():
    write(".", {"pyproject.toml": SETTINGS})
    write("proto", SCHEMAS)
    assert "warning" not in generate()
    assert modules("services/billing/gen") == ["billing/invoice_pb.py"]
    assert modules("services/orders/gen") == [
        "google/api/annotations_pb.py",
        "google/api/http_pb.py",
        "orders/order_pb.py",
    ]
    assert run(sys.executable, "-c", PROGRAM) == "3 string.min_len\n"
    write(".", {"order.pb": b"\x10\x02"})
    convert = ["convert", "order.pb", "--type", "Order", "--to", "text"]
    assert run(SCRIPTS / "protosmith", *convert) == "count: 2\n"
    commit()

    before = tree("services") | tree("libs")
    broken = SCHEMAS["orders/order.proto"].replace("int64 count", "string count")
    noted = SCHEMAS["common/price.proto"].replace("message", "// A price.\nmessage")
    write("proto", {"orders/order.proto": broken, "common/price.proto": noted})
    generate("--fail-on-breaking", status=1)
    assert tree("services") | tree("libs") == before
    generate()
    run("git", "checkout", "-q", "-b", "topic")
    commit()
    said = generate("--check", "--fail-on-breaking", "--against", "main", status=1)
    assert "orders.Order.count: changed from int64 to string" in said
    assert said.count("is up to date") == 3


@pytest.mark.parametrize(
    "selection, taken",
    [
        (Selection(only=["a"]), "a/x a/b/x"),
        (Selection(only=["./a/b/", "x.proto"]), "x a/b/x"),
        (Selection(only=[".\\a\\b\\"]), "a/b/x"),
        (Selection(only=["a//b/../x.proto"]), "a/x"),
        (Selection(exclude=["**\\b\\*.proto", ".\\ab"]), "x a/x"),
        (Selection(exclude=["a"]), "x ab/x"),
        (Selection(exclude=["a/**"]), "x ab/x"),
        (Selection(exclude=["**/b"]), "x a/x ab/x"),
        (Selection(exclude=["**/x.proto"]), ""),
        (Selection(exclude=["x.proto"]), "a/x a/b/x ab/x"),
        (Selection(only=["a"], exclude=["*/b/"]), "a/x"),
    ],
)
def test_selections(selection, taken):
    names = ["x", "a/x", "a/b/x", "ab/x"]
    assert [name for name in names if selection.takes(f"{name}.proto")] == taken.split()


@pytest.mark.parametrize(
    "path, root, expected",
    [
        ("C:/Work/Proto/a/x.proto", "c:/work/proto", "a/x.proto"),
        ("C:/work/x.proto", "C:/", "work/x.proto"),
        ("//host/share/a/x.proto", "//HOST/share", "a/x.proto"),
        ("C:/work/protos/x.proto", "C:/work/proto", None),
        ("D:/work/x.proto", "C:/work", None),
    ],
)
def test_names_under_a_root_on_windows(monkeypatch, path, root, expected):
    monkeypatch.setattr(_paths, "os", SimpleNamespace(path=ntpath))
    pair = PureWindowsPath(path), PureWindowsPath(root)
    assert (_paths.name_under(*pair) if _paths.is_under(*pair) else None) == expected


FILES = {
    "a/a.proto": {"dependency": ["lib/lib.proto"]},
    "b/b.proto": {"message_type": [{"name": "B"}]},
    "lib/lib.proto": {},
}


@pytest.mark.parametrize("flags", [["--only", "a"], ["--exclude", "[bl]*"]])
@pytest.mark.parametrize("source", ["set.pb", pytest.param("proto", marks=slow)])
def test_a_selection_takes_its_imports_and_removes_the_rest(source, flags):
    write(".", {"set.pb": descriptors(FILES)})
    write("proto", {n: proto("", *f.get("dependency", ())) for n, f in FILES.items()})
    generate(source)
    assert "left over" in generate(source, *flags, "--check", status=1)
    assert "Changes" not in generate(source, *flags)
    assert modules("generated") == ["a/a_pb.py", "lib/lib_pb.py"]
    generate(source, *flags, "--check")


TWO = "".join(
    f'[[tool.protosmith.targets]]\nout = "{name}"\nonly = ["{name}"]\n' for name in "ab"
)


def test_flags_over_targets():
    write(".", {"pyproject.toml": TWO, "set.pb": descriptors(FILES)})
    generate("-", "--views", input=descriptors(FILES))
    assert modules("b") == ["b/b_pb.py"] and "b/b_view.py" in tree("b")
    assert generate("set.pb", "--out", "b").startswith("1 schema -> b:")
    assert generate("set.pb", "--out", "other").startswith("3 schemas -> other:")


@pytest.mark.parametrize(
    "settings, flags, complaint",
    [
        ("", ["--only", "libs"], "--only libs matches no file; did you mean 'lib'?"),
        ("", ["--only", "proto/elsewhere"], "as imports spell them, such as a/a.proto"),
        ("", ["--exclude", "*"], "leaves no file"),
        (TWO, ["--only", "lib"], "say with --out which target"),
        (TWO.replace('["b"]', '["c"]'), [], "for b: --only c matches no file"),
        (TWO.replace('= "b"', '= "a"'), [], "two targets have the same out"),
        (TWO + "dep = []", [], "target 2 of [[tool.protosmith.targets]] has no key"),
        ("[tool.protosmith.targets]", [], "under [[tool.protosmith.targets]]"),
    ],
)
def test_mistakes_write_nothing(settings, flags, complaint):
    write(".", {"pyproject.toml": settings, "set.pb": descriptors(FILES)})
    assert complaint in generate("set.pb", *flags, status=2)
    assert list(tree(".")) == ["pyproject.toml", "set.pb"]


def test_installed_schemas_are_no_sources(project):
    folders = ["api", "env", "web/node_modules/x", "conda", ".git"]
    write(".", {f"{folder}/a.proto": "" for folder in folders})
    write(".", {"env/pyvenv.cfg": "", "conda/conda-meta/history": ""})
    assert list(schemas_under(project)) == [project / "api/a.proto"]


def test_output_at_the_top_of_a_project():
    files = {
        "a.proto": {"dependency": ["shop/v1/b.proto"]},
        "shop/v1/b.proto": {"dependency": ["google/type/c.proto"]},
        "google/type/c.proto": {},
    }
    write(".", {"set.pb": descriptors(files)})
    generate("set.pb", "--out", ".")
    generate("set.pb", "--out", ".", "--check")
    code = "import sys; sys.path.insert(0, ''); import a_pb, google.protobuf"
    run(sys.executable, "-c", code)
    write(".", {"set.pb": descriptors({"json/a.proto": {}})})
    assert "hide Python's package json" in generate("set.pb", "--out", ".", status=2)


def test_the_function(project, capfd):
    def call(files, **options):
        write(".", {"set.pb": descriptors(files)})
        return generator.generate("set.pb", out="gen", **options)

    field = {"name": "f", "number": 1, "type": "TYPE_BOOL"}
    first = {
        "a.proto": {"message_type": [{"name": "M", "field": [field]}]},
        "b.proto": {},
    }
    names = ["__init__.py", "a_pb.py", "b_pb.py"]
    assert call(first).written == [project / "gen" / name for name in names]
    assert call(first, check=True) == generator.Result([], [], [], [], True)
    second = {"a.proto": {"message_type": [{"name": "M"}]}}
    refused = call(second, fail_on_breaking=True)
    assert (refused.ok, refused.written, refused.removed) == (False, [], [])
    assert [(c.subject, c.breaks_data) for c in refused.broken] == [("M.f", True)]
    assert not call(second, check=True).ok and list(tree("gen")) == names
    done = call(second, extern={"x": "y"})
    assert done.ok and done.removed == [project / "gen/b_pb.py"]
    assert done.broken == refused.broken and "matches no file" in done.warnings[0]
    with pytest.raises(protosmith.Error, match="matches no file"):
        call(second, only="nothing")
    assert capfd.readouterr() == ("", "")


@slow
def test_the_function_in_the_manuals_build_hook():
    manual = Path(__file__).parents[2].joinpath("docs/generating.md").read_text("utf-8")
    hook = "# hatch_build.py" + manual.split("# hatch_build.py")[1].split("```")[0]
    settings = (
        '[project]\nname = "shop"\nversion = "1"\n[tool.hatch.build.hooks.custom]\n'
    )
    write(".", {"hatch_build.py": hook, "pyproject.toml": settings})
    write(".", {"shop/__init__.py": "", ".gitignore": "/shop/gen\n"})
    write("proto", {"a.proto": proto("message A { google.type.Money m = 1; }", MONEY)})
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel")
    shutil.unpack_archive(next(Path("dist").iterdir()), "site", "zip")
    assert modules("site/shop/gen") == ["a_pb.py", "google/type/money_pb.py"]


@slow
def test_python_dash_m():
    said = run(sys.executable, "-m", "protosmith", "generate", "--help")
    assert said.startswith("Usage: protosmith generate")
