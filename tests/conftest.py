import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from .messages.schemas import ORIGINS

ON_PYTHON = os.environ.get("PROTOSMITH_ENGINE") == "python"
# Every test in these places has the marker `neighbours`.
NEIGHBOURS = {
    Path(__file__).parent / name
    for name in (
        "arrow",
        "grpc",
        "migrate",
        "neighbours",
        "release/test_public_names.py",
        "tensorflow",
        "web",
    )
}

# These run only when they are named, as `make test-torch` does.
TORCH = Path(__file__).parent / "torch"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """With no paths and no `-m`, pytest runs what `make test` has installed for."""
    has_paths = config.args_source is pytest.Config.ArgsSource.ARGS
    if not has_paths and config.option.markexpr == "not slow":
        config.option.markexpr = "not slow and not neighbours"


def pytest_ignore_collect(collection_path, config):
    """A marker alone would come too late, since these modules import their libraries."""
    if collection_path == TORCH:
        return True
    if collection_path in NEIGHBOURS and "not neighbours" in config.option.markexpr:
        return True


def pytest_itemcollected(item):
    if not NEIGHBOURS.isdisjoint([item.path, *item.path.parents]):
        item.add_marker("neighbours")
    if item.get_closest_marker("exhaustive"):
        item.add_marker("slow")
    if ON_PYTHON and item.get_closest_marker("slow_in_python"):
        item.add_marker("slow")
    if item.get_closest_marker("no_engine"):
        item.add_marker("once")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The suite imports a million objects, which every full collection would walk."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(config, items):
    """The suite runs once an engine. Tests marked `once` sit out the Python run."""
    if ON_PYTHON:
        repeats = [item for item in items if item.get_closest_marker("once")]
        config.hook.pytest_deselected(items=repeats)
        items[:] = [item for item in items if not item.get_closest_marker("once")]


@pytest.fixture(scope="session")
def corpus():
    from .support import corpus_root

    return corpus_root()


@pytest.fixture(params=ORIGINS)
def origin(request):
    """Gives a message as it is, and as it is after a trip over the wire."""
    return ORIGINS[request.param]
