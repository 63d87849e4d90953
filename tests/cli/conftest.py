import pytest

from protosmith_generator._cli.data import convert, inspect
from protosmith_generator._cli.data.schema import Typed, full_name

from ..support import ours
from .helpers import CORE


@pytest.fixture
def quick(monkeypatch):
    """Generating the classes takes longer than all the rest of a command."""

    def load_type(name, *_):
        registry = ours(CORE)
        return Typed(registry.message(full_name(name, registry._messages)), registry)

    for command in (convert, inspect):
        monkeypatch.setattr(command, "load_type", load_type)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
