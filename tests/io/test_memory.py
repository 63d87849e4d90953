"""Two gigabytes go through a pipe while the reader's peak memory is watched."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

WRITER = """
import itertools, sys
from protosmith import {module} as module, wkt
message = wkt.BytesValue(value=bytes(2**16))
module.write(sys.stdout.buffer, itertools.repeat(message, 2**15 + 1))
"""
READER = """
import sys, tracemalloc
from protosmith import {module} as module, wkt
messages = module.read(sys.stdin.buffer, wkt.BytesValue)
next(messages)
tracemalloc.start()
print(sum(len(m.value) for m in messages), tracemalloc.get_traced_memory()[1])
"""


@pytest.mark.parametrize("module", ["stream", "tfrecord"])
def test_memory_stays_flat(module):
    write, read = (
        [sys.executable, "-c", program.format(module=module)]
        for program in (WRITER, READER)
    )
    with subprocess.Popen(write, stdout=subprocess.PIPE) as writer:
        total, peak = subprocess.check_output(read, stdin=writer.stdout).split()
    assert int(total) == 2**31
    assert int(peak) < 2**20
