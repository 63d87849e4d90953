"""Both distributions, installed outside the checkout in each way that users install.

Compiling is most of the cost, so only the runtime's wheel gets the real flags.
"""

import json
import re
import shutil
import sys
import sysconfig
import tomllib
import zipfile
from email import message_from_bytes

import pytest

import protosmith

from ..support import NATIVE, ROOT
from .commands import QUICK, attempt, run
from .environments import UV, Environment, build, sdist_of
from .test_docs import examples, prepare

pytestmark = [pytest.mark.slow, pytest.mark.once]
exhaustive = pytest.mark.exhaustive
each_installer = pytest.mark.parametrize("installer", ["pip", "uv"])

FULL, RUNTIME = "protosmith", "protosmith-runtime"
COMBINATIONS = {"full": [FULL], "runtime": [RUNTIME], "both": [FULL, RUNTIME]}
ORDERS = [(FULL, RUNTIME), (RUNTIME, FULL)]
RELEASE_0_2_0 = "406726b"
GENERATE = ["generate", "proto", "--out", "myapp/gen", "--views", "--grpc"]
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


@pytest.fixture(scope="module")
def wheels(repository, tmp_path_factory):
    return {
        FULL: build(repository, tmp_path_factory.mktemp("full"), **QUICK),
        RUNTIME: build(repository / "runtime", tmp_path_factory.mktemp("runtime")),
    }


@pytest.fixture(scope="module")
def later_wheels(repository, tmp_path_factory):
    """Of version 99, and built in a folder where an earlier build left its files."""
    source = tmp_path_factory.mktemp("later") / "source"
    shutil.copytree(repository, source)
    init = source / "runtime/protosmith/__init__.py"
    init.write_text(init.read_text().replace(f'"{protosmith.__version__}"', '"99"'))
    lib = f"build/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    built = {}
    for name, folder in (FULL, source), (RUNTIME, source / "runtime"):
        (folder / lib / "protosmith").mkdir(parents=True)
        (folder / lib / "protosmith/stale.py").touch()
        built[name] = build(folder, source.parent / name, "--wheel", **NO_COMPILER)
    return built


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Only what the full distribution declares that it needs."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    environment = Environment(tmp_path_factory.mktemp("libraries"))
    return environment.install(*needs["dependencies"]).site


@pytest.fixture(scope="module")
def tool(wheels, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("an environment")).install(wheels[FULL])


@pytest.fixture(scope="module")
def project(tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_schemas(folder)
    assert "native engine" not in run(tool.protosmith, *GENERATE, cwd=folder)
    return folder


def write_schemas(folder):
    (folder / "proto/shop").mkdir(parents=True)
    for name, text in SCHEMAS.items():
        (folder / "proto/shop" / name).write_text(text)


def check_program(project, engine, place, *python, **variables):
    said = run(*python, "-c", PROGRAM, cwd=project, **variables)
    assert said == f"{engine} {place / 'protosmith/__init__.py'}\n"


def check_installed(environment, names, project, engine="native"):
    """These distributions work, and nothing is left of the other."""
    site = environment.site
    if names:
        place = site if RUNTIME in names else site / "protosmith_bundled"
        check_program(project, engine, place, environment.python)
    else:
        assert attempt(environment.python, "-c", "import protosmith").returncode
    assert environment.protosmith.exists() == (FULL in names)
    if FULL in names:
        run(environment.protosmith, *GENERATE, "--check", cwd=project)


def test_the_full_distribution_generates_converts_and_runs(tool, project):
    check_installed(tool, [FULL], project)
    imports = """
import myapp.gen.shop.order_grpc, protosmith._tensorflow_classes
from protosmith.generator import load
assert load("proto").message("shop.Order")(id="7").encode() == b"\\n\\x017"
"""
    run(tool.python, "-c", imports, cwd=project)
    assert re.fullmatch(r".* \(native engine\)\n", run(tool.protosmith, "--version"))
    (project / "order.json").write_text('{"id": "7"}')
    convert = ["convert", "order.json", "--type", "Order", "--to", "text"]
    assert run(tool.python, "-m", "protosmith", *convert, cwd=project) == 'id: "7"\n'


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    about = {n.partition("/")[2]: files.pop(n) for n in list(files) if "-info/" in n}
    # The two engines were compiled with different flags.
    files = {name: name.endswith(".so") or data for name, data in files.items()}
    return files, message_from_bytes(about["METADATA"])


def test_the_wheels_share_no_file_and_neither_names_the_other(wheels):
    all_files, about_all = contents(wheels[FULL])
    files, about = contents(wheels[RUNTIME])
    assert "protosmith/py.typed" in files
    assert not files.keys() & all_files.keys()
    assert all_files.pop("protosmith_bundled.pth") == b"protosmith_bundled\n"
    copy = {n: d for n, d in all_files.items() if "protosmith_generator/" not in n}
    assert copy == {f"protosmith_bundled/{n}": data for n, data in files.items()}

    assert about["Version"] == about_all["Version"] == protosmith.__version__
    needs, all_needs = (set(a.get_all("Requires-Dist")) for a in (about, about_all))
    assert needs < all_needs
    assert all("extra ==" in need for need in needs)
    assert not any("protosmith" in need for need in all_needs)


def test_a_wheel_has_nothing_of_an_earlier_build(later_wheels):
    for wheel in later_wheels.values():
        assert "protosmith/stale.py" not in contents(wheel)[0]


def test_the_runtime_is_under_3_megabytes(wheels):
    """Without bytecode, whose size depends on the version of Python and on the path."""
    with zipfile.ZipFile(wheels[RUNTIME]) as archive:
        assert any(name.endswith(".so") for name in archive.namelist())
        assert sum(file.file_size for file in archive.infolist()) < 3_000_000


@pytest.mark.parametrize("installer", [pytest.param("pip", marks=exhaustive), "uv"])
@pytest.mark.parametrize("removed", ORDERS, ids=" then ".join)
@pytest.mark.parametrize("added", ORDERS, ids=" then ".join)
def test_any_order(installer, added, removed, wheels, libraries, project, tmp_path):
    environment = Environment(tmp_path, installer).borrow(libraries)
    for name in added:
        environment.install("--no-deps", wheels[name])
    check_installed(environment, added, project)
    for count, name in enumerate(removed, 1):
        environment.uninstall(name)
        check_installed(environment, removed[count:], project)


@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=exhaustive)])
def test_a_uv_project_ships_the_runtime_alone(way, wheels, repository, tmp_path):
    url = f"git+{repository.as_uri()}"
    urls = {FULL: url, RUNTIME: f"{url}#subdirectory=runtime"}
    sources = wheels if way == "wheel" else urls

    def uv(*arguments):
        run(*UV, *arguments, cwd=tmp_path, UV_PYTHON=sys.executable, **QUICK)

    write_schemas(tmp_path)
    uv("init", "--bare", "--name", "myapp")
    uv("add", sources[RUNTIME])
    uv("add", "--dev", sources[FULL])
    uv("run", "protosmith", *GENERATE)
    site = next(tmp_path.glob(".venv/lib/*/site-packages"))
    for step in ["sync", "--no-dev"], ["sync"], ["remove", "--dev", FULL]:
        uv(*step)
        check_program(tmp_path, "native", site, tmp_path / ".venv/bin/python")
        left = [path.name.partition("-")[0] for path in site.glob("*.dist-info")]
        assert (left == ["protosmith_runtime"]) == (step != ["sync"])


@exhaustive
@each_installer
@pytest.mark.parametrize("way", ["folder", "sdist", "git"])
@pytest.mark.parametrize("name", [FULL, RUNTIME])
def test_from_source_with_no_compiler(
    name, way, installer, wheels, repository, project, tmp_path
):
    inside = "runtime" * (name == RUNTIME)
    source = {
        "folder": repository / inside,
        "sdist": sdist_of(wheels[name]),
        "git": f"git+{repository.as_uri()}" + (inside and f"#subdirectory={inside}"),
    }[way]
    environment = Environment(tmp_path / "environment", installer)
    uncached = {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1"}
    environment.install(source, **NO_COMPILER, **uncached)
    check_installed(environment, [name], project, "python")
    if name == FULL:
        generate = [
            environment.protosmith,
            "generate",
            "proto",
            "--out",
            tmp_path / "a",
        ]
        assert "native engine is missing" in run(*generate, cwd=project)


def test_the_runtime_alone_says_what_it_lacks(wheels, project, tmp_path):
    alone = Environment(tmp_path, "pip").install(wheels[RUNTIME])
    assert len(list(alone.site.glob("*.dist-info"))) == 1
    check_installed(alone, [RUNTIME], project)
    run(alone.python, "-c", "import protosmith._tensorflow_classes")
    done = attempt(alone.python, "-c", "import protosmith.generator")
    assert "ModuleNotFoundError: protosmith-runtime has no" in done.stderr
    done = attempt(alone.python, "-m", "protosmith", "generate")
    assert done.returncode and done.stderr.startswith("protosmith-runtime has no")


def test_the_runtime_lives_beside_old_tools(wheels, tmp_path):
    old = Environment(tmp_path)
    versions = f"{wheels[RUNTIME]}[pb2]", "black==25.*", "protobuf==4.22.0"
    run(*UV, "pip", "install", "--python", old.python, *versions)
    readme = "\n".join(examples(ROOT / "README.md"))
    to_google = """
from protosmith import pb2
from protosmith.wkt import Duration
assert pb2.to_pb2(Duration(seconds=3)).SerializeToString() == b"\\x08\\x03"
"""
    program = [old.python, "-B", "-c", readme + to_google]
    prepare(ROOT / "README.md", tmp_path / "project")
    run(*program, cwd=tmp_path / "project", PROTOSMITH_ENGINE="native")


def test_the_commands_need_no_path_file(wheels, libraries, project, tmp_path):
    bare, target = Environment(tmp_path / "bare", "pip"), tmp_path / "target"
    bare.borrow(libraries).install("--no-deps", "--target", target, wheels[FULL])
    options = {"cwd": project, "PYTHONPATH": str(target)}
    assert attempt(bare.python, "-c", "import protosmith", **options).returncode
    run(target / "bin/protosmith", *GENERATE, "--check", **options)
    plugin = f"--plugin={target}/bin/protoc-gen-protosmith"
    protoc = [bare.python, "-m", "grpc_tools.protoc", "-Iproto", plugin]
    run(*protoc, f"--protosmith_out={tmp_path}", "shop/further.proto", **options)
    assert (tmp_path / "shop/further_pb.py").exists()
    hooks = "[e.load() for e in distribution('protosmith').entry_points]"
    run(bare.python, "-c", f"from importlib.metadata import *; {hooks}", **options)


def test_a_runtime_of_another_version_is_refused(
    wheels, later_wheels, libraries, project, tmp_path
):
    mixed = Environment(tmp_path).borrow(libraries)
    mixed.install("--no-deps", wheels[FULL], later_wheels[RUNTIME])
    check_program(project, "python", mixed.site, mixed.python)
    refusal = f"protosmith {protosmith.__version__} cannot run on protosmith-runtime 99"
    for command in (
        [mixed.protosmith, *GENERATE],
        [mixed.python, "-m", "protosmith", *GENERATE],
        [tmp_path / "bin/protoc-gen-protosmith"],
    ):
        done = attempt(*command, cwd=project)
        assert done.returncode == 2 and done.stderr.startswith(f"Error: {refusal}")
    done = attempt(mixed.python, "-c", "import protosmith.generator")
    assert f"ImportError: {refusal}" in done.stderr


@pytest.fixture(scope="module")
def old_wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    run("git", "clone", "--no-checkout", ROOT, folder / "source")
    run("git", "checkout", RELEASE_0_2_0, cwd=folder / "source")
    return {
        name: build(folder / source, folder / name, "--wheel", **NO_COMPILER)
        for name, source in [(FULL, "source"), (RUNTIME, "source/runtime")]
    }


@exhaustive
@each_installer
@pytest.mark.parametrize("names", COMBINATIONS.values(), ids=COMBINATIONS)
def test_an_upgrade_from_0_2_0(
    names, installer, old_wheels, later_wheels, libraries, project, tmp_path
):
    environment = Environment(tmp_path, installer).borrow(libraries)
    environment.install("--no-deps", *map(old_wheels.get, names))
    run(environment.python, "-c", "import protosmith")
    if len(names) == 2:
        # They shared files, so pip deletes the first new one with the second old one.
        environment.uninstall(*names)
    environment.install("--no-deps", *map(later_wheels.get, names))
    check_installed(environment, names, project, "python")
    environment.uninstall(names[0])
    check_installed(environment, names[1:], project, "python")


@exhaustive
@each_installer
@pytest.mark.parametrize("names", COMBINATIONS.values(), ids=COMBINATIONS)
def test_programs_run_after_any_upgrade_of_both_of_0_2_0(
    names, installer, old_wheels, later_wheels, libraries, project, tmp_path
):
    environment = Environment(tmp_path, installer).borrow(libraries)
    for wheel in old_wheels.values():
        environment.install("--no-deps", wheel)
    environment.install("--no-deps", *map(later_wheels.get, names))
    program = PROGRAM + "assert protosmith.__version__ == '99'"
    run(environment.python, "-c", program, cwd=project)
    if FULL in names:
        run(environment.protosmith, *GENERATE, "--check", cwd=project)


@pytest.fixture(scope="module", params=COMBINATIONS)
def installed(request, wheels, tmp_path_factory):
    """An environment with one distribution or both, and their names."""
    names = COMBINATIONS[request.param]
    environment = Environment(tmp_path_factory.mktemp(request.param))
    return environment.install(*map(wheels.get, names), "hypothesis", "pytest"), names


def test_an_error_names_the_distribution_in_use(installed):
    environment, names = installed
    done = attempt(environment.python, "-c", "import protosmith.arrow")
    assert done.stderr.endswith(f"pip install '{names[-1]}[arrow]'\n")


SUITE = """
import sys
from hypothesis import find, strategies

def test_one_plugin_that_loads_nothing(pytestconfig):
    hooks = pytestconfig.hook.pytest_assertrepr_compare.get_hookimpls()
    assert sum("protosmith" in hook.function.__module__ for hook in hooks) == 1
    assert "protosmith" not in sys.modules

def test_a_difference():
    from protosmith.wkt import Duration
    assert find(strategies.from_type(Duration), lambda d: d.seconds) == Duration()
"""


def test_the_plugins_load_once(installed, tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    done = attempt(installed[0].python, "-m", "pytest", "-W", "error", cwd=tmp_path)
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert "with 1 difference:" in done.stdout


@exhaustive
@pytest.mark.parametrize(
    ("checker", "option"),
    [("mypy", "--python-executable"), ("basedpyright", "--pythonpath")],
)
def test_type_checkers_follow_the_package(checker, option, installed, tmp_path):
    environment, names = installed
    program = "from protosmith.wkt import Duration\nreveal_type(Duration().seconds)\n"
    if FULL in names:
        program += "from protosmith.generator import load\nreveal_type(load('a'))\n"
    (tmp_path / "app.py").write_text(program)
    (tmp_path / "pyrightconfig.json").write_text('{"typeCheckingMode": "standard"}')
    command = [sys.executable, "-m", checker, option, environment.python, "app.py"]
    said = run(*command, cwd=tmp_path)
    assert re.search(r'is "(builtins\.)?int"', said)
    assert ('Registry"' in said) == (FULL in names)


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


def freeze(environment, program, folder, *options):
    (folder / "app.py").write_text(program)
    environment.install("pyinstaller")
    run(environment.python, "-m", "PyInstaller", *options, "app.py", cwd=folder)
    return folder / "dist/app/app"


@pytest.mark.parametrize(
    "which", ["both", *(pytest.param(n, marks=exhaustive) for n in ("full", "runtime"))]
)
def test_a_frozen_program_has_all_that_it_uses_and_no_more(
    which, wheels, project, tmp_path
):
    environment = Environment(tmp_path / "environment")
    environment.install(*map(wheels.get, COMBINATIONS[which]))
    if which != "runtime":
        # So that PyInstaller could find every neighbour.
        environment.borrow(sysconfig.get_path("purelib"))
    app = freeze(environment, PROGRAM + FROZEN, tmp_path, "-p", project, "-p", SAMPLE)

    c_source = "".join(path.read_text("utf-8") for path in NATIVE.rglob("*.c"))
    wanted = re.findall(r'PyImport_ImportModule\("(.*?)"', c_source)
    wanted.append("myapp.gen.shop.further_view")
    unwanted = "fsspec google grpc numpy pyarrow pydantic protosmith_generator"
    arguments = SAMPLE / "protocol_5.pickle", " ".join(wanted), unwanted
    for engine in ("native", "python"):
        said = run(app, *arguments, cwd=tmp_path, PROTOSMITH_ENGINE=engine)
        assert said.startswith(f"{engine} {tmp_path / 'dist'}")


@exhaustive
def test_a_frozen_program_loads_a_descriptor_set(wheels, project, tmp_path):
    environment = Environment(tmp_path / "environment").install(wheels[FULL])
    protoc = [environment.python, "-m", "grpc_tools.protoc", "-Iproto"]
    run(*protoc, f"-o{tmp_path}/set.pb", "shop/further.proto", cwd=project)
    program = """
from protosmith.generator import load
print(load("set.pb").message("Further")())
"""
    assert run(freeze(environment, program, tmp_path), cwd=tmp_path) == "Further()\n"


@exhaustive
def test_the_pre_commit_hooks(repository, tmp_path):
    folder = tmp_path / "project"
    write_schemas(folder)
    settings = '[tool.protosmith]\nsources = ["proto"]\nout = "api"\n'
    (folder / "pyproject.toml").write_text(settings)
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    hooks = [{"id": "protosmith-generate"}, {"id": "protosmith-check"}]
    config = {"repos": [{"repo": str(repository), "rev": commit, "hooks": hooks}]}
    (folder / ".pre-commit-config.yaml").write_text(json.dumps(config))
    run("git", "init", cwd=folder)
    command = [sys.executable, "-m", "pre_commit", "run", "--all-files"]
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "home"), **NO_COMPILER}
    # The first run makes modules that git does not know.
    for status in (1, 0):
        run("git", "add", ".", cwd=folder)
        done = attempt(*command, cwd=folder, **variables)
        assert done.returncode == status, done.stdout + done.stderr
        assert (folder / "api/shop/order_pb.py").exists()


HOOK = """
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from protosmith.generator import generate

class GenerateHook(BuildHookInterface):
    def initialize(self, version, build_data):
        generate("proto", out="myapp/gen", views=True)
        build_data["artifacts"].append("myapp/gen")
"""


@pytest.mark.parametrize("installer", [pytest.param("pip", marks=exhaustive), "uv"])
@pytest.mark.parametrize("which", ["full", pytest.param("both", marks=exhaustive)])
def test_a_build_hook_generates(which, installer, wheels, tmp_path):
    source = tmp_path / "source"
    write_schemas(source)
    (source / "myapp").mkdir()
    (source / "myapp/__init__.py").touch()
    (source / "hatch_build.py").write_text(HOOK)
    needs = {name: f"{name} @ {wheel.as_uri()}" for name, wheel in wheels.items()}
    (source / "pyproject.toml").write_text(f"""
[build-system]
requires = {["hatchling", *map(needs.get, COMBINATIONS[which])]}
build-backend = "hatchling.build"
[project]
name = "myapp"
version = "1"
[tool.hatch.build.hooks.custom]
""")
    environment = Environment(tmp_path / "environment", installer)
    environment.install(source, wheels[RUNTIME])
    check_program(tmp_path, "native", environment.site, environment.python)
