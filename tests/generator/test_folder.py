"""What a run may and may not do to the output folder."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

from protosmith._io.replacing import leftovers
from protosmith_generator._output import Change, Folder, cache

from ..io.writing.stores import FAULTS, break_disk
from ..support import needs_posix
from .helpers import generate, proto, tree, write

pytestmark = pytest.mark.no_engine

FILES = {
    "a.proto": proto("message A { B b = 1; }", "x/y/b.proto"),
    "x/y/b.proto": proto("message B {}"),
    "z/c.proto": proto("message C {}"),
}


@pytest.fixture
def before():
    write("proto", FILES)
    assert "3 schemas -> generated: 3 modules written" in generate()
    return tree("generated")


def test_only_changed_files_are_written(before):
    for path in before:
        os.utime(f"generated/{path}", (0, 0))
    write("proto", {"z/c.proto": proto("message C { bool on = 1; }")})
    assert "1 module written, 2 unchanged, 0 removed" in generate()
    touched = [p for p in tree("generated") if os.stat(f"generated/{p}").st_mtime]
    assert touched == ["z/c_pb.py"]


def test_a_schema_error_changes_nothing(before):
    write(
        "proto", {"new.proto": proto("message N {}"), "z/c.proto": proto("message {")}
    )
    assert "proto/z/c.proto:3:9: " in generate(status=2)
    assert tree("generated") == before


def test_ctrl_c_changes_nothing(before, monkeypatch):
    def render(schema, name, options):
        if name == "z/c.proto":
            raise KeyboardInterrupt
        return {"a_pb.py": "other"}

    monkeypatch.setattr(cache, "modules_of", render)
    generate(status=130)
    assert tree("generated") == before


def test_a_gone_schema_takes_its_module_and_folder(before):
    shutil.rmtree("proto/z")
    write("generated/z/__pycache__", {"c_pb.cpython-311.pyc": b""})
    assert "1 removed" in generate()
    assert not Path("generated/z").exists()
    generate("--check")


def test_hand_written_files_are_kept(before):
    mine = {"x/__init__.py": "A = 1\n", "z/notes.txt": "", "z/own_pb.py": "B = 2\n"}
    write("generated", mine)
    shutil.rmtree("proto/z")
    generate()
    after = tree("generated")
    assert mine.items() <= after.items() and "z/c_pb.py" not in after
    generate("--check")


@pytest.mark.parametrize(
    "path", ["z/c_pb.py", "x", "x.py", "a_pb/__init__.py", "a_pb.py/file"]
)
def test_a_hand_written_file_in_the_way(path):
    write("proto", FILES)
    write("generated", {path: "mine"})
    assert f"generated/{path.removesuffix('/file')} is in the way" in generate(status=2)
    assert tree("generated") == {path: "mine"}


def test_an_output_folder_inside_another_is_left_alone(before):
    write("other", {"d.proto": proto("message D {}")})
    generate("other", "--out", "generated/inner")
    generate()
    assert "inner/d_pb.py" in tree("generated")


@pytest.mark.parametrize("source", ["proto/z/c.proto", "proto/x/y/b.proto"])
def test_one_file_keeps_the_rest(before, source):
    assert "0 modules written, 1 unchanged, 0 removed" in generate(source)
    assert tree("generated") == before


def test_one_file_outside_the_project_takes_its_earlier_name():
    write("schemas", FILES)
    generate("schemas")
    before = tree("generated")
    generate("schemas/z/c.proto")
    assert tree("generated") == before


def test_a_part_of_the_tree_keeps_the_rest(before):
    generate("proto/z")
    assert before.items() <= tree("generated").items()
    generate()
    assert tree("generated") == before


def test_a_root_that_has_moved_leaves_nothing_behind():
    write("proto/inner", {"a.proto": proto("message A {}")})
    generate()
    generate("proto/inner")
    assert list(tree("generated")) == ["__init__.py", "a_pb.py"]


@pytest.mark.parametrize(
    "source, complaint",
    [
        ("prot", "does not exist; did you mean 'proto'?"),
        ("empty", "no .proto files under empty"),
        ("empty/set.pb", "FileDescriptorSet"),
        ("", "empty string"),
    ],
)
def test_a_mistyped_or_empty_source_changes_nothing(before, source, complaint):
    write("empty", {"set.pb": b""})
    assert complaint in generate(source, status=2)
    assert tree("generated") == before


def test_an_option_turned_off_removes_its_modules(before):
    generate("--views")
    assert "a_view.py" in tree("generated")
    generate()
    assert tree("generated") == before


def test_check_shows_stale_missing_and_left_over(before):
    assert "up to date" in generate("--check")
    changed = {"x/y/b.proto": proto("message B { bool on = 1; }"), "n.proto": proto("")}
    write("proto", changed)
    os.remove("proto/z/c.proto")
    said = generate("--check", status=1)
    assert '\n+    on: bool = _pb.field(1, "bool")\n' in said
    assert "--- /dev/null\n+++ generated/n_pb.py\n" in said
    assert "--- generated/z/c_pb.py\n+++ /dev/null\n" in said
    assert tree("generated") == before


def test_crlf_is_not_stale(before):
    write("generated", {p: text.replace("\n", "\r\n") for p, text in before.items()})
    generate("--check")
    assert "0 modules written" in generate()


def test_the_cache_changes_nothing_but_time(monkeypatch):
    user = "message U { optional E e = 1 [default = B]; }"
    files = {f"f{n}.proto": proto(f"message M{n} {{}}") for n in range(20)}
    files["e.proto"] = proto("enum E { A = 0; B = 1; }", syntax="proto2")
    files["u.proto"] = proto(user, "e.proto", syntax="proto2")
    write("proto", files)
    generate()
    write("proto", {"e.proto": files["e.proto"].replace("B = 1", "B = 2")})
    write("proto", {"f0.proto": proto("// New.\nmessage M0 {}")})
    write("generated", {"f1_pb.py": tree("generated")["f1_pb.py"] + "edited = 1\n"})
    rendered, render = [], cache.modules_of
    monkeypatch.setattr(
        cache, "modules_of", lambda *given: rendered.append(given[1]) or render(*given)
    )
    generate()
    assert sorted(rendered) == ["e.proto", "f0.proto", "f1.proto", "u.proto"]
    generate("--out", "fresh")
    assert tree("generated") == tree("fresh")


@pytest.mark.slow
def test_a_failure_at_any_step_leaves_the_whole_old_output(before, monkeypatch):
    folder = Folder(Path("generated").absolute())
    changes = folder.changes(
        before | {"x/y/b_pb.py": "edited", "n/new_pb.py": "new", "a_pb.py": "edited"}
    ) + [Change("z/c_pb.py", before["z/c_pb.py"], None)]
    break_disk(monkeypatch)
    for failing in itertools.count():
        try:
            with FAULTS.when(lambda n, *_, at=failing: n == at) as steps:
                folder.apply(changes)
        except OSError:
            assert tree("generated") == before and not os.path.exists("generated/n")
        else:
            assert tree("generated") == folder.after(changes)
            if len(steps) <= failing:
                break
            shutil.rmtree("generated")
            write("generated", before)
    assert failing > 20


@needs_posix
def test_a_module_keeps_its_owner_and_mode_even_if_read_only(before):
    def access():
        status = os.stat("generated/z/c_pb.py")
        return status.st_uid, status.st_gid, status.st_mode

    if os.geteuid() == 0:
        os.chown("generated/z/c_pb.py", 4321, 4322)
    os.chmod("generated/z/c_pb.py", 0o440)
    old = access()
    write("proto", {"z/c.proto": proto("message C { bool on = 1; }")})
    assert "1 module written" in generate()
    assert access() == old


def test_a_run_with_nothing_to_do_removes_a_killed_ones_drafts(before):
    stem = leftovers.new_stem()
    for folder in ("generated/z", "generated/gone"):
        write(folder, {f"{stem}.lock": "", f"{stem}-0.tmp": "half"})
    generate()
    assert tree("generated") == before and not os.path.exists("generated/gone")
