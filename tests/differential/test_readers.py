"""Record files, tables and zero-copy buffers, sound and damaged, on both engines."""

import mmap
import random

import pytest

from . import readers
from .checks import contents
from .engines import google, native_class, on_both
from .inputs import Writer, damaged

pytestmark = pytest.mark.once


@pytest.mark.slow
@pytest.mark.parametrize("form", ["records", "sizes", "table", "examples", "zero_copy"])
def test_the_engines_agree(form):
    sample, observe = (getattr(readers, f"{n}_{form}") for n in ("sample", "observe"))
    for seed in range(30):
        rng, name = random.Random(seed), ("three.All", "two.All", "known.All")[seed % 3]
        messages = [Writer(rng, 0.05).message(google(name).DESCRIPTOR, 2) for _ in "ab"]
        data = sample(rng, messages)
        on_both(observe, name, data)
        on_both(observe, name, damaged(rng, data))


@pytest.fixture
def zero_copy():
    cls = native_class("three.All")
    data = cls(many_all=[cls(one_bytes=bytes(9000), many_string=["a"])]).encode()
    buffer = mmap.mmap(-1, len(data))
    buffer[:] = data
    return cls.decode(buffer, copy=False), buffer


@pytest.mark.parametrize("use", readers.USES)
def test_a_zero_copy_buffer_that_changes_is_never_trusted(zero_copy, use):
    message, buffer = zero_copy
    buffer[3:8] = b"\xff\xff\xff\xff\x07"
    with pytest.raises(BufferError, match="has changed"):
        use(message)
        contents(message)


def test_a_change_within_a_large_value_does_no_harm(zero_copy):
    message, buffer = zero_copy
    buffer[4000] = 1
    assert message.many_all[0].one_bytes.count(1) == 1
