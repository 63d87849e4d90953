"""Generated files among formatters, linters, documentation tools, git and other runs."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from protosmith_generator._output import locked

from ..support import ROOT
from .helpers import (
    SCRIPTS,
    commit,
    descriptors,
    generate,
    mypy,
    proto,
    run,
    tree,
    write,
)

once, slow = pytest.mark.once, pytest.mark.slow

SHOP = """
message Item {
  // The code on the shelf.
  string sku = 1;
}
message Order {
  // What was bought.
  repeated Item items = 1;
  map<string, int32> tags = 2;
  repeated google.protobuf.Timestamp moments_at_which_it_was_changed = 3;
  // How it was paid for.
  oneof payment { string card_number = 4; int32 cash_amount = 5; }
  Item first = 6;
}
message Coupon { option deprecated = true; }
enum Size { option deprecated = true; SIZE_S = 0; }
service Shop {
  rpc Old(Item) returns (Item) { option deprecated = true; }
  rpc New(Item) returns (Item);
}
"""
PROGRAM = """from generated.shop_pb import Item, Order
from generated.shop_view import OrderView

order = Order(items=[Item()], tags={"a": 1})
order.items.append(Item(sku="b"))
order.tags["b"] = len(order.encode())
view = OrderView(order)
print(view.first.sku.upper(), view.items[0].sku, "a" in view.tags, view.tags["a"])
for item in view.items:
    print(item.sku)
"""
COMMENTS = ["The code on the shelf.", "What was bought.", "How it was paid for."]
M = {"m.proto": {"message_type": [{"name": "M"}]}}


@pytest.fixture
def shop():
    write("proto", {"shop.proto": proto(SHOP, "google/protobuf/timestamp.proto")})
    write(".", {"pyproject.toml": "[tool.protosmith]\nviews = true\ngrpc = true\n"})
    generate()


def tool(line, **options):
    environment = os.environ | {"PYTHONPATH": f"{ROOT / 'runtime'}{os.pathsep}."}
    return run(sys.executable, "-m", *line.split(), env=environment, **options)


@once
@slow
def test_formatters_leave_the_output(shop):
    before = tree("generated")
    tool("ruff format --line-length 50 .")
    tool("ruff check --fix --unsafe-fixes --exit-zero --select ALL .")
    tool("isort --force-single-line-imports .")
    tool("black --line-length 120 .")
    assert tree("generated") == before


@once
@slow
def test_linters_find_nothing_false(shop):
    write(".", {"app.py": PROGRAM})
    tool("pylint --disable=missing-docstring --persistent=n app.py generated")
    tool(f"basedpyright --warnings --pythonpath {sys.executable} app.py generated")


@once
@slow
def test_checkers_flag_what_is_deprecated(shop):
    uses = """import grpc
from generated import shop_grpc, shop_pb
client = shop_grpc.ShopClient(grpc.insecure_channel(""))
client.New(shop_pb.Item())
client.Old(shop_pb.Item())
shop_pb.Coupon()
print(shop_pb.Size.S)
"""
    # For these modules alone, which keeps the cache of the others.
    settings = "[mypy]\n[mypy-uses,generated.*]\nenable_error_code = deprecated\n"
    write(".", {"uses.py": uses, "mypy.ini": settings})
    errors = mypy("--config-file=mypy.ini", "uses.py", "generated")
    assert [e.split(":")[:2] for e in errors] == [["uses.py", n] for n in "567"]
    assert all("deprecated" in error for error in errors)


HELP = """
import inspect, pickle, pydoc
from generated.tensorflow.core.framework.attr_value_pb import AttrValue
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef

fields = {"op": "`string op = 1;`", "constraint": "AttrConstraint constraint = 3;`"}
members = {"value": "`oneof value`", "i": "`int64 i = 3;`"}
for when in "before", "after":
    for cls, docs in (KernelDef, fields), (AttrValue, members):
        for name, doc in docs.items():
            assert inspect.getdoc(getattr(cls, name)).endswith(doc), (when, name)
        page = pydoc.render_doc(cls)
        assert all(doc in page for doc in docs.values()) and " object at " not in page
        assert pickle.loads(pickle.dumps(cls())) == cls()
"""


def test_help_shows_each_fields_comment_before_and_after_first_use():
    run(sys.executable, "-c", HELP, cwd=ROOT)


@slow
def test_sphinx_and_pdoc_show_each_fields_type_and_comment(shop):
    index = ".. automodule:: generated.shop_pb\n   :members:\n   :undoc-members:\n"
    write(
        "docs", {"conf.py": "extensions = ['sphinx.ext.autodoc']", "index.rst": index}
    )
    tool("sphinx -q -b text docs site")
    tool("pdoc --no-show-source -o site generated.shop_pb")
    html = Path("site/generated/shop_pb.html").read_text("utf-8")
    for page in Path("site/index.txt").read_text("utf-8"), re.sub("<.*?>", "", html):
        assert all(comment in page for comment in COMMENTS)
        assert (
            re.search(r"sku: str\s+The code", page) and "tags: dict[str, int]" in page
        )
        assert "protosmith._" not in page


@once
def test_a_licence_above_the_header_stays():
    licence = "# SPDX-License-Identifier: MIT\n#\n\n"
    write(".", {"set.pb": descriptors(M | {"x/gone.proto": {}})})
    generate("set.pb")
    write("generated", {p: licence + text for p, text in tree("generated").items()})
    generate("set.pb", "--check")
    write(".", {"set.pb": descriptors({"m.proto": {}})})
    assert "M: was removed" in generate("set.pb")
    generate("set.pb", "--out", "fresh")
    assert tree("generated") == {p: licence + t for p, t in tree("fresh").items()}


@once
@pytest.mark.parametrize("hook", [0, 1])
def test_the_hooks_fail_on_an_untracked_module(hook):
    entry = re.findall("entry: (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())[
        hook
    ]
    command = ["set.pb", *shlex.split(entry)[2:]]
    write(".", {"set.pb": descriptors(M), "generated/notes.txt": ""})
    commit()
    generate("set.pb")
    assert "m_pb.py" in generate(*command, status=1)
    run("git", "add", "*.py")
    write("generated", {"more notes.txt": ""})
    generate(*command)


@once
def test_what_a_killed_run_left_is_removed():
    write(".", {"set.pb": descriptors(M)})
    script = (
        "import os; from protosmith_generator._cli.main import main\n"
        "os.replace = lambda *_: os._exit(9)\n"
        "main(['generate', 'set.pb'])"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert any(name.startswith(".protosmith-") for name in os.listdir("generated"))
    generate("set.pb")
    assert sorted(os.listdir("generated")) == ["__init__.py", "m_pb.py"]


@once
@slow
def test_a_terminated_run_leaves_no_temporary_file():
    write(".", {"set.pb": descriptors(M)})
    script = (
        "import os, signal; from protosmith_generator._cli.main import main\n"
        "os.replace = lambda *_: signal.raise_signal(signal.SIGTERM)\n"
        "main(['generate', 'set.pb'])"
    )
    done = subprocess.run([sys.executable, "-c", script])
    assert done.returncode == 128 + signal.SIGTERM and tree("generated") == {}


@once
@slow
def test_runs_take_turns(project):
    write(".", {"set.pb": descriptors(M)})
    with locked([project / "generated"]):
        command = [SCRIPTS / "protosmith", "generate", "set.pb"]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
        run(*command, "--out", "other")
        assert not Path("generated").exists()
    said = sorted(process.communicate()[0].split(b": ")[1][:1] for process in runs)
    assert said == [b"0", b"1"] and tree("generated") == tree("other")


@once
@pytest.mark.parametrize(
    "encoding, line_end, cause",
    [("utf-16", "\n", "UTF-16"), ("utf-16-be", "\n", "UTF-16"), ("utf-8", "\r", "CR")],
)
def test_an_oddly_saved_import_is_named(encoding, line_end, cause):
    text = proto("// An order.\nmessage Order {}").replace("\n", line_end)
    write(".", {"lib/b.proto": text.encode(encoding), "a.proto": proto("", "b.proto")})
    said = generate("a.proto", "-I", "lib", status=2)
    assert "b.proto" in said and cause in said


@once
@slow
def test_a_diff_on_a_console_that_lacks_its_characters():
    write("proto", {"a.proto": proto("// 注文 is an order.\nmessage M {}")})
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [SCRIPTS / "protosmith", "generate", "--check"]
    done = subprocess.run(command, env=environment, capture_output=True)
    assert done.returncode == 1 and rb"\u6ce8\u6587 is an order." in done.stdout
