"""Peak memory does not grow with the data."""

import itertools
import subprocess
import sys
import tracemalloc

import pytest

from protosmith import stream, tfrecord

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


# Under tracemalloc, checksums in Python would take minutes.
@pytest.mark.parametrize(
    "module", [stream, pytest.param(tfrecord, marks=pytest.mark.once)]
)
@pytest.mark.slow
@pytest.mark.parametrize("name", ["x", "x.gz", "x.zst"])
def test_a_file_ten_times_as_large_takes_no_more(module, name, tmp_path):
    peaks = []
    for count in (1000, 10_000):
        tracemalloc.start()
        module.write(tmp_path / name, itertools.repeat(bytes(1000), count))
        assert sum(1 for _ in module.read(tmp_path / name, bytes)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("module", ["stream", "tfrecord"])
def test_two_gigabytes_through_a_pipe(module):
    write, read = (
        [sys.executable, "-c", program.format(module=module)]
        for program in (WRITER, READER)
    )
    with subprocess.Popen(write, stdout=subprocess.PIPE) as writer:
        total, peak = subprocess.check_output(read, stdin=writer.stdout).split()
    assert int(total) == 2**31
    assert int(peak) < 2**20
