import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from .messages.schemas import ORIGINS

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
    if os.environ.get("PROTOSMITH_ENGINE") == "python":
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
