"""The tutorial, followed in one shell: its files are written, and its commands typed."""

import doctest
import re
import shlex
import sys
from pathlib import PurePosixPath

import pytest

from ..support import ROOT
from .commands import QUICK, attempt

pytestmark = [pytest.mark.slow, pytest.mark.once]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
DIVIDER = "-- next step --\n"


def steps(page):
    """Each is a shell command, and what it prints."""
    for language, text in BLOCK.findall(page):
        if language == "console":
            yield from COMMAND.findall(text)
        else:
            path = PurePosixPath(text.split()[1])
            yield f"mkdir -p {path.parent}; printf %s {shlex.quote(text)} > {path}", ""


def test_the_tutorial_goes_as_it_says(repository, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    page = page.replace("~/src/protosmith", shlex.quote(str(repository)))
    commands, expected = zip(*steps(page))
    script = "".join(
        f"{{ {command}\n}} 2>&1 || exit 1\nprintf %s {shlex.quote(DIVIDER)}\n"
        for command in commands
    )
    who = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in [("NAME", "test"), ("EMAIL", "test@example.invalid")]
    }
    python = f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
    done = attempt(
        *("bash", "-c", python + script),
        cwd=tmp_path,
        PIP_CONSTRAINT=(ROOT / "requirements-dev.txt").as_uri(),
        PIP_NO_COMPILE="0",
        **QUICK,
        **who,
    )
    assert done.returncode == 0, done.stdout
    matches = doctest.OutputChecker().check_output
    for command, wanted, said in zip(commands, expected, done.stdout.split(DIVIDER)):
        # What pip warns of depends on the machine.
        said = re.sub(r"(?m)^(WARNING: |\[notice\]).*\n", "", said).lstrip("\n")
        assert matches(wanted, said, doctest.ELLIPSIS), f"{command}\n{said}"
