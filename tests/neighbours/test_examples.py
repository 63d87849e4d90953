"""The examples run, and print what they should."""

import json
import subprocess
import sys

import pytest

from ..support import ROOT

pytestmark = pytest.mark.once


def printed(name):
    command = [sys.executable, ROOT / "examples" / "library" / name]
    return subprocess.check_output(command, text=True, timeout=60).splitlines()


def test_grpc():
    assert printed("grpc_service.py") == [
        "donated 1",
        "found Middlemarch",
        "searched ['Emma', 'Middlemarch']",
        "browsed ['Emma']",
        "suggested ['1']",
    ]


def test_google_objects():
    assert printed("google_objects.py") == [
        "{'title': 'Emma', 'addedAt': '2023-11-14T22:13:20Z'}",
        "Book(title='Emma', page_count=474, added_at=Timestamp(seconds=1700000000))",
    ]


def test_fastapi():
    book, shelf, refusal, broken = map(json.loads, printed("fastapi_app.py"))
    assert book == {"isbn": "1", "title": "Emma", "format": "FORMAT_PAPER"}
    assert shelf == {"label": "new", "books": [book]}
    assert refusal["detail"][0]["loc"] == ["body", "sequels", 0, "pageCount"]
    assert [e["loc"][1] for e in broken["detail"]] == ["isbn", "title", "pageCount"]
