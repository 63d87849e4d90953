"""Both distributions, installed outside the checkout in each way that users install.

Compiling is most of the cost, so only the runtime's wheel gets the real flags.
"""

import re
import shutil
import sys
import zipfile
from email import message_from_bytes

import pytest

from ..support import NATIVE, ROOT
from .commands import QUICK, attempt, run
from .test_docs import examples, prepare

pytestmark = [pytest.mark.slow, pytest.mark.once]

NO_COMPILER = {"CC": "no-such-compiler"}
SAMPLE = ROOT / "tests/release/format_1"
SCHEMAS = {
    "order.proto": """
        syntax = "proto3";
        package shop;
        import "google/protobuf/timestamp.proto";
        import "shop/unused.proto";
        message Order { string id = 1; google.protobuf.Timestamp placed = 2; }
        service Orders { rpc Place(Order) returns (Order); }
    """,
    "unused.proto": 'syntax = "proto3"; import "shop/further.proto";',
    "further.proto": 'syntax = "proto3"; message Further {}',
}
PROGRAM = """
import protosmith, protosmith.reflect, protosmith.stream, protosmith.tfrecord
from myapp.gen.shop.order_pb import Order
from myapp.gen.shop.order_view import OrderView

order = Order.from_json('{"id": "7", "placed": "2001-02-03T04:05:06Z"}')
assert Order.decode(order.encode()).placed.to_datetime().year == 2001
assert Order.from_text(order.to_text()) == Order.from_dict(order.to_dict()) == order
assert protosmith.freeze(OrderView(order)).placed.seconds == order.placed.seconds
assert len(protosmith.diff(order, Order())) == 2
protosmith.tfrecord.write("orders.tfrecord.gz", [order])
assert list(protosmith.tfrecord.read("orders.tfrecord.gz", Order)) == [order]
print(protosmith.ENGINE, protosmith.__file__)
"""


def install_into(folder, *arguments, **variables):
    """With nothing else, and from nothing but this machine's files."""
    alone = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-index"]
    pip = [sys.executable, "-m", "pip", "install", "--target", folder]
    run(*pip, *alone, *arguments, **variables)
    return folder


class Environment:
    def __init__(self, folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.folder = folder
        self.python = folder / "bin/python"
        self.protosmith = folder / "bin/protosmith"

    def pip(self, *arguments, **variables):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        return run(*pip, *arguments, **variables)


def check_program(project, engine, place, *python, **variables):
    said = run(*python, "-c", PROGRAM, cwd=project, **variables)
    assert said.startswith(f"{engine} {place}")


def build(source, folder, **variables):
    """The wheel is built from the sdist, which shows that the sdist is whole."""
    command = [sys.executable, "-m", "build", "--no-isolation", "-o", folder, source]
    run(*command, **variables)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


@pytest.fixture(scope="module")
def full(repository, tmp_path_factory):
    return build(repository, tmp_path_factory.mktemp("full"), **QUICK)


@pytest.fixture(scope="module")
def runtime(repository, tmp_path_factory):
    return build(repository / "runtime", tmp_path_factory.mktemp("runtime"))


@pytest.fixture(scope="module")
def tool(full, tmp_path_factory):
    """The full distribution, with only what it declares that it needs."""
    environment = Environment(tmp_path_factory.mktemp("an environment"))
    pins = ["-c", ROOT / "requirements-dev.txt"]
    environment.pip("install", "--no-compile", *pins, full["wheel"])
    return environment


@pytest.fixture(scope="module")
def project(tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "proto/shop").mkdir(parents=True)
    for name, text in SCHEMAS.items():
        (folder / "proto/shop" / name).write_text(text)
    options = ["--out", "myapp/gen", "--views", "--grpc"]
    said = run(tool.protosmith, "generate", "proto", *options, cwd=folder)
    assert "native engine" not in said and "both installed" not in said
    return folder


def test_the_full_distribution_generates_converts_and_runs(tool, project):
    check_program(project, "native", tool.folder, tool.python)
    imports = "import myapp.gen.shop.order_grpc, protosmith._tensorflow_classes"
    run(tool.python, "-c", imports, cwd=project)
    assert re.fullmatch(r".* \(native engine\)\n", run(tool.protosmith, "--version"))
    (project / "order.json").write_text('{"id": "7"}')
    convert = ["convert", "order.json", "--type", "Order", "--to", "text"]
    assert run(tool.python, "-m", "protosmith", *convert, cwd=project) == 'id: "7"\n'


def test_the_full_distribution_from_git_with_no_compiler(
    repository, tool, project, tmp_path
):
    source = f"git+{repository.as_uri()}"
    site = install_into(tmp_path / "site", "--no-compile", source, **NO_COMPILER)
    path = {"PYTHONPATH": str(site)}
    check_program(project, "python", site, tool.python, **path)
    assert "(python engine)" in run(tool.protosmith, "--version", **path)
    generate = [tool.protosmith, "generate", "--out", tmp_path / "out"]
    assert "native engine is missing" in run(*generate, cwd=project, **path)


@pytest.mark.parametrize(("way", "engine"), [("git", "native"), ("sdist", "python")])
def test_the_runtime_needs_only_the_standard_library(
    way, engine, repository, runtime, project, tmp_path
):
    sources = runtime | {"git": f"git+{repository.as_uri()}#subdirectory=runtime"}
    compiler = QUICK if engine == "native" else NO_COMPILER
    install_into(tmp_path, "--no-compile", sources[way], **compiler)
    python = [sys.executable, "-S"]
    check_program(project, engine, tmp_path, *python, PYTHONPATH=str(tmp_path))


def test_the_runtime_from_its_folder_says_what_it_lacks(repository, project, tmp_path):
    alone = Environment(tmp_path)
    alone.pip("install", "--no-compile", repository / "runtime", **NO_COMPILER)
    installed = [path.name for path in tmp_path.rglob("*.dist-info")]
    assert [name.partition("-")[0] for name in installed] == ["protosmith_runtime"]
    assert not alone.protosmith.exists()
    check_program(project, "python", tmp_path, alone.python)

    for module in ("generator", "_tensorflow_classes"):
        done = attempt(alone.python, "-c", f"import protosmith.{module}")
        assert "ModuleNotFoundError: protosmith-runtime has no" in done.stderr
        assert "pip install ." in done.stderr
    done = attempt(alone.python, "-m", "protosmith", "generate")
    assert done.returncode and "Traceback" not in done.stderr
    assert "protosmith-runtime has no" in done.stderr


def test_the_runtime_lives_beside_old_tools(runtime, tmp_path):
    old = Environment(tmp_path)
    old.pip(
        "install",
        "--no-compile",
        f"{runtime['wheel']}[pb2]",
        "black==25.*",
        "protobuf==4.*",
    )
    readme = "\n".join(examples(ROOT / "README.md"))
    to_google = """
from protosmith import pb2
from protosmith.wkt import Duration
assert pb2.to_pb2(Duration(seconds=3)).SerializeToString() == b"\\x08\\x03"
"""
    program = [old.python, "-B", "-c", readme + to_google]
    prepare(ROOT / "README.md", tmp_path / "project")
    run(*program, cwd=tmp_path / "project", PROTOSMITH_ENGINE="native")


def test_the_runtime_is_under_3_megabytes(runtime, tmp_path):
    """Without bytecode, whose size depends on the version of Python and on the path."""
    files = list(install_into(tmp_path, "--no-compile", runtime["wheel"]).rglob("*"))
    assert ".so" in {path.suffix for path in files}
    assert sum(path.stat().st_size for path in files if path.is_file()) < 3_000_000


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    about = {n.partition("/")[2]: files.pop(n) for n in list(files) if "-info/" in n}
    # The two engines were compiled with different flags.
    files = {name: name.endswith(".so") or data for name, data in files.items()}
    return files, message_from_bytes(about["METADATA"])


def test_the_full_wheel_holds_the_runtime_and_neither_names_the_other(full, runtime):
    all_files, about_all = contents(full["wheel"])
    files, about = contents(runtime["wheel"])
    assert "protosmith/py.typed" in files
    assert {name for name, _ in files.items() - all_files.items()} == {
        "protosmith/_cli.py",
        "protosmith/_tensorflow_classes.py",
        "protosmith/generator.py",
    }
    added = {name.split("/")[1] for name in all_files.keys() - files.keys()}
    assert added == {"_cli", "_tensorflow_classes", "generator", "templates"}

    assert about["Version"] == about_all["Version"]
    needs, all_needs = (set(a.get_all("Requires-Dist")) for a in (about, about_all))
    assert needs < all_needs
    assert all("extra ==" in need for need in needs)
    assert not any("protosmith" in need for need in all_needs)


def test_the_commands_notice_both_distributions(full, runtime, tool, project, tmp_path):
    site = tmp_path / "site"
    for wheel in (full["wheel"], runtime["wheel"]):
        shutil.unpack_archive(wheel, site, "zip")
    for arguments in (["--version"], ["generate", "--out", tmp_path / "out"]):
        done = attempt(tool.protosmith, *arguments, cwd=project, PYTHONPATH=str(site))
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("pip uninstall protosmith protosmith-runtime") == 1


FROZEN = """
import importlib, importlib.util, pickle, sys
import depot_api.depot.parcel_pb

path, wanted, unwanted = sys.argv[1:]
with open(path, "rb") as file:
    assert pickle.load(file)["view"].price == 0
for name in wanted.split():
    importlib.import_module(name)
assert not any(map(importlib.util.find_spec, unwanted.split()))
"""


def test_a_frozen_program_has_all_that_it_uses_and_no_more(full, project, tmp_path):
    """PyInstaller runs in this environment, where it could find every neighbour."""
    site = tmp_path / "site"
    shutil.unpack_archive(full["wheel"], site, "zip")
    (tmp_path / "app.py").write_text(PROGRAM + FROZEN)
    freeze = [
        sys.executable,
        "-m",
        "PyInstaller",
        "-p",
        project,
        "-p",
        SAMPLE,
        "app.py",
    ]
    run(*freeze, cwd=tmp_path, PYTHONPATH=str(site))

    c_source = "".join(path.read_text("utf-8") for path in NATIVE.rglob("*.c"))
    wanted = re.findall(r'PyImport_ImportModule\("(.*?)"', c_source)
    wanted.append("myapp.gen.shop.further_view")
    unwanted = "fsspec google grpc numpy pyarrow pydantic protosmith.generator"
    arguments = SAMPLE / "protocol_5.pickle", " ".join(wanted), unwanted
    for engine, variables in ("native", {}), (
        "python",
        {"PROTOSMITH_ENGINE": "python"},
    ):
        said = run(tmp_path / "dist/app/app", *arguments, cwd=tmp_path, **variables)
        assert said.startswith(f"{engine} {tmp_path / 'dist'}")
