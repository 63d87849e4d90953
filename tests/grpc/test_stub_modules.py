"""The text of `_grpc` modules: names, docstrings, layout and types."""

import json
import re
import subprocess
import sys

import black
import pytest

from protosmith.wkt import Empty

from ..support import CASES, ROOT
from .stubs import AWKWARD, SERVICE, generate, imported, serving

pytestmark = pytest.mark.once

USAGE = """
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

from echo_api.ecosystem_echo_grpc import (
    EchoAsyncClient, EchoAsyncServicer, EchoClient, EchoServicer
)
from echo_api.ecosystem_echo_pb import Ping, Pong
from protosmith.grpc import AsyncContext, Context

def call(client: EchoClient) -> None:
    assert_type(client.Say(Ping(), timeout=1, metadata=[("a", "b")]), Pong)
    assert_type(client.Say.future(Ping()).result(), Pong)
    assert_type(client.Join.with_call([Ping()])[0], Pong)
    assert_type(next(client.Split(Ping())), Pong)
    assert_type(list(client.Chat([Ping()])), list[Pong])
    client.Say(Pong())  # wrong
    client.Split(Pong())  # wrong
    client.Join(Ping())  # wrong
    client.Chat([Pong()])  # wrong
    client.Say(Ping(), timeuot=1)  # wrong
    client.Shout(Ping())  # wrong
    print(client.Say(Ping()).sent)  # wrong

async def call_async(client: EchoAsyncClient) -> None:
    assert_type(await client.Say(Ping()), Pong)
    assert_type(await client.Join([Ping()]), Pong)
    assert_type([p async for p in client.Split(Ping())], list[Pong])
    assert_type([p async for p in client.Chat([Ping()])], list[Pong])
    await client.Say(Pong())  # wrong
    await client.Chat().write(Pong())  # wrong

class Right(EchoServicer):
    def Split(self, request: Ping, context: Context) -> Iterator[Pong]:
        yield Pong()

class RightAsync(EchoAsyncServicer):
    async def Say(self, request: Ping, context: AsyncContext) -> Pong:
        return Pong()
    async def Split(self, request: Ping, context: AsyncContext) -> AsyncIterator[Pong]:
        yield Pong()

class Wrong(EchoServicer):
    def Say(self, request: Ping, context: Context) -> Ping:  # wrong
        return request

class WrongAsync(EchoAsyncServicer):
    async def Say(self, request: Pong, context: AsyncContext) -> Pong:  # wrong
        return request
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    generate(SERVICE, folder / "echo_api")
    generate(AWKWARD, folder / "awkward_api")
    generate(CASES / "rpc-names" / "proto", folder / "names_api")
    return folder


def mypy_errors(folder, paths):
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    command += ["--config-file=", f"--cache-dir={folder / '.cache'}", *paths]
    # From the checkout, where it finds protosmith however that is installed.
    done = subprocess.run(command, cwd=ROOT / "runtime", capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    found = re.findall(r"(\w+\.py):(\d+): error: (.*)", done.stdout)
    return {(name, int(line)): text for name, line, text in found}


def pyright_errors(folder, paths):
    settings = folder / "pyrightconfig.json"
    settings.write_text(json.dumps({"extraPaths": [str(ROOT / "runtime")]}))
    command = [sys.executable, "-m", "pyright", "--outputjson", "-p", settings]
    command += ["--pythonpath", sys.executable, *paths]
    report = json.loads(subprocess.run(command, capture_output=True).stdout)
    assert report["summary"]["filesAnalyzed"] >= len(paths)
    return {
        (d["file"].rpartition("/")[2], d["range"]["start"]["line"] + 1): d["message"]
        for d in report["generalDiagnostics"]
    }


def assert_formatted(paths):
    assert paths
    for path in paths:
        text = path.read_text("utf-8")
        assert text == black.format_str(text, mode=black.Mode()), path


def paths_called(client_class, servicer_class, calls):
    """Call each attribute, and return the wire path that the server saw for it."""
    seen = []

    class Spy:
        def __init__(self, channel):
            self.channel = channel

        def __getattr__(self, shape):
            def make(path, **options):
                seen.append(path)
                return getattr(self.channel, shape)(path, **options)

            return make

    def answer(name, response):
        def method(self, request, context):
            context.set_trailing_metadata([("by", name)])
            return response

        return method

    methods = {name: answer(name, response) for name, (_, response) in calls.items()}
    with serving(type("S", (servicer_class,), methods)().add_to_server) as channel:
        client = client_class(Spy(channel))
        for name, (request, response) in calls.items():
            got, call = getattr(client, name).with_call(request)
            assert (got, dict(call.trailing_metadata())) == (response, {"by": name})
    return seen


def test_only_files_with_services_get_stubs(tmp_path):
    out = generate(SERVICE.parent / "rivals", tmp_path / "out")
    assert list(out.glob("*_pb.py")) and not list(out.glob("*_grpc.py"))


def test_comments_are_docstrings(api):
    for role in ("Client", "AsyncClient", "Servicer", "AsyncServicer"):
        cls = getattr(api, f"Echo{role}")
        assert cls.__doc__ == "Says things back."
        assert cls.Split.__doc__ == "Answers once a word."
        assert cls.Chat.__doc__ == "Deprecated."


def test_rpc_names(folder):
    pb, rpc = imported(folder, "names_api.control_pb", "names_api.control_grpc")
    ticket = pb.Ticket(id="t")
    names = ["Import", "Channel", "Timeout", "GetURL", "GetUrl"]
    calls = dict.fromkeys(names, (ticket, ticket)) | {"yield_": ([ticket], ticket)}
    assert paths_called(rpc.ControlClient, rpc.ControlServicer, calls) == [
        f"/rpcnames.Control/{name}" for name in [*names, "yield"]
    ]

    class Control(rpc.ControlServicer):
        def Continue(self, request, context):
            yield ticket

    with serving(Control().add_to_server) as channel:
        assert list(rpc.ControlClient(channel).Continue(Empty())) == [ticket]
        assert isinstance(rpc.NoneClient(channel), rpc.NoneClient)


def test_names_that_meet_our_own(folder):
    pb, rpc = imported(folder, "awkward_api.awkward_pb", "awkward_api.awkward_grpc")
    names = {
        "add_to_server_": "add_to_server",
        "pb_channel": "_channel",
        "pb__init__": "__init__",
        "self": "self",
        "context": "context",
        "encode": "encode",
        "from_": "from",
        "from__": "from_",
    }
    calls = dict.fromkeys(names, (pb.DeskClient(), pb.DeskClient()))
    seen = paths_called(rpc.DeskClient, rpc.DeskServicer, calls)
    assert seen == [f"/Desk/{name}" for name in names.values()]
    calls = {"Call": (pb.Note(), pb.Note())}
    seen = paths_called(rpc.DeskAsync_Client, rpc.DeskAsync_Servicer, calls)
    assert seen == ["/DeskAsync/Call"]
    assert hasattr(rpc.DeskAsyncClient, "Note")
    assert {"LoneAsyncAsyncClient", "pb_HiddenClient"} <= vars(rpc).keys()


def test_layout_is_blacks(folder):
    assert_formatted(list(folder.rglob("*_grpc.py")))


@pytest.mark.slow
def test_layout_is_blacks_at_every_length(tmp_path):
    sizes = range(1, 92)
    lines = ['syntax = "proto3";', *(f"message {'M' * n} {{}}" for n in sizes)]
    for n in sizes:
        short, long = "M" * (n % 7 + 1), "M" * n
        lines += [
            f"service {'S' * n} {{",
            f"rpc {'R' * n}({short}) returns (stream {short});",
            f"rpc A({long}) returns ({short});",
            f"rpc B(stream {long}) returns (stream {long});",
            f"rpc C({short}) returns ({long});",
            "}",
        ]
    (tmp_path / "long.proto").write_text("\n".join(lines))
    out = generate(tmp_path / "long.proto", tmp_path / "out")
    assert_formatted([out / "long_grpc.py"])


@pytest.mark.slow
@pytest.mark.parametrize("errors", [mypy_errors, pyright_errors])
def test_checkers_flag_exactly_the_wrong_lines(folder, errors):
    (folder / "usage.py").write_text(USAGE)
    lines = enumerate(USAGE.split("\n"), 1)
    wrong = {("usage.py", number) for number, line in lines if "# wrong" in line}
    found = errors(folder, [folder / "usage.py", *folder.rglob("*_grpc.py")])
    assert found.keys() == wrong, found


@pytest.mark.slow
def test_every_service_of_the_corpus(corpus, tmp_path):
    declared = 0
    for root in sorted((corpus / "schemas").iterdir()):
        texts = [path.read_bytes() for path in root.rglob("*.proto")]
        if count := sum(len(re.findall(rb"(?m)^service \w+", t)) for t in texts):
            generate(root, tmp_path / f"corpus_{root.name.replace('-', '_')}")
            declared += count
    paths = sorted(tmp_path.rglob("*_grpc.py"))
    names = [".".join(p.relative_to(tmp_path).with_suffix("").parts) for p in paths]
    classes = [
        v for module in imported(tmp_path, *names) for v in vars(module).values()
    ]
    assert sum("_rpcs" in getattr(c, "__dict__", ()) for c in classes) == 2 * declared
    assert_formatted(paths)
    assert mypy_errors(tmp_path, paths) == {}
    assert pyright_errors(tmp_path, paths) == {}
