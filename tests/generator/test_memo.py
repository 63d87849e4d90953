"""A remembered result is the one that the command would have worked out."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from protosmith_generator import _evidence, _memo
from protosmith_generator._cli.main import main
from protosmith_generator._evidence import Evidence
from protosmith_generator._input import Sources
from protosmith_generator._memo import Memo
from protosmith_generator._output import Folder
from protosmith_generator._paths import cache_folder

from .helpers import descriptors, generate, proto, run, write

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(os.name != "posix", reason="nothing is remembered here"),
]

FILES = {
    "pyproject.toml": '[tool.protosmith]\ninclude = ["first", "second"]\n',
    "proto/a.proto": proto("message A { B b = 1; }", "lib/b.proto", "unused.proto"),
    "proto/env/readme": "",
    "proto/env/pyvenv.cfg": "",
    "proto/env/c.proto": proto("message C {}"),
    "first/lib/readme": "",
    "second/lib/b.proto": proto("message B { int32 x = 1; }"),
    "second/unused.proto": proto(""),
    "a.pb": b"\x0a\x02\x08\x07",
}
RENAMED = proto("message B { int32 y = 1; }")
CONVERT = "convert", "a.pb", "--type=A", "--to=jsonl"


def command(*words):
    # A result is kept only once the files' time stamps are surely in the past.
    time.sleep(0.03)
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


@pytest.fixture
def recalled(monkeypatch):
    """Runs a command, and fails if that reads the schemas."""

    def recalled(*words):
        with monkeypatch.context() as patch:
            patch.delattr(Sources, "read")
            return command(*words)

    return recalled


def afresh(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Memo, "recall", lambda _: None)
        return command(*words)


def edit(path, old, new):
    """Neither the size nor the time of the file gives this away."""
    path, status = Path(path), os.stat(path)
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size


def link_elsewhere():
    write(".", {"elsewhere/d.proto": proto("message D {}")})
    os.symlink("../elsewhere", "proto/linked")


CHANGES = {
    "source": lambda: edit("proto/a.proto", "b = 1", "b = 2"),
    "import": lambda: edit("second/lib/b.proto", "x = 1", "y = 1"),
    "new source": lambda: write("proto", {"new/n.proto": proto("message N {}")}),
    "shadow": lambda: write("first", {"lib/b.proto": RENAMED}),
    "lost import": lambda: os.remove("second/unused.proto"),
    "no longer foreign": lambda: os.remove("proto/env/pyvenv.cfg"),
    "link": link_elsewhere,
    "settings": lambda: edit("pyproject.toml", "second", "absent"),
    "output": lambda: edit("generated/a_pb.py", "class A", "class Z"),
    "lost output": lambda: os.remove("generated/lib/__init__.py"),
    "more output": lambda: shutil.copy("generated/a_pb.py", "generated/a_view.py"),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_check_notices(change, recalled):
    write(".", FILES)
    generate()
    before = command("generate", "--check")
    assert before[0] == 0 and "unused.proto is unused" in before[2]
    assert recalled("generate", "--check") == before
    CHANGES[change]()
    assert before != command("generate", "--check") == afresh("generate", "--check")


@pytest.mark.slow
def test_flags_and_breaking_changes_count(recalled):
    write(".", FILES)
    generate()
    words = "generate", "--fail-on-breaking"
    assert command(*words) == recalled(*words)
    assert command("generate", "--check", "--views")[0] == 1
    CHANGES["source"]()
    for _ in range(2):
        status, said, _ = command(*words)
        assert status == 1 and "Changes that break stored" in said


@pytest.mark.slow
def test_a_run_that_writes_foresees_the_next(recalled):
    write(".", FILES)
    for change in (lambda: None, CHANGES["source"], CHANGES["output"]):
        change()
        assert "0 modules written" not in command("generate")[1]
        for words in (["generate"], ["generate", "--check", "--fail-on-breaking"]):
            assert recalled(*words) == afresh(*words)


def test_an_edit_during_a_run_that_writes_is_not_missed(monkeypatch):
    write(".", {"s.pb": descriptors({"a.proto": {}})})
    apply = Folder.apply

    def edit_and_apply(*arguments):
        write(".", {"s.pb": descriptors({"b.proto": {}})})
        apply(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "apply", edit_and_apply)
        assert command("generate", "s.pb")[0] == 0
    assert command("generate", "s.pb", "--check")[0] == 1


@pytest.mark.slow
def test_a_first_source_beside_also_is_noticed():
    write(".", {"lib/b.proto": proto("message B {}")})
    words = "generate", "-Ilib", "--also=b.proto"
    assert command(*words)[0] == command(*words, "--check")[0] == 0
    write(".", {"proto/a.proto": proto("message A {}")})
    assert command(*words, "--check")[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("part", ["--only=a.proto", "--exclude=b.proto"])
def test_a_key_that_a_file_left_out_no_longer_uses_is_refused(part):
    files = {
        "pyproject.toml": '[tool.protosmith.types]\n"p.B.x" = "uuid.UUID"\n',
        "proto/a.proto": proto("message A {}"),
        "proto/b.proto": proto("message B { string x = 1; }"),
    }
    write(".", files)
    assert command("generate", part)[0] == command("generate", part)[0] == 0
    edit("proto/b.proto", "x = 1", "y = 1")
    status, _, said = command("generate", part)
    assert status == 2 and "B.x" in said


def test_links_in_the_output_folder_are_not_searched(project):
    write(".", {"generated/readme": "", "data/inner/readme": ""})
    os.symlink("../data", "generated/data")
    os.symlink(".", "generated/loop")
    assert Folder(project / "generated").evidence().read == {str(project / "generated")}


@pytest.mark.slow
def test_output_behind_a_link_is_followed(recalled):
    write(".", FILES | {"generated/readme": "", "elsewhere/readme": ""})
    os.symlink("../elsewhere", "generated/lib")
    generate()
    assert command("generate", "--check") == recalled("generate", "--check")
    edit("elsewhere/b_pb.py", "class B", "class Z")
    assert command("generate", "--check")[0] == 1


@pytest.mark.slow
def test_a_template_is_followed():
    write(".", FILES | {"t/n.sql.jinja": "-- {{ header }}\none"})
    Path("pyproject.toml").write_text(FILES["pyproject.toml"] + 'templates = ["t"]')
    assert command("generate")[0] == command("generate", "--check")[0] == 0
    edit("t/n.sql.jinja", "one", "two")
    assert command("generate", "--check")[0] == 1


@pytest.mark.parametrize(
    "flag", ["--dep=protobuf", "--extern=x=y", f"--protoc={sys.executable}"]
)
def test_what_depends_on_other_software_is_not_kept(flag):
    write(".", {"s.pb": descriptors({"a.proto": {}})})
    for _ in range(2):
        assert command("generate", "s.pb", flag)[0] == 0
    assert not records()


@pytest.mark.slow
@pytest.mark.parametrize("change", ["import", "shadow"])
@pytest.mark.parametrize("schema", [[], ["--schema=proto/a.proto"]])
def test_convert_notices(change, schema, recalled):
    write(".", FILES)
    words = *CONVERT, *schema
    assert command(*words) == recalled(*words) == (0, '{"b":{"x":7}}\n', "")
    CHANGES[change]()
    assert command(*words) == (0, '{"b":{"y":7}}\n', "")


@pytest.mark.slow
def test_convert_notices_a_nearer_root(recalled):
    a = proto("message A { B b = 1; }", "b.proto")
    b = FILES["second/lib/b.proto"]
    write(".", {"s/in/a.proto": a, "s/b.proto": b, "a.pb": FILES["a.pb"]})
    words = *CONVERT, "--schema=s/in/a.proto"
    assert command(*words) == recalled(*words)
    write("s/in", {"b.proto": RENAMED})
    assert command(*words) == (0, '{"b":{"y":7}}\n', "")


@pytest.mark.slow
@pytest.mark.parametrize("words", [("generate",), CONVERT])
def test_a_recalled_run_imports_no_tools(words):
    write(".", FILES)
    program = (
        "import sys; from protosmith_generator._cli.main import main\n"
        "try: main()\n"
        "finally: print({'google.protobuf', 'jinja2'}.isdisjoint(sys.modules))"
    )
    said = [run(sys.executable, "-c", program, *words).split()[-1] for _ in range(2)]
    assert said == ["False", "True"]


def records():
    return list(cache_folder().glob("results/*"))


def keep(request="request", value="value", read=()):
    Memo(request).keep(value, Evidence({*map(os.path.abspath, read)}, set()))


@pytest.fixture
def record():
    keep()
    assert Memo("request").recall() == "value"
    [record] = records()
    return record


def test_records_are_private(record):
    assert [p.stat().st_mode & 0o777 for p in (record.parent, record)] == [0o700, 0o600]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda d: d[:-1], lambda d: d.replace(b"value", b"other")]
)
def test_a_damaged_record_is_replaced(record, damage):
    record.write_bytes(damage(record.read_bytes()))
    assert Memo("request").recall() is None
    keep()
    assert Memo("request").recall() == "value"


def test_a_record_of_another_request_is_ignored(record):
    keep("another", "other")
    [other] = {*records()} - {record}
    other.replace(record)
    assert Memo("request").recall() is None


@pytest.mark.parametrize("is_folder", [False, True])
def test_what_others_could_write_is_ignored(record, is_folder):
    (record.parent if is_folder else record).chmod(0o770)
    assert Memo("request").recall() is None


def test_another_users_folder_is_left_alone(record, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: record.stat().st_uid + 1)
    assert Memo("request").recall() is None
    keep("another")
    assert records() == [record]


def test_a_linked_record_is_ignored(record, project):
    record.symlink_to(record.rename(project / "moved"))
    assert Memo("request").recall() is None


def test_a_cache_that_cannot_be_written_does_no_harm(project, monkeypatch):
    write(".", {"file": "", "s.pb": descriptors({"a.proto": {}})})
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "file"))
    generate("s.pb")
    said = "1 schema -> generated: 0 modules written, 1 unchanged, 0 removed.\n"
    assert command("generate", "s.pb") == command("generate", "s.pb") == (0, said, "")


@pytest.mark.parametrize("limit", [("_MOST_RECORDS", 2), ("_MOST_BYTES", 2500)])
def test_the_cache_is_bounded(limit, monkeypatch):
    monkeypatch.setattr(_memo, *limit)
    for request in range(4):
        keep(request, "x" * 1000)
    assert len(records()) == 2 and Memo(3).recall()


@pytest.mark.parametrize("change", [Path.unlink, lambda path: path.write_text("new")])
def test_nothing_is_kept_after_an_edit_during_the_run(project, change):
    write(".", {"a": "old"})
    time.sleep(0.03)
    memo = Memo("request")
    change(project / "a")
    memo.keep("value", Evidence({str(project / "a")}, set()))
    assert not records()


def test_a_pipe_is_not_read():
    os.mkfifo("pipe")
    keep(read=["pipe"])
    assert not records()


@pytest.mark.parametrize(
    "file", ["protosmith_generator/a.py", "protosmith/a.py", "grpc_tools/protoc.so"]
)
def test_other_tools_start_afresh(file, project, monkeypatch):
    write(".", {file: "one"})
    monkeypatch.setattr(_evidence, "_folders_of", lambda *names: names)
    keep()
    assert Memo("request").recall()
    if file.endswith(".py"):
        edit(file, "one", "two")
    else:
        write(".", {file: "rebuilt"})
    assert Memo("request").recall() is None


def test_another_installed_version_starts_afresh(project, monkeypatch):
    write(".", {"protobuf-1.dist-info/RECORD": ""})
    monkeypatch.syspath_prepend(project)
    keep()
    assert Memo("request").recall()
    os.rename("protobuf-1.dist-info", "protobuf-2.dist-info")
    assert Memo("request").recall() is None
