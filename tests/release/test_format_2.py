"""What users stored with their own types and bases opens, whole.

Everything in format_2/ is frozen: never regenerate it, and never edit it to pass a test.
"""

import importlib
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, text_format
from google.protobuf.message_factory import GetMessageClass

import protosmith

from ..generator.helpers import PROTOC, run

SAMPLE = Path(__file__).with_name("format_2")
TEXT = """
id: "00000000-0000-0000-0000-000000000001" token: "0123456789abcdef"
datetime { seconds: 1 nanos: 500000001 } took { seconds: 90 } points { }
due { year: 2026 month: 3 day: 1 } from: "Ada" lane: 4 tax: "0.50" kind: KIND_CASH
prices { currency: "EUR" cents: 450 } seen { key: "door" value { seconds: 2 } }
refund { id: "no UUID" prices { cents: -50 } }
member: "00000000-0000-0000-0000-000000000002"
"""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def api():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SAMPLE)
        names = ["till_api.till.sale_pb", "till_api.till.sale_view", "till_types"]
        modules = map(importlib.import_module, names)
        yield SimpleNamespace(**{k: v for m in modules for k, v in vars(m).items()})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """TEXT as Google's protobuf encodes it."""
    path = tmp_path_factory.mktemp("format_2") / "set.pb"
    root = f"-I{SAMPLE / 'proto'}"
    run(*PROTOC, root, "--include_imports", f"-o{path}", "till/sale.proto")
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file:
        pool.Add(file)
    message = GetMessageClass(pool.FindMessageTypeByName("till.Sale"))()
    return text_format.Parse(TEXT, message).SerializeToString()


def values(api):
    return {
        "id": UUID(int=1),
        "token": UUID(bytes=b"0123456789abcdef"),
        "datetime": EPOCH + timedelta(seconds=1.5),
        "took": timedelta(seconds=90),
        "points": 0,
        "due": date(2026, 3, 1),
        "from_": "Ada",
        "lane": 4,
        "prices": [api.Money("EUR", 450)],
        "seen": {"door": EPOCH + timedelta(seconds=2)},
        "tax": Decimal("0.50"),
        "kind": "cash",
        "payer": ("member", UUID(int=2)),
    }


def test_googles_bytes_read_as_the_users_types(api, data):
    sale, expected = api.Sale.decode(data), values(api)
    for reader in (sale, api.SaleView(sale)):
        assert {name: getattr(reader, name) for name in expected} == expected
    assert type(sale.lane) is api.Shop.Lane
    assert (sale.total(), sale.refund.total()) == (450, -50)
    assert sale.encode() == api.Sale.from_text(TEXT).encode() == data
    for empty in (api.Sale(), api.SaleView(api.Sale())):
        assert (empty.id, empty.datetime, empty.member, empty.tax) == (None,) * 4
        assert (empty.from_, empty.lane, empty.kind) == ("", 0, "unspecified")
    with pytest.raises(protosmith.Error, match="Sale.id"):
        _ = sale.refund.id


def test_the_users_types_write_googles_bytes(api, data):
    sale = api.Sale(**values(api), refund=api.Sale.decode(data).refund)
    # A datetime has no place for the last nanosecond.
    assert (
        sale.encode()
        == api.Sale.from_text(TEXT.replace("500000001", "500000000")).encode()
    )


@pytest.mark.parametrize("protocol", [2, 5])
def test_the_pickles_open(api, data, protocol):
    stored = pickle.loads((SAMPLE / f"protocol_{protocol}.pickle").read_bytes())
    sale = stored["message"]
    assert sale.encode() == data and sale.total() == 450
    assert type(stored["view"]) is api.SaleView and stored["view"] == sale
    assert hash(stored["frozen"]) == hash(protosmith.freeze(stored["view"]))
    assert stored["containers"] == [values(api)["prices"], values(api)["seen"]]
    assert stored["error"].path == "Sale.id"


@pytest.mark.once
def test_the_settings_regenerate_the_folder_with_nothing_broken(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project")
    command = [Path(sys.executable).with_name("protosmith"), "generate"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    said = done.stdout + done.stderr
    assert done.returncode == 0, said
    assert "2 schemas -> till_api" in said and "0 removed" in said
    assert "break" not in said
