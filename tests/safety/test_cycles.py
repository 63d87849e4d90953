"""Messages that contain themselves, and chains far longer than any limit."""

import gc
import weakref

import pytest

from protosmith import EncodeError

from ..messages.schemas import All, Modern
from .processes import isolated
from .shapes import COPIERS, WRITERS, chain

LINKS = {
    "child": lambda parent, child: setattr(parent, "one_all", child),
    "list": lambda parent, child: parent.many_all.extend([child, child]),
    "map": lambda parent, child: parent.map_string_all.update(k=child),
    "oneof": lambda parent, child: setattr(parent, "choice", ("pick_all", child)),
}


def check_every_walk_ends(message, twin):
    for walk in *WRITERS.values(), *COPIERS.values(), lambda m: m == twin:
        with pytest.raises(EncodeError, match="or contains itself"):
            walk(message)
    for write in WRITERS.values():
        with pytest.raises(EncodeError, match="or contains itself"):
            write(message, max_depth=10**9)
    assert "(...)" in repr(message)
    assert message == message


@pytest.mark.slow_in_python
@isolated
def test_a_message_that_contains_itself():
    for link in LINKS.values():
        message, twin = All(), All()
        link(message, message)
        link(twin, twin)
        check_every_walk_ends(message, twin)


@pytest.mark.slow
@isolated
def test_a_chain_a_million_deep():
    gc.disable()
    message = chain(1_000_000)
    check_every_walk_ends(message, chain(1001))
    del message


@pytest.mark.slow
@pytest.mark.parametrize("how", ["child", "oneof", "clear", "cycle", "subclass"])
@isolated
def test_a_chain_a_million_deep_is_freed(how):
    gc.disable()
    last = Witness()
    gone = weakref.ref(last)
    cls = Witness if how == "subclass" else Modern
    message = last
    for _ in range(1_000_000):
        message = cls(prefixed=message) if how == "oneof" else cls(nested=message)
    if how == "cycle":
        last.nested = message
    del last
    if how == "clear":
        message.clear()
    else:
        del message
    if how == "cycle":
        gc.collect()
    assert gone() is None


class Witness(Modern):
    __slots__ = ("__weakref__",)
