"""No lock of ours is left held in a forked child."""

import os
import re

import pytest

from ..support import ROOT

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.parametrize(
    "before, use, every",
    [
        ("", "Order.decode(Order(first=Item(sku='a')).encode()).first.sku", 40),
        (
            "from protosmith import pb2, wkt; pb2.to_pb2(wkt.Empty()); Item().encode()",
            "pb2.to_pb2(Item(sku='a')).sku",
            3,
        ),
    ],
    ids=["a class", "a class of Google's"],
)
def test_a_fork_at_any_point_of_another_threads_first_use(project, before, use, every):
    project.script(f"""
        import itertools, os, queue, signal, sys, threading
        from gen.shop_pb import Item, Order
        {before}

        paused, resumed, calls = queue.Queue(), queue.Queue(), itertools.count()

        def use():
            return {use}

        def pause(frame, event, argument):
            if event == "call" and next(calls) % {every} == 0:
                paused.put(True)
                resumed.get()

        def first_use():
            sys.setprofile(pause)
            use()
            sys.setprofile(None)
            paused.put(False)

        threading.Thread(target=first_use).start()
        statuses = []
        while paused.get():
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(use() != "a")
            statuses.append(os.waitpid(child, 0)[1])
            resumed.put(None)
        assert len(statuses) > 2 and not any(statuses), statuses
        """)


@pytest.mark.parametrize(
    "module, use",
    [
        ("protosmith._formats.json", "Item().to_json()"),
        ("protosmith.wkt.google.protobuf.empty_pb", "wkt.Empty"),
        ("datetime", "wkt.Duration().to_timedelta()"),
        ("protosmith.tensorflow._tensors", "tensorflow.to_numpy"),
    ],
)
def test_a_fork_during_an_import_on_first_use(project, module, use):
    project.script(f"""
        import os, signal, sys, threading, time
        from gen.shop_pb import Item
        from protosmith import tensorflow, wkt

        importing, parent = threading.Event(), os.getpid()

        def linger(event, arguments):
            name = event == "exec" and getattr(arguments[0], "co_filename", "")
            spec = getattr(sys.modules.get({module!r}), "__spec__", None)
            if spec and spec.origin == name and os.getpid() == parent:
                importing.set()
                time.sleep(0.1)

        sys.modules.pop({module!r}, None)
        sys.addaudithook(linger)
        threading.Thread(target=lambda: {use}).start()
        assert importing.wait(20)
        if (child := os.fork()) == 0:
            signal.alarm(20)
            {use}
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        """)


def test_a_child_does_not_hold_the_generators_lock(project):
    project.script("""
        import os, pathlib, signal
        from protosmith_generator._output.lock import locked

        signal.alarm(20)
        ended, alive = os.pipe()
        with locked([pathlib.Path("out")]):
            if os.fork() == 0:
                os.close(alive)
                os.read(ended, 1)
                os._exit(0)
        with locked([pathlib.Path("out")]):
            os.close(alive)
        assert os.wait()[1] == 0
        """)


@pytest.mark.once
def test_no_other_module_makes_a_lock():
    """On Python 3.11, `functools.cached_property` has one for all of a class's objects."""
    makes_lock = re.compile(
        r"\bR?Lock\(|allocate_lock|@.*cached_property|cached_property\("
    )
    sources = [
        *ROOT.glob("runtime/protosmith/**/*.py"),
        *ROOT.glob("generator/**/*.py"),
    ]
    found = [p.name for p in sources if makes_lock.search(p.read_text("utf-8"))]
    assert found == ["threads.py"]


def test_an_import_that_makes_a_logger_ends_before_the_fork(project):
    """Logging takes its lock for a fork, before our wait if it was imported after us."""
    project.script("""
        import os, pathlib, sys, threading
        import protosmith
        assert "logging" not in sys.modules
        import logging

        pathlib.Path("logs_pb.py").write_text(
            "import __main__, logging; __main__.importing.set(); __main__.forking.wait();"
            "logging.getLogger('new'); done = True"
        )
        sys.path.insert(0, ".")
        importing, forking = threading.Event(), threading.Event()
        os.register_at_fork(before=threading.Timer(0.1, forking.set).start)
        threading.Thread(target=__import__, args=["logs_pb"]).start()
        assert importing.wait(20)
        if os.fork() == 0:
            os._exit(not hasattr(sys.modules["logs_pb"], "done"))
        assert os.wait()[1] == 0
        """)


def test_an_import_that_never_ends_is_waited_for_once(project):
    project.script("""
        import os, pathlib, signal, sys, threading
        from protosmith._core import threads

        pathlib.Path("main_view.py").write_text(
            "import __main__, time; __main__.importing.set(); time.sleep(600)"
        )
        sys.path.insert(0, ".")
        importing = threading.Event()
        threading.Thread(target=__import__, args=["main_view"], daemon=True).start()
        assert importing.wait(20)
        signal.alarm(20)
        for threads._LONGEST_WAIT_SECONDS in 0.01, 600:
            if os.fork() == 0:
                os._exit(0)
            os.wait()
        """)
