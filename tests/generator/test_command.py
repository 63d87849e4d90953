"""Settings, watching, and what the command says of itself."""

import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import protosmith
from protosmith_generator._cli import reports

from .helpers import SCRIPTS, generate, proto, run, tree, write

once = pytest.mark.once

SETTINGS = """\ufeff[tool.protosmith]
sources = ["api"]
include = ["vendor"]
out = "app/gen"
extern = ["far=other.gen"]
no-comments = true
views = true
"""


@pytest.mark.no_engine
def test_settings_act_as_flags_from_any_folder(monkeypatch, project):
    main = proto("// Words.\nmessage A { B b = 1; C c = 2; }", "b.proto", "far/c.proto")
    write(
        "vendor",
        {"b.proto": proto("message B {}"), "far/c.proto": proto("message C {}")},
    )
    write("api", {"a.proto": main})
    flags = ["-I", "vendor", "--extern", "far=other.gen", "--no-comments", "--views"]
    generate("api", "--out", "flags", *flags)
    write(".", {"pyproject.toml": SETTINGS.replace("\n", "\r\n")})
    monkeypatch.chdir("api")
    generate()
    generate("--out", "here")
    assert tree(project / "app/gen") == tree(project / "flags") == tree("here")


@once
@pytest.mark.parametrize(
    "line, complaint",
    [
        ('source = ["a"]', "no key 'source'; did you mean 'sources'?"),
        ("no_comments = true", "did you mean 'no-comments'?"),
        ('output = "a"', "did you mean 'out'?"),
        ('sources = "a"', "sources must be a list of strings"),
        ('grpc = "yes"', "grpc must be true or false"),
        ("out = ", "line 2"),
    ],
)
def test_bad_settings(line, complaint):
    write(".", {"pyproject.toml": f"[tool.protosmith]\n{line}\n"})
    said = generate(status=2)
    assert "pyproject.toml: " in said and complaint in said


def test_version_names_the_engine():
    said = run(SCRIPTS / "protosmith", "--version")
    assert said == f"protosmith {protosmith.__version__} ({protosmith.ENGINE} engine)\n"


@once
@pytest.mark.parametrize("engine, lines", [("python", 1), ("native", 0)])
def test_a_missing_native_engine_gets_one_line(monkeypatch, engine, lines):
    monkeypatch.setattr(protosmith, "ENGINE", engine)
    monkeypatch.delenv("PROTOSMITH_ENGINE", raising=False)
    write("proto", {"a.proto": proto("")})
    assert generate().count("native engine is missing") == lines


@once
@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(reports._with_progress(["a", "b"], -math.inf)) == ["a", "b"]
    assert ("Generating 2/2" in capsys.readouterr().err) == terminal


@pytest.mark.no_engine
def test_watch_outlives_a_schema_error_and_its_folder():
    write("proto", {"a.proto": proto("message A {}")})
    command = [SCRIPTS / "protosmith", "generate", "--watch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        # Only so that a failure ends; nothing is timed.
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()

        def wait_for(words):
            assert any(words in line for line in process.stdout), words

        try:
            wait_for("Watching proto")
            write("proto", {"a.proto": proto("message {")})
            wait_for("a.proto:3:9")
            write("proto", {"a.new": proto("message A {} message B {}")})
            os.replace("proto/a.new", "proto/a.proto")
            wait_for("1 module written")
            assert "class B(" in Path("generated/a_pb.py").read_text()
            # Wine keeps a removed folder for as long as it is watched.
            if "WINEPREFIX" not in os.environ:
                shutil.rmtree("proto")
                wait_for("does not exist")
                write("proto", {"a.proto": proto("message A {}")})
                wait_for("Watching proto")
            write("proto", {"a.proto": proto("message C {}")})
            wait_for("p.A: was removed")
            # On Windows, Ctrl-C can only be sent to all that share the console.
            if sys.platform != "win32":
                process.send_signal(signal.SIGINT)
                assert process.wait() == 0
        finally:
            watchdog.cancel()
            process.kill()
