"""A pickle names a class or a function by the module that held it at the time."""

import subprocess
import sys

import pytest

MOVED = [
    ("_registry:Registry.message", "protosmith:Registry.message"),
    ("generator._generate:Result", "protosmith.generator:Result"),
    ("generator._load:load", "protosmith.generator:load"),
    (
        "generator._output.breaking:BreakingChange",
        "protosmith.generator:BreakingChange",
    ),
    ("reflect._sources:descriptor", "protosmith.reflect:descriptor"),
]


@pytest.mark.no_engine
@pytest.mark.parametrize(("old", "new"), MOVED)
def test_what_moved_is_found_by_a_fresh_process(old, new):
    module, name = old.split(":")
    stored = f"\x80\x04cprotosmith.{module}\n{name}\n.".encode("latin-1")
    program = f"""if True:
        import pickle, pkgutil
        assert pickle.loads({stored!r}) is pkgutil.resolve_name({new!r})
        """
    subprocess.run([sys.executable, "-c", program], check=True)
