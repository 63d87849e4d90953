"""Jedi, which completes for IPython and Jupyter, knows what each call returns."""

import sys

import jedi
import pytest

from protosmith.generator import generate

pytestmark = [pytest.mark.slow, pytest.mark.once]

SCHEMA = """
    syntax = "proto3";
    message Ping { string sender = 1; }
    message Pong { string receiver = 1; }
    service Echo {
      rpc Say(Pong) returns (Ping);
      rpc Down(Pong) returns (stream Ping);
      rpc Up(stream Pong) returns (Ping);
      rpc Both(stream Pong) returns (stream Ping);
    }
"""
START = """
import pathlib
from protosmith import stream, tfrecord, wkt
from completed.m_grpc import EchoAsyncClient, EchoClient
from completed.m_pb import Ping, Pong
from completed.m_view import PingView
ping, pong = Ping(), Pong()
view, client, later = PingView(ping), EchoClient(channel), EchoAsyncClient(channel)
"""
PARSERS = "decode", "decode_length_delimited", "from_json", "from_text", "from_dict"
PINGS = [
    *(f"{cls}.{parser}(data)" for cls in ("Ping", "PingView") for parser in PARSERS),
    "ping.clone()",
    "view.clone()",
    "Ping.decode(data).clone()",
    "wkt.Any.pack(ping).clone().unpack(Ping)",
    "client.Say(pong)",
    "client.Say.with_call(pong)[0]",
    "client.Up.future([pong]).result()",
    "next(client.Down(pong))",
    "for each in client.Both([pong]): each",
    "(await later.Say(pong))",
    "(await later.Up([pong]))",
    "(await later.Both().read())",
    "async for each in later.Down(pong): each",
    "for each in stream.read('a', Ping): each",
    "async for each in stream.read_async(reader, Ping): each",
    "next(tfrecord.read('a', Ping))",
    "tfrecord.Records('a', Ping)[0]",
    "for each in tfrecord.Records(pathlib.Path('a'), Ping): each",
]
CASES = [(code, "sender") for code in PINGS] + [
    ("wkt.Timestamp.now()", "to_json"),
    ("wkt.FieldMask().normalized()", "to_json"),
    ("later.Say(pong)", "cancel"),
    ("client.Say", "future"),
]


class Channel:
    """Passes for both kinds of channel. Completing must make no call."""

    def __getattr__(self, shape):
        return lambda *args, **options: None


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jedi")
    (folder / "m.proto").write_text(SCHEMA)
    generate(folder / "m.proto", out=folder / "completed", grpc=True, views=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(jedi.settings, "cache_directory", str(folder / "cache"))
        names = {"channel": Channel()}
        exec(START, names)
        yield jedi.Project(folder), names
    for name in [n for n in sys.modules if n.partition(".")[0] == "completed"]:
        del sys.modules[name]


def offered(script):
    return {each.name for each in script.complete()}


@pytest.mark.parametrize(("code", "name"), CASES)
def test_in_source(session, code, name):
    text = f"{START}async def main():\n    {code}."
    here = jedi.InterpreterEnvironment()
    assert name in offered(jedi.Script(text, project=session[0], environment=here))


@pytest.mark.parametrize(("code", "name"), CASES)
def test_on_live_objects(session, code, name):
    text = f"async def main():\n    {code}."
    assert name in offered(jedi.Interpreter(text, [session[1]]))
