"""A program written for Google's classes, and its port, give the same results."""

import json
import runpy
from pathlib import Path

from ..grpc.stubs import generate
from .orders import ORDERS, order_pb2

PROGRAMS = Path(__file__).with_name("order_desk")
UPDATES = [
    ({"id": "a", "card": {"lastDigits": "42"}, "state": 0}, "card,state"),
    ({"id": "a", "priority": 0, "labels": {"rush": "yes"}}, "priority,labels"),
    ({"id": "b", "address": {"city": "Oslo", "street": "ignored"}}, "address.city"),
    ({"id": "b", "voucher": "FREE"}, "voucher"),
    ({"id": "c"}, "address.town"),
    ({"id": "c", "placedAt": "soon"}, "placedAt"),
]


def test_the_port_does_what_the_original_does(tmp_path, monkeypatch):
    order_pb2()
    generate(ORDERS, tmp_path / "order_api")
    monkeypatch.syspath_prepend(tmp_path)
    requests = [json.dumps({"order": o, "updateMask": mask}) for o, mask in UPDATES]
    expected, found = (
        list(runpy.run_path(PROGRAMS / name)["main"](requests))
        for name in ("on_google.py", "ported.py")
    )
    assert found == expected
    assert found[4:6] == ["bad mask", "bad request"]
    assert found[-1][:3] == ["STATE_PAID", "card 42", 1250]
