"""Messages, awkward files and command runners that these tests share."""

import io
import subprocess
import sys

from click.testing import CliRunner

from protosmith import stream
from protosmith_generator._cli.main import main

from ..support import ROOT, SCHEMAS, descriptor_set, google_class, ours

CORE = SCHEMAS / "core"
COMMAND = [
    sys.executable,
    "-c",
    "from protosmith_generator._cli.main import main; main()",
]


def cls(name):
    return ours(CORE).message(name)


def google(name):
    return google_class(CORE, name)


def leaves(*sizes):
    """One message for each label size. A size of 0 gives an empty message."""
    return [cls("three.Leaf")(id=size, label="x" * size) for size in sizes]


def until_error(messages, kind):
    """What an iterator gave before it raised, and the error."""
    found = []
    try:
        found.extend(messages)
    except kind as error:
        return found, error
    raise AssertionError(f"no error after {len(found)} messages")


class Trickle(io.RawIOBase):
    """Moves a few bytes a call and cannot seek, like a slow socket."""

    def __init__(self, data=b"", step=1):
        self.file = io.BytesIO(data)
        self.step = step

    def readable(self):
        return True

    def read(self, size):
        return self.file.read(min(size, self.step))

    def write(self, data):
        return self.file.write(data[: self.step])


def typed(name):
    return ["--schema", str(descriptor_set(CORE)), "--type", name]


def run(*arguments, input=None):
    arguments = list(map(str, arguments))
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


def convert(data, name, source, target, *more):
    arguments = [*typed(name), "--from", source, "--to", target, *more]
    return run("convert", "-", *arguments, input=data)


def delimited(records):
    stream.write(file := io.BytesIO(), records)
    return file.getvalue()


def python(*arguments):
    """What a program prints, run from the checkout."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
