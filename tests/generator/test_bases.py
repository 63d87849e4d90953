"""The setting `bases`: what is generated, what a message gains, and what is refused."""

import copy
import inspect
import pickle
import sys
import typing
from pathlib import Path

import pytest

import protosmith
from protosmith import generator
from protosmith_generator._render import size

from .helpers import (
    assert_black_leaves,
    descriptors,
    generate,
    imported,
    mypy,
    proto,
    pyright,
    run,
    tree,
    write,
)

SHOP = """
message Order {
  message Line { int32 count = 1; }
  string id = 1;
  repeated Line lines = 2;
  oneof payment { string card = 3; }
}
message Batch { string id = 1; map<string, Order> orders = 2; }
"""
METHODS = """
from __future__ import annotations
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from generated.shop_pb import Batch, Order

class Named:
    if not TYPE_CHECKING:
        __slots__ = ()
    id: str

    @property
    def title(self) -> str:
        return self.id.upper()

    @title.setter
    def title(self, value: str) -> None:
        self.id = value.lower()

    def __str__(self) -> str:
        return f"#{self.id}"

class Outer:
    class Totals:
        if not TYPE_CHECKING:
            __slots__ = ()
        lines: list[Order.Line]

        def total(self) -> int:
            return sum(line.count for line in self.lines)

        def add(self, count: int) -> None:
            from generated.shop_pb import Order

            self.lines = [*self.lines, Order.Line(count=count)]
"""
BASES = {
    "shop.Order": ["methods:Outer.Totals", "methods.Named"],
    "shop.Batch": ["methods.Named"],
}


@pytest.fixture(autouse=True)
def importable(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    aside = {n: m for n, m in sys.modules.items() if n.split(".")[0] == "generated"}
    for name in aside:
        del sys.modules[name]
    yield
    for name in [n for n in sys.modules if n.split(".")[0] in ("generated", "methods")]:
        del sys.modules[name]
    sys.modules.update(aside)


def make_shop(**options):
    write(".", {"proto/shop.proto": proto(SHOP, package="shop"), "methods.py": METHODS})
    generator.generate("proto", out="generated", bases=BASES, **options)


def small(bases, *names, **options):
    """Generate `a.b.M`, which has a field and a nested type, and more by name."""
    field = {"name": "id", "number": 1, "type": 9, "label": 1}
    first = {"name": "M", "field": [field], "nested_type": [{"name": "Inner"}]}
    messages = [first, *({"name": name} for name in names)]
    file = {"package": "a.b", "syntax": "proto3", "message_type": messages}
    write(".", {"set.binpb": descriptors({"m.proto": file})})
    return generator.generate("set.binpb", out="out", bases=bases, **options)


def classes(*names):
    return "".join(f"class {name}: __slots__ = ()\n" for name in names)


def test_children_have_the_methods_however_they_were_made():
    make_shop()
    from generated.shop_pb import Batch, Order

    batch = Batch(orders={"k": Order(id="a", lines=[Order.Line(count=2)])})
    for made in (
        Batch.decode(batch.encode()),
        Batch.decode(batch.encode()).clone(),
        copy.deepcopy(batch),
        pickle.loads(pickle.dumps(batch)),
        Batch.from_json(batch.to_json()),
        Batch.from_text(batch.to_text()),
        Batch.from_dict(batch.to_dict()),
    ):
        assert made == batch
        order = made.orders["k"]
        order.add(3)
        order.title = "B"
        assert (order.total(), order.title, f"{order}") == (5, "B", "#b")
        assert Batch.decode(made.encode()).orders["k"].total() == 5


def test_tools_see_the_schema_alone():
    make_shop(views=True)
    from generated.shop_pb import Order
    from generated.shop_view import OrderView

    hints = typing.get_type_hints(Order)
    assert hints.keys() == {"id", "lines", "payment", "card"}
    assert hints["lines"] == list[Order.Line]
    assert inspect.signature(Order).parameters.keys() == hints.keys()
    assert vars(Order(id="a")) == {"id": "a", "lines": [], "card": None}
    assert repr(Order(id="a")) == "Order(id='a')"
    assert not hasattr(OrderView(Order()), "add")
    with pytest.raises(AttributeError):
        Order().other = 1

    class Mine(Order):
        def total(self):
            return super().total() + 1

    assert Mine.decode(Order(lines=[Order.Line(count=2)]).encode()).total() == 3


def test_narrower_keys_come_first_and_a_base_counts_once():
    write(".", {"methods.py": classes("All", "Package", "Own", "Nested")})
    bases = {
        "*": ["methods.All"],
        "a.*": ["methods.Package", "methods:All"],
        "a.b.M.*": "methods.Nested",
        "a.b.M": ["methods.Own", "methods.Own"],
    }
    small(bases, "MM")
    with imported("out") as module:
        found = {
            name: [base.__name__ for base in cls.__bases__[:-1]]
            for name, cls in module("m_pb")._FILE.messages.items()
        }
    assert found == {
        "a.b.M": ["Own", "Package", "All"],
        "a.b.M.Inner": ["Nested", "Package", "All"],
        "a.b.MM": ["Package", "All"],
    }


@pytest.mark.parametrize("oversized", [False, True])
def test_names_may_clash_and_black_has_nothing_to_change(oversized, monkeypatch):
    if oversized:
        monkeypatch.setattr(size, "_MOST_NODES", 0)
    names = ["M", "_M", "__M", "pb", "FILE", "error", "type", "bases", "Ü", "L" * 90]
    nested = "class Outer:\n    class M: __slots__ = ()\n"
    write(".", {"methods.py": classes(*names) + nested})
    bases = [*(f"methods.{name}" for name in names), "methods:Outer.M"]
    small({"*": bases}, "type", "Exception", "ImportError", "TypeError", "methods")
    assert_black_leaves("out")
    with imported("out") as module:
        for cls in module("m_pb")._FILE.messages.values():
            assert [b.__qualname__ for b in cls.__bases__[:-1]] == [*names, "Outer.M"]


SLOTS = "\n    __slots__ = ()"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("class B: pass", "it needs `__slots__ = ()`"),
        ("class B: __slots__ = ('x',)", "it needs `__slots__ = ()`"),
        ("class P: pass\nclass B(P):" + SLOTS, "its parent methods.P needs `__slots__"),
        ("class B(dict):" + SLOTS, "its parent builtins.dict needs"),
        ("class B(abc.ABC):" + SLOTS, "must be a plain class"),
        ("class B(typing.Protocol):" + SLOTS, "must be a plain class"),
        ("from protosmith.wkt import Empty as B", "must be a plain class"),
        ("def B(): pass", "must be a plain class"),
        (f"class B:{SLOTS}\n    id: str = ''", "defines id, and a base may not"),
        (f"class B:{SLOTS}\n    Inner = 1", "defines Inner, and a base may not"),
        (f"class B:{SLOTS}\n    def encode(self): ...", "a method of Message"),
        (f"class B:{SLOTS}\n    _unknown = 1", "a method of Message"),
        (f"class B:{SLOTS}\n    _declaration = 1", "a method of Message"),
        (f"class B:{SLOTS}\n    def __eq__(s, o): ...", "defines __eq__, and a base"),
        (f"class B:{SLOTS}\n    x = functools.cached_property(id)", "cached_property"),
        (
            f"class P:{SLOTS}\n    def __len__(s): ...\nclass B(P):{SLOTS}",
            "its parent methods.P defines __len__",
        ),
    ],
)
def test_a_base_that_breaks_a_rule_is_named(source, error):
    write(".", {"methods.py": f"import abc, functools, typing\n{source}\n"})
    small({"a.b.M": ["methods.B"]})
    with imported("out") as module, pytest.raises(TypeError) as caught:
        module("m_pb")
    assert error in str(caught.value) and "methods.B" in str(caught.value)


@pytest.mark.parametrize(
    ("second", "error"), [("Child", "before its own parent"), ("Same", "two names")]
)
def test_bases_that_python_cannot_order(second, error):
    write(".", {"methods.py": classes("B", "Child(B)") + "Same = B\n"})
    small({"a.b.M": ["methods.B", f"methods.{second}"]})
    with imported("out") as module, pytest.raises(TypeError, match=error):
        module("m_pb")


@pytest.mark.parametrize("name", ["nowhere.B", "methods.C", "methods:B.C"])
def test_a_name_that_cannot_be_imported_names_its_setting(name):
    write(".", {"methods.py": classes("B")})
    small({"a.*": [name]})
    assert "methods" not in sys.modules
    with imported("out") as module, pytest.raises(ImportError) as caught:
        module("m_pb")
    assert str(caught.value).startswith(f"bases 'a.*' names {name}, which cannot be")


def test_load_takes_bases():
    write(".", {"methods.py": classes("B")})
    small({})
    cls = generator.load("set.binpb", bases={"a.*": "methods.B"}).message("a.b.M")
    assert isinstance(cls(), sys.modules["methods"].B)
    with pytest.raises(protosmith.Error, match="matches no message"):
        generator.load("set.binpb", bases={"a.b.N": "methods.B"})


@pytest.mark.no_engine
@pytest.mark.parametrize(
    ("key", "error"),
    [
        ("a.b.M.Iner", "did you mean 'a.b.M.Inner'"),
        ("Inner", "did you mean 'a.b.M.Inner'"),
        ("a.bb.*", "did you mean 'a.b.*'"),
        ("a.b", "is a package; write 'a.b.*'"),
        ('"\nimport os', "matches no message"),
    ],
)
def test_a_key_that_matches_nothing(key, error):
    with pytest.raises(protosmith.Error) as caught:
        small({key: ["methods.B"]})
    assert error in str(caught.value)
    assert not Path("out/m_pb.py").exists()


@pytest.mark.no_engine
def test_a_lost_base_breaks_callers():
    small({"a.b.M": ["methods.A", "methods:B.C"]})
    assert small({"a.b.M": ["methods:B.C", "methods.A", "x.D"]}).broken == []
    changes = small({"a.b.M": ["x.D"]}).broken + small({}).broken
    assert [(str(change), change.breaks_data) for change in changes] == [
        (f"m.proto: a.b.M: lost its base {name}", False)
        for name in ("methods.B.C", "methods.A", "x.D")
    ]


TWO = {
    "proto/a/a.proto": proto("message A {}", package="a"),
    "proto/b/b.proto": proto("message B { a.A a = 1; }", "a/a.proto", package="b"),
}


def settle(key, rest=""):
    table = f'[tool.protosmith.bases]\n"{key}" = ["methods.Base"]\n'
    write(".", {"pyproject.toml": table + rest})


@pytest.mark.slow
@pytest.mark.no_engine
@pytest.mark.parametrize("part", ["--only a", "--exclude b", "proto/a/a.proto"])
def test_a_run_on_a_part_knows_the_keys_of_the_rest(part):
    write(".", TWO)
    generate("--out", "plain")
    settle("b.B")
    generate(*part.split())
    assert tree("generated")["a/a_pb.py"] == tree("plain")["a/a_pb.py"]
    settle("b.C")
    assert "matches no message" in generate(*part.split(), status=2)


@pytest.mark.slow
@pytest.mark.no_engine
def test_targets_and_shared_packages():
    targets = """
[[tool.protosmith.targets]]
out = "common"
only = ["a"]
[[tool.protosmith.targets]]
out = "app"
only = ["b"]
extern = ["a=common"]
"""
    write(".", TWO)
    settle("a.A", targets)
    generate()
    generate("--out", "app")
    assert "_Base" in tree("common")["a/a_pb.py"]
    assert "_Base" not in tree("app")["b/b_pb.py"]
    settle("b.BB", targets)
    assert "did you mean 'b.B'" in generate(status=2)
    settle("b.B", targets + 'bases = { "a.A" = ["methods.Base"] }')
    assert "imported from common" in generate(status=2)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["methods", "generated.shop_pb"])
def test_either_module_may_be_imported_first(first):
    make_shop()
    use = "from generated.shop_pb import Order; o = Order(); o.add(2); print(o.total())"
    assert run(sys.executable, "-c", f"import {first}; {use}") == "2\n"


USE = """
from typing import assert_type
from generated.shop_pb import Batch, Order
from methods import Named

batch = Batch.decode(b"")
assert_type(batch.orders["k"].total(), int)
assert_type(Order(id="a").title, str)
named: list[Named] = [batch, Order()]
batch.total()
"""


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize(
    ("checker", "oversized"),
    [(mypy, False), (mypy, True), (pyright, False), (pyright, True)],
)
def test_checkers_type_the_methods(checker, oversized, monkeypatch):
    if oversized:
        monkeypatch.setattr(size, "_MOST_NODES", 0)
    make_shop(views=True)
    write(".", {"use.py": USE})
    [error] = checker("use.py", "methods.py", "generated")
    assert "use.py:10" in error and "total" in error


MAPPED = """
from __future__ import annotations
from typing import TYPE_CHECKING
from uuid import UUID
import protosmith

class Keyed:
    if not TYPE_CHECKING:
        __slots__ = ()
    id: UUID | None

    def renumbered(self, number: int) -> bytes:
        self.id = UUID(int=number)
        assert isinstance(self, protosmith.Message)
        return self.encode()
"""


def make_mapped():
    write(".", {"proto/shop.proto": proto(SHOP, package="shop"), "methods.py": MAPPED})
    types, bases = {"shop.Order.id": "uuid.UUID"}, {"shop.Order": "methods.Keyed"}
    generator.generate("proto", out="generated", types=types, bases=bases)


def test_a_base_writes_a_field_of_the_users_type():
    make_mapped()
    assert_black_leaves("generated")
    from generated.shop_pb import Order

    assert Order.decode(Order().renumbered(7)).id.int == 7


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("checker", [mypy, pyright])
def test_checkers_accept_a_base_with_the_users_type(checker):
    make_mapped()
    assert checker("methods.py", "generated") == []
