import pytest

from ..support import ours
from .helpers import CORE


@pytest.fixture
def quick(monkeypatch):
    """Generating the classes takes longer than all the rest of a command."""
    target = "protosmith.generator._data.schema.load"
    monkeypatch.setattr(target, lambda *_, **__: ours(CORE))
