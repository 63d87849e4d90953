"""The runtime, imported more than once in a process."""

import importlib.util
import sys

import pytest

WORK = """
import protosmith
from gen.shop_pb import Item, Order

def work():
    order = Order(id="a", parts=[Order(first=Item(sizes=[1]))])
    assert Order.decode(order.encode()) == order == Order.from_json(order.to_json())
    try:
        Order.decode(b"\\x12\\x05")
    except protosmith.DecodeError:
        return order
    raise AssertionError
"""


@pytest.fixture(autouse=True)
def _app(project):
    (project.root / "app").mkdir()
    (project.root / "app/__init__.py").write_text("from . import core\n")
    (project.root / "app/core.py").write_text(WORK)


def test_each_import_has_its_own_errors_and_old_messages_survive(project):
    project.script("""
        import gc, sys
        from unittest import mock

        with mock.patch.dict(sys.modules):
            import app.core
            old = app.core.work()
            unread = type(old).decode(old.encode())
        del app
        import app.core
        gc.collect()
        new = app.core.work()
        assert type(new) is not type(old)
        assert unread.parts[0].first.sizes == [1]
        assert unread.encode() == old.clone().encode() == new.encode()
        assert unread.to_json() == new.to_json() and repr(unread) == repr(new)
        new.parts.append(old)
        for write in (new.encode, new.to_json, lambda: new.merge(old)):
            try:
                write()
            except TypeError:
                continue
            raise AssertionError(write)
        """)


def test_an_import_that_is_dropped_is_freed(project):
    project.script("""
        import gc, sys, weakref
        import app.core

        app.core.work()
        gone = weakref.ref(app.core.Order)
        del app
        for name in list(sys.modules):
            if name.partition(".")[0] in ("app", "gen", "protosmith"):
                del sys.modules[name]
        for _ in range(3):
            gc.collect()
        assert gone() is None
        """)


@pytest.mark.slow
def test_under_coverage(project):
    test = "from app.core import work\ndef test_work():\n    work()\n"
    (project.root / "test_app.py").write_text(test)
    project.run("-m", "pytest", "-q", "--cov=app.core")


def test_in_subinterpreters(project):
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    if not importlib.util.find_spec(name):
        pytest.skip("this Python has no subinterpreters")
    project.script(f"""
        import {name} as interpreters
        import app.core

        code = "import sys; sys.path.insert(0, ''); import app.core; app.core.work()"
        for _ in range(2):
            other = interpreters.create()
            assert interpreters.run_string(other, code) is None
            interpreters.destroy(other)
            app.core.work()
        """)
