"""What users stored with the first release opens, whole.

Everything in format_1/ is frozen: never regenerate it, and never edit it to pass a test.
"""

import importlib
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, text_format
from google.protobuf.message_factory import GetMessageClass

import protosmith
from protosmith import reflect, tfrecord

from ..generator.helpers import PROTOC, run

SAMPLE = Path(__file__).with_name("format_1")
TEXT = r"""
from: "Oslo" price: 0 state: STATE_SENT pin: "1234" sizes: [0.5, 2]
list { town: "Bergen" }
by_name { key: "last" value { town: "Tromsø" } }
sent { seconds: 1 nanos: 500000000 }
extra { [type.googleapis.com/depot.Token] { valid: true } }
mass { amount: 1.5 unit: UNIT_GRAM tare { amount: 0.25 } samples: [-1, 1] }
label { id: 7 grade: real codes: [1, 2] Line { width: 3 } [depot.offsets]: [-4, 5] }
bag { [depot.Token.token] { valid: false } }
outer { box: 0 }
"""
UNKNOWN = b"\xf8\x07\x01"


@pytest.fixture(scope="module")
def api():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SAMPLE)
        names = "legacy_pb parcel_pb parcel_view parcel_grpc".split()
        modules = [importlib.import_module(f"depot_api.depot.{n}") for n in names]
        yield SimpleNamespace(**{k: v for m in modules for k, v in vars(m).items()})


@pytest.fixture(scope="module")
def google(tmp_path_factory):
    """TEXT as Google's protobuf reads it."""
    path = tmp_path_factory.mktemp("format_1") / "set.pb"
    roots = [f"-I{SAMPLE / name}" for name in ("proto", "vendor")]
    run(*PROTOC, *roots, "--include_imports", f"-o{path}", "depot/parcel.proto")
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file:
        pool.Add(file)
    message = GetMessageClass(pool.FindMessageTypeByName("depot.Parcel"))()
    return text_format.Parse(TEXT, message, descriptor_pool=pool)


def test_the_modules_agree_with_google_in_every_format(api, google):
    parcel = api.Parcel.from_text(TEXT)
    assert parcel.encode() == google.SerializeToString()
    assert api.Parcel.decode(google.SerializeToString()) == parcel
    pool = google.DESCRIPTOR.file.pool
    printed = json_format.MessageToDict(google, descriptor_pool=pool)
    assert parcel.to_dict(json=True) == printed


def test_names_and_declared_options_hold(api):
    parcel = api.Parcel.from_text(TEXT)
    assert (parcel.from_, parcel.price, parcel.state) == (
        "Oslo",
        0,
        api.Parcel.State.SENT,
    )
    assert parcel.in_ == ("outer", api.Parcel(box=0))
    assert parcel.label.grade is api.Grade.real_
    assert api.Grade.TOP is api.Grade.HIGH
    assert api.offsets.get(parcel.label) == [-4, 5]
    assert api.Token.token.get(parcel.bag) == api.Token(valid=False)
    assert "1234" not in repr(parcel)
    assert api.Label.from_text("colour: 1") == api.Label()
    assert api.Label.decode(b"\x12\x01\xff\x18\x09") == api.Label.decode(
        api.Label(text="\udcff").encode(partial=True) + b"\x18\x09"
    )
    with pytest.raises(protosmith.EncodeError, match="id"):
        api.Label().encode()


def test_views_and_reflection(api):
    label = api.ParcelView(api.Parcel()).label
    assert (label.text, label.grade, label.mark) == ("none", -2, b"\x01\xff")
    assert label.limit == float("inf")
    described = reflect.descriptor(api.Parcel)
    assert described.field("price").json_name == "cost"
    assert described.file.service("Depot").method("Track").server_streaming


def test_the_stubs_make_a_call(api):
    class Depot(api.DepotServicer):
        def Track(self, request, context):
            yield from request.list

    server = grpc.server(ThreadPoolExecutor(1))
    Depot().add_to_server(server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            stops = api.DepotClient(channel).Track(
                api.Parcel.from_text(TEXT), timeout=30
            )
            assert [stop.town for stop in stops] == ["Bergen"]
    finally:
        server.stop(None).wait()


@pytest.mark.parametrize("protocol", [2, 5])
def test_the_pickles_open(api, google, protocol, tmp_path, monkeypatch):
    stored = pickle.loads((SAMPLE / f"protocol_{protocol}.pickle").read_bytes())
    parcel = stored["message"]
    assert parcel.encode() == google.SerializeToString() + UNKNOWN
    assert stored["nested"] == [api.Parcel.Stop(town="Bergen"), parcel.sent]
    assert stored["members"] == [api.Parcel.State.SENT, 9, api.Grade.LOW]
    assert [type(m) for m in stored["members"]][1:] == [api.Parcel.State, api.Grade]
    assert type(stored["view"]) is api.ParcelView and stored["view"] == parcel
    assert hash(stored["frozen"]) == hash(protosmith.freeze(stored["view"]))
    assert stored["containers"] == [parcel.list, parcel.by_name]
    assert stored["differences"] == protosmith.diff(api.Parcel(price=1), api.Parcel())
    assert (stored["error"].path, stored["error"].offset) == ("Parcel.list[0].town", 4)

    monkeypatch.chdir(tmp_path)
    tfrecord.write("parcels.tfrecord", [api.Parcel(), parcel])
    assert list(stored["records"]) == [api.Parcel(), parcel]


@pytest.mark.once
def test_the_settings_regenerate_the_folder_with_nothing_broken(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project")
    command = [Path(sys.executable).with_name("protosmith"), "generate"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "3 schemas -> depot_api" in done.stdout + done.stderr
    assert "0 removed" in done.stdout + done.stderr
    assert "break" not in done.stdout + done.stderr
